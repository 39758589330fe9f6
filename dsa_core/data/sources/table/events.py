"""The one reader of events tables, and the deaths that a stays table records."""

import re
from collections import Counter
from collections.abc import Sequence

import numpy as np

from dsa_core.data.records import Labels
from dsa_core.data.sources.table.codes import ALIVE, DEAD, ending_of
from dsa_core.data.sources.table.sheets import DIED, Sheet
from dsa_core.data.sources.table.stays import Stays
from dsa_core.tables import column_key
from dsa_core.tables.dates import shape_of
from dsa_core.tables.problems import Question
from dsa_core.tables.times import Clock
from dsa_core.timeline import LONGEST_STAY_HOURS, SAME_TIME_HOURS, Flags, Floats, Ints

DEATH = "death"
# A death is often recorded some time after the bed was given up.
_LATE_RECORD_HOURS = 24


def read_events(
    sheets: Sequence[Sheet], stays: Stays, clock: Clock, usual: Sequence[str] = ()
) -> tuple[Labels, Counter[str]]:
    """The events in hours since admission, and by reason how many were left out.

    Args:
        sheets: Tables of a stay, a start, and optionally an end and a kind of event. Without an end
            column, each event is a single time.
        stays: The stays that they name.
        clock: What reads their times.
        usual: The kinds to take from a table of several, unless the mapping names one.
    """
    left_out = Counter[str]()
    found = [_events(sheet, stays, clock, usual, left_out) for sheet in sheets]
    stay, start, end = map(np.concatenate, zip(*found, strict=True))
    return Labels(stay, start, end), +left_out


def read_deaths(stays: Stays, clock: Clock) -> tuple[Labels, int] | None:
    """The deaths in the ICU, and how many came after it. None if no table tells of deaths."""
    died, recorded = _died(stays), np.full(len(stays.ids), np.nan)
    # A date without a time says too little to place a death.
    timed = [s for s in stays.sheets if DEATH in s.roles and not _dates_alone(s)]
    if not timed and not any("disposition" in sheet.roles for sheet in stays.sheets):
        return None
    for sheet in timed:
        times, pairs = sheet.times(clock, DEATH), stays.pairs(sheet)
        stay, own = pairs["stay"].to_numpy(), times._replace(hours=times.hours[pairs["row"]])
        hours = stays.since_admission(sheet, stay, own)
        if sheet.roles[DEATH] == sheet.roles.get("discharge") and "disposition" in sheet.roles:
            hours[~died[stay]] = np.nan
        np.fmin.at(recorded, stay, hours)
    every = np.arange(len(recorded))
    onset = _at_discharge(stays, every, np.where(died & np.isnan(recorded), stays.end, recorded))
    inside = (onset >= stays.start) & (onset <= _limit(stays))
    later = stays.patients[(onset > _limit(stays))]
    after = len(set(later) - set(stays.patients[inside]))
    return Labels(every[inside], onset[inside], np.full(inside.sum(), np.nan)), after


def endings_in_words(stays: Stays) -> list[str]:
    """A note, since a hospital may have a word of its own for death."""
    endings = _endings(stays)
    dead, alive = (
        ", ".join([text for text in endings if endings[text] == ending][:20]) or "none"
        for ending in (DEAD, ALIVE)
    )
    return [f"Dispositions taken for death: {dead}. Others: {alive}."] if endings else []


def ask_about_deaths(listings: Sequence[Sheet]) -> None:
    """A column such as "died" may tell of the ICU, or of the whole hospital stay."""
    for sheet in listings:
        for header in (sheet.table.headers[column] for column in sheet.columns.others):
            if re.search(
                f"{DIED}|outcome|vital_status", column_key(header)
            ) and not sheet.names.given(header):
                text = f"{sheet.table.path}: does {header} say how the ICU stay itself ended?"
                raise Question(text, "--map", f"'{header}=disposition' (or detail)")


