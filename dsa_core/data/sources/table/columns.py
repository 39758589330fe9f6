"""Give a table's columns their roles: by the mapping, then their headers, then their cells."""

import re
from collections.abc import Callable
from dataclasses import dataclass, field

import pandas as pd

from dsa_core.data.sources.table.codes import WITHDRAWN, status_of
from dsa_core.data.sources.table.names import Names
from dsa_core.data.sources.table.roles import ROLES, TIME_ROLES, names_a_time, time_role, usual_rank
from dsa_core.data.variables import is_unit
from dsa_core.tables import Table
from dsa_core.tables.dates import Shape, shape_of

# Times that say nothing of when a value was measured or known.
_NO_BEARING = re.compile(r"birth|dob|geburt|order|receiv|export|extract|load|updat|modif|creat")
_NUMBER = r"[<>≤≥=\s]*[-+]?\d*[.,]?\d+(\D.*)?"


@dataclass
class Columns:
    """What a table's columns are, by their keys."""

    # By role: the column.
    roles: dict[str, str] = field(default_factory=dict)
    # By role, where its column holds dates alone: the column with their times of day.
    times_of_day: dict[str, str] = field(default_factory=dict)
    # Those without a role that are no variables either: a second id, or a further time.
    spare: list[str] = field(default_factory=list)
    # The further times that may say when a value was measured or known.
    unexplained: list[str] = field(default_factory=list)
    # The rest, which may be variables.
    others: list[str] = field(default_factory=list)


def find_columns(table: Table, names: Names) -> Columns:
    headers, found = table.headers, Columns()
    free = [c for c in table.frame.columns if names.given(headers[c]) is None]
    free = [c for c in free if not names.known(headers[c]) or _has_usual_role(c)]
    shapes = {c: shape_of(table.frame[c]) for c in table.frame.columns}
    claimed = set[str]()
    for role in ROLES:
        given = [c for c in table.frame.columns if role in names.given_roles(headers[c])]
        given.sort(key=lambda c: -names.place(headers[c]))
        fitting = _ranked([c for c in free if _fits(table, c, role, shapes[c])], role)
        claimed |= {*given, *fitting}
        if role == "variable":
            fitting.sort(key=lambda c: -round(_named_share(table, c, names), 1))
        if role == "value":
            fitting.sort(key=lambda c: not re.search("num(eric|ber)?$|^numeric", c))
        if candidates := given + fitting:
            found.roles[role] = candidates[0]
            if role in TIME_ROLES:
                _pair(table, role, candidates, shapes, found)

    def unplaced() -> list[str]:
        placed = {*found.roles.values(), *found.times_of_day.values()}
        return [c for c in table.frame.columns if c not in placed]

    def dated() -> list[str]:
        unknown = (c for c in unplaced() if c in free and c not in claimed)
        return [c for c in unknown if shapes[c] and not _NO_BEARING.search(c)]

    if not found.roles.keys() & {"time", "start"} and "result_time" in found.roles:
        _rename(found, "result_time", "time")
    if not found.roles.keys() & {"time", "start", "admission", "discharge", "death"}:
        stamps = [c for c in dated() if shapes[c] != "time of day"]
        found.roles |= {"time": stamps[0]} if len(stamps) == 1 else {}
    if "time" in found.roles and "time" not in found.times_of_day and len(dated()) == 1:
        _pair(table, "time", [found.roles["time"], *dated()], shapes, found)
    _by_cells(table, [c for c in unplaced() if c in free and not shapes[c]], names, found.roles)
    long = {"variable", "value"} <= found.roles.keys()
    if long and not found.roles.keys() & {"time", "end"}:
        _rename(found, "start", "time")

    found.unexplained = dated()
    found.spare = [c for c in unplaced() if c in claimed or (shapes[c] and c in free)]
    found.others = [c for c in unplaced() if c not in found.spare]
    return found


def share(table: Table, column: str, test: Callable[[str], object]) -> float:
    """The share of a column's first filled cells that pass a test."""
    counts = table.rows(range(min(len(table), 20_000))).text(column, required=False).value_counts()
    counts = counts[counts.index != ""].head(200)
    passing = sum(count for text, count in counts.items() if test(str(text)))
    return passing / max(counts.sum(), 1)


def holds_numbers(table: Table, column: str) -> bool:
    return share(table, column, re.compile(_NUMBER).fullmatch) > 0.5


def _has_usual_role(column: str) -> bool:
    return any(usual_rank(column, role) is not None for role in ROLES)


