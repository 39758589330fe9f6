"""A `Forecast`: risk curves for a cohort's steps, with the events that they are judged on."""

from dataclasses import replace
from functools import lru_cache, partial
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from dsa_core.alarms._weighting import Weighting
from dsa_core.alarms.counts import Counts, Unit
from dsa_core.alarms.metrics import Curve, Metrics
from dsa_core.alarms.policy import Policy, Priority, weights
from dsa_core.alarms.scoring import Alarms, Scoring, Windows
from dsa_core.curves import Output, risk_of
from dsa_core.support.errors import InputError
from dsa_core.support.parallel import in_parts
from dsa_core.timeline import Events, Floats, Ints, Timeline

_SCORES_KEPT, _CURVES_KEPT = 5_000_000, 64


class Forecast:
    """What a model says at each step of some stays, and the events that it is judged on.

    Args:
        risk: F(k) by horizon and step, or a single row if the output is not hazards.
        timeline: The stays and their events.
        horizon: In steps.
        labelled: Whether the events are known. If not, there are alarms but no metrics.
        output: What the model gives.
        model_identity: A policy that is tied to another model is refused.

    >>> hazard = [[0.1, 0.1], [0.2, 0.5], [0.6, 0.1], [0.0, 0.0]]
    >>> forecast = Forecast.from_arrays(hazard, [0, 0, 0, 1], stay_lengths=[4], step_hours=1)
    >>> metrics = forecast.metrics(Policy(threshold=0.5))
    >>> metrics.caught, metrics.alarms, metrics.mean_lead_hours
    (1, 2, 2.0)
    """

    def __init__(
        self,
        risk: Floats,
        timeline: Timeline,
        horizon: int,
        labelled: bool = True,
        output: Output = "hazards",
        model_identity: str | None = None,
    ) -> None:
        self.risk, self.timeline, self.horizon, self.labelled = risk, timeline, horizon, labelled
        self.output, self.model_identity = output, model_identity
        self.windows = Windows(timeline, horizon)
        # Dragging the threshold or the silence reuses the scores of a shape, for each visitor.
        kept = int(np.clip(_SCORES_KEPT // max(risk.shape[1], 1), 2, 16))
        self._score = partial(_score, Weighting(risk), self.windows)
        self._scoring = scoring = lru_cache(kept)(self._score)
        self._curve = lru_cache(_CURVES_KEPT)(
            lambda shape, steps: scoring(shape).event_curve(steps)
        )

    @classmethod
    def from_arrays(
        cls,
        hazard: ArrayLike,
        in_event: ArrayLike,
        stay_lengths: ArrayLike,
        step_hours: float,
        *,
        onset_after_end: ArrayLike | None = None,
        censored: ArrayLike | None = None,
    ) -> Self:
        """A forecast from any model's hazards, with the stays end to end.

        Args:
            hazard: Steps × horizons.
            in_event: By step, whether the event is under way.
            stay_lengths: By stay, its number of steps.
            step_hours: The time between steps.
            onset_after_end: By stay, how many steps after its last row an event begins, or 0.
            censored: By stay, whether its record is cut off rather than ended.
        """
        hazard = np.asarray(hazard)
        hazard = np.ascontiguousarray(hazard, np.float32 if hazard.dtype == np.float32 else float)
        if hazard.ndim != 2 or not hazard.size:
            raise InputError(f"hazard must be steps × horizons, and its shape is {hazard.shape}.")
        if not (hazard.min() >= 0 and hazard.max() <= 1):
            step = np.argmin(((hazard >= 0) & (hazard <= 1)).all(axis=1))
            raise InputError(f"hazard must lie between 0 and 1, and row {step} does not.")
        if not 0 < step_hours < np.inf:
            raise InputError(f"step_hours must be above 0, and is {step_hours}.")
        lengths = _whole_numbers("stay_lengths", stay_lengths, np.size(stay_lengths), least=1)
        if lengths.sum() != len(hazard):
            raise InputError(f"stay_lengths add up to {lengths.sum()}, for {len(hazard)} steps.")

        events = Events.from_flags(_whole_numbers("in_event", in_event, len(hazard)) > 0, lengths)
        if onset_after_end is not None:
            after = _whole_numbers("onset_after_end", onset_after_end, len(lengths))
            events = events.with_onsets_after(lengths, after)
        timeline = Timeline.plain(lengths, float(step_hours), events)
        if censored is not None:
            timeline = replace(
                timeline, censored=_whole_numbers("censored", censored, len(lengths)) > 0
            )
        return cls(risk_of(hazard), timeline, hazard.shape[1])

    @property
    def single_score(self) -> bool:
        """Whether there is one score a step and no curve, so that no priority applies."""
        return self.output != "hazards"

    def select(self, stays: Ints) -> "Forecast":
        timeline, steps = self.timeline.select(stays)
        risk = np.empty((len(self.risk), len(steps)), self.risk.dtype)

        def copy(start: int, stop: int) -> None:
            # Any other mode would copy everything twice.
            self.risk[start:stop].take(steps, axis=1, out=risk[start:stop], mode="clip")

        in_parts(copy, len(risk), risk.size, parts_a_core=1)
        return Forecast(
            risk, timeline, self.horizon, self.labelled, self.output, self.model_identity
        )

    def scoring(self, policy: Policy, alone: bool = False) -> Scoring:
        """The scores of a policy's shape. `alone` is for a search: one core, and no cache."""
        shape = self._priority(policy)
        return self._score(shape, alone) if alone else self._scoring(shape)

    def scores(self, policy: Policy) -> Floats:
        """By step: s = max q·F, or F(h) under the fixed-horizon policy."""
        return self.scoring(policy).score

    def weights(self, policy: Policy) -> Floats:
        """By horizon: the priority q."""
        return weights(self._priority(policy), self.timeline.step_hours, len(self.risk))

    def alarms(self, policy: Policy) -> Alarms:
        """Where the policy alarms (Eqs. 7 and 9), and which events that catches."""
        if policy.threshold is None:
            raise InputError("The policy needs a threshold to raise alarms.")
        if not policy.fits(self.model_identity):
            raise InputError("The policy is for another model. To insist, use policy.replace().")
        return self.scoring(policy).alarms(policy.threshold, self.silence_steps(policy))

    def counts(self, policy: Policy, alarms: Alarms | None = None) -> Counts:
        """By stay. Pass the policy's `alarms` if they are already at hand."""
        return Counts.by_stay(self.windows, alarms or self.alarms(policy))

    def metrics(self, policy: Policy, alarms: Alarms | None = None) -> Metrics:
        """The cohort's metrics. Pass the policy's `alarms` if they are already at hand."""
        scoring, summary = self._judged(policy), self.counts(policy, alarms).summary(Unit())
        return Metrics(
            **{name: summary[name] for name in Metrics.names() if name in summary},
            uncounted_events=len(self.timeline.events.stay) - self.windows.events,
            _event_auprc=lambda: self.curve(policy).auprc,
            _step_auprc=scoring.step_auprc,
        )

    def curve(self, policy: Policy) -> Curve:
        """The exact Alarm/Event curve, down every event's top score. The threshold is ignored."""
        self._judged(policy)
        return self._curve(self._priority(policy), self.silence_steps(policy))

    def full_curve(self, policy: Policy) -> Curve:
        """The same metrics at every distinct score, for choosing a threshold."""
        return self._judged(policy).full_curve(self.silence_steps(policy))

    def recall_by_lead(self, policy: Policy) -> dict[str, list[float]]:
        """By lead time: the share of events caught at least that early, and that could be."""
        windows = self._judged(policy).windows
        steps = np.arange(1, self.horizon + 1 if windows.events else 0)

        def share(leads: np.ndarray) -> list[float]:
            return ((len(leads) - np.searchsorted(np.sort(leads), steps)) / len(leads)).tolist()

        return {
            "hours": (steps * self.timeline.step_hours).tolist(),
            "event_recall": share(self.alarms(policy).lead_by_event),
            "possible": share(windows.warning[windows.steps[windows.firsts]]),
        }

    def with_threshold(self, policy: Policy, threshold: float) -> Policy:
        """The policy at that threshold, rounded as far as it raises the same alarms."""
        return policy.replace(threshold=self.scoring(policy).rounded(threshold))

    def with_alarms(self, policy: Policy, most: int) -> Policy:
        """The policy at the lowest threshold that raises at most that many alarms."""
        known = self.curve(policy) if self.labelled else None
        lowest = self.scoring(policy).threshold_for(most, self.silence_steps(policy), known)
        return self.with_threshold(policy, lowest)

    def _priority(self, policy: Policy) -> Priority | None:
        if policy.gamma is not None and self.single_score:
            raise InputError("A priority needs a hazard for each horizon. Leave out gamma.")
        return policy.priority(self.timeline.step_hours, self.horizon)

    def silence_steps(self, policy: Policy) -> int:
        return policy.silence_steps(self.timeline.step_hours)

    def _judged(self, policy: Policy) -> Scoring:
        if not self.labelled:
            raise InputError("These stays carry no label for this event, so they have no metrics.")
        return self.scoring(policy)


def _score(
    weighting: Weighting, windows: Windows, shape: Priority | None, alone: bool = False
) -> Scoring:
    weight = weights(shape, windows.timeline.step_hours, len(weighting.risk))
    return Scoring(weighting.scores(weight, alone), windows, alone)


def _whole_numbers(name: str, given: ArrayLike, size: int, least: int = 0) -> Ints:
    values = np.asarray(given, float)
    if values.shape != (size,):
        raise InputError(f"{name} must have {size} entries, and its shape is {values.shape}.")
    if not np.all(np.isfinite(values) & (values >= least) & (values == np.round(values))):
        raise InputError(f"{name} must hold whole numbers of at least {least}.")
    return values.astype(np.int64)
