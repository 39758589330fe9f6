"""One stay's share of a review."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from dsa_core.alarms import _kernels as kernels
from dsa_core.alarms.policy import Policy
from dsa_core.alarms.scoring import Alarms
from dsa_core.curves import pmf_of, time_quantile
from dsa_core.data.cohort import Cohort
from dsa_core.data.variables import unit_of
from dsa_core.reporting.metrics import reading_in_words
from dsa_core.support.numerals import percent
from dsa_core.timeline import SAME_TIME_HOURS, Floats
from dsa_core.workbench.review import Review

_TIMING = (
    "If it comes, the median time is {1:g} h (middle half {0:g} to {2:g} h). "
    "The PMF peaks at {3:g} h."
)


class Trace(NamedTuple):
    """What a policy made of a stay, by step."""

    stay: "Stay"
    score: Floats
    state: np.ndarray


@dataclass(frozen=True)
class Stay:
    review: Review
    index: int
    # An edited stay is shown only from its edit on.
    first_row: int = 0

    @cached_property
    def alone(self) -> Cohort:
        """Its values, which a large cohort reads from disk."""
        return self.review.cohort.select(np.array([self.index]))

    @property
    def single_score(self) -> bool:
        return self.review.forecast.single_score

    def unit_of(self, name: str) -> str:
        return "" if self.review.cohort.description.scaled else unit_of(name)

    @property
    def id(self) -> str:
        return self.review.cohort.stays["stay_id"].iloc[self.index]

    @cached_property
    def steps(self) -> slice:
        return self.review.cohort.timeline.span(self.index)

    @property
    def step_hours(self) -> float:
        return self.review.cohort.timeline.step_hours

    @cached_property
    def hours(self) -> Floats:
        timeline = self.review.cohort.timeline
        return timeline.hours_at(self.index, np.arange(timeline.lengths[self.index]))

    @property
    def hours_ahead(self) -> Floats:
        return np.arange(1, len(self.risk) + 1) * self.step_hours

    @cached_property
    def risk(self) -> Floats:
        return self.outside_events(self.review.forecast.risk[:, self.steps])

    def outside_events(self, values: Floats) -> Floats:
        """The model is not trained inside an event, so what it says there is not shown."""
        hidden = self.review.cohort.timeline.in_event[self.steps].copy()
        hidden[: self.first_row] = True
        return np.where(hidden, np.nan, values)

    def trace(self, policy: Policy, raised: Alarms) -> Trace:
        score = self.review.forecast.scores(policy)[self.steps]
        return Trace(self, self.outside_events(score), raised.state[self.steps])

    def readings(self, name: str) -> list[str]:
        """By step: the latest value."""
        unit = self.unit_of(name)

        def reading(value: float, hours_old: float) -> str:
            known = not math.isnan(value)
            return reading_in_words(value, unit, hours_old) if known else "not measured yet"

        latest, age = self.alone.timeline.latest(self.alone.values[name])
        return list(map(reading, latest.tolist(), (age * self.step_hours).tolist()))

    @cached_property
    def events(self) -> Floats:
        """Events × (start, end), in hours."""
        timeline = self.review.cohort.timeline
        own = slice(*np.searchsorted(timeline.events.stay, [self.index, self.index + 1]))
        rows = np.column_stack([timeline.events.onset[own], timeline.events.stop[own]])
        return timeline.hours_at(self.index, rows)

    @cached_property
    def warning_windows(self) -> Floats:
        """Counted events × (first step at which an alarm is true, onset), in hours."""
        warning = self.review.forecast.windows.warning[self.steps]
        rows = np.flatnonzero(warning)
        onsets, first = np.unique(rows + warning[rows], return_index=True)
        return self.review.cohort.timeline.hours_at(
            self.index, np.column_stack([rows[first], onsets])
        )

    @property
    def extent(self) -> list[float]:
        """The hours to draw: every row, and a counted onset that follows the last one."""
        last = self.warning_windows.max(initial=self.hours[-1])
        return [self.hours[0] - self.step_hours / 2, last + self.step_hours]

    def outlooks(self) -> list[tuple[str, str]]:
        """By step: what an alarm would tell a clinician."""
        task = self.review.model.card.task
        within = f"{task.event} within {task.horizon_hours:g} h"

        def outlook(risk: float, *hours: float) -> tuple[str, str]:
            if math.isnan(risk):
                return "No forecast", "The next event is forecast once this one has ended."
            if not self.review.model.card.gives_risk:
                return f"Score {risk:.3g} for {within}", "This model's score is not a probability."
            timing = _TIMING.format(*(round(each, 1) for each in hours))
            return f"{percent(risk)} risk of {within}", "" if self.single_score else timing

        horizons = [time_quantile(self.risk, share) for share in (0.25, 0.5, 0.75)]
        horizons.append(pmf_of(self.risk).argmax(axis=0) + 1)
        hours = ((each * self.step_hours).tolist() for each in horizons)
        return list(map(outlook, self.risk[-1].tolist(), *hours))

    def opening_row(self, policy: Policy, raised: Alarms) -> int:
        """Before its first missed event, or at its first true alarm, or at its highest score."""
        windows, score = self.review.forecast.windows, self.trace(policy, raised).score
        own = windows.onsets[0] == self.index
        onsets, leads = windows.onsets[1][own], raised.lead_by_event[own]
        wanted = windows.scored[self.steps]
        if (leads == 0).any():
            warning = windows.warning[self.steps]
            onset = self.hours + warning * self.step_hours
            wanted = (warning > 0) & np.isclose(
                onset, onsets[leads == 0][0], rtol=0, atol=SAME_TIME_HOURS
            )
        elif len(leads):
            return int(np.argmax(raised.state[self.steps] == kernels.TRUE_ALARM))
        return int(np.argmax(np.where(wanted, score, -np.inf)))
