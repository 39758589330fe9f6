"""One score for every step, judged against the events: alarms, metrics and curves."""

from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from dsa_core.alarms import _kernels as kernels
from dsa_core.alarms.metrics import Curve, ratio, shortest_decimal
from dsa_core.support.errors import InputError
from dsa_core.support.parallel import in_parts
from dsa_core.timeline import Floats, Ints, Timeline

_FEW_THRESHOLDS = 20_000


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
        state, counts = (
            np.zeros(len(self.score), np.uint8),
            np.empty((4, len(episodes) - 1), np.int64),
        )
        given = self.score, windows.scored, windows.warning, episodes, threshold, silence
        work = 0 if self.alone else 2 * len(state)
        in_parts(partial(kernels.raise_alarms, *given, state, counts), counts.shape[1], work)
        alarms, true_alarms, caught, lead = windows.by_stay(counts)
        per_day = ratio(alarms.sum(), windows.scored_days)
        by_event = counts[kernels.LEAD, windows.event_episodes]
        return Alarms(state, by_event, alarms, true_alarms, caught, lead, per_day)

    def rounded(self, threshold: float) -> float:
        """A short decimal that raises the same alarms."""
        below = kernels.highest_below(self.score, self.windows.scored, threshold)
        return shortest_decimal(below, float(threshold))

    def threshold_for(self, most_alarms: int, silence: int, known: Curve | None = None) -> float:
        """The lowest threshold that raises no more alarms than that. It reads no event.

        A `known` curve of the same silencing only shortens the search.
        """
        score, scored, episodes = self.score, self.windows.scored, self.windows.timeline.episodes
        if not self.windows.scored_days:
            raise InputError("These stays have no scored time.")
        low, high = -np.inf, np.inf
        if known:
            low = known.thresholds[known.alarms > most_alarms].max(initial=low)
            high = known.thresholds[known.alarms <= most_alarms].min(initial=high)
        lowest = kernels.lowest_threshold(score, scored, episodes, most_alarms, silence, low, high)
        if lowest < np.inf:
            return lowest
        highest = kernels.highest_below(score, scored, np.inf)
        return highest + 0.01 * abs(highest) + 1e-12

    def event_curve(self, silence: int) -> Curve:
        """The Alarm/Event curve, whose thresholds are the events' top scores."""
        tops = np.maximum.reduceat(self.score[self.windows.steps], self.windows.firsts)
        return self._curve(tops, silence)

    def warning_curve(self, silence: int, floor: float = -np.inf, ceiling: float = np.inf) -> Curve:
        """The curve down the scores in warning windows, from `ceiling` to `floor`, or the highest.

        Without silencing, any other threshold only adds false alarms to one of these points.
        """
        scores = self.score[self.windows.steps]
        scores = scores[scores <= ceiling]
        return self._curve(scores[scores >= min(floor, scores.max(initial=-np.inf))], silence)

    def full_curve(self, silence: int) -> Curve:
        """Every point that any threshold can reach."""
        return replace(self._curve(self.score[self.windows.scored], silence), complete=True)

    def step_auprc(self) -> float | None:
        """Average precision of the score against [D ≤ h]."""
        curve = self.warning_curve(silence=1)
        return curve.area(curve.true_alarms / len(self.windows.steps))

    def _curve(self, scores: Floats, silence: int) -> Curve:
        windows, episodes = self.windows, self.windows.timeline.episodes
        thresholds = np.unique(scores if windows.events else scores[:0])[::-1].copy()
        sweep = kernels.sweep if silence == 1 else partial(kernels.sweep_silenced, silence=silence)

        def part(start: int, stop: int) -> Ints:
            first, last = np.searchsorted(episodes, [start, stop])
            own = episodes[first : last + 1]
            steps = slice(own[0], own[-1])
            rank = kernels.rank_steps(self.score[steps], windows.scored[steps], thresholds)
            return sweep(rank, windows.warning[steps], own - own[0], len(thresholds))

        # Each part keeps counts of its own, so many thresholds allow only a few parts.
        work, few = 0 if self.alone else 8 * len(self.score), len(thresholds) < _FEW_THRESHOLDS
        changes = in_parts(part, len(self.score), work, parts_a_core=6 if few else 1)
        alarms, true_alarms, caught, lead = np.cumsum(np.sum(changes, axis=0), axis=1)
        hours = lead * windows.timeline.step_hours
        return Curve(thresholds, alarms, true_alarms, caught, hours, windows.events)
