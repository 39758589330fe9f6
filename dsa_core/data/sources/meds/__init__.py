"""The Medical Event Data Standard: Parquet shards of (subject, time, code, value).

A code map says what each code means. MIMIC-IV's is built in, and a user's takes its place.
"""

from collections.abc import Sequence
from functools import partial

import numpy as np
import pandas as pd

from dsa_core.data.mapping import Mapping
from dsa_core.data.records import Records
from dsa_core.data.source import SOURCES, Source
from dsa_core.data.sources import mimic_items
from dsa_core.data.sources.cells import calendar, seconds, text_of, texts
from dsa_core.data.sources.collecting import UNUSED, Collector, groups
from dsa_core.data.sources.files import open_files
from dsa_core.data.sources.meds.codes import (
    ROLES,
    CodeMap,
    is_value,
    mapped_meaning,
    mimic_meaning,
    value_in_code,
)
from dsa_core.data.sources.meds.marks import (
    add_admission,
    add_deaths,
    add_spells,
    marked_events,
    marked_stays,
    nearest,
    read_marks,
)
from dsa_core.data.sources.meds.shards import find_shards, numeric_values, pieces, read_splits
from dsa_core.data.sources.mimic_items import Items
from dsa_core.data.tasks import Task
from dsa_core.data.variables import Meaning, variable_named
from dsa_core.support.errors import InputError
from dsa_core.tables.scan import Scan


@SOURCES.register
class Meds(Source):
    name = "meds"
    title = "MEDS"
    help = "The data set as one archive. Other than MIMIC-IV, it needs a code map as its mapping."
    takes = ("mapping", "source")

    @property
    def matches(self) -> Mapping | None:
        return self.options.mapping if self.options.mapping.names else None

    @property
    def lists_events(self) -> bool:
        return "event" in self.options.mapping.names.values()

    def read(self, task: Task) -> Records:
        if mapping := self.matches:
            code_map, roles = partial(mapped_meaning, mapping), set(mapping.names.values())
            source, missing = self.title, "none of the code map's codes for a stay. Check the map"
        else:
            code_map, roles, source = partial(mimic_meaning), ROLES, mimic_items.SOURCE
            missing = (
                "no ICU_ADMISSION code. For data other than MIMIC-IV with its ICU module, give a "
                "code map as the mapping"
            )
        with open_files(self.paths, r"[^/]+\.parquet|dataset\.json", "MEDS Parquet files") as files:
            shards = find_shards(files, self.paths)
            marks = read_marks(shards, code_map)
            stays = (
                marked_stays(marks) if "admission" in roles else _whole_records(shards, code_map)
            )
            if not len(stays):
                raise InputError(f"{', '.join(map(str, self.paths))} holds {missing}.")
            stays["split"] = stays["patient_id"].map(read_splits(files))
            collector = Collector(stays.assign(admitted=calendar(stays["since"])), task.step_hours)
            _add_values(collector, shards, code_map)
        collector.set_aside[UNUSED] -= len(marks)
        add_admission(collector, marks)
        add_spells(collector, marks)
        if not mapping:
            collector.recorded |= {"map", "lactate", "ventilated", "vasopressor"}
        if "death" in roles:
            add_deaths(collector, marks)
        if self.lists_events:
            collector.labels[task.name] = marked_events(collector, marks)
        return collector.records(source)


def _whole_records(shards: Sequence[Scan], code_map: CodeMap) -> pd.DataFrame:
    """One stay for each subject, from the first value to the last."""
    spans = [
        pd.Series(seconds(table, "time"))
        .groupby(text_of(table, "subject_id", required=False).array)
        .agg(since="min", until="max")
        for table in pieces(shards, partial(is_value, code_map))
    ]
    if not spans:
        return pd.DataFrame()
    stays = pd.concat(spans).groupby(level=0).agg({"since": "min", "until": "max"}).dropna()
    stays = stays.drop(index="", errors="ignore").reset_index(names="patient_id")
    return stays.assign(stay_id=stays["patient_id"].astype("str") + "-1")


def _add_values(collector: Collector, shards: Sequence[Scan], code_map: CodeMap) -> None:
    """A code without a number, such as GENDER//F, has its last part as its value."""
    items, where = Items(collector), ("code", partial(is_value, code_map))
    static = list[pd.DataFrame]()
    for shard in shards:
        for table in collector.pieces(shard, ["subject_id", "time"], ["numeric_value"], where):
            owners, times = texts(table, "subject_id"), seconds(table, "time")
            placed, numbers = collector.place("patient_id", owners, times), numeric_values(table)
            for (code,), rows in groups(texts(table, "code")):
                meaning, values = code_map(code), numbers[rows]
                assert meaning
                values = np.where(np.isnan(values), value_in_code(code, meaning), values)
                lasting = np.isnan(times[rows]) | variable_named(meaning.variable).static
                items.add(meaning, placed.take(rows[~lasting]), values[~lasting])
                if lasting.any():
                    own = {"patient_id": owners[rows], "time": times[rows], "value": values}
                    static.append(pd.DataFrame(own)[lasting].assign(**meaning._asdict()))
    items.finish()
    if static:
        # What has no time, or describes the patient, is known at each later admission.
        known = pd.concat(static).astype({"patient_id": "str"}).dropna(subset="value")
        known = known.fillna({"time": -np.inf}).sort_values("time")
        for (name, unit), rows in groups(known["variable"].array, known["unit"].array):
            value = nearest(collector.stays, known.iloc[rows], after=False)["value"]
            collector.add_on_admission(Meaning(name, unit), value)
