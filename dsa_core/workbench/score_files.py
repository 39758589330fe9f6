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
from dsa_core.data.mapping import Mapping
from dsa_core.data.sources.table.events import read_events
from dsa_core.data.sources.table.rows import Visits
from dsa_core.data.sources.table.sheets import Sheet, clock_of, open_sheets, require_rows
from dsa_core.data.sources.table.stays import Stays
from dsa_core.support.errors import InputError
from dsa_core.support.stores import SCORE
from dsa_core.tables import Table
from dsa_core.tables.problems import Problems, Question
from dsa_core.tables.reading import whole
from dsa_core.timeline import (
    LONGEST_STAY_HOURS,
    SAME_TIME_HOURS,
    Flags,
    Floats,
    Ints,
    Timeline,
    horizon_in_steps,
    step_at_or_after,
)

SCORED = "scored"
# How far a time may lie from the grid, in steps: enough for 0:05 written as 0.08 h.
_ROUNDING = 0.1
# Rows may be missing, but a file that is mostly gaps has no regular step.
_LEAST_FILL = 0.05


def scores_frame(cohort: Cohort, output: Floats, single_score: bool, text: bool) -> pd.DataFrame:
    """A scores file's rows.

    Args:
        cohort: The stays.
        output: Steps × hazards, or one column.
        single_score: Whether that column is a score.
        text: Whether the file is text, which needs every digit to give the same numbers back.
    """
    timeline, hazards = cohort.timeline, [f"hazard_{k + 1}" for k in range(output.shape[1])]
    output = output.astype(np.float64) if text else output
    frame = pd.DataFrame(output, columns=[SCORE] if single_score else hazards)
    frame.insert(0, "stay_id", cohort.stays["stay_id"].array.repeat(timeline.lengths))
    frame.insert(1, "time", timeline.hours())
    return frame.assign(**{SCORED: timeline.scored(cohort.task.horizon)})


def events_frame(cohort: Cohort) -> pd.DataFrame:
    stay, onset, stop = cohort.timeline.events
    start, end = (cohort.timeline.hours_at(stay, row) for row in (onset, stop))
    return pd.DataFrame(
        {"stay_id": cohort.stays["stay_id"].array[stay], "start": start, "end": end}
    )


class _Grid(NamedTuple):
    timeline: Timeline
    # By row of the file: its step.
    steps: Ints
    # How coarsely the file rounds its times, in hours.
    tolerance: float = SAME_TIME_HOURS


def read_forecast(
    scores: Path, events: Path, horizon_hours: float | None = None, mapping: Mapping | None = None
) -> tuple[Forecast, list[str]]:
    """A forecast, and notes on what was left out.

    Args:
        scores: A table of stay, time, and hazards or one score.
        events: A table of events, as `dsa import` reads one.
        horizon_hours: Hazards need none: they bring their own.
        mapping: What the tables do not say themselves.
    """
    mapping, problems = mapping or Mapping(), Problems()
    sheets = open_sheets([], {"measurements": scores, "events": events}, mapping, problems)
    problems.stop_if_any()
    sheet, clock = replace(sheets[0], table=whole(sheets[0].opened)), clock_of(sheets, mapping)
    require_rows(sheet)
    hazards = _hazard_columns(sheet.table)
    columns = hazards or [_score_column(sheet)]
    if horizon_hours is None and not hazards:
        raise Question(f"{scores} has a single score. How far does it look ahead?", "--horizon")

    visits = Visits(sheet, clock)
    who, times = visits.add(sheet)
    sheet.table.refuse(np.isnan(times), sheet.roles["time"], "is missing")
    stays = Stays([], [visits], clock, earliest=-np.inf)
    stay, hours = stays.placer(visits.who, visits.stamped)(who, times)
    sheet.table.refuse(stay < 0, sheet.roles[sheet.require("stay_id", "patient_id")], "is empty")
    far = (hours < stays.start[stay]) | (hours > stays.end[stay])
    far |= hours - stays.start[stay] > LONGEST_STAY_HOURS
    sheet.table.refuse(far, sheet.roles["time"], "lies far from the rest of its stay")

    # Where no stay has two rows, only the horizon can tell the step.
    step = _usual_step(stay, hours) or (horizon_hours and horizon_hours / len(columns))
    if not step:
        raise InputError(f"{scores} has no stay with two times, so its step is unknown.")
    grid, off_grid = _regular_grid(stays, stay, hours, step)
    if hazards:
        sheet.table.refuse(off_grid, sheet.roles["time"], f"is off the grid of {step:g} h steps")
    notes = []
    if irregular := bool(off_grid.any()):
        grid = _hourly_grid(stays, stay, hours)
        notes.append(
            "The scores were put on an hourly grid, where each stands for at most the horizon. For "
            "another step or a stays table, use dsa import scores."
        )
    timeline = grid.timeline
    horizon = _horizon(sheet.table, len(hazards), timeline.step_hours, horizon_hours, notes)
    values, eligible = _place(sheet.table, columns[:horizon], grid, hours if irregular else None)
    if irregular:
        latest, age = timeline.latest(values[0])
        values, eligible = latest[None], timeline.latest(eligible)[0] * (age <= horizon)
    if gaps := int(np.isnan(values[0]).sum()):
        notes.append(f"{gaps:,} steps have no row in {scores}, and are not scored.")
    values = np.nan_to_num(values, nan=0 if hazards else float(np.nanmin(values)))

    labels, left_out = read_events(sheets[1:], stays, clock)
    notes += [f"{count:,} events are left out, {reason}." for reason, count in left_out.items()]
    found = timeline.events_between(labels.stay, labels.start, labels.end, grid.tolerance)
    timeline = replace(timeline, events=found, eligible=eligible == 1)
    if not hazards:
        return Forecast(values, timeline, horizon, output="score"), notes
    # Hazards that a model gave in single precision are summed in it too, as they were there.
    single = values.astype(np.float32)
    risk = risk_of(np.ascontiguousarray((single if (single == values).all() else values).T))
    return Forecast(risk, timeline, horizon, output="hazards"), notes