def _fits(table: Table, column: str, role: str, shape: str | None) -> bool:
    if usual_rank(column, role) is not None:
        return True
    if _has_usual_role(column):
        return False
    if role not in TIME_ROLES:
        return not shape and bool(re.search(ROLES[role].pattern, column))
    if time_role(column) != role:
        return False
    empty = table.frame[column].isna().all()
    return bool(shape or (names_a_time(column) and (empty or holds_numbers(table, column))))


def _ranked(columns: list[str], role: str) -> list[str]:
    """The ICU's own admission comes before the hospital's, and a usual header before others."""

    def rank(column: str) -> tuple[bool, bool, int]:
        usual, of_stay = usual_rank(column, role), role in ("admission", "discharge")
        of_icu = of_stay and bool(re.search("^(icu|unit|in_?time|out_?time)", column))
        return not of_icu, of_stay and "hosp" in column, 999 if usual is None else usual

    return sorted(columns, key=rank)


def _pair(
    table: Table, role: str, candidates: list[str], shapes: dict[str, Shape | None], found: Columns
) -> None:
    """Join a date and a time of day that stand in two columns."""
    dates = [c for c in candidates if shapes[c] == "date" or _holds_numbered_days(table, c)]
    clocks = [c for c in candidates if shapes[c] == "time of day" or _holds_clock_numbers(table, c)]
    stamps = [c for c in candidates if shapes[c] == "timestamp"]
    if candidates[0] in dates + clocks and dates and clocks and dates[0] != clocks[0]:
        found.roles[role], found.times_of_day[role] = dates[0], clocks[0]
    elif candidates[0] in dates + clocks and stamps:
        found.roles[role] = stamps[0]
    elif shapes[candidates[0]] == "time of day" and role in ("admission", "discharge", "death"):
        # Without its date it says nothing, unless it is the usual column of elapsed hours.
        usable = [c for c in candidates if not shapes[c] or usual_rank(c, role) is not None]
        found.roles.pop(role)
        found.roles |= {role: usable[0]} if usable else {}


def _holds_numbered_days(table: Table, column: str) -> bool:
    """A spreadsheet's whole day numbers, or dates such as 20250314."""
    days = re.compile(r"[2-9]\d{4}(\.0)?|(19|2\d)\d\d[01]\d[0-3]\d").fullmatch
    return share(table, column, days) == 1


def _holds_clock_numbers(table: Table, column: str) -> bool:
    """Fractions of a day, times such as 805, or hours of the day."""
    hhmm = re.compile(r"\d|([01]?\d|2[0-4])?[0-5]\d|([01]\d|2[0-4])([0-5]\d){2}").fullmatch
    return (
        share(table, column, re.compile(r"0([.,]\d+)?").fullmatch) == 1
        or (share(table, column, hhmm) == 1 and share(table, column, lambda t: len(t) > 2) > 0)
        or (column == "hour" and share(table, column, re.compile(r"[01]?\d|2[0-3]").fullmatch) == 1)
    )


def _rename(found: Columns, role: str, new: str) -> None:
    for by_role in (found.roles, found.times_of_day):
        if role in by_role:
            by_role[new] = by_role.pop(role)


def _named_share(table: Table, column: str, names: Names) -> float:
    return share(table, column, lambda text: names.known(text, mimic=column == "itemid"))


def _by_cells(table: Table, columns: list[str], names: Names, roles: dict[str, str]) -> None:
    """Find the columns of a long table whose headers say nothing."""
    numeric = pd.Index([c for c in columns if holds_numbers(table, c)])

    def take(role: str, fitting: list[str]) -> None:
        if role not in roles and len(fitting := [c for c in fitting if c not in roles.values()]):
            roles[role] = fitting[0]

    if "value" in roles and "event" in roles and _named_share(table, roles["event"], names) > 0.3:
        take("variable", [roles.pop("event")])
    if "value" in roles or len(numeric) == 1:
        take("variable", [c for c in columns if _named_share(table, c, names) > 0.3])
    if "variable" in roles and len(values := numeric.difference(list(roles.values()))) == 1:
        take("value", list(values) if _named_share(table, roles["variable"], names) else [])
    if "value" in roles:
        words = [c for c in columns if c not in numeric]
        # A column named "unit" may be the ward.
        units = [c for c in words if share(table, c, lambda t: len(t) > 1 and is_unit(t)) > 0.3]
        if "unit" in roles and units and not share(table, roles["unit"], is_unit):
            roles["ward"] = roles.pop("unit")
        take("unit", units)
        take("status", [c for c in words if share(table, c, _withdraws) and _is_status(table, c)])


def _withdraws(text: str) -> bool:
    return len(text) > 1 and status_of(text) == WITHDRAWN


def _is_status(table: Table, column: str) -> bool:
    return share(table, column, status_of) > 0.5
