"""Put a source's long table on a task's grid."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from dsa_core.data.cohort import STAY_COLUMNS, Cohort, Description, ImportReport, labels_for
from dsa_core.data.records import Records
from dsa_core.data.splits import split_of
from dsa_core.data.tasks import Task, known_tasks
from dsa_core.data.variables import variable_named
from dsa_core.support.errors import InputError
from dsa_core.timeline import LONGEST_STAY_HOURS, SAME_TIME_HOURS, Ints, Timeline, step_at_or_after

MOST_STEPS, MOST_CELLS = 100_000_000, 2_000_000_000
# The columns of `Records.stays` that become the timeline.
_SPAN = "start", "end", "censored"


def build_cohort(records: Records, tasks: Sequence[Task], command: str) -> Cohort:
    """A cohort for the first of `tasks`, and usable for the others.

    The stays come out in the order of their ids, whatever order the files were read in.
    """
    task, *others = tasks
    timeline = _empty_timeline(records, task.step_hours)
    values, report = _place_values(records, timeline)
    stays = records.stays.reindex(columns=STAY_COLUMNS).astype("str")
    hashed = pd.Series(split_of(stays["patient_id"].tolist()), stays.index, "str")
    stays = stays.assign(
        split=stays["split"].fillna(hashed), site=stays["site"].fillna(records.source)
    )
    stays = stays.join(records.stays.drop(columns=[*STAY_COLUMNS, *_SPAN], errors="ignore"))
    description = Description(
        source=records.source,
        command=command,
        task=task,
        labels=tuple(_served(records, tasks)),
        other_tasks=tuple(other.name for other in others),
        report=report,
    )
    cohort = Cohort(records.source, description, stays, timeline, values, records.labels)
    cohort = cohort.under(task)
    ids = stays["stay_id"]
    return cohort if ids.is_monotonic_increasing else cohort.select(np.argsort(ids.to_numpy()))


def _served(records: Records, asked: Sequence[Task]) -> list[str]:
    """The tasks whose events the source brings, or whose rule reads only what it records."""
    recorded = {*records.recorded, *records.measurements["variable"].unique()}
    return [
        name
        for name, task in (known_tasks() | {task.name: task for task in asked}).items()
        if labels_for(task, records.labels)
        or (task.rule and recorded.issuperset(task.rule.variables))
    ]


def _empty_timeline(records: Records, step_hours: float) -> Timeline:
    stays = records.stays
    start, end = stays["start"].to_numpy(float), stays["end"].to_numpy(float)
    if np.any(too_long := end - start > LONGEST_STAY_HOURS):
        stay = int(too_long.argmax())
        raise InputError(
            f"Stay {stays['stay_id'].iloc[stay]} lasts {(end - start)[stay] / 24:,.0f} days, and "
            f"the limit is {LONGEST_STAY_HOURS // 24}. Check its times."
        )
    first, last = step_at_or_after(start, step_hours), step_at_or_after(end, step_hours)
    steps, variables = int((last - first + 1).sum()), records.measurements["variable"].nunique()
    if steps > MOST_STEPS or steps * variables > MOST_CELLS:
        raise InputError(
            f"{steps:,} steps of {variables} variables are over the limit of {MOST_STEPS:,} "
            "steps and "
            f"{MOST_CELLS:,} cells. Choose a longer step, or fewer stays or variables."
        )
    return replace(
        Timeline.plain(last - first + 1, step_hours),
        first_hours=first * float(step_hours),
        censored=stays["censored"].to_numpy(bool),
    )


def _place_values(
    records: Records, timeline: Timeline
) -> tuple[dict[str, NDArray[np.float32]], ImportReport]:
    values, impossible, set_aside, used = {}, {}, Counter(records.set_aside), records.superseded
    end = records.stays["end"].to_numpy(float)
    for name, rows in records.measurements.groupby("variable", observed=True):
        variable = variable_named(str(name))
        stay, hours, value = (rows[column].to_numpy() for column in ("stay", "hours", "value"))
        row = step_at_or_after(hours - timeline.first_hours[stay], timeline.step_hours)
        inside = (
            (row >= 0) & (row < timeline.lengths[stay]) & (hours <= end[stay] + SAME_TIME_HOURS)
        )
        usable = inside & (value >= variable.low) & (value <= variable.high)
        set_aside["values outside an ICU stay"] += int((~inside).sum())
        if count := int(inside.sum() - usable.sum()):
            impossible[str(name)] = count
        if usable.any():
            steps = (timeline.starts[stay] + row)[usable]
            ranking = hours[usable], ~rows["fallback"].to_numpy()[usable], value[usable]
            values[str(name)] = _winners(steps, ranking, timeline.steps).astype(np.float32)
            used += len(steps)
    return values, ImportReport(
        used=used,
        impossible=impossible,
        set_aside=dict(+set_aside),
        rows_read=records.rows_read,
        notes=records.notes,
    )


def _winners(steps: Ints, ranking: tuple[np.ndarray, ...], size: int) -> NDArray[np.float64]:
    """By step: the last key of the entry that is highest on each key of `ranking` in turn."""
    running = np.arange(len(steps))
    for key in ranking:
        best, contenders = np.full(size, -np.inf), key[running].astype(np.float64)
        np.maximum.at(best, steps[running], contenders)
        running = running[contenders == best[steps[running]]]
    return np.where(best == -np.inf, np.nan, best)
