"""From an export's tables to `Records`."""

from collections import Counter
from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np
import pandas as pd

from dsa_core.data.mapping import IGNORE, Mapping
from dsa_core.data.records import Delays, Records, long_table
from dsa_core.data.sources.table.cells import Chunk
from dsa_core.data.sources.table.details import stays_table
from dsa_core.data.sources.table.events import (
    DEATH,
    ask_about_deaths,
    endings_in_words,
    read_deaths,
    read_events,
)
from dsa_core.data.sources.table.names import entry_of
from dsa_core.data.sources.table.rows import Rows, static_cells
from dsa_core.data.sources.table.sheets import Sheet, clock_of
from dsa_core.data.sources.table.stays import Placer, Stays
from dsa_core.data.sources.table.values import Converter, readings_of
from dsa_core.data.tasks import Task
from dsa_core.data.variables import name_key
from dsa_core.support.progress import Progress, silent
from dsa_core.tables.problems import Problems, Question
from dsa_core.timeline import SAME_TIME_HOURS, Floats, Ints


def event_sheets(sheets: Sequence[Sheet]) -> list[Sheet]:
    """The events tables, and a stays table in which the user names a column as the start."""
    return [
        sheet
        for sheet in sheets
        if sheet.kind == "events"
        or (sheet.kind == "stays" and "start" in sheet.roles and sheet.beginning != "start")
    ]


class Export:
    """An export that has been read through once. What is wrong with it goes to `problems`."""

    def __init__(
        self,
        sheets: Sequence[Sheet],
        mapping: Mapping,
        problems: Problems,
        progress: Progress = silent,
    ) -> None:
        self.sheets = [sheet for sheet in sheets if sheet.kind not in (None, IGNORE)]
        self.every_sheet, self.problems = sheets, problems
        self._clock = clock_of(self.sheets, mapping)
        self._listings = [each for each in self.sheets if each.kind in ("stays", "transfers")]
        self.measured: list[Rows] = []
        for sheet in sheets:
            with problems.noting():
                if sheet.kind is None:
                    _ask_kind(sheet)
                elif sheet.kind == "measurements":
                    self.measured.append(Rows(sheet, self._clock, problems, progress))
        for rows in self.measured if self.measured[1:] and not event_sheets(self.sheets) else ():
            with problems.noting():
                _ask_if_events(rows)
        if not problems.found and not self.measured:
            text = (
                f"There is no table of measurements among {_titles(sheets)}: a stay, a time, and "
                "either a variable and its value, or a column for each variable. Which is one?"
            )
            problems.add(Question(text, "--table", "FILE=measurements"))
        headers = {
            name_key(f"{title} {column}")
            for sheet in sheets
            for column in sheet.table.headers
            for title in ("", sheet.title)
        }
        for name in (name for name in mapping.only if name_key(name) not in headers):
            problems.add(Question(f"No table has a column {name} to choose rows by.", "--only"))

    @property
    def selected(self) -> bool:
        """Whether only some of the stays in the tables are wanted."""
        return any(sheet.kind == "transfers" or sheet.choices() for sheet in self._listings)

    def records(self, source: str, task: Task) -> Records:
        """Raise every problem at once, if there are any. The export's values are used up."""
        problems, converter, labels, left_out = self.problems, Converter(), {}, Counter[str]()
        described = [*self._listings, *(rows.visits.who for rows in self.measured)]
        static = [(sheet, static_cells(sheet, problems)) for sheet in described]
        timed = [(rows.sheet, rows.cells) for rows in self.measured]
        readable = not problems.found
        readings = {cells: readings_of(sheet, cells, problems) for sheet, cells in static + timed}
        if not readable:
            problems.stop_if_any()
        notes = self._notes()
        with problems.noting():
            stays = Stays(self._listings, [rows.visits for rows in self.measured], self._clock)
            for rows in self.measured:
                with problems.noting():
                    _refuse_strangers(rows, stays)
            with problems.noting():
                table = stays_table(stays)
            with problems.noting():
                if deaths := read_deaths(stays, self._clock):
                    labels[DEATH], after = deaths
                    notes += endings_in_words(stays) if task.source_label == DEATH else []
                    notes += (
                        [f"Deaths after the ICU, which are no events: {after:,}."] if after else []
                    )
                elif task.source_label == DEATH and not event_sheets(self.sheets):
                    ask_about_deaths(self._listings)
            with problems.noting():
                if sheets := event_sheets(self.sheets):
                    usual = task.name, task.event, task.source_label or task.name
                    labels[task.name], left_out = read_events(sheets, stays, self._clock, usual)
        problems.stop_if_any()

        def parts() -> Iterator[pd.DataFrame]:
            for rows in self.measured:
                place = partial(_by_time, stays.placer(rows.visits.who, rows.visits.stamped))
                yield from converter.rows(rows.cells, readings[rows.cells], place)
            for sheet, cells in (each for each in static if each[1].streams):
                place = partial(_at_start, stays, stays.pairs(sheet))
                yield from converter.rows(cells, readings[cells], place)
            yield from converter.finish()

        values = long_table(parts())
        notes += [f"Events left out, {reason}: {count:,}." for reason, count in left_out.items()]
        delays = Delays(sum((rows.cells.delays for rows in self.measured), Counter[int]()))
        records = Records(
            source,
            table,
            values,
            labels,
            converter.set_aside,
            rows_read=sum(sheet.opened.rows for sheet in self.sheets),
            notes=(*self._clock.notes(), *stays.notes, *converter.notes, *notes),
            amounts=converter.amounts,
            derive_map=True,
            converted=converter.converted,
            events_left_out=left_out.total(),
            result_delay_hours=delays.median_hours(),
        )
        return records.without_backward_stays()

    def _notes(self) -> list[str]:
        notes = []
        for rows in self.measured:
            sheet, found = rows.sheet, [each for each in rows.meanings.found.values() if each]
            unused = sheet.columns.spare + (sheet.columns.others if sheet.long else [])
            if unused := [sheet.table.headers[c] for c in unused if c not in rows.visits.columns]:
                notes.append(f"Columns of {sheet.title} that are not read: {', '.join(unused)}.")
            if "result_time" not in sheet.roles and any(
                entry_of(m.variable).kind == "lab" for m in found
            ):
                notes.append(
                    f"{sheet.title} has one time for a lab. If that is when it was drawn, results "
                    "enter early, which flatters lead times."
                )
        return notes


