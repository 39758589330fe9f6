"""One score for every step, judged against the events: alarms, metrics and curves."""

from bisect import bisect_left
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from dsa_core.alarms import kernels
from dsa_core.alarms.metrics import Curve, Metrics, ratio, shortest_decimal
from dsa_core.errors import InputError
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
        self.bed_days = timeline.steps * timeline.step_hours / 24
        self._first_episodes = np.searchsorted(timeline.episodes, timeline.starts)

    def by_stay(self, by_episode: Ints) -> Ints:
        return np.add.reduceat(by_episode, self._first_episodes, axis=-1)

    @cached_property
    def events_by_stay(self) -> Ints:
        episodes = len(self.timeline.episodes) - 1
        return self.by_stay(np.bincount(self.event_episodes, minlength=episodes))

    @cached_property
    def scored_by_stay(self) -> Ints:
        return np.add.reduceat(self.scored, self.timeline.starts, dtype=np.int64)

    @cached_property
    def onsets(self) -> tuple[Ints, Floats]:
        """By counted event: its stay, and the hour at which it begins."""
        starts, first = self.timeline.starts, self.steps[self.firsts]
        stay = np.searchsorted(starts, first, side="right") - 1
        return stay, self.timeline.hours_at(stay, first - starts[stay] + self.warning[first])


class Alarms(NamedTuple):
    """What a policy did: `state` by step (see `kernels`), and unless named otherwise by stay."""

    state: NDArray[np.uint8]
    # By counted event: the steps from its first true alarm to its onset, or 0 if it was missed.
    lead_by_event: Ints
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
    # Whether to keep to one core, because other shapes are being scored beside it.
    alone: bool = False

    def alarms(self, threshold: float, silence: int) -> Alarms:
        windows, episodes = self.windows, self.windows.timeline.episodes
        state, tally = kernels.raise_alarms(
            self.score, windows.scored, windows.warning, episodes, threshold, silence
        )
        alarms, true_alarms, caught, lead = windows.by_stay(tally)
        per_day = ratio(alarms.sum(), windows.scored_days)
        by_event = tally[kernels.LEAD, windows.event_episodes]
        return Alarms(state, by_event, alarms, true_alarms, caught, lead, per_day)

    def rounded(self, threshold: float) -> float:
        """A short decimal that raises the same alarms."""
        below = kernels.highest_below(self.score, self.windows.scored, threshold)
        return shortest_decimal(below, float(threshold))

    def threshold_for(self, most_alarms: int, silence: int) -> float:
        """The lowest threshold that raises no more alarms than that. It reads no event."""
        scored, score = self.windows.scored, self.score
        # An alarm accounts for at most `silence` steps, so only the highest steps can matter.
        pool = score[scored]
        if not len(pool):
            raise InputError("These stays have no scored time.")
        pool.partition(cut := max(len(pool) - most_alarms * silence - 1, 0))
        levels = np.unique(pool[cut:])
        steps = np.flatnonzero((score >= levels[0]) & scored)
        episode = np.searchsorted(self.windows.timeline.episodes, steps, side="right")
        count = partial(kernels.count_alarms, steps, episode, score[steps], silence)
        # Alarms never grow as the threshold rises, with or without silencing.
        lowest = bisect_left(levels, True, key=lambda level: count(level) <= most_alarms)
        above_all = levels[-1] + 0.01 * abs(levels[-1]) + 1e-12
        return float(levels[lowest] if lowest < len(levels) else above_all)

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

    def warning_curve(self, silence: int, floor: float = -np.inf) -> Curve:
        """The curve down every score in a warning window: the highest, and those above `floor`.

        Without silencing, any other threshold only adds false alarms to one of these points.
        """
        scores = self.score[self.windows.steps]
        return self._curve(scores[scores >= min(floor, scores.max(initial=-np.inf))], silence)

    def full_curve(self, silence: int) -> Curve:
        """Every point that any threshold can reach."""
        return replace(self._curve(self.score[self.windows.scored], silence), complete=True)

    def step_auprc(self) -> float | None:
        """Average precision of the score against [D ≤ h]."""
        curve = self.warning_curve(silence=1)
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

        changes = in_parts(part, len(rank), work=0 if self.alone else 10 * len(rank))
        alarms, true_alarms, caught, lead = np.cumsum(np.sum(changes, axis=0), axis=1)
        hours = lead * windows.timeline.step_hours
        return Curve(thresholds, alarms, true_alarms, caught, hours, windows.events)
