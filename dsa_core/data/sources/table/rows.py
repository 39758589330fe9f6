"""One pass over a table of measurements, which keeps its wanted values and little else."""

import re
from collections.abc import Callable, Iterator
from dataclasses import replace

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from dsa_core.data.sources.table.cells import ENOUGH, LEFT_OUT, NOT_CHOSEN, Cells, Feed
from dsa_core.data.sources.table.columns import share
from dsa_core.data.sources.table.names import entry_of, is_own
from dsa_core.data.sources.table.roles import STAY_ROLES
from dsa_core.data.sources.table.sheets import Sheet, require_rows
from dsa_core.data.variables import Meaning, is_unit
from dsa_core.support.progress import Progress, silent
from dsa_core.support.stores import SCORE
from dsa_core.tables import Table
from dsa_core.tables.dates import shape_of
from dsa_core.tables.problems import Problems, Question
from dsa_core.tables.table import first_places
from dsa_core.tables.times import Clock, unit_in
from dsa_core.timeline import Floats

# A table with more unknown names is a dump of everything, of which only what is mapped is kept.
MOST_OWN_VARIABLES = 40
_WEEK_HOURS, _MOST_LOOSE_SPANS = 168, 2_000_000
_FEW_GAPS = 6
_SPANS = {"first": "min", "last": "max", "count": "sum", "row": "min"}


class Visits:
    """Whose a table's rows are, and when they lie, without the rows themselves.

    Attributes:
        stamped: Whether the times are dates.
    """

    def __init__(self, sheet: Sheet, clock: Clock, further: tuple[str, ...] = ()) -> None:
        sheet.require("stay_id", "patient_id")
        self._sheet, self._clock, self.stamped = sheet, clock, False
        self._facts = [*sheet.columns_of(STAY_ROLES), *further]
        self.columns = [*self._facts, *sheet.columns_of([sheet.require("time")])]
        self._keys: pd.Index = pd.Index([], dtype="str")
        self._firsts = [sheet.table.frame[self._facts][:0]]
        self._spans: list[pd.DataFrame] = []

    def add(self, piece: Sheet) -> tuple[NDArray[np.int32], Floats]:
        """By row of a further piece: its row in `who`, and its time."""
        hours, stamped = piece.times(self._clock, "time")
        timed = ~np.isnan(hours)
        if self._spans and stamped != self.stamped:
            cause = "is not of the same kind as the times above it. Use dates or numbers, not both"
            piece.table.refuse(timed, piece.roles["time"], cause)
        who = self._number(piece.table)
        if timed.any():
            self.stamped, at = stamped, hours[timed]
            week = np.floor(at.clip(-1e9, 1e9) / _WEEK_HOURS).astype(np.int64)
            key = (who[timed].astype(np.int64) << 32) + (week + 2**31)
            rows = {"first": at, "last": at, "count": 1, "row": piece.table.frame.index[timed]}
            self._spans.append(pd.DataFrame(rows).groupby(key, sort=False).agg(_SPANS))
            if sum(map(len, self._spans[1:])) > _MOST_LOOSE_SPANS:
                self._spans = [self._folded()]
        return who, hours

    @property
    def who(self) -> Sheet:
        """A row for each distinct stay, with the columns that describe it."""
        return replace(self._sheet, table=replace(self._sheet.table, frame=pd.concat(self._firsts)))

    def spans(self) -> pd.DataFrame:
        """For each `who` and week: its `first` and `last` time, its `count` of rows and a `row`."""
        spans = self._folded() if self._spans else pd.DataFrame(columns=list(_SPANS), dtype=float)
        return spans.assign(who=spans.index.to_numpy(np.int64) >> 32).reset_index(drop=True)

    def _folded(self) -> pd.DataFrame:
        return pd.concat(self._spans).groupby(level=0, sort=False).agg(_SPANS)

    def _number(self, table: Table) -> NDArray[np.int32]:
        codes = np.zeros(len(table), np.int64)
        for column in self._facts:
            own, cells = table.distinct(column)
            codes = pd.factorize(codes * len(cells) + own)[0]
        firsts = table.frame[self._facts].iloc[first_places(codes)]
        first, *rest = (firsts[column].astype("str").fillna("") for column in self._facts)
        keys = pd.Index(sum(("\x1f" + text for text in rest), first))
        numbers = self._keys.get_indexer(keys)
        # An empty cell and a missing one have different codes, and one key.
        if (new := (numbers < 0) & ~keys.duplicated()).any():
            self._keys = self._keys.append(keys[new])
            self._firsts.append(firsts[new])
            numbers = self._keys.get_indexer(keys)
        return numbers.astype(np.int32)[codes]


