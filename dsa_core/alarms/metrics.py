"""The metrics that judge a policy. A ratio with nothing under it is None, never 0."""

from collections.abc import Callable
from dataclasses import dataclass, field, fields
from decimal import ROUND_FLOOR, Context
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from dsa_core.timeline import Floats, Ints


def ratio(above: float, below: float) -> float | None:
    return float(above / below) if below else None


def shortest_decimal(above: float, at_most: float) -> float:
    """A threshold that is easy to type, and raises the same alarms as `at_most`.

    >>> shortest_decimal(0.04118, 0.041327)
    0.0413
    """
    floors = (Context(digits, ROUND_FLOOR).create_decimal(str(at_most)) for digits in range(3, 17))
    return next((float(floor) for floor in floors if float(floor) > above), at_most)


class OperatingPoint(NamedTuple):
    threshold: float
    event_recall: float
    alarm_precision: float
    mean_lead_hours: float


@dataclass(frozen=True, eq=False)
class Curve:
    """The cohort's alarms at each of a falling series of thresholds."""

    thresholds: Floats
    alarms: Ints
    true_alarms: Ints
    caught: Ints
    total_lead_hours: Floats
    events: int
    # Whether every distinct score is among the thresholds, so that nothing changes between two.
    complete: bool = False

    @cached_property
    def recall(self) -> Floats:
        return self.caught / self.events

    @cached_property
    def precision(self) -> Floats:
        return self.true_alarms / self.alarms

    @cached_property
    def f1(self) -> Floats:
        both = self.recall + self.precision
        return 2 * self.recall * self.precision / np.where(both > 0, both, 1)

    @cached_property
    def auprc(self) -> float | None:
        """Alarm/Event AuPRC. Silencing can lower recall, so only its running maximum counts."""
        return self.area(np.maximum.accumulate(self.recall))

    def area(self, recall: Floats) -> float | None:
        """Σ (R_i − R_{i−1})·P_i."""
        return float((np.diff(recall, prepend=0) * self.precision).sum()) if self.events else None

    def best(self, merit: Floats) -> OperatingPoint | None:
        """The point of highest positive `merit`. Ties go to fewer alarms."""
        if not np.any(merit > 0):
            return None
        tied = np.flatnonzero(merit == merit.max())
        i = tied[self.alarms[tied].argmin()]
        lead = self.total_lead_hours[i] / self.caught[i]
        threshold = float(self.thresholds[i])
        if self.complete:
            threshold = shortest_decimal(self.thresholds[i + 1 :].max(initial=-np.inf), threshold)
        return OperatingPoint(
            threshold, float(self.recall[i]), float(self.precision[i]), float(lead)
        )

    def at_precision(self, least: float) -> OperatingPoint | None:
        """The point with most recall among those that reach a precision, if any does."""
        return self.best(np.where(self.precision >= least, self.recall, 0))


@dataclass(frozen=True)
class Metrics:
    """One policy on one cohort. The two areas are computed when they are first asked for."""

    stays: int
    events: int
    # Events that no scored step precedes within the horizon, such as those present on arrival.
    uncounted_events: int
    caught: int
    alarms: int
    true_alarms: int
    event_recall: float | None
    alarm_precision: float | None
    mean_lead_hours: float | None
    alarms_per_day: float | None
    share_of_stays_alarmed: float | None
    alarmed_stays_per_caught_stay: float | None
    _event_auprc: Callable[[], float | None] = field(repr=False, compare=False)
    _step_auprc: Callable[[], float | None] = field(repr=False, compare=False)

    @cached_property
    def event_auprc(self) -> float | None:
        return self._event_auprc()

    @cached_property
    def step_auprc(self) -> float | None:
        return self._step_auprc()

    @classmethod
    def names(cls) -> list[str]:
        return [each.name.lstrip("_") for each in fields(cls)]

    def as_dict(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in self.names()}
