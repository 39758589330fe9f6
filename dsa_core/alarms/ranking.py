"""How well a score ranks steps and events: AUROC and both AuPRCs, exactly, in every resample.

The steps are sorted once. One pass down them then carries all resamples side by side, since a
resample only changes how often each patient's steps count.
"""

from dataclasses import dataclass
from functools import partial
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from dsa_core.alarms.bootstrap import Draws, Resamples
from dsa_core.alarms.forecast import Forecast
from dsa_core.alarms.policy import Policy
from dsa_core.alarms.scoring import Windows
from dsa_core.support.compiling import kernel
from dsa_core.support.parallel import in_parts
from dsa_core.timeline import Flags, Floats, Ints

# What a step is. Of the steps before an event, the one with the highest score is its top.
_NEGATIVE, _POSITIVE, _TOP = range(3)


class Sweep(NamedTuple):
    # `auroc`, `step_auprc` and `event_auprc`, the last without silencing.
    areas: Draws
    # By threshold and draw: the steps at or above it, with and without an event to come.
    true: Floats
    false: Floats


@dataclass(frozen=True, eq=False)
class Ranking:
    """Scored steps by falling score."""

    steps: Ints
    score: Floats
    stay: Ints
    kind: NDArray[np.int8]

    @classmethod
    def of(cls, score: Floats, windows: Windows, within: int | None = None) -> Self:
        """Rank a score by step, for onsets `within` that many steps, by default the horizon."""
        timeline, warned = windows.timeline, windows.steps
        event = np.searchsorted(windows.firsts, np.arange(len(warned)), side="right")
        if within:
            near = windows.warning[warned] <= within
            warned, event = warned[near], event[near]
        kind = np.zeros(timeline.steps, np.int8)
        kind[warned] = _POSITIVE
        last = np.flatnonzero(np.diff(event, append=-1))
        kind[warned[np.lexsort((score[warned], event))[last]]] = _TOP
        steps = np.flatnonzero(windows.scored)
        steps = steps[np.argsort(-score[steps])]
        stay = timeline.by_step(np.arange(timeline.stays))
        return cls(steps, score[steps].astype(float), stay[steps], kind[steps])

    @property
    def positive(self) -> Flags:
        return self.kind != _NEGATIVE

    def among(self, kept: Flags) -> "Ranking":
        """Only some of its steps, by their place in this ranking. Keep events' steps together."""
        places = np.flatnonzero(kept)
        return Ranking(*(each[places] for each in vars(self).values()))

    def sweep(self, resamples: Resamples, thresholds: ArrayLike = ()) -> Sweep:
        """The areas, and the counts at some rising thresholds."""
        cuts, draws = np.array(thresholds, float)[::-1].copy(), resamples.weights.shape[1]
        areas, reached = np.empty((3, draws)), np.empty((2, len(cuts), draws))
        given = self.score, self.kind, resamples.patient[self.stay], resamples.weights, cuts
        in_parts(partial(_sweep, *given, areas, reached), draws, 40 * len(self.score), 1)
        names = "auroc", "step_auprc", "event_auprc"
        return Sweep(dict(zip(names, areas, strict=True)), *reached[:, ::-1])


def auprcs(forecast: Forecast, policy: Policy, resamples: Resamples) -> Draws:
    """The Step and the Alarm/Event AuPRC of a policy's score, without silencing.

    `bootstrap.summarised` gives their intervals, and `bootstrap.difference` pairs two forecasts.
    """
    areas = Ranking.of(forecast.scores(policy), forecast.windows).sweep(resamples).areas
    return {name: areas[name] for name in ("event_auprc", "step_auprc")}


@kernel(error_model="numpy")
def _sweep(
    score: Floats,
    kind: NDArray[np.int8],
    patient: Ints,
    weights: NDArray[np.uint8],
    cuts: Floats,
    areas: Floats,
    reached: Floats,
    start: int,
    stop: int,
) -> None:
    """Fill in the draws from `start` to `stop`. Steps with one score pass a threshold together."""
    size, steps, cut, first = stop - start, len(score), 0, 0
    false, before, true, gained, caught, events = np.zeros((6, size), np.int32)
    discordant, by_step, by_event = np.zeros((3, size))
    while first < steps:
        while cut < len(cuts) and score[first] < cuts[cut]:
            _note(reached, cut, start, true, false)
            cut += 1
        # Pass the steps that tie with the first, or all before the next that is positive or cut.
        last, positive = first + 1, kind[first] != _NEGATIVE
        while last < steps and score[last] == score[first]:
            positive |= kind[last] != _NEGATIVE
            last += 1
        if not positive:
            floor = cuts[cut] if cut < len(cuts) else -np.inf
            while last < steps and kind[last] == _NEGATIVE and score[last] >= floor:
                last += 1
            while last < steps and score[last - 1] == score[last]:
                last -= 1
            _add(false, weights, patient[first:last], start)
            first = last
            continue
        for i in range(size):
            before[i], gained[i], caught[i] = false[i], 0, 0
        for t in range(first, last):
            _add(gained if kind[t] else false, weights, patient[t : t + 1], start)
            if kind[t] == _TOP:
                _add(caught, weights, patient[t : t + 1], start)
        for i in range(size):
            true[i] += gained[i]
            events[i] += caught[i]
            precision = true[i] / max(np.float64(true[i]) + false[i], 1.0)
            discordant[i] += gained[i] * (np.float64(before[i]) + false[i])
            by_step[i] += gained[i] * precision
            by_event[i] += caught[i] * precision
        first = last
    for rest in range(cut, len(cuts)):
        _note(reached, rest, start, true, false)
    for i in range(size):
        areas[0, start + i] = 1 - discordant[i] / (2.0 * true[i] * false[i])
        areas[1, start + i], areas[2, start + i] = by_step[i] / true[i], by_event[i] / events[i]


@kernel
def _note(reached: Floats, cut: int, start: int, true: np.ndarray, false: np.ndarray) -> None:
    for i in range(len(true)):
        reached[0, cut, start + i], reached[1, cut, start + i] = true[i], false[i]


@kernel(inline="always")
def _add(total: NDArray[np.int32], weights: NDArray[np.uint8], rows: Ints, start: int) -> None:
    """Four rows at a time, so that the total is read and written a quarter as often."""
    whole = len(rows) // 4 * 4
    for t in range(0, whole, 4):
        a, b = weights[rows[t], start:], weights[rows[t + 1], start:]
        c, d = weights[rows[t + 2], start:], weights[rows[t + 3], start:]
        for i in range(len(total)):
            total[i] += np.int32(a[i]) + np.int32(b[i]) + np.int32(c[i]) + np.int32(d[i])
    for t in range(whole, len(rows)):
        row = weights[rows[t], start:]
        for i in range(len(total)):
            total[i] += row[i]
