"""One score for every step, judged against the events: alarms, metrics and curves."""

from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from dsa_core.alarms import kernels
from dsa_core.alarms.metrics import Curve, Metrics, ratio
from dsa_core.parallel import in_parts
from dsa_core.timeline import Floats, Ints, Timeline


class Windows:
    """Where alarms are judged and where they are true. No policy changes this."""

    def __init__(self, timeline: Timeline, horizon: int) -> None:
        self.timeline = timeline
        self.scored = timeline.scored(horizon)
        # By step: D inside an event's warning window, and 0 elsewhere.
        self.warning = np.where(self.scored & (timeline.distance <= horizon), timeline.distance, 0)
        self.steps = np.flatnonzero(self.warning)
        episode = np.searchsorted(timeline.episodes, self.steps, side="right") - 1
        # By counted event: the episode that it ends, and where its window starts in `steps`.
        self.event_episodes, self.firsts = np.unique(episode, return_index=True)
        self.events = len(self.firsts)
        self.scored_days = int(self.scored.sum()) * timeline.step_hours / 24
        self._first_episodes = np.searchsorted(timeline.episodes, timeline.starts)

    def by_stay(self, by_episode: Ints) -> Ints:
        return np.add.reduceat(by_episode, self._first_episodes, axis=-1)

    @cached_property
    def events_by_stay(self) -> Ints:
        episodes = len(self.timeline.episodes) - 1
        return self.by_stay(np.bincount(self.event_episodes, minlength=episodes))


class Alarms(NamedTuple):
    """What a policy did: `state` by step (see `kernels`), and the rest by stay."""

    state: NDArray[np.uint8]
    alarms: Ints
    true_alarms: Ints
    caught: Ints
    lead_steps: Ints
    per_day: float | None


@dataclass(frozen=True, eq=False)
class Scoring:
    """The scores of one priority shape. `silence` is in steps throughout."""

    score: Floats
    windows: Windows

    def alarms(self, threshold: float, silence: int) -> Alarms:
        windows, episodes = self.windows, self.windows.timeline.episodes
        state, tally = kernels.raise_alarms(
            self.score, windows.scored, windows.warning, episodes, threshold, silence
        )
        alarms, true_alarms, caught, lead = windows.by_stay(tally)
        per_day = ratio(alarms.sum(), windows.scored_days)
        return Alarms(state, alarms, true_alarms, caught, lead, per_day)

    def metrics(self, raised: Alarms, silence: int) -> Metrics:
        timeline, events = self.windows.timeline, self.windows.events
        alarms, true_alarms = int(raised.alarms.sum()), int(raised.true_alarms.sum())
        caught, alarmed = int(raised.caught.sum()), int(np.count_nonzero(raised.alarms))
        return Metrics(
            stays=timeline.stays,
            events=events,
            uncounted_events=len(timeline.events.stay) - events,
            caught=caught,
            alarms=alarms,
            true_alarms=true_alarms,
            event_recall=ratio(caught, events),
            alarm_precision=ratio(true_alarms, alarms),
            mean_lead_hours=ratio(raised.lead_steps.sum() * timeline.step_hours, caught),
            alarms_per_day=raised.per_day,
            share_of_stays_alarmed=ratio(alarmed, timeline.stays),
            alarmed_stays_per_caught_stay=ratio(alarmed, int(np.count_nonzero(raised.caught))),
            _event_auprc=lambda: self.event_curve(silence).auprc,
            _step_auprc=self.step_auprc,
        )

    def event_curve(self, silence: int) -> Curve:
        """The Alarm/Event curve, whose thresholds are the events' top scores."""
        if (curve := self._last_curve.get(silence)) is None:
            tops = np.maximum.reduceat(self.score[self.windows.steps], self.windows.firsts)
            curve = self._curve(tops, silence)
            self._last_curve.clear()
            self._last_curve[silence] = curve
        return curve

    def full_curve(self, silence: int) -> Curve:
        """Every point that any threshold can reach."""
        return replace(self._curve(self.score[self.windows.scored], silence), complete=True)

    def step_auprc(self) -> float | None:
        """Average precision of the score against [D ≤ h]."""
        curve = self._curve(self.score[self.windows.steps], silence=1)
        return curve.area(curve.true_alarms / len(self.windows.steps))

    @cached_property
    def _last_curve(self) -> dict[int, Curve]:
        return {}

    def _curve(self, scores: Floats, silence: int) -> Curve:
        windows, episodes = self.windows, self.windows.timeline.episodes
        thresholds = np.unique(scores if windows.events else scores[:0])[::-1].copy()
        rank = np.empty(len(self.score), np.int32)
        sweep = kernels.sweep if silence == 1 else partial(kernels.sweep_silenced, silence=silence)

        def part(start: int, stop: int) -> Ints:
            first, last = np.searchsorted(episodes, [start, stop])
            own = episodes[first : last + 1]
            kernels.rank_steps(self.score, windows.scored, thresholds, rank, own[0], own[-1])
            return sweep(rank, windows.warning, own, len(thresholds))

        changes = in_parts(part, len(rank), work=10 * len(rank))
        alarms, true_alarms, caught, lead = np.cumsum(np.sum(changes, axis=0), axis=1)
        hours = lead * windows.timeline.step_hours
        return Curve(thresholds, alarms, true_alarms, caught, hours, windows.events)
