"""The loops from scores to alarms and their counts, compiled by Numba."""

import numpy as np
from numpy.typing import NDArray

from dsa_core.support.compiling import kernel
from dsa_core.timeline import Flags, Floats, Ints

Small = NDArray[np.int32]
Bits = NDArray[np.uint64]

# What happened at a step.
NO_ALARM, TRUE_ALARM, FALSE_ALARM, SILENCED = range(4)
SOUNDED = TRUE_ALARM, FALSE_ALARM
# The rows of the counts. LEAD is the distance from an event's first true alarm, in steps.
ALARMS, TRUE_ALARMS, CAUGHT, LEAD = range(4)

# One bit is left over, to mark where the last run of lanes ends.
_LANES = 63
_MOST_BUCKETS = 65_536
# For fewer steps than this, NumPy takes well under a millisecond, and compiling takes seconds.
_FEW_STEPS = 20_000


@kernel
def raise_alarms(
    score: Floats,
    scored: Flags,
    warning: Small,
    episodes: Ints,
    threshold: float,
    silence: int,
    state: NDArray[np.uint8],
    counts: Ints,
    first: int,
    last: int,
) -> None:
    """Fill in what happens at each step under one threshold, and the counts by episode.

    `warning` is D where an alarm would be true, and 0 elsewhere. An episode ends at an onset,
    which clears the silence, so episodes are independent and have at most one event to catch.
    """
    for episode in range(first, last):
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
        counts[ALARMS, episode], counts[TRUE_ALARMS, episode] = alarms, true_alarms
        counts[CAUGHT, episode], counts[LEAD, episode] = lead > 0, lead


@kernel
def lowest_threshold(
    score: Floats, scored: Flags, episodes: Ints, most: int, silence: int, low: float, high: float
) -> float:
    """The lowest score at which there are at most that many alarms, or else infinity.

    There are too many at `low`, and few enough above `high`. Alarms never grow as the threshold
    rises, with or without silencing, so it is a bisection. An episode is replayed only when the
    threshold leaves the range in which its alarms stay the same.
    """
    count = len(episodes) - 1
    alarms, passed, heard = np.zeros(count, np.int64), np.full(count, np.inf), np.empty(count)
    while low < high:
        at = high if high == np.inf else max(low / 2 + high / 2, np.nextafter(low, np.inf))
        total, least_heard, most_passed = 0, np.inf, -np.inf
        for i in range(count):
            if not passed[i] < at <= heard[i]:
                own = slice(episodes[i], episodes[i + 1])
                alarms[i], passed[i], heard[i] = _count_alarms(score[own], scored[own], at, silence)
            total += alarms[i]
            least_heard, most_passed = min(least_heard, heard[i]), max(most_passed, passed[i])
        low, high = (least_heard, high) if total > most else (low, most_passed)
    lowest = np.inf
    for t in range(len(score)):
        if score[t] < lowest and score[t] > low and scored[t]:
            lowest = score[t]
    return lowest


@kernel(fastmath={"nnan", "nsz"})
def _count_alarms(
    score: Floats, scored: Flags, threshold: float, silence: int
) -> tuple[int, float, float]:
    """One episode's alarms, the highest score that was passed over, and the lowest that sounded."""
    alarms, passed, heard, t = 0, -np.inf, np.inf, 0
    while t < len(score):
        value = score[t] if scored[t] else -np.inf
        if value >= threshold:
            alarms += 1
            heard = min(heard, value)
            t += silence
        else:
            passed = max(passed, value)
            t += 1
    return alarms, passed, heard


@kernel
def highest_below(score: Floats, scored: Flags, threshold: float) -> float:
    highest = -np.inf
    for t in range(len(score)):
        if score[t] > highest and score[t] < threshold and scored[t]:
            highest = score[t]
    return highest


def rank_steps(score: Floats, scored: Flags, thresholds: Floats) -> Small:
    """By step: the first of the falling `thresholds` that it reaches, or their number if none."""
    if len(score) >= _FEW_STEPS and len(thresholds):
        return _rank_by_bucket(score, scored, np.append(thresholds, -np.inf))
    return np.where(scored, np.searchsorted(-thresholds, -score), len(thresholds)).astype(np.int32)


@kernel
def _rank_by_bucket(score: Floats, scored: Flags, padded: Floats) -> Small:
    """A score's leading bits name its bucket, which holds few thresholds. They end with −∞."""
    thresholds, count = padded[:-1], len(padded) - 1
    low, high, shift = _ordered(thresholds[-1]), _ordered(thresholds[0]), 2
    while (high >> shift) - (low >> shift) > min(64 * count, _MOST_BUCKETS):
        shift += 1
    base, last = low >> shift, (high >> shift) - (low >> shift)
    # `from_here[b]` thresholds lie in bucket b or above.
    from_here = np.zeros(last + 2, np.int32)
    for threshold in thresholds:
        from_here[(_ordered(threshold) >> shift) - base] += 1
    for b in range(last, -1, -1):
        from_here[b] += from_here[b + 1]

    rank, lowest, highest = np.empty(len(score), np.int32), thresholds[-1], thresholds[0]
    for t in range(len(score)):
        value = score[t]
        if value < lowest or not scored[t]:
            rank[t] = count
        elif value >= highest:
            rank[t] = 0
        else:
            found = np.uint32(from_here[np.uint32((_ordered(value) >> shift) - base + 1)])
            # Two comparisons without a branch settle nearly every step.
            found = np.uint32(found + (padded[found] > value))
            found = np.uint32(found + (padded[found] > value))
            rank[t] = _first_reached(thresholds, value) if padded[found] > value else found
    return rank


