"""The main metrics on parts of a cohort: groups and periods of stays, or stretches of them."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from dsa_core.alarms._kernels import SOUNDED, TRUE_ALARM
from dsa_core.alarms.agreement import agreement, agreement_by_stay
from dsa_core.alarms.bootstrap import Draws, Resamples, counted, difference, summarised
from dsa_core.alarms.counts import Counts, Unit
from dsa_core.alarms.ranking import Ranking
from dsa_core.alarms.scoring import Alarms
from dsa_core.timeline import Flags, Floats, Ints
from dsa_core.validation.calibration import undefined
from dsa_core.workbench.review import Review
from dsa_core.workbench.subgroups import large_enough

Figures = dict[str, Any]
_COMPARED = ("event_recall", "alarm_precision", "auroc", "predicted_over_observed")


@dataclass(frozen=True, eq=False)
class Parts:
    """A part's figures are None if it is too small to show. `difference` is it minus the whole."""

    review: Review
    raised: Alarms
    unit: Unit
    ranking: Ranking
    # The metrics of all stays.
    whole: Draws

    def of_stays(self, stays: Flags) -> Figures | None:
        if not large_enough(self.review, stays):
            return None
        counts, resamples = self._counts.select(stays), self.review.resamples.select(stays)
        ranking = self.ranking.among(stays[self.ranking.stay])
        return self._figures(counts, self._agreement[:, stays], ranking, resamples)

    def of_steps(self, steps: Flags) -> Figures | None:
        """`steps` must hold all or none of the steps before each event."""
        review, forecast = self.review, self.review.forecast
        windows, timeline, state = forecast.windows, forecast.timeline, self.raised.state

        def by_stay(flags: Flags) -> Ints:
            return np.add.reduceat(flags & steps, timeline.starts, dtype=np.int64)

        def by_event(amounts: np.ndarray) -> Ints:
            kept = steps[windows.steps[windows.firsts]]
            return np.bincount(windows.onsets[0], amounts * kept, timeline.stays).astype(np.int64)

        lead, scored = self.raised.lead_by_event, by_stay(windows.scored)
        alarms, caught = by_stay(np.isin(state, SOUNDED)), by_event(lead > 0)
        counts = Counts(
            timeline.step_hours,
            stays=np.sign(scored),
            steps=by_stay(steps),
            scored_steps=scored,
            events=by_event(np.ones_like(lead)),
            caught=caught,
            alarms=alarms,
            true_alarms=by_stay(state == TRUE_ALARM),
            lead_steps=by_event(lead),
            alarmed_stays=np.sign(alarms),
            caught_stays=np.sign(caught),
        )
        if not large_enough(review, scored > 0, counts.events):
            return None
        means = agreement_by_stay(forecast.risk[-1], windows, among=steps)
        ranking = self.ranking.among(steps[self.ranking.steps])
        return self._figures(counts, means, ranking, review.resamples)

    @cached_property
    def _counts(self) -> Counts:
        return Counts.by_stay(self.review.forecast.windows, self.raised)

    @cached_property
    def _agreement(self) -> Floats:
        return agreement_by_stay(self.review.forecast.risk[-1], self.review.forecast.windows)

    def _figures(
        self, counts: Counts, means: Floats, ranking: Ranking, resamples: Resamples
    ) -> Figures:
        draws = {**resamples.rates(counts, self.unit), **agreement(means, resamples)}
        if not self.review.model.card.gives_risk:
            draws |= {name: nothing for name, nothing in undefined().items() if name in draws}
        draws["auroc"] = ranking.sweep(self.review.resamples).areas["auroc"]
        apart = difference(draws, {name: self.whole[name] for name in _COMPARED})
        return counted(counts, draws, resamples, self.unit) | {"difference": summarised(apart)}


def after_an_event(review: Review) -> Flags:
    """By step: whether an event has begun in its stay, so that the next is a recurrence."""
    timeline = review.cohort.timeline
    stay, first = np.unique(timeline.events.stay, return_index=True)
    since = np.full(timeline.stays, timeline.steps)
    since[stay] = timeline.step_of(stay, timeline.events.onset[first])
    return np.arange(timeline.steps) >= timeline.by_step(since)
