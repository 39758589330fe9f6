"""Put a source's long table on a task's grid."""

from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from dsa_core.data.cohort import STAY_COLUMNS, Cohort, Description, ImportReport, labels_for
from dsa_core.data.records import Records
from dsa_core.data.splits import split_of
from dsa_core.data.tasks import Task, known_tasks
from dsa_core.data.values import Column, precision_of
from dsa_core.data.variables import label_of, variable_named
from dsa_core.support.errors import InputError
from dsa_core.timeline import (
    LONGEST_STAY_HOURS,
    SAME_TIME_HOURS,
    Floats,
    Ints,
    Timeline,
    step_at_or_after,
)

MOST_STEPS, MOST_CELLS = 100_000_000, 2_000_000_000
# The columns of `Records.stays` that become the timeline.
_SPAN = "start", "end", "censored"
_BLOCK_ROWS = 4_000_000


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
        labels=tuple(_served(records, values, tasks)),
        other_tasks=tuple(other.name for other in others),
        report=report,
    )
    cohort = Cohort(records.source, description, stays, timeline, values, records.labels)
    cohort = cohort.under(task)
    ids = stays["stay_id"]
    return cohort if ids.is_monotonic_increasing else cohort.select(np.argsort(ids.to_numpy()))


def _served(records: Records, values: Collection[str], asked: Sequence[Task]) -> list[str]:
    """The tasks whose events the source brings, or whose rule reads only what it records."""
    recorded = {*records.recorded, *values, *records.measurements["variable"].unique()}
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


def _place_values(records: Records, timeline: Timeline) -> tuple[dict[str, Column], ImportReport]:
    values, impossible, set_aside = dict[str, Column](), Counter[str](), Counter(records.set_aside)
    end, used = records.stays["end"].to_numpy(float), records.superseded
    for name, blocks in _by_variable(records.measurements):
        variable, adds_up, kept = variable_named(name), name in records.amounts, list[np.ndarray]()
        for stay, hours, value, fallback in blocks:
            row = step_at_or_after(hours - timeline.first_hours[stay], timeline.step_hours)
            inside = (row >= 0) & (row < timeline.lengths[stay])
            inside &= hours <= end[stay] + SAME_TIME_HOURS
            usable = inside & variable.possible(value)
            set_aside["values outside an ICU stay"] += int((~inside).sum())
            impossible[name] += int(inside.sum() - usable.sum())
            used += int(usable.sum())
            entries = [
                each[usable] for each in (timeline.starts[stay] + row, hours, ~fallback, value)
            ]
            kept = [np.r_[a, b] for a, b in zip(kept, entries, strict=True)] if kept else entries
            kept = kept if adds_up else _winners(kept, timeline.steps)
        if kept and len(kept[0]):
            steps, hours, _, value = kept
            values[name] = np.full(timeline.steps, np.nan, precision_of(name))
            values[name][steps] = _sums(steps, hours, value) if adds_up else value
    converted = Counter(records.converted)
    if records.derive_map:
        converted[f"{label_of('map')} from systolic and diastolic"] = _derive_map(values)
    order = {
        name: place for place, name in enumerate(records.measurements["variable"].cat.categories)
    }
    return dict(sorted(values.items(), key=lambda pair: order[pair[0]])), ImportReport(
        used=used,
        impossible=dict(+impossible),
        set_aside=dict(+set_aside),
        rows_read=records.rows_read,
        converted=dict(+converted),
        events_left_out=records.events_left_out,
        result_delay_hours=records.result_delay_hours,
        notes=records.notes,
    )


def _by_variable(table: pd.DataFrame) -> Iterator[tuple[str, Iterator[list[np.ndarray]]]]:
    """Each variable's stays, hours, values and fallback flags, in blocks to spare memory."""
    codes, names = table["variable"].array.codes, table["variable"].cat.categories
    columns = [table[name].to_numpy() for name in ("stay", "hours", "value", "fallback")]

    def blocks(code: int) -> Iterator[list[np.ndarray]]:
        for first in range(0, len(codes), _BLOCK_ROWS):
            if len(rows := first + np.flatnonzero(codes[first : first + _BLOCK_ROWS] == code)):
                stay, hours, value, fallback = (column[rows] for column in columns)
                yield [stay, hours, value.astype(precision_of(names[code])), fallback]

    return ((str(name), blocks(code)) for code, name in enumerate(names))


def _winners(entries: list[np.ndarray], size: int) -> list[np.ndarray]:
    """Of the entries of each step (the first array), those highest on each further one in turn."""
    for place in range(1, len(entries)):
        steps, key = entries[0], entries[place].astype(np.float64)
        best = np.empty(size)
        best[steps] = -np.inf
        np.maximum.at(best, steps, key)
        entries = [each[key == best[steps]] for each in entries]
    return entries


def _sums(steps: Ints, hours: Floats, amounts: Floats) -> Floats:
    """By entry: the sum of its step. An entry that is repeated whole counts once."""
    repeated = pd.DataFrame({"step": steps, "hours": hours, "amount": amounts}).duplicated()
    return np.bincount(steps, np.where(repeated, 0, amounts))[steps].astype(np.float64)


def _derive_map(values: dict[str, Column]) -> int:
    """Fill steps without a mean pressure with (systolic + 2 × diastolic) / 3, and count them."""
    if not {"sbp", "dbp"} <= values.keys():
        return 0
    systolic, diastolic = values["sbp"], values["dbp"]
    charted = values.get("map", np.full_like(systolic, np.nan))
    if (wanted := np.isnan(charted) & (systolic > diastolic)).any():
        values["map"] = np.where(wanted, (systolic + 2 * diastolic) / 3, charted)
    return int(wanted.sum())
