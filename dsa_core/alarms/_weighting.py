"""The score max q(k)·F(k) of every step, exactly, from as few horizons as possible.

Risks are stored horizon by step, so a score is an elementwise maximum over contiguous rows. Inner
loops run over slices from index 0, which is the form that Numba vectorises.
"""

from functools import partial

import numpy as np

from dsa_core.curves import score_of
from dsa_core.support.compiling import kernel
from dsa_core.support.parallel import in_parts
from dsa_core.timeline import Floats, Ints

# For fewer risks than this, NumPy takes well under a millisecond, and compiling takes seconds.
_FEW_CELLS = 250_000
_BLOCK = 2048
_RUN = 9
# Far more than rounding can do to a ratio of risks.
_MARGIN = 1 + 1e-5


class Weighting:
    """`risk` is F(k) by horizon and step, or a single row of scores."""

    def __init__(self, risk: Floats) -> None:
        self.risk, self.blocks = risk, -(-risk.shape[1] // _BLOCK)
        self.plain = risk.size < _FEW_CELLS
        if self.plain:
            return
        # By block of steps and horizon: the least and the most of F(k+1) / F(k).
        self.growth = np.empty((self.blocks, len(risk) - 1, 2), np.float32)
        in_parts(partial(_find_growth, risk, self.growth.view(np.int32)), self.blocks, risk.size)

    def scores(self, weight: Floats, alone: bool = False) -> Floats:
        """The weights that are not 0 must be neighbours. `alone` keeps to one core."""
        if self.plain:
            score = score_of(self.risk, weight)
        else:
            score = np.empty(self.risk.shape[1])
            used = np.flatnonzero(weight)
            decay = weight[used[1:]] / weight[used[:-1]]
            work = 0 if alone else len(score) * len(used) // 8
            fill = partial(_weighted_max, self.risk, self.growth, weight, used, decay, score)
            in_parts(fill, self.blocks, work)
        score.flags.writeable = False
        return score


@kernel(error_model="numpy")
def _find_growth(risk: Floats, growth: Ints, start: int, stop: int) -> None:
    """It works on the ratios' bits, which sort as they do, and whose extremes are vectorised."""
    huge = np.float32(1e30).view(np.int32)
    for block in range(start, stop):
        steps = slice(block * _BLOCK, (block + 1) * _BLOCK)
        for k in range(len(risk) - 1):
            before, after = risk[k, steps], risk[k + 1, steps]
            least, most = huge, np.int32(0)
            for t in range(len(before)):
                ratio = np.float32(after[t] / before[t])
                bits = np.float32(ratio if after[t] > 0 else np.float32(1)).view(np.int32)
                least, most = min(least, bits), max(most, bits)
            growth[block, k, 0], growth[block, k, 1] = least, most


@kernel(fastmath={"nnan", "nsz"})
def _weighted_max(
    risk: Floats,
    growth: Floats,
    weight: Floats,
    used: Ints,
    decay: Floats,
    score: Floats,
    start: int,
    stop: int,
) -> None:
    """Risk never falls with k. So once the last of each run of candidates is in, that row bounds
    the rest of its run, which is read only if the bound beats the best so far at some step."""
    ends = np.empty_like(used)
    for block in range(start, stop):
        first, rows = block * _BLOCK, _candidates(used, decay, growth[block])
        run = _RUN if len(rows) >= 3 * _RUN else 1
        runs, best = -(-len(rows) // run), score[first : first + _BLOCK]
        for number in range(runs):
            ends[number] = rows[min((number + 1) * run, len(rows)) - 1]
        best[:] = -np.inf if len(rows) else 0.0
        _fold(risk, weight, ends[:runs], first, best)
        for number in range(runs):
            rest, heaviest = rows[number * run : (number + 1) * run][:-1], 0.0
            for row in rest:
                heaviest = max(heaviest, weight[row])
            if len(rest) and _may_beat(heaviest, risk[ends[number], first:], best):
                _fold(risk, weight, rest, first, best)


@kernel(error_model="numpy")
def _candidates(used: Ints, decay: Floats, growth: Floats) -> Ints:
    """The horizons that no other beats at every step of a block.

    `share` bounds a horizon's weighted risk, as a share of the best of those passed so far.
    """
    kept, share = np.ones(len(used), np.bool_), 1.0
    for i in range(len(decay)):
        share = min(share, 1.0) * decay[i] * growth[used[i], 1] * _MARGIN
        # A bound that underflows to 0 would stay there, however much the risk grows.
        kept[i + 1], share = share >= 1, max(share, 1e-30)
    share = 1.0
    for i in range(len(decay) - 1, -1, -1):
        share = min(share, 1.0) / (decay[i] * growth[used[i], 0]) * _MARGIN
        kept[i], share = kept[i] and share >= 1, max(share, 1e-30)
    return used[kept]


@kernel(fastmath={"nnan", "nsz"})
def _fold(risk: Floats, weight: Floats, rows: Ints, first: int, best: Floats) -> None:
    """Four rows at a time keep enough reads in flight to use all of memory's bandwidth."""
    last = len(rows) - 1
    for i in range(0, len(rows), 4):
        a, b = rows[i], rows[min(i + 1, last)]
        c, d = rows[min(i + 2, last)], rows[min(i + 3, last)]
        wa, wb, wc, wd = weight[a], weight[b], weight[c], weight[d]
        ra, rb, rc, rd = risk[a, first:], risk[b, first:], risk[c, first:], risk[d, first:]
        for t in range(len(best)):
            top = max(max(wa * ra[t], wb * rb[t]), max(wc * rc[t], wd * rd[t]))
            best[t] = max(best[t], top)


@kernel
def _may_beat(weight: float, risk: Floats, best: Floats) -> bool:
    beaten = False
    for t in range(len(best)):
        beaten |= weight * risk[t] > best[t]
    return beaten