class Meanings:
    """By header or label, as they are met: its variable, or None if it is left out."""

    def __init__(self, sheet: Sheet, own: bool = True) -> None:
        self._sheet, self._own = sheet, own
        self.found: dict[str, Meaning | None] = {}
        self._unknown = set[str]()

    def __call__(self, name: str) -> Meaning | None:
        if name not in self.found:
            names = self._sheet.names
            meaning = names.known(name, mimic=self._sheet.roles.get("variable") == "itemid")
            if not meaning and self._own and (meaning := names.own(name)):
                self._unknown.add(meaning.variable)
            self.found[name] = meaning
        return self.found[name]

    @property
    def too_many(self) -> bool:
        return len(self._unknown) > MOST_OWN_VARIABLES


def feeds_of(sheet: Sheet) -> list[Feed]:
    """A long table has one feed. A wide one has one for each column, with its unit and status."""
    roles, headers = sheet.roles, sheet.table.headers
    if sheet.long:
        return [Feed(roles["value"], *map(roles.get, ("variable", "unit", "status", "specimen")))]
    # A lone value column, as in a file of scores, is named by its header too.
    columns = [*sheet.columns.others, *sheet.columns_of(["value"])]

    def beside(column: str, words: str) -> str | None:
        pattern = f"{column}_?({words})|({words})_?{column}"
        found = (c for c in headers if re.fullmatch(pattern, c))
        return next((c for c in found if sheet.names.given(headers[c]) in (None, "unit")), None)

    feeds = [
        Feed(c, None, beside(c, "units?|uom"), beside(c, "status") or roles.get("status"))
        for c in columns
    ]
    feeds = [f for f in feeds if not any(f.value in (each.unit, each.status) for each in feeds)]
    wanted = [feed for feed in feeds if sheet.names.known(headers[feed.value])]
    if len(wanted) == 1 and "unit" in roles and share(sheet.table, roles["unit"], is_unit):
        feeds[feeds.index(wanted[0])] = wanted[0]._replace(unit=roles["unit"])
    return feeds


def head_meanings(sheet: Sheet) -> Meanings:
    """The meanings of the names in a table's first rows."""
    if sheet.long:
        column = sheet.roles["variable"]
        labels = sorted(set(sheet.table.distinct(column)[1].text(column, required=False)) - {""})
    else:
        labels = [sheet.table.headers[feed.value] for feed in feeds_of(sheet)]
    for own in (True, False):
        meanings = Meanings(sheet, own)
        for label in labels:
            meanings(label)
        if not meanings.too_many:
            break
    return meanings


def static_meanings(sheet: Sheet) -> dict[str, Meaning]:
    """By column: what is known on arrival. The rest of a stays table may tell the outcome."""
    names, headers = sheet.names, sheet.table.headers
    return {
        column: meaning
        for column in sheet.columns.others
        if (meaning := names.known(headers[column]))
        and (names.given(headers[column]) or entry_of(meaning.variable).static)
    }


def static_cells(sheet: Sheet, problems: Problems) -> Cells:
    """The values of `static_meanings`. A chunk's `who` is a row of the table."""
    found = {column: m for column, m in static_meanings(sheet).items() if column in sheet.table}
    cells = Cells({sheet.table.headers[c]: meaning for c, meaning in found.items()}.get, problems)
    rows = np.arange(len(sheet.table), dtype=np.int32)
    for column in found:
        with problems.noting():
            cells.add(sheet, Feed(column), rows, np.zeros(len(rows)))
    cells.finish(sheet)
    return cells


