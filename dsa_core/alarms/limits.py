"""What a unit asks of a policy, and the point of a curve that answers it best."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
from pydantic import Field

from dsa_core.alarms.counts import Unit
from dsa_core.alarms.metrics import Curve
from dsa_core.alarms.scoring import Windows
from dsa_core.support.storage import Frozen
from dsa_core.timeline import Floats

# By limit: the metric that it bounds.
BOUNDED = {
    "max_alarms_per_shift": "alarms_per_shift",
    "max_alarms_per_day": "alarms_per_day",
    "min_precision": "alarm_precision",
    "min_recall": "event_recall",
    "min_lead_hours": "mean_lead_hours",
}
_SLACK = 1e-12


class Choice(NamedTuple):
    """A point of one curve. `shortfall` is 0 where it meets the limits."""

    shortfall: float
    merit: float
    alarms: int
    threshold: float

    def rank(self) -> tuple[float, float, int]:
        """The lowest is the best: nearest to the limits, then most merit, then fewest alarms."""
        return self.shortfall, -self.merit, self.alarms


class Limits(Frozen):
    """Shares lie between 0 and 1. A day is a patient's, and a shift is the whole unit's."""

    max_alarms_per_shift: float | None = Field(None, gt=0)
    max_alarms_per_day: float | None = Field(None, gt=0)
    min_precision: float | None = Field(None, gt=0, le=1)
    min_recall: float | None = Field(None, gt=0, le=1)
    min_lead_hours: float | None = Field(None, gt=0)

    def given(self) -> dict[str, float]:
        return self.model_dump(exclude_none=True)

    @property
    def objective(self) -> str:
        """The metric to maximise. With no limit, the threshold is that of the best F1."""
        if not self.given():
            return "event_auprc"
        return "alarm_precision" if self.min_recall else "event_recall"

    def broken(self, metrics: Mapping[str, Any]) -> list[str]:
        """The limits that these metrics do not meet."""
        return [
            name
            for name, limit in self.given().items()
            if (value := metrics[BOUNDED[name]]) is None or _shortfall(name, limit, value)
        ]

    def most_alarms(self, windows: Windows, unit: Unit) -> int | None:
        """The limits on workload, as a number of alarms on these stays."""
        each = {
            "max_alarms_per_shift": float(unit.per_shift(np.ones(()), windows.bed_days)),
            "max_alarms_per_day": 1 / windows.scored_days,
        }
        most = [limit / each[name] for name, limit in self.given().items() if name in each]
        return int(min(*most, windows.timeline.steps) * (1 + _SLACK)) if most else None

    def choose(self, curve: Curve, windows: Windows, unit: Unit) -> Choice:
        """The best point that catches an event, or the one that misses the limits by least."""
        shortfall = self.shortfalls(curve, windows, unit)
        worth = {"alarm_precision": "precision", "event_recall": "recall"}.get(self.objective, "f1")
        merit = getattr(curve, worth)
        nearest = np.flatnonzero(shortfall == shortfall.min())
        # Alarms only grow as the threshold falls, so the first of equals has the fewest.
        i = nearest[merit[nearest].argmax()]
        return Choice(
            float(shortfall[i]), float(merit[i]), int(curve.alarms[i]), float(curve.thresholds[i])
        )

    def shortfalls(self, curve: Curve, windows: Windows, unit: Unit) -> Floats:
        """By point: the sum of what it misses each limit by, as a share of that limit."""
        metrics: dict[str, Floats] = {
            "alarms_per_shift": unit.per_shift(curve.alarms, windows.bed_days),
            "alarms_per_day": curve.alarms / windows.scored_days,
            "alarm_precision": curve.precision,
            "event_recall": curve.recall,
            "mean_lead_hours": curve.total_lead_hours / np.maximum(curve.caught, 1),
        }
        shortfall = np.where(curve.caught, 0.0, np.inf)
        for name, limit in self.given().items():
            shortfall += _shortfall(name, limit, metrics[BOUNDED[name]])
        return shortfall


def _shortfall(name: str, limit: float, value: Floats) -> Floats:
    beyond = value / limit - 1 if name.startswith("max") else 1 - value / limit
    return np.where(beyond > _SLACK, beyond, 0.0)