def _titles(sheets: Sequence[Sheet]) -> str:
    return ", ".join(sheet.title for sheet in sheets) or "the files"


def _ask_kind(sheet: Sheet) -> None:
    headers = ", ".join(list(sheet.table.headers.values())[:20])
    raise Question(
        f"{sheet.table.path} has no column that is known to be the stay, so it is no table of "
        f"measurements, stays or events. What are its columns: {headers}?",
        "--map",
        f"NAME=stay_id (or time, variable, value), or --table '{sheet.title}=ignore'",
    )


def _ask_if_events(rows: Rows) -> None:
    """About one row a stay, of nothing that the vocabulary knows, may be a list of events."""
    sheet = rows.sheet
    said = name_key(sheet.title) in map(name_key, sheet.names.mapping.tables)
    known = any(map(sheet.names.known, rows.meanings.found))
    few = 0 < rows.visits.spans()["count"].sum() < 2 * len(rows.visits.who.table)
    if few and not (sheet.long or said or known):
        text = f"{sheet.table.path} has about one row a stay. Are these events, or measurements?"
        raise Question(text, "--table", f"'{sheet.title}=events' (or measurements)")


def _by_time(place: Placer, chunk: Chunk) -> tuple[np.ndarray, Ints, Floats]:
    return chunk.codes, *place(chunk.who, chunk.hours)


def _at_start(stays: Stays, pairs: pd.DataFrame, chunk: Chunk) -> tuple[np.ndarray, Ints, Floats]:
    """A row of a stays table holds at the start of each stay that it describes."""
    own = pd.DataFrame({"row": chunk.who, "code": chunk.codes}).merge(pairs)
    stay = own["stay"].to_numpy()
    return own["code"].to_numpy(), stay, stays.start[stay]


def _refuse_strangers(rows: Rows, stays: Stays) -> None:
    """Refuse a table of which no value lies in any stay."""
    sheet, place = rows.sheet, stays.placer(rows.visits.who, rows.visits.stamped)
    known = None
    for chunk in (chunk for chunks in rows.cells.streams.values() for chunk in chunks):
        stay, hours = place(chunk.who, chunk.hours)
        if np.any((stay >= 0) & (hours > -1) & (hours <= stays.end[stay] + SAME_TIME_HOURS)):
            return
        known = known or bool(stay.max() >= 0)
    if known is None:
        return
    column = sheet.roles["time" if known else sheet.require("stay_id", "patient_id")]
    cause = (
        "lies outside its stay, as does every other time here. Check its unit and clock"
        if known
        else "is in no stay, nor is any other row here. Check the ids against the stays table"
    )
    sheet.table.refuse(np.ones(len(sheet.table), bool), column, cause)
