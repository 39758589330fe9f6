"""A hospital's own tables of measurements, stays, transfers and events."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from pathlib import Path
from typing import ClassVar

import pandas as pd

from dsa_core.data.cohort import Cohort
from dsa_core.data.layout import Layout
from dsa_core.data.mapping import IGNORE, Kind, Mapping
from dsa_core.data.records import Records
from dsa_core.data.source import SOURCES, Source
from dsa_core.data.sources.table.layouts import layouts_of, matches_of
from dsa_core.data.sources.table.losses import losses, missing_vitals
from dsa_core.data.sources.table.reading import Export, event_sheets
from dsa_core.data.sources.table.sheets import Sheet, open_sheets
from dsa_core.data.tasks import Task
from dsa_core.tables.problems import Problems, Question

_ROWS_SHOWN = 5000


@SOURCES.register
class Tables(Source):
    name = "table"
    title = "Your own tables"
    help = "Measurements in long or wide form, and optionally stays or transfers, and events."
    takes: ClassVar[tuple[str, ...]] = (
        "stays",
        "transfers",
        "events",
        "mapping",
        "source",
        "force",
    )
    # The cohort's source, unless the user names one.
    origin = "own tables"

    @cached_property
    def export(self) -> Export:
        return self.read_through(self.options.mapping)

    def read_through(self, mapping: Mapping) -> Export:
        problems = Problems()
        return Export(self._sheets(mapping, problems), mapping, problems, self.progress)

    def _sheets(self, mapping: Mapping, problems: Problems) -> list[Sheet]:
        options = self.options
        named: dict[Kind, Path | None] = {
            "stays": options.stays,
            "transfers": options.transfers,
            "events": options.events,
        }
        return open_sheets(self.paths, named, mapping, problems)

    @cached_property
    def matches(self) -> Mapping:
        return matches_of(self.export.every_sheet, self.export.measured, self.options.mapping)

    @cached_property
    def layouts(self) -> list[Layout]:
        return layouts_of(self.export.every_sheet, self.export.measured)

    @property
    def lists_events(self) -> bool:
        # An events table may be among those that cannot be read, which is then what to say.
        return bool(event_sheets(self.export.sheets) or self.export.problems.found)

    def read(self, task: Task) -> Records:
        return self.export.records(self.options.source or self.origin, task)

    def cohort(self, tasks: Sequence[Task], command: str) -> Cohort:
        cohort, problems = super().cohort(tasks, command), Problems()
        doubts = list(self.doubts(cohort))
        if not self.options.force:
            for doubt in doubts:
                problems.add(Question(f"{doubt} Or is that as it should be?", "--force"))
            problems.stop_if_any()
        return cohort.noting(*doubts)

    def doubts(self, cohort: Cohort) -> Iterator[str]:
        """Why the cohort should not be kept, unless the user insists."""
        yield from losses(cohort, self.export.selected)
        yield from missing_vitals(cohort)

    def rows_of(self, stay: pd.Series) -> dict[str, pd.DataFrame]:
        # A stay from a transfers table is its encounter's id and a number.
        ids = [stay["stay_id"], stay["stay_id"].rpartition("-")[0]]
        wanted = {"stay_id": ids, "patient_id": [stay["patient_id"], *ids]}
        found = {}
        for sheet in self._sheets(self.options.mapping, Problems()):
            if sheet.kind == IGNORE:
                continue
            role = sheet.require("stay_id", "patient_id")
            if len(rows := _rows_named(sheet, sheet.roles[role], wanted[role])):
                found[sheet.title] = rows.rename(columns=sheet.table.headers)
        return found


def _rows_named(sheet: Sheet, column: str, ids: list[str]) -> pd.DataFrame:
    keys = {each.lower().lstrip("0") for each in ids if each}
    pieces = sheet.opened.pieces(
        sheet.table.headers, (column, lambda c: c.lower().lstrip("0") in keys)
    )
    return pd.concat(piece.frame for piece in pieces).sort_index().head(_ROWS_SHOWN)
