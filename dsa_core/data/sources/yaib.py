"""Cohorts of Yet Another ICU Benchmark: `dyn`, `sta` and `outc` tables on an hourly grid.

Row k sums up the hour from k to k + 1, so it is known at k + 1.
"""

from pathlib import Path

import numpy as np
import pandas as pd

from dsa_core.data.mapping import IGNORE, Mapping
from dsa_core.data.records import Labels, Records
from dsa_core.data.source import SOURCES, Source
from dsa_core.data.sources.cells import HOUR, details, each, number, text_of, texts
from dsa_core.data.sources.collecting import Collector, whole
from dsa_core.data.sources.files import open_tables
from dsa_core.data.sources.named import mapped
from dsa_core.data.tasks import Task, choose_task, known_tasks
from dsa_core.data.variables import VARIABLES, Meaning
from dsa_core.support.errors import InputError
from dsa_core.tables import Table
from dsa_core.tables.scan import Scan
from dsa_core.timeline import Floats

_TABLES = "dyn", "sta", "outc"
_SEXES = {"Male": 1, "Female": 0}
_UNITS = Mapping(units={"fio2": "%"})
# By the folder in which YAIB keeps a cohort: the event that its label marks.
_EVENTS = {"sepsis": "sepsis", "aki": "kidney", "kidney": "kidney"}
# The label turns on this long before the onset. YAIB leaves out stays with an earlier onset.
_LABEL_LEAD_HOURS = 6
# The last hour of a record that was cut off: in the mortality cohort, and in the others.
_FIRST_DAY, _FIRST_WEEK = 25, 169


@SOURCES.register
class Yaib(Source):
    name = "yaib"
    title = "YAIB"
    help = "One cohort's dyn.parquet and sta.parquet, and outc.parquet if its label is the event."
    takes = ("mapping", "source")

    @property
    def matches(self) -> Mapping:
        mapping = _UNITS.under(self.options.mapping)
        with open_tables(self.paths, self.title, _TABLES, required=2) as tables:
            found = _meanings(tables["dyn"], mapping)
        names = {name: meaning.variable if meaning else IGNORE for name, meaning in found.items()}
        return mapping.model_copy(update={"names": names | mapping.names})

    def task(self, name: str | Task, step_hours: float | None, horizon_hours: float | None) -> Task:
        """A name that is not known is the user's own for the cohort's label."""
        own = isinstance(name, str) and name not in known_tasks() and not name.endswith(".toml")
        return choose_task(name, step_hours, horizon_hours, own_events=own)

    def read(self, task: Task) -> Records:
        with open_tables(self.paths, self.title, _TABLES, required=2) as tables:
            collector = _stays(tables["dyn"], tables["sta"], self.options.mapping, task)
            add_hourly(collector, tables["dyn"], self.options.mapping)
            if self._is_the_label(task, tables["dyn"].path):
                if "outc" not in tables:
                    raise InputError(f"The task {task.name} needs the cohort's outc.parquet.")
                collector.labels[task.name] = _onsets(collector, tables["outc"])
        return collector.records(self.title)

    def _is_the_label(self, task: Task, file: Path) -> bool:
        """The files do not say which event their label marks. Their folder or the user does."""
        folders = [folder.name.lower() for folder in file.resolve().parents[:2]]
        event = self.options.mapping.event or next(filter(None, map(_EVENTS.get, folders)), None)
        if event in {task.name, task.source_label or task.name}:
            return True
        if event and not task.rule and task.name in known_tasks():
            raise InputError(
                f"The label of {file.parent} marks {event}, and not {task.event}. "
                f"Choose the task {event}."
            )
        return not task.rule


def _stays(dynamic: Scan, static: Scan, mapping: Mapping, task: Task) -> Collector:
    """A stay lasts as long as its rows. Its age, sex and whatever is mapped in `sta` are inputs."""
    times = whole(dynamic, ["stay_id", "time"])
    hours = pd.Series(_hours(times)).groupby(text_of(times, "stay_id").array)
    start, end = hours.min(), hours.max().to_numpy()
    table = whole(static, ["stay_id"], static.headers)
    ids = text_of(table, "stay_id")
    table.refuse(ids.duplicated(), "stay_id", "is listed twice. Remove one of its rows")
    row = pd.Index(ids).get_indexer(start.index)
    kept = details(table, [name for name in table.headers if name not in {"age", "sex"}])
    stays = kept.reindex(row).assign(
        stay_id=start.index,
        patient_id=start.index,
        since=0.0,
        start=start.to_numpy(),
        until=end * HOUR,
        censored=(end >= _FIRST_WEEK) | bool((end == _FIRST_DAY).all()),
    )
    collector = Collector(stays, task.step_hours)
    for name in table.headers.keys() & {"age", "sex", *mapping.names} - {"stay_id"}:
        if meaning := mapped(name, mapping):
            values = each(texts(table, name), lambda text: _SEXES.get(text, number(text)), float)
            collector.add_on_admission(meaning, np.append(values, np.nan)[row])
    return collector


def add_hourly(
    collector: Collector, dynamic: Scan, mapping: Mapping, own_variables: bool = True
) -> None:
    """Add a `dyn` table's values to the stays of the same id.

    Args:
        collector: Its stays begin at time 0.
        dynamic: The table.
        mapping: The user's corrections of names and units.
        own_variables: Whether to keep the columns that are not in the vocabulary.
    """
    meanings = {
        name: meaning
        for name, meaning in _meanings(dynamic, _UNITS.under(mapping)).items()
        if meaning and (own_variables or meaning.variable in VARIABLES)
    }
    for table in collector.pieces(dynamic, ["stay_id", "time", *meanings]):
        placed = collector.place("stay_id", texts(table, "stay_id"), _hours(table) * HOUR)
        collector.add_columns(table, meanings, placed)


def _meanings(dynamic: Scan, mapping: Mapping) -> dict[str, Meaning | None]:
    names = (name for name in dynamic.headers if name not in {"stay_id", "time"})
    return {name: mapped(name, mapping) for name in names}


def _hours(table: Table) -> Floats:
    """When each row is known. `time` is a duration, or a number of hours."""
    time = table.frame["time"]
    hours = time.dt.total_seconds() / HOUR if time.dtype.kind == "m" else table.numbers("time")
    return np.asarray(hours, np.float64) + 1


def _onsets(collector: Collector, outcomes: Scan) -> Labels:
    advice = "Give a cohort such as YAIB's sepsis or aki, or choose a task with a rule"
    if "time" not in outcomes.headers:
        raise InputError(
            f"{outcomes.path} has one label a stay, and no time of an event. {advice}."
        )
    table = whole(outcomes, ["stay_id", "time", "label"])
    label = table.numbers("label")
    table.refuse(~np.isin(label, (0, 1)), "label", f"marks no event. {advice}")
    stay = pd.Index(collector.stays["stay_id"]).get_indexer(pd.Index(text_of(table, "stay_id")))
    on = (label == 1) & (stay >= 0)
    start = pd.Series(_hours(table)[on]).groupby(stay[on]).min() + _LABEL_LEAD_HOURS
    return Labels(start.index.to_numpy(), start.to_numpy(), np.full(len(start), np.nan))
