"""Scores files and events files: how forecasts leave this tool, and how other models' come in."""

import re
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from dsa_core.alarms.forecast import Forecast
from dsa_core.curves import risk_of
from dsa_core.data.cohort import Cohort
from dsa_core.support.errors import InputError
from dsa_core.tables import Table, read_table
from dsa_core.tables.ids import match_ids
from dsa_core.timeline import (
    LONGEST_STAY_HOURS,
    SAME_TIME_HOURS,
    Events,
    Floats,
    Ints,
    Timeline,
    horizon_in_steps,
)

# How far a time may lie from the grid, in steps: enough for 0:05 written as 0.08 h.
_ROUNDING = 0.1
# Rows may be missing, but a file that is mostly gaps has no regular step.
_LEAST_FILL = 0.05
_NO_HORIZON = "{} has a single score. Say how far it looks ahead with --horizon."


class _Irregular(InputError):
    """The times are not on one grid."""


def scores_frame(cohort: Cohort, output: Floats, single_score: bool) -> pd.DataFrame:
    timeline, hazards = cohort.timeline, [f"hazard_{k + 1}" for k in range(output.shape[1])]
    frame = pd.DataFrame(output, columns=["score"] if single_score else hazards)
    frame.insert(0, "stay_id", cohort.stays["stay_id"].array.repeat(timeline.lengths))
    frame.insert(1, "time", timeline.hours())
    return frame


def events_frame(cohort: Cohort) -> pd.DataFrame:
    stay, onset, stop = cohort.timeline.events
    start, end = (cohort.timeline.hours_at(stay, row) for row in (onset, stop))
    return pd.DataFrame(
        {"stay_id": cohort.stays["stay_id"].array[stay], "start": start, "end": end}
    )


class _Grid(NamedTuple):
    ids: pd.Index
    timeline: Timeline
    # By row of the file: its step.
    steps: Ints
    # How coarsely the file rounds its times, in hours.
    tolerance: float


def read_forecast(
    scores: Path, events: Path, horizon_hours: float | None = None
) -> tuple[Forecast, list[str]]:
    """A forecast, and notes on what was left out. Hazards need no horizon: they bring their own."""
    table = read_table(scores, ["stay_id", "time", "score", "hazard_1"])
    if "hazard_1" in table:
        table.require("stay_id", "time")
        columns = _hazard_columns(table)
        grid = _find_grid(table, horizon_hours / len(columns) if horizon_hours else None)
    elif plain := _score_grid(table):
        grid, columns = plain, _hazard_columns(table)
    else:
        return _resampled(scores, events, horizon_hours)
    step, notes = grid.timeline.step_hours, []
    if horizon_hours is None and not columns:
        raise InputError(_NO_HORIZON.format(scores))
    horizon = len(columns) if horizon_hours is None else horizon_in_steps(horizon_hours, step)
    if columns and horizon != len(columns):
        reach = f"{scores} has {len(columns)} hazards, {step:g} h apart"
        if horizon > len(columns):
            raise InputError(f"{reach}. Give a --horizon of at most {len(columns) * step:g}.")
        notes.append(f"{reach}. Only the first {horizon} are used.")

    values = _place(table, columns[:horizon] or ["score"], grid)
    if gaps := int((~grid.timeline.eligible).sum()):
        notes.append(f"{gaps:,} steps have no row in {scores}, and are not scored.")
    found, strangers = _read_events(events, grid)
    if strangers:
        notes.append(f"{strangers:,} events are of stays with no scores, and are left out.")
    risk = risk_of(np.ascontiguousarray(values.T)) if columns else values
    return Forecast(
        risk,
        replace(grid.timeline, events=found),
        horizon,
        output="hazards" if columns else "score",
    ), notes


def _score_grid(table: Table) -> _Grid | None:
    """The grid of a single score in the plain form: three columns, and hours at a regular step."""
    if not all(column in table for column in ("stay_id", "time", "score")):
        return None
    if table.text("time", required=False).head(1).str.contains(":").any():
        return None
    try:
        return _find_grid(table, None)
    except _Irregular:
        return None


def _resampled(
    scores: Path, events: Path, horizon_hours: float | None
) -> tuple[Forecast, list[str]]:
    """A score at irregular times, as `dsa import scores` puts it on an hourly grid."""
    from dsa_core.data.importing import import_cohort
    from dsa_core.models.model import Model

    if horizon_hours is None:
        raise InputError(_NO_HORIZON.format(scores))
    cohort = import_cohort("scores", [scores], "event", events=events, horizon_hours=horizon_hours)
    note = (
        "The scores were put on an hourly grid. For another step or a stays table, use dsa "
        "import scores."
    )
    return Model.of_score(cohort).forecast(cohort), [note, *cohort.description.report.notes]


