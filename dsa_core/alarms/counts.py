"""The counts behind every metric of a policy, which add up over stays, and a unit's workload."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from pydantic import Field

from dsa_core.alarms.scoring import Alarms, Windows
from dsa_core.support.storage import Frozen
from dsa_core.timeline import Flags, Floats, Ints

SHIFT_HOURS = 12
MONTH_DAYS = 365.25 / 12
WARD_METRICS = ("alarms_per_shift", "patients_per_catch", "caught_per_month", "missed_per_month")


class Unit(Frozen):
    """A ward. `occupancy` is the share of its beds that are in use, on average."""

    beds: int = Field(20, ge=1, le=10_000)
    occupancy: float = Field(0.85, gt=0, le=1)

    def per_shift(self, count: Floats | Ints, bed_days: Floats | float) -> Floats:
        """How often the unit sees in a shift what happened `count` times in `bed_days`."""
        return count / bed_days * self.beds * self.occupancy * SHIFT_HOURS / 24

    def per_month(self, count: Ints, bed_days: Floats) -> Floats:
        return count / bed_days * self.beds * self.occupancy * MONTH_DAYS


@dataclass(frozen=True)
class Counts:
    """What every rate of a policy is made of. Each count is by stay, by resample, or a total."""

    step_hours: float
    stays: Ints
    steps: Ints
    scored_steps: Ints
    events: Ints
    caught: Ints
    alarms: Ints
    true_alarms: Ints
    lead_steps: Ints
    alarmed_stays: Ints
    caught_stays: Ints

    @classmethod
    def by_stay(cls, windows: Windows, raised: Alarms) -> Self:
        timeline = windows.timeline
        return cls(
            timeline.step_hours,
            stays=np.ones(timeline.stays, np.int64),
            steps=timeline.lengths,
            scored_steps=windows.scored_by_stay,
            events=windows.events_by_stay,
            caught=raised.caught,
            alarms=raised.alarms,
            true_alarms=raised.true_alarms,
            lead_steps=raised.lead_steps,
            alarmed_stays=np.sign(raised.alarms),
            caught_stays=np.sign(raised.caught),
        )

    def arrays(self) -> list[Ints]:
        return list(vars(self).values())[1:]

    def select(self, stays: Flags) -> "Counts":
        return Counts(self.step_hours, *(count[stays] for count in self.arrays()))

    def total(self) -> "Counts":
        return Counts(self.step_hours, *(count.sum() for count in self.arrays()))

    def rates(self, unit: Unit) -> dict[str, Floats]:
        """Not finite where undefined. A ward's rates divide by all bed time, scored or not."""
        bed_days = self.steps * self.step_hours / 24
        with np.errstate(invalid="ignore", divide="ignore"):
            return {
                "event_recall": self.caught / self.events,
                "alarm_precision": self.true_alarms / self.alarms,
                "mean_lead_hours": self.lead_steps * self.step_hours / self.caught,
                "alarms_per_day": self.alarms / (self.scored_steps * self.step_hours / 24),
                "share_of_stays_alarmed": self.alarmed_stays / self.stays,
                "alarmed_stays_per_caught_stay": self.alarmed_stays / self.caught_stays,
                "alarms_per_shift": unit.per_shift(self.alarms, bed_days),
                "patients_per_catch": self.alarmed_stays / self.caught,
                "caught_per_month": unit.per_month(self.caught, bed_days),
                "missed_per_month": unit.per_month(self.events - self.caught, bed_days),
            }

    def summary(self, unit: Unit) -> dict[str, Any]:
        """The counts and rates of these stays together, as plain numbers."""
        total = self.total()
        counts = ("stays", "events", "caught", "alarms", "true_alarms", "alarmed_stays")
        return {name: int(getattr(total, name)) for name in counts} | {
            name: defined(rate) for name, rate in total.rates(unit).items()
        }


def defined(value: Floats | float) -> float | None:
    return float(value) if np.isfinite(value) else None
