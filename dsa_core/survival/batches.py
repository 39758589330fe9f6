"""Stays of similar length, padded into batches."""

import numpy as np

from dsa_core.timeline import Flags, Ints


def by_length(lengths: Ints, steps: int, rng: np.random.Generator | None = None) -> list[Ints]:
    """Groups of stays that fill at most `steps` when padded. With `rng` they are shuffled.

    >>> [stays.tolist() for stays in by_length(np.array([5, 2, 9, 2]), steps=10)]
    [[2], [0, 1], [3]]
    """
    jitter = rng.uniform(0.9, 1.1, len(lengths)) if rng else 1
    order = np.argsort(-lengths * jitter, kind="stable")
    order = order[lengths[order] > 0]
    batches, first = [], 0
    while first < len(order):
        size = max(1, steps // lengths[order[first]])
        batches.append(order[first : first + size])
        first += size
    return [batches[i] for i in rng.permutation(len(batches))] if rng else batches


def padded(starts: Ints, lengths: Ints) -> tuple[Ints, Flags]:
    """Stays × longest: the step to read at each place, and whether it is real or padding."""
    place = np.arange(lengths.max())
    return starts[:, None] + np.minimum(place, lengths[:, None] - 1), place < lengths[:, None]
