"""A cohort on the calendar: its span, its periods, and the alarms by hour of the day."""

from typing import Any, Literal, NamedTuple

import numpy as np
import pandas as pd

from dsa_core.alarms._kernels import SOUNDED, TRUE_ALARM
from dsa_core.alarms.bootstrap import summarised
from dsa_core.alarms.counts import Unit
from dsa_core.alarms.scoring import Alarms
from dsa_core.timeline import Floats
from dsa_core.workbench.columns import LEAST_EVENTS
from dsa_core.workbench.review import Review

Period = Literal["month", "quarter", "year"]

_CODES: dict[Period, str] = {"month": "M", "quarter": "Q", "year": "Y"}
_MOST_PERIODS = 36


class Dates(NamedTuple):
    # By stay, or None if the calendar is not known, and then the note says why.
    admitted: pd.Series | None
    note: str


def dates_of(review: Review) -> Dates:
    """De-identified data moves each patient's dates into the future, by an amount of their own."""
    admitted = review.cohort.stays.get("admitted")
    if admitted is None or admitted.dtype.kind != "M" or admitted.isna().all():
        return Dates(None, "These stays carry no dates, so nothing can be shown by month.")
    if review.whole.stays["admitted"].max() > pd.Timestamp.now() + pd.DateOffset(years=1):
        note = "The dates lie in the future, so they were shifted, and their months mean nothing."
        return Dates(None, note)
    note = f"Admitted from {admitted.min():%B %Y} to {admitted.max():%B %Y}."
    if undated := admitted.isna().sum():
        note += f" Stays without a date are left out of the periods: {undated:,}."
    return Dates(admitted, note)


def periods_of(
    review: Review, admitted: pd.Series, period: Period | None
) -> tuple[Period, pd.Series]:
    """By stay: when it began. By default in the shortest period that mostly has enough events."""
    events = pd.Series(review.forecast.windows.events_by_stay, admitted.index)
    for name in [period] if period else _CODES:
        labels = admitted.dt.to_period(_CODES[name])
        totals = events.groupby(labels).sum()
        if len(totals) <= _MOST_PERIODS and totals.median() >= LEAST_EVENTS:
            break
    return name, labels


def by_hour(review: Review, raised: Alarms, unit: Unit) -> list[dict[str, Any]]:
    """For each hour of the day: the unit's `alarms` and `true_alarms` in it."""
    timeline = review.cohort.timeline
    if (clock := _clock(review)) is None or timeline.step_hours > 1:
        return []
    timed = np.flatnonzero(timeline.by_step(~np.isnan(clock)))
    hour = (timeline.by_step(clock) + timeline.hours() + 1e-6)[timed].astype(np.int64) % 24
    cell, state = (
        hour * timeline.stays + timeline.by_step(np.arange(timeline.stays))[timed],
        raised.state[timed],
    )
    steps, alarms, true = (
        review.resamples.totals(
            np.bincount(cell[kept], minlength=24 * timeline.stays).reshape(24, -1)
        )
        for kept in (slice(None), np.isin(state, SOUNDED), state == TRUE_ALARM)
    )
    with np.errstate(invalid="ignore", divide="ignore"):
        each = unit.beds * unit.occupancy / (steps * timeline.step_hours)
        rates = zip(alarms * each, true * each, strict=True)
    return [
        {"hour": hour} | summarised({"alarms": every, "true_alarms": right})
        for hour, (every, right) in enumerate(rates)
    ]


def _clock(review: Review) -> Floats | None:
    """By stay: the time of day at hour 0. Shifted dates keep it, and some sources give it alone."""
    for name, column in review.cohort.stays.items():
        if column.dtype.kind != "M" and "admit" in str(name) and "time" in str(name):
            column = pd.to_datetime(column, format="%H:%M:%S", errors="coerce")
        elif name != "admitted" or column.dtype.kind != "M":
            continue
        hours = ((column - column.dt.normalize()) / pd.Timedelta(hours=1)).to_numpy(float)
        # Dates without a time all fall on midnight.
        if (hours > 0).any():
            return hours
    return None
