"""Cohorts of Yet Another ICU Benchmark: `dyn`, `sta` and `outc` tables on an hourly grid."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path

import numpy as np
import pandas as pd

from dsa_core.data.mapping import Mapping
from dsa_core.data.records import Records
from dsa_core.data.source import SOURCES, Source
from dsa_core.data.sources.table.names import Names
from dsa_core.data.sources.table.reading import matched, records_of
from dsa_core.data.sources.table.sheets import Export, sheet_of
from dsa_core.data.tasks import Task
from dsa_core.support.errors import InputError
from dsa_core.tables import Table, read_table
from dsa_core.tables.times import Clock

_MAPPING = Mapping(units={"fio2": "%"})
_LABEL_LEAD_HOURS = 6
# The last hour of a record that was cut off: in the mortality cohort, and in the others.
_FIRST_DAY, _FIRST_WEEK = 25, 169


@SOURCES.register
class Yaib(Source):
    name = "yaib"
    title = "YAIB"
    help = "dyn.parquet, sta.parquet, and for sepsis outc.parquet."
    takes = ("mapping", "source")

    @cached_property
    def matches(self) -> Mapping:
        return matched(self._export, _MAPPING.under(self.options.mapping))

    @cached_property
    def _export(self) -> Export:
        names = Names(_MAPPING.under(self.options.mapping))
        dynamic, static = (_table(self.paths, name) for name in ("dyn", "sta"))
        return Export([sheet_of(_known_an_hour_later(dynamic), names)], [sheet_of(static, names)])

    def read(self, task: Task) -> Records:
        export, mapping = self._export, _MAPPING.under(self.options.mapping)
        if not task.rule:
            onsets = _sepsis_onsets(_table(self.paths, "outc"))
            export = replace(export, events=[sheet_of(onsets, Names(mapping))])
        records = records_of(export, mapping, self.options.source or "YAIB", task.name)
        end = records.stays["end"]
        censored = (end >= _FIRST_WEEK) | bool((end == _FIRST_DAY).all())
        return replace(records, stays=records.stays.assign(censored=censored))


def _table(paths: Sequence[Path], name: str) -> Table:
    files = [
        file
        for path in paths
        for file in (path.rglob("*") if path.is_dir() else [path])
        if file.name == f"{name}.parquet"
    ]
    if len(files) != 1:
        raise InputError(
            f"Found {len(files)} files named {name}.parquet. Give the folder of one YAIB cohort."
        )
    return read_table(files[0], [])


def _known_an_hour_later(table: Table) -> Table:
    """Row k sums up the hour from k to k + 1."""
    table.require("stay_id", "time")
    hours = Clock([(table, "time")]).times(table, "time").hours
    return replace(table, frame=table.frame.assign(time=hours + 1))


def _sepsis_onsets(outcomes: Table) -> Table:
    """The label turns on six rows before the onset. On from the first row, the onset is unknown."""
    outcomes.require("stay_id", "time", "label")
    label = outcomes.numbers("label")
    outcomes.refuse(
        ~np.isin(label, (0, 1)), "label", "is no sepsis label. Give YAIB's sepsis cohort"
    )
    rows = _known_an_hour_later(outcomes).frame
    first, turned = (part.groupby("stay_id")["time"].min() for part in (rows, rows[label == 1]))
    start = turned + _LABEL_LEAD_HOURS * (turned > first[turned.index])
    frame = pd.DataFrame({"start": start, "end": np.nan}).reset_index()
    return Table(outcomes.path, frame, headers={name: name for name in frame.columns})