def _events(
    sheet: Sheet, stays: Stays, clock: Clock, usual: Sequence[str], left_out: Counter[str]
) -> tuple[Ints, Floats, Floats]:
    table, role = sheet.table, sheet.require("start", "time", DEATH)
    column, (stay, start) = sheet.roles[role], stays.place(sheet, role)
    wanted = _of_kind(sheet, usual) & sheet.chosen()
    if "status" in sheet.roles:
        wanted &= ~sheet.withdrawn(sheet.roles["status"])
    if role == DEATH or sheet.role("admission", "discharge"):
        # A table of stays has a row for those without the event too.
        wanted &= ~np.isnan(start)
        if column == sheet.roles.get("discharge") and "disposition" in sheet.roles:
            wanted &= _died(stays)[stay]
    known = wanted & (stay >= 0)
    table.refuse(known & np.isnan(start), column, "is missing. Every event needs its start")
    if wanted.any() and not known.any():
        named = sheet.roles[sheet.require("stay_id", "patient_id")]
        table.refuse(wanted, named, "is in no stay, nor is any other event. Check the ids")
    if np.all(np.abs(start - stays.start[stay])[known] > LONGEST_STAY_HOURS):
        cause = (
            "is years from its stay, as is every other event. Plain numbers are hours since "
            "admission"
        )
        table.refuse(known, column, cause)
    end = start
    if "end" in sheet.roles:
        end = stays.since_admission(sheet, stay, sheet.times(clock, "end"))
        table.refuse(known & (end < start), sheet.roles["end"], "lies before the start")
    if role == DEATH or DEATH in (*usual, column_key(sheet.names.mapping.event or "")):
        start = _at_discharge(stays, stay, start)

    early, late = end < stays.start[stay], start > _limit(stays)[stay]
    left_out["of no known stay"] += int((wanted & ~known).sum())
    left_out["over before admission"] += int((known & early).sum())
    left_out["after discharge"] += int((known & late).sum())
    kept, first = known & ~early & ~late, stays.start[stay]
    return (
        stay[kept],
        np.maximum(start, first - LONGEST_STAY_HOURS)[kept],
        np.minimum(end, first + 2 * LONGEST_STAY_HOURS)[kept],
    )


def _limit(stays: Stays) -> Floats:
    """By stay. Where no discharge is known, an event may follow the last row, as a death does."""
    open_end = stays.start + LONGEST_STAY_HOURS
    return np.where(np.isnan(stays.discharge), open_end, stays.discharge) + SAME_TIME_HOURS


def _died(stays: Stays) -> Flags:
    """By stay: whether its disposition is death."""
    dead = [text for text, ending in _endings(stays).items() if ending == DEAD]
    return stays.fact("disposition").isin(dead).to_numpy() & stays.last_place


def _endings(stays: Stays) -> dict[str, str]:
    """By disposition: whether the patient left `DEAD` or `ALIVE`."""
    return {
        text: sheet.names.given(sheet.code(column, text)) or ending_of(text)
        for sheet in stays.sheets
        if (column := sheet.roles.get("disposition"))
        for text in sorted(stays.column(sheet, column).dropna().unique())
    }


def _at_discharge(stays: Stays, stay: Ints, hours: Floats) -> Floats:
    """Times of death, moved to the discharge of a stay that ended in it shortly before."""
    late = hours - stays.discharge[stay]
    moved = _died(stays)[stay] & (late > 0) & (late <= _LATE_RECORD_HOURS + SAME_TIME_HOURS)
    return np.where(moved, stays.discharge[stay], hours)


def _dates_alone(sheet: Sheet) -> bool:
    paired = DEATH in sheet.columns.times_of_day
    return not paired and shape_of(sheet.table.frame[sheet.roles[DEATH]]) == "date"


def _of_kind(sheet: Sheet, usual: Sequence[str]) -> Flags:
    """By row: whether it is the event that is asked for. A table of one kind needs no choice."""
    table, asked = sheet.table, sheet.names.mapping.event
    if not (role := sheet.role("event", "variable")):
        for column in () if sheet.role("admission", "discharge") else sheet.columns.others:
            header, cells = table.headers[column], set(table.text(column, required=False))
            if cells == {"0", "1"} and not (sheet.choices() or sheet.names.given(header)):
                text = f"{table.path}: {header} is 0 or 1. Is a row an event only where it is 1?"
                raise Question(text, "--only", f"'{header}=1', or --map '{header}=ignore'")
        return np.ones(len(table), bool)
    kinds = table.text(sheet.roles[role], required=False).map(column_key)
    wanted = kinds.isin([column_key(kind) for kind in ([asked] if asked else usual)]).to_numpy()
    if wanted.any() or not len(kinds):
        return wanted
    if kinds.nunique() == 1 and not asked:
        return ~wanted
    has = f"no event {asked}, only" if asked else "several kinds of event:"
    text = f"{table.path} has {has} {', '.join(kinds.value_counts().index[:8])}. Which is meant?"
    raise Question(text, "--event", f"KIND, or --map {sheet.roles[role]}=ignore to take them all")
