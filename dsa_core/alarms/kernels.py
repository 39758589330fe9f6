"""The loops behind every alarm figure, compiled by Numba.

Risks are stored horizon by step, so that a score is an elementwise maximum over contiguous rows.
Inner loops run over slices from index 0, which is the form that Numba vectorises.
"""

import numpy as np
from numba import njit
from numpy.typing import NDArray

from dsa_core.timeline import Flags, Floats, Ints

Small = NDArray[np.int32]

# What happened at a step.
NO_ALARM, TRUE_ALARM, FALSE_ALARM, SILENCED = range(4)
SOUNDED = TRUE_ALARM, FALSE_ALARM
# The rows of a tally. LEAD is the distance from an event's first true alarm, in steps.
ALARMS, TRUE_ALARMS, CAUGHT, LEAD = range(4)

_BLOCK = 4096
_RUN = 9
_MOST_BUCKETS = 65_536


@njit(cache=True, nogil=True)
def accumulate_risk(hazard: Floats, risk: Floats, start: int, stop: int) -> None:
    """F(k) = F(k−1) + S(k−1)·λ(k), which keeps the precision of tiny hazards. 1 − S does not."""
    for first in range(start, stop, 64):
        block = hazard[first : min(first + 64, stop)]
        total = np.zeros(len(block))
        for k in range(len(risk)):
            row = risk[k, first:]
            for t in range(len(block)):
                total[t] += (1.0 - total[t]) * block[t, k]
                row[t] = total[t]


@njit(cache=True, nogil=True, fastmath={"nnan", "nsz"})
def weighted_max(risk: Floats, weight: Floats, score: Floats, start: int, stop: int) -> None:
    """By step: the largest weight[k]·risk[k]. Horizons that cannot hold it are not read.

    Risk never falls with k. So once the last horizon of each run is in, that row also bounds the
    rest of its run, which is read only if the bound beats the best so far at some step.
    """
    used = np.flatnonzero(weight)
    run = _RUN if len(used) >= 3 * _RUN else 1
    ends = np.minimum(np.arange(run, len(used) + run, run), len(used)) - 1
    for first in range(start, stop, _BLOCK):
        best = score[first : min(first + _BLOCK, stop)]
        best[:] = -np.inf if len(used) else 0.0
        _fold(risk, weight, used[ends], first, best)
        for number, end in enumerate(ends):
            rest = used[number * run : end]
            if len(rest) and _may_beat(weight[rest].max(), risk[used[end], first:], best):
                _fold(risk, weight, rest, first, best)


@njit(cache=True, nogil=True, fastmath={"nnan", "nsz"})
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


@njit(cache=True, nogil=True)
def _may_beat(weight: float, risk: Floats, best: Floats) -> bool:
    beaten = False
    for t in range(len(best)):
        beaten |= weight * risk[t] > best[t]
    return beaten


@njit(cache=True, nogil=True)
def raise_alarms(
    score: Floats, scored: Flags, warning: Small, episodes: Ints, threshold: float, silence: int
) -> tuple[NDArray[np.uint8], Ints]:
    """What happens at each step under one threshold, and a tally by episode.

    `warning` is D where an alarm would be true, and 0 elsewhere. An episode ends at an onset,
    which clears the silence, so episodes are independent and have at most one event to catch.
    """
    state = np.zeros(len(score), np.uint8)
    tally = np.zeros((4, len(episodes) - 1), np.int64)
    for episode in range(len(episodes) - 1):
        ready = alarms = true_alarms = lead = 0
        for t in range(episodes[episode], episodes[episode + 1]):
            if score[t] >= threshold and scored[t]:
                if t < ready:
                    state[t] = SILENCED
                    continue
                state[t] = TRUE_ALARM if warning[t] else FALSE_ALARM
                ready = t + silence
                alarms += 1
                true_alarms += warning[t] > 0
                lead = max(lead, warning[t])
        tally[ALARMS, episode], tally[TRUE_ALARMS, episode] = alarms, true_alarms
        tally[CAUGHT, episode], tally[LEAD, episode] = lead > 0, lead
    return state, tally


@njit(cache=True, nogil=True)
def count_alarms(steps: Ints, episode: Ints, score: Floats, silence: int, threshold: float) -> int:
    """The alarms among a few scored steps, which must include all that reach the threshold."""
    alarms, last = 0, -1
    for i in range(len(steps)):
        if score[i] >= threshold and (
            last < 0 or episode[i] != episode[last] or steps[i] >= steps[last] + silence
        ):
            alarms, last = alarms + 1, i
    return alarms


@njit(cache=True, nogil=True)
def highest_below(score: Floats, scored: Flags, threshold: float) -> float:
    highest = -np.inf
    for t in range(len(score)):
        if score[t] > highest and score[t] < threshold and scored[t]:
            highest = score[t]
    return highest