class Rows:
    """A table of measurements that has been read through. Its problems go to `problems`."""

    def __init__(
        self, sheet: Sheet, clock: Clock, problems: Problems, progress: Progress = silent
    ) -> None:
        require_rows(sheet)
        self.sheet, self._clock, self._feeds = sheet, clock, feeds_of(sheet)
        self.meanings = head_meanings(sheet)
        found = [entry_of(each.variable) for each in self.meanings.found.values() if each]
        self._bedside = any(entry.kind == "vital" for entry in found)
        with problems.noting():
            self._check_columns()
        if not self._read(problems, progress):
            self.meanings = Meanings(sheet, own=False)
            self._read(problems, progress)
        self.cells.finish(sheet)

    def _read(self, problems: Problems, progress: Progress) -> bool:
        """False if there turn out to be too many unknown names to keep."""
        sheet, further = self.sheet, tuple(static_meanings(self.sheet) if self.sheet.long else ())
        self.visits, self.cells = (
            Visits(sheet, self._clock, further),
            Cells(self.meanings, problems),
        )
        columns = [*self.visits.columns, *sheet.columns_of(["result_time"]), *sheet.choices()]
        columns += [column for feed in self._feeds for column in feed if column]
        where = (sheet.roles["variable"], self.meanings) if sheet.long else None
        kept, known = 0, len(problems.found)
        for table in sheet.opened.pieces(columns, where):
            if self.meanings.too_many:
                return False
            kept += len(table)
            self._add(replace(sheet, table=table.without_blank_rows()), problems)
            if len(problems.found) > known:
                return True
            if millions := sheet.opened.rows // 10**7 * 10:
                progress(f"Reading {sheet.title}: {millions} million rows", None)
        self.cells.set_aside[LEFT_OUT] += sheet.opened.rows - kept if sheet.long else 0
        return True

    def _add(self, piece: Sheet, problems: Problems) -> None:
        if not (chosen := piece.chosen()).all():
            values = piece.table.frame[[feed.value for feed in self._feeds]]
            self.cells.set_aside[NOT_CHOSEN] += int(values[~chosen].count().sum())
            piece = replace(piece, table=piece.table.rows(chosen))
        # Values are checked even where the times cannot be read, so that all is asked at once.
        who = np.zeros(len(piece.table), np.int32)
        hours: Floats = np.zeros(len(who))
        later: Floats | None = None
        with problems.noting():
            who, hours = self.visits.add(piece)
            if "result_time" in piece.roles:
                later, stamped = piece.times(self._clock, "result_time")
                if stamped != self.visits.stamped and not np.isnan(hours).all():
                    cause = "is not on the same clock as the row's other time"
                    piece.table.refuse(~np.isnan(later), piece.roles["result_time"], cause)
        for feed in self._feeds:
            with problems.noting():
                self.cells.add(
                    piece, feed, who, hours, lambda m: later if self._is_lab(m) else None
                )

    def _is_lab(self, meaning: Meaning) -> bool:
        """A hospital's own variable is taken for one, unless its table holds vital signs."""
        return (
            not self._bedside
            if is_own(meaning.variable)
            else entry_of(meaning.variable).kind == "lab"
        )

    def _check_columns(self) -> None:
        sheet, headers = self.sheet, self.sheet.table.headers
        labs = any(self._is_lab(each) for each in self.meanings.found.values() if each)
        if "time" not in sheet.roles:
            return
        if labs and "result_time" not in sheet.roles and sheet.columns.unexplained:
            name = headers[sheet.columns.unexplained[0]]
            raise Question(
                f"{sheet.table.path} has a second time, {name}, beside "
                f"{headers[sheet.roles['time']]}. Is it when the result was known?",
                "--map",
                f"'{name}=result_time' (or time, or ignore)",
            )
        unused = "unit" in sheet.roles and not any(f.unit for f in self._feeds)
        if unused and share(sheet.table, sheet.roles["unit"], is_unit) > 0.3:
            name = headers[sheet.roles["unit"]]
            text = f"{sheet.table.path} has one column of units, {name}, for several variables."
            raise Question(f"{text} State each unit in its header.", "--map", f"'{name}=ignore'")
        if not sheet.names.mapping.time_unit and "time" not in sheet.columns.times_of_day:
            self._check_plain_times()

    def _check_plain_times(self) -> None:
        """Ask about times since admission that make no sense as hours."""
        sheet, column = self.sheet, self.sheet.roles["time"]
        hours, stamped = sheet.times(self._clock, "time")
        if stamped or unit_in(column) or len(sheet.table) <= _FEW_GAPS:
            return
        place = f"{sheet.table.path}: {sheet.table.headers[column]}"
        if shape_of(sheet.table.frame[column]) == "time of day" and np.nanmax(hours) < 24:
            text = f"{place} looks like a time of day, and has no date. Export the date too."
            raise Question(f"{text} Or is it time since admission?", "--time-unit", "hours")
        ids = sheet.table.frame[sheet.roles[sheet.require("stay_id", "patient_id")]]
        for rows, longest_gap in self._charted_often():
            times = pd.DataFrame({"id": ids, "hours": hours})[rows].dropna().drop_duplicates()
            by_stay = times.sort_values("hours").groupby("id")["hours"]
            gaps, spans = by_stay.diff().dropna(), by_stay.max() - by_stay.min()
            gap, span = gaps.median(), spans.median()
            sparse = gap >= longest_gap or (
                gap >= longest_gap / 3 and span > 240 and longest_gap < 24
            )
            long = span > 720 and len(spans) > 1
            odd = sparse or long or (gap < 0.05 and span < 12)
            if (odd and len(gaps) >= ENOUGH) or (gap >= longest_gap and len(gaps) >= _FEW_GAPS):
                raise Question(
                    f"{place} states no unit. As hours, a stay would last {span:,.4g} h with a "
                    f"value every {gap:.3g} h. Is it minutes, seconds or days?",
                    "--time-unit",
                    "minutes (or hours, seconds, days)",
                )

    def _charted_often(self) -> Iterator[tuple[pd.Series, float]]:
        """The first rows that hold a vital sign, or a score, each with a gap that is too long."""
        tests: list[tuple[Callable[[str], bool], float]] = [
            (lambda variable: entry_of(variable).kind == "vital", 15),
            (lambda variable: variable == SCORE, 25),
        ]
        sheet, table = self.sheet, self.sheet.table
        for test, gap in tests:
            names = [n for n, each in self.meanings.found.items() if each and test(each.variable)]
            if sheet.long:
                yield table.text(sheet.roles["variable"], required=False).isin(names), gap
            else:
                columns = [column for column, name in table.headers.items() if name in names]
                yield table.frame[columns].notna().any(axis=1), gap