@kernel
def _first_reached(thresholds: Floats, value: float) -> int:
    """`np.searchsorted` for falling thresholds. That function is slow to compile."""
    low, high = 0, len(thresholds)
    while low < high:
        middle = (low + high) // 2
        low, high = (middle + 1, high) if thresholds[middle] > value else (low, middle)
    return low


@kernel
def _ordered(value: float) -> int:
    """A number's bits, as an integer that sorts as the number does. Adding 0 turns −0 into 0."""
    bits = np.float64(value + 0.0).view(np.int64)
    return int(bits ^ ((bits >> 63) & np.int64(2**63 - 1)))


def sweep(rank: Small, warning: Small, episodes: Ints, thresholds: int) -> Ints:
    """How the counts change as each threshold is passed, without silencing."""
    change = np.zeros((4, thresholds + 1), np.int64)
    _sweep(rank, warning, episodes, thresholds, change)
    return change[:, :thresholds]


@kernel
def _sweep(rank: Small, warning: Small, episodes: Ints, thresholds: int, change: Ints) -> None:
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


@kernel
def sweep_silenced(
    rank: Small, warning: Small, episodes: Ints, thresholds: int, silence: int
) -> Ints:
    """How the counts change as each threshold is passed, with silencing.

    An episode's alarms can change only at the thresholds that its own steps reach, so only those
    are simulated. They are simulated 63 at a time, with one bit of a 64-bit integer (a "lane") for
    each threshold.
    """
    change = np.zeros((4, thresholds + 1), np.int64)
    owner, lane = np.full(thresholds + 1, -1, np.int32), np.empty(thresholds + 1, np.int32)
    longest = 0
    for episode in range(len(episodes) - 1):
        longest = max(longest, episodes[episode + 1] - episodes[episode])
    ranks, sounded = np.empty(longest + 2, np.int32), np.empty(longest, np.uint64)
    for episode in range(len(episodes) - 1):
        steps = slice(episodes[episode], episodes[episode + 1])
        # The last lane takes the steps that reach no threshold.
        owner[thresholds], ranks[0], found = episode, thresholds, 1
        for r in rank[steps]:
            ranks[found] = r
            found += owner[r] != episode
            owner[r] = episode
        ranks[:found].sort()
        for j in range(found):
            lane[ranks[j]] = j
        for first in range(0, found - 1, _LANES):
            lanes = min(_LANES, found - 1 - first)
            _replay(rank[steps], lane, first, lanes, silence, sounded)
            _count_lanes(sounded, warning[steps], ranks[first:], change)
    return change[:, :thresholds]


@kernel
def _replay(rank: Small, lane: Small, first: int, lanes: int, silence: int, sounded: Bits) -> None:
    """Set, by step, the bit of each threshold that it reaches and at which it is not silenced."""
    ready = (np.uint64(1) << np.uint64(lanes)) - np.uint64(1)
    for t in range(len(rank)):
        if t >= silence:
            ready |= sounded[t - silence]
        deaf = np.uint64(min(max(lane[np.uint32(rank[t])] - first, 0), _LANES))
        sounded[t] = ready >> deaf << deaf
        ready ^= sounded[t]


@kernel
def _count_lanes(sounded: Bits, warning: Small, ranks: Small, change: Ints) -> None:
    caught = np.uint64(0)
    for t in range(len(warning)):
        if sounded[t]:
            _add(change, ALARMS, ranks, sounded[t], 1)
            if warning[t]:
                _add(change, TRUE_ALARMS, ranks, sounded[t], 1)
                _add(change, LEAD, ranks, sounded[t] & ~caught, warning[t])
                caught |= sounded[t]
    _add(change, CAUGHT, ranks, caught, 1)


@kernel(inline="always")
def _add(change: Ints, row: int, ranks: Small, lanes: np.uint64, amount: int) -> None:
    """Add `amount` at the first threshold of each run of set bits, and take it off after it."""
    edges = lanes ^ (lanes << np.uint64(1))
    while edges:
        rest = edges & (edges - np.uint64(1))
        # The place of the lowest bit is its exponent as a float.
        lane = (np.float64(edges ^ rest).view(np.int64) >> 52) - 1023
        change[row, ranks[lane]] += amount
        edges = rest
        amount = -amount