def _hazard_columns(table: Table) -> list[str]:
    count = sum(bool(re.fullmatch(r"hazard_\d+", name)) for name in table.frame.columns)
    if bool(count) == ("score" in table):
        raise InputError(
            f"{table.path} must have either hazard_1, hazard_2, … or one score column."
        )
    columns = [f"hazard_{k + 1}" for k in range(count)]
    table.require(*columns)
    return columns


def _find_grid(table: Table, fallback_step: float | None) -> _Grid:
    if not len(table):
        raise InputError(f"{table.path} has no rows under its header.")
    stay, ids = pd.factorize(table.text("stay_id"), sort=True)
    hours = table.numbers("time")
    by_stay = pd.Series(hours).groupby(stay)
    first = by_stay.min().to_numpy()
    since = hours - first[stay]
    if np.any(too_long := since > LONGEST_STAY_HOURS):
        stray = np.abs(hours - by_stay.transform("median").to_numpy()) * np.isin(
            stay, stay[too_long]
        )
        limit = f"makes a stay longer than the limit of {LONGEST_STAY_HOURS:,} h. Times are hours"
        table.refuse(stray == stray.max(), "time", limit)

    step = _usual_step(stay, hours) or fallback_step
    if not step:
        raise InputError(f"{table.path} has no stay with two times, so its step is unknown.")
    row = np.rint(since / step).astype(np.int64)
    off = np.abs(since - row * step)
    if (stray := off > _ROUNDING * step).any():
        place = f"{table.path}, row {table.frame.index[int(stray.argmax())]}"
        raise _Irregular(f"{place}: time {hours[stray][0]:g} is off the grid of {step:g} h steps.")
    lengths = pd.Series(row).groupby(stay).max().to_numpy() + 1
    if len(table) < _LEAST_FILL * lengths.sum():
        raise _Irregular(f"{table.path} is mostly gaps at steps of {step:g} h. Check its times.")

    timeline = Timeline.plain(lengths, step)
    steps = timeline.starts[stay] + row
    present = np.bincount(steps, minlength=timeline.steps) > 0
    timeline = replace(timeline, first_hours=first, eligible=present)
    return _Grid(pd.Index(ids), timeline, steps, max(SAME_TIME_HOURS, 1.01 * off.max()))


def _usual_step(stay: Ints, hours: Floats) -> float | None:
    """The usual time between a stay's rows, as whole minutes if rounding allows, or seconds."""
    order = np.lexsort((hours, stay))
    gaps = np.diff(hours[order])[np.diff(stay[order]) == 0]
    if not len(gaps := gaps[gaps > SAME_TIME_HOURS]):
        return None
    usual = np.quantile(gaps, 0.5, method="lower")
    minutes = 60 * float(gaps[np.abs(gaps / usual - 1) < 0.3].mean())
    whole = abs(minutes - round(minutes)) < 0.02 * minutes
    return round(minutes) / 60 if whole else round(60 * minutes) / 3600


def _place(table: Table, columns: list[str], grid: _Grid) -> Floats:
    """Columns × steps. A repeated row is harmless, unless it disagrees."""
    values = np.zeros((len(columns), grid.timeline.steps))
    for placed, column in zip(values, columns, strict=True):
        cells = table.numbers(column)
        if column != "score":
            table.refuse((cells < 0) | (cells > 1), column, "must lie between 0 and 1")
        placed[grid.steps] = cells
        table.refuse(
            placed[grid.steps] != cells, column, "differs from another row of its stay and time"
        )
    return values


def _read_events(path: Path, grid: _Grid) -> tuple[Events, int]:
    """The events on the grid, and how many belong to stays that have no scores."""
    table = read_table(path, ["stay_id", "start", "end"])
    table.require("stay_id", "start", "end")
    ids, start, end = (
        table.text("stay_id"),
        table.numbers("start"),
        table.numbers("end", required=False),
    )
    table.refuse(end < start, "end", "lies before the start")
    stay = match_ids(ids, grid.ids)
    known = stay >= 0
    if not known.any():
        table.refuse(~known, "stay_id", "has no scores, nor has any other stay here. Check the ids")
    for column, hours in (("start", start), ("end", end)):
        far = known & (np.abs(hours - grid.timeline.first_hours[stay]) > 2 * LONGEST_STAY_HOURS)
        table.refuse(far, column, "is years away from its stay's scores. Times are hours")
    events = grid.timeline.events_between(stay[known], start[known], end[known], grid.tolerance)
    return events, int((~known).sum())
