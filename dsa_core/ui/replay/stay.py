"""One stay's share of a review."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from dsa_core.alarms.risk import time_quantile
from dsa_core.numerals import percent
from dsa_core.timeline import Floats
from dsa_core.ui.replay.review import Review


@dataclass(frozen=True)
class Stay:
    review: Review
    index: int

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
        return np.where(self.review.cohort.timeline.in_event[self.steps], np.nan, values)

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
        task = self.review.cohort.task
        quartiles = (
            time_quantile(self.risk, share) * self.step_hours for share in (0.25, 0.5, 0.75)
        )
        return [
            (
                f"{percent(risk)} risk of {task.event} within {task.horizon_hours:g} h",
                f"If it comes, most likely in about {median:.3g} h (half of the time in "
                f"{early:.3g} to {late:.3g} h)",
            )
            if not np.isnan(risk)
            else ("No forecast", "The next event is forecast once this one has ended.")
            for risk, early, median, late in zip(self.risk[-1], *quartiles, strict=True)
        ]
