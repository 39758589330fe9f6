"""A board as the arrays that the tiles are drawn from."""

from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from dsa_core.alarms.counts import defined
from dsa_core.curves import pmf_of
from dsa_core.data.tasks import Task
from dsa_core.support.errors import InputError
from dsa_core.timeline import Floats
from dsa_core.ui.live import Message, typed_array
from dsa_core.ui.ward.messages import DrawnAlarms, DrawnStay, Request, Shifts
from dsa_core.ward.alarming import Sequels, Verdicts
from dsa_core.ward.board import Board
from dsa_core.ward.census import Census
from dsa_core.ward.clock import Clock

_PMF_PARTS = 12
# The threshold's place on a meter. For a model, the meter spans this many powers of ten.
_THRESHOLD_AT, _METER_DECADES = 0.75, 4
_MOST_MINUTES = 32_767
_MINUTE = 1 / 60


class Choice(NamedTuple):
    """The unit and the time that a request comes to."""

    census: Census
    unit: str | None
    # None if none was chosen.
    at: float | None
    problem: str

    def link(self, at: float | None) -> dict[str, Any]:
        return {"at": None if at is None else self.census.clock.exact(at), "unit": self.unit}


@lru_cache(64)
def shifts_around(clock: Clock, at: float) -> list[float]:
    """The changes of shift around a time: two before it, and two after."""
    begin, end = clock.shift(at)
    return [clock.shift(begin - _MINUTE)[0], begin, end, clock.shift(end + _MINUTE)[1]]


def choose(request: Request, cohort: str, census: Census) -> Choice:
    """What was chosen for another cohort, or lies outside this one, falls back on the defaults."""
    unit, at = (request.unit, request.at) if request.cohort in (None, cohort) else (None, None)
    unit, problem, (first, last) = unit if unit in census.units else None, "", census.span
    if typed := request.typed:
        try:
            at = census.clock.parse(typed)
        except InputError as error:
            problem = str(error)
        else:
            span = f"{census.clock.text(first)} to {census.clock.text(last)}"
            problem = "" if first - 1 <= at <= last + 1 else f"These stays run from {span}."
    at = None if at is None else min(max(at, first), last + 1)
    return Choice(census.of_unit(unit), unit, at, problem)


def drawn_shifts(
    census: Census,
    units: list[str],
    bounds: list[float],
    task: Task,
    board: Board | None,
    scale: tuple[float, float],
) -> Shifts:
    """`scale` is the range of the large figure, which fills a chart's height."""
    gives_risk = not board or board.gives_risk
    risk = board.risk if board else np.zeros((1, 0), np.float32)
    low, high = scale
    height = (risk[-1] - low) / (high - low or 1)
    parts = np.linspace(0, len(risk), min(len(risk), _PMF_PARTS) + 1)[1:].round().astype(int)
    pmf = pmf_of(risk[parts - 1]) if len(risk) > 1 else risk[:0]
    within = f"{task.event} within {task.horizon_hours:g} h"
    return {
        "bounds": bounds,
        "zone": census.clock.zone,
        "units": units,
        "places": list(census.places.itertuples(index=False, name=None)),
        "stays": _stays(board) if board else [],
        "step": task.step_hours,
        "horizon": task.horizon_hours,
        "staleHours": board.stale_hours if board else 0,
        "figure": f"Risk of {within}" if gives_risk else f"Score for {within}",
        "givesRisk": gives_risk,
        "value": typed_array(risk[-1]),
        # Risks crowd near 0, so their heights go by the square root.
        "height": _bytes(np.sqrt(height.clip(0)) if gives_risk else height),
        "age": typed_array(board.age if board else risk[-1]),
        "pmf": _bytes(np.sqrt(pmf.T.clip(0) * 2 / (high or 1))),
    }


def drawn_alarms(
    verdicts: Verdicts,
    threshold: Floats | float,
    scale: tuple[float, float] | None,
    sequels: Sequels | None,
) -> DrawnAlarms:
    """`scale` is the range of a score that has a scale of its own."""
    if scale:
        knots = np.array([scale[0], threshold, scale[1]])
        level = np.interp(verdicts.score, np.maximum.accumulate(knots), [0, _THRESHOLD_AT, 1])
    else:
        ratio = np.maximum(verdicts.score, 1e-30) / np.maximum(threshold, 1e-30)
        level = _THRESHOLD_AT + np.log10(ratio) / _METER_DECADES
    drawn: DrawnAlarms = {
        "status": typed_array(verdicts.status, "u1"),
        "level": _bytes(level),
        "silenced": _minutes(verdicts.silenced_hours),
    }
    if sequels:
        drawn["outcome"] = typed_array(sequels.outcome, "u1")
        drawn["onset"] = _minutes(sequels.hours_to_onset)
    return drawn


def _stays(board: Board) -> list[DrawnStay]:
    timeline = board.timeline
    rows = board.stays[["stay_id", "place", "admitted", "arrives", "leaves"]].assign(
        first=board.first_times, start=timeline.starts, rows=timeline.lengths
    )
    records: list[Any] = rows.rename(columns={"stay_id": "id"}).to_dict("records")
    return [stay | {"leaves": defined(stay["leaves"])} for stay in records]


def _bytes(shares: Floats) -> Message:
    return typed_array(np.round(255 * np.nan_to_num(shares).clip(0, 1)), "u1")


def _minutes(hours: Floats) -> Message:
    return typed_array(np.round(60 * np.nan_to_num(hours)).clip(0, _MOST_MINUTES), "i2")
