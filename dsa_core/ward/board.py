"""A `Board`: the stays of some hours on a ward, and each bed at one moment of them."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd

from dsa_core.alarms.counts import defined
from dsa_core.curves import time_quantile
from dsa_core.timeline import SAME_TIME_HOURS, Floats, Ints, Timeline, ranges
from dsa_core.ward.alarming import ALARM, EVENT, STATUSES, UNSCORED, Verdicts

# Vital signs are charted about hourly, and an extract may take as long again to bring them.
STALE_HOURS = 3.0


def stale_after(step_hours: float) -> float:
    """The usual age in hours beyond which a patient's newest value is stale."""
    return max(STALE_HOURS, 2 * step_hours)


@dataclass(frozen=True, eq=False)
class Board:
    """What a model said of some stays, whatever the policy.

    Attributes:
        stays: Rows of `Census.stays`.
        timeline: Their rows, which need not begin at admission. Its events are not used.
        risk: F(k) by horizon and step, or a single row.
        gives_risk: Whether that is a probability.
        age: By step, the hours since the newest value.
    """

    stays: pd.DataFrame
    timeline: Timeline
    risk: Floats
    gives_risk: bool
    age: Floats
    stale_hours: float

    @property
    def first_times(self) -> Floats:
        """By stay: the time of its first row."""
        return self.stays["admitted"].to_numpy() + self.timeline.first_hours

    def rows_at(self, hours: float) -> Ints:
        """By stay: its latest row at that time, or its first."""
        elapsed = hours - self.first_times + SAME_TIME_HOURS
        rows = (elapsed // self.timeline.step_hours).astype(np.int64)
        return rows.clip(0, self.timeline.lengths - 1)

    def between(self, start: float, end: float) -> tuple[Self, Ints]:
        """Its rows between two times, with each stay's last before, and which steps they are."""
        whole, first = self.timeline, self.rows_at(start)
        lengths = self.rows_at(end) - first + 1
        steps = ranges(whole.starts + first, lengths)
        first_hours = whole.first_hours + first * whole.step_hours
        timeline = replace(Timeline.plain(lengths, whole.step_hours), first_hours=first_hours)
        return replace(
            self, timeline=timeline, risk=self.risk[:, steps], age=self.age[steps]
        ), steps

    def patients(self, verdicts: Verdicts, hours: float) -> list[dict[str, Any]]:
        """Those who are present at a time, in the order of their beds."""
        timeline, now, rows = self.timeline, hours + SAME_TIME_HOURS, self.rows_at(hours)
        steps, stays = timeline.starts + rows, self.stays.reset_index(drop=True)
        waited = (hours - self.first_times - rows * timeline.step_hours).clip(0)
        median = time_quantile(self.risk[:, steps], 0.5) * timeline.step_hours

        def patient(number: int, stay: dict[Any, Any]) -> dict[str, Any]:
            step, age = steps[number], self.age[steps[number]] + waited[number]
            current = waited[number] <= self.stale_hours
            status = verdicts.status[step] if current else UNSCORED
            timed = current and len(self.risk) > 1 and status not in (EVENT, UNSCORED)
            silenced = verdicts.silenced_hours[step] - waited[number]
            return {
                "stay_id": stay["stay_id"],
                "unit": stay["unit"] or None,
                "bed": stay["bed"] or None,
                "hours_since_admission": round(hours - stay["admitted"], 4),
                "risk": defined(self.risk[-1, step]) if current and self.gives_risk else None,
                "score": defined(verdicts.score[step]) if current else None,
                "median_hours_if_it_comes": float(median[number]) if timed else None,
                "status": STATUSES[status],
                "alarm": bool(status == ALARM),
                "silenced_hours": round(max(float(silenced), 0.0), 4),
                "hours_since_value": defined(round(age, 4)),
                "stale": bool(age > self.stale_hours + SAME_TIME_HOURS),
            }

        present = stays[(stays["arrives"] <= now) & (stays["leaves"] > now)]
        ordered = present.sort_values(["place", "arrives"])
        return list(map(patient, ordered.index, ordered.to_dict("records")))