def _hazard_columns(table: Table) -> list[str]:
    count = sum(bool(re.fullmatch(r"hazard_\d+", name)) for name in table.frame.columns)
    if count and SCORE in table:
        raise InputError(f"{table.path} has both hazards and a score. Keep one of them.")
    columns = [f"hazard_{k + 1}" for k in range(count)]
    table.require(*columns)
    return columns


def _score_column(sheet: Sheet) -> str:
    """The column that is named as a score, or else the only one that could be."""
    names, headers = sheet.names, sheet.table.headers
    columns = [c for c in (*sheet.columns.others, *sheet.columns_of(["value"])) if c != SCORED]
    meanings = {c: names.known(headers[c]) or names.own(headers[c]) for c in columns}
    named = [column for column, each in meanings.items() if each and each.variable == SCORE]
    found = named or [c for c in columns if meanings[c] and not names.known(headers[c])]
    if len(found) != 1:
        text = f"{sheet.table.path} needs hazard_1, hazard_2, … or one score. Which column is it?"
        raise Question(text, "--map", "NAME=score")
    return found[0]


def _horizon(table: Table, hazards: int, step: float, hours: float | None, notes: list[str]) -> int:
    """In steps."""
    horizon = hazards if hours is None else horizon_in_steps(hours, step)
    if hazards and horizon != hazards:
        reach = f"{table.path} has {hazards} hazards, {step:g} h apart"
        if horizon > hazards:
            raise InputError(f"{reach}. Give a --horizon of at most {hazards * step:g}.")
        notes.append(f"{reach}. Only the first {horizon} are used.")
    return horizon


def _usual_step(stay: Ints, hours: Floats) -> float | None:
    """The usual time between a stay's rows, as whole minutes if rounding allows, or seconds."""
    order = np.lexsort((hours, stay))
    gaps = np.diff(hours[order])[np.diff(stay[order]) == 0]
    if not len(gaps := gaps[gaps > SAME_TIME_HOURS]):
        return None
    usual = np.quantile(gaps, 0.5, method="lower")
    minutes = 60 * float(gaps[np.abs(gaps / usual - 1) < 0.3].mean())
    whole_minutes = abs(minutes - round(minutes)) < 0.02 * minutes
    return round(minutes) / 60 if whole_minutes else round(60 * minutes) / 3600


def _regular_grid(stays: Stays, stay: Ints, hours: Floats, step: float) -> tuple[_Grid, Flags]:
    """Steps from each stay's first row, and the rows that do not lie on them."""
    since = hours - stays.start[stay]
    row = np.rint(since / step).astype(np.int64)
    off = np.abs(since - row * step)
    lengths = pd.Series(row).groupby(stay).max().to_numpy() + 1
    sparse = len(row) < _LEAST_FILL * lengths.sum()
    timeline = replace(
        Timeline.plain(lengths[: 0 if sparse else None], step), first_hours=stays.start
    )
    steps = row if sparse else timeline.starts[stay] + row
    grid = _Grid(timeline, steps, max(SAME_TIME_HOURS, 1.01 * off.max()))
    return grid, (off > _ROUNDING * step) | sparse


def _hourly_grid(stays: Stays, stay: Ints, hours: Floats) -> _Grid:
    first, last = step_at_or_after(stays.start, 1), step_at_or_after(stays.end, 1)
    timeline = replace(Timeline.plain(last - first + 1, 1.0), first_hours=first.astype(float))
    return _Grid(timeline, timeline.starts[stay] + step_at_or_after(hours, 1) - first[stay])


def _place(
    table: Table, columns: list[str], grid: _Grid, hours: Floats | None
) -> tuple[Floats, Floats]:
    """Columns × steps, and by step whether it is scored. Both are NaN where it has no row.

    With the rows' `hours`, the last row in a step wins. Without, a step's rows must agree.
    """
    placed = np.full((len(columns) + 1, grid.timeline.steps), np.nan)
    for values, column in zip(placed, [*columns, SCORED], strict=True):
        if column == SCORED:
            cells = _scored(table)
        else:
            cells = table.numbers(column, required=hours is None)
        if column.startswith("hazard_"):
            table.refuse((cells < 0) | (cells > 1), column, "must lie between 0 and 1")
        rows = np.flatnonzero(~np.isnan(cells))
        rows = rows if hours is None else rows[np.lexsort((cells[rows], hours[rows]))]
        values[grid.steps[rows]] = cells[rows]
        if hours is None:
            cause = "differs from another row of its stay and time"
            table.refuse(values[grid.steps] != cells, column, cause)
    return placed[:-1], placed[-1]


def _scored(table: Table) -> Floats:
    if SCORED not in table:
        return np.ones(len(table))
    codes, cells = table.distinct(SCORED)
    flags = cells.readings(SCORED)["value"].to_numpy()
    cells.refuse(~np.isin(flags, (0, 1)), SCORED, "is neither true nor false")
    return flags[codes]