@njit(cache=True, nogil=True)
def rank_steps(
    score: Floats, scored: Flags, thresholds: Floats, rank: Small, start: int, stop: int
) -> None:
    """By step: the first of the falling `thresholds` that it reaches, or their number if none.

    A score's leading bits name its bucket. Few thresholds lie in any one bucket.
    """
    count = len(thresholds)
    if not count:
        rank[start:stop] = 0
        return
    low, high, shift = _ordered(thresholds[-1]), _ordered(thresholds[0]), 2
    while (high >> shift) - (low >> shift) > min(64 * count, _MOST_BUCKETS):
        shift += 1
    # The first and the last bucket take what lies below and above all thresholds.
    base, last = (low >> shift) - 1, (high >> shift) - (low >> shift) + 2
    # `from_here[b]` thresholds lie in bucket b or above.
    from_here = np.zeros(last + 2, np.int32)
    for threshold in thresholds:
        from_here[(_ordered(threshold) >> shift) - base] += 1
    for b in range(last, -1, -1):
        from_here[b] += from_here[b + 1]

    padded, negated = np.append(thresholds, -np.inf), -thresholds
    values, counts, ranks = score[start:stop], scored[start:stop], rank[start:stop]
    for t in range(len(values)):
        bucket = min(max((_ordered(values[t]) >> shift) - base, 0), last)
        found = np.uint32(from_here[np.uint32(bucket + 1)])
        # Two comparisons without a branch settle nearly every step.
        found = np.uint32(found + (padded[found] > values[t]))
        found = np.uint32(found + (padded[found] > values[t]))
        if padded[found] > values[t]:
            found = np.uint32(np.searchsorted(negated, -values[t]))
        ranks[t] = found if counts[t] else count


@njit(cache=True, nogil=True)
def _ordered(value: float) -> int:
    """A number's bits, as an integer that sorts as the number does. Adding 0 turns −0 into 0."""
    bits = np.float64(value + 0.0).view(np.int64)
    return int(bits ^ ((bits >> 63) & np.int64(2**63 - 1)))


@njit(cache=True, nogil=True)
def sweep(rank: Small, warning: Small, episodes: Ints, thresholds: int) -> Ints:
    """How the tally changes as each threshold is passed, without silencing."""
    change = np.zeros((4, thresholds + 1), np.int64)
    for episode in range(len(episodes) - 1):
        best = thresholds
        for t in range(episodes[episode], episodes[episode + 1]):
            if rank[t] == thresholds:
                continue
            change[ALARMS, rank[t]] += 1
            if warning[t]:
                change[TRUE_ALARMS, rank[t]] += 1
                if rank[t] < best:
                    # This is the event's first true alarm until an earlier step joins, at `best`.
                    change[LEAD, rank[t]] += warning[t]
                    change[LEAD, best] -= warning[t]
                    best = rank[t]
        change[CAUGHT, best] += 1
    return change[:, :thresholds]


@njit(cache=True, nogil=True)
def sweep_silenced(
    rank: Small, warning: Small, episodes: Ints, thresholds: int, silence: int
) -> Ints:
    """How the tally changes as each threshold is passed, with silencing.

    An episode's alarms change only at the ranks of its own steps. It is replayed once, with one
    vector lane for each of those ranks.
    """
    change = np.zeros((4, thresholds), np.int64)
    owner, lane = np.full(thresholds + 1, -1, np.int32), np.full(thresholds + 1, -1, np.int32)
    found, tally = np.empty(thresholds, np.int32), np.empty((4, thresholds + 1), np.int32)
    ready = np.empty(thresholds, np.int32)
    for episode in range(len(episodes) - 1):
        steps = slice(episodes[episode], episodes[episode + 1])
        width = 0
        for r in rank[steps]:
            if r < thresholds and owner[r] != episode:
                owner[r], found[width] = episode, r
                width += 1
        if not width:
            continue
        # The lowest threshold takes lane 0, so that a step is heard in its own lane and below.
        ranks = np.sort(found[:width])[::-1]
        for j in range(width):
            lane[ranks[j]] = j
        tally[:, : width + 1], ready[:width] = 0, 0
        _replay(rank[steps], warning[steps], lane, silence, ready, tally)
        for j in range(width):
            for row in range(4):
                change[row, ranks[j]] += tally[row, j] - tally[row, j + 1]
    return change


@njit(cache=True, nogil=True)
def _replay(
    rank: Small, warning: Small, lane: Small, silence: int, ready: Small, tally: Small
) -> None:
    """One episode in every lane at once. `ready` is the step at which a lane's silence ends."""
    alarms, true_alarms, caught, lead = (
        tally[ALARMS],
        tally[TRUE_ALARMS],
        tally[CAUGHT],
        tally[LEAD],
    )
    for t in range(len(rank)):
        heard, distance = lane[rank[t]] + 1, warning[t]
        now, until = np.int32(t), np.int32(t + silence)
        if distance:
            for j in range(heard):
                true_alarms[j] += ready[j] <= now
                caught[j] |= ready[j] <= now
                lead[j] = max(lead[j], distance * (ready[j] <= now))
        for j in range(heard):
            alarms[j] += ready[j] <= now
            ready[j] = until if ready[j] <= now else ready[j]
