"""The counts behind every figure of a policy, which add up over stays, and a unit's workload."""

from typing import NamedTuple, Self

import numpy as np
from pydantic import Field

from dsa_core.alarms.scoring import Alarms, Windows
from dsa_core.support.storage import Frozen
from dsa_core.timeline import Flags, Floats, Ints

SHIFT_HOURS = 12
MONTH_DAYS = 365.25 / 12
WARD_FIGURES = ("alarms_per_shift", "patients_per_catch", "caught_per_month", "missed_per_month")


class Unit(Frozen):
    """A ward. `occupancy` is the share of its beds that are in use, on average."""

    beds: int = Field(20, ge=1, le=10_000)
    occupancy: float = Field(0.85, gt=0, le=1)

    def per_shift(self, count: Floats | Ints, bed_days: Floats | float) -> Floats:
        """How often the unit sees in a shift what happened `count` times in `bed_days`."""
        return count / bed_days * self.beds * self.occupancy * SHIFT_HOURS / 24

    def per_month(self, count: Floats, bed_days: Floats) -> Floats:
        return count / bed_days * self.beds * self.occupancy * MONTH_DAYS


class Counts(NamedTuple):
    """Each field is an array over stays, over resamples, or a single total."""

    stays: Floats
    bed_days: Floats
    scored_days: Floats
    events: Floats
    caught: Floats
    alarms: Floats
    true_alarms: Floats
    lead_hours: Floats
    alarmed_stays: Floats

    @classmethod
    def by_stay(cls, windows: Windows, raised: Alarms) -> Self:
        timeline = windows.timeline
        counts = [
            np.ones(timeline.stays),
            timeline.lengths * timeline.step_hours / 24,
            windows.scored_by_stay * timeline.step_hours / 24,
            windows.events_by_stay,
            raised.caught,
            raised.alarms,
            raised.true_alarms,
            raised.lead_steps * timeline.step_hours,
            raised.alarms > 0,
        ]
        return cls(*np.array(counts, float))

    def select(self, stays: Flags) -> "Counts":
        return Counts(*np.array(self)[:, stays])

    def total(self) -> "Counts":
        return Counts(*np.sum(self, axis=1))

    def rates(self, unit: Unit) -> dict[str, Floats]:
        """Not finite where undefined. A ward's figures divide by all bed time, scored or not."""
        with np.errstate(invalid="ignore", divide="ignore"):
            return {
                "event_recall": self.caught / self.events,
                "alarm_precision": self.true_alarms / self.alarms,
                "mean_lead_hours": self.lead_hours / self.caught,
                "alarms_per_day": self.alarms / self.scored_days,
                "alarms_per_shift": unit.per_shift(self.alarms, self.bed_days),
                "patients_per_catch": self.alarmed_stays / self.caught,
                "caught_per_month": unit.per_month(self.caught, self.bed_days),
                "missed_per_month": unit.per_month(self.events - self.caught, self.bed_days),
            }

    def figures(self, unit: Unit) -> dict[str, float | None]:
        """The counts and rates of these stays together, as plain numbers."""
        total = self.total()
        counts = ("stays", "events", "caught", "alarms", "true_alarms", "alarmed_stays")
        return {name: round(getattr(total, name)) for name in counts} | {
            name: defined(rate) for name, rate in total.rates(unit).items()
        }


def defined(value: Floats | float) -> float | None:
    return float(value) if np.isfinite(value) else None
