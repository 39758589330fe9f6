"""Stays of similar length, padded into batches."""

from collections.abc import Callable
from typing import NamedTuple, TypeVar

import numpy as np
import torch
from torch import Tensor

from dsa_core.models.devices import out_of_memory
from dsa_core.support.errors import InputError
from dsa_core.timeline import Flags, Ints

Result = TypeVar("Result")


class Batch(NamedTuple):
    """Stays × steps. `weight` and `observed` are 0 on padding."""

    features: Tensor
    weight: Tensor
    distance: Tensor
    observed: Tensor
    # For the auxiliary losses.
    eligible: Tensor
    related: Tensor
    taught: Tensor


def by_length(lengths: Ints, steps: int, rng: np.random.Generator | None = None) -> list[Ints]:
    """Groups of stays that fill at most `steps` when padded. With `rng` they are shuffled.

    >>> [stays.tolist() for stays in by_length(np.array([5, 2, 9, 2]), steps=10)]
    [[2], [0, 1], [3]]
    """
    return _grouped(lengths, lambda longest: max(1, steps // longest), rng)


def by_count(lengths: Ints, stays: int, rng: np.random.Generator | None = None) -> list[Ints]:
    """Groups of a fixed number of stays."""
    return _grouped(lengths, lambda longest: stays, rng)


def _grouped(
    lengths: Ints, size_for: Callable[[int], int], rng: np.random.Generator | None
) -> list[Ints]:
    jitter = rng.uniform(0.9, 1.1, len(lengths)) if rng else 1
    order = np.argsort(-lengths * jitter, kind="stable")
    order = order[lengths[order] > 0]
    batches, first = [], 0
    while first < len(order):
        batches.append(order[first : first + size_for(lengths[order[first]])])
        first += len(batches[-1])
    return [batches[i] for i in rng.permutation(len(batches))] if rng else batches


def padded(starts: Ints, lengths: Ints) -> tuple[Ints, Flags]:
    """Stays × longest: the step to read at each place, and whether it is real or padding."""
    place = np.arange(lengths.max())
    return starts[:, None] + np.minimum(place, lengths[:, None] - 1), place < lengths[:, None]


class BatchSplitter:
    """Splits batches that do not fit the device. The limit halves each time memory runs out."""

    def __init__(self, lengths: Ints) -> None:
        self.lengths, self.steps = lengths, np.iinfo(np.int64).max

    def run(self, stays: Ints, work: Callable[[list[Ints]], Result]) -> Result:
        """Call `work` with a batch in parts that fit. It must be safe to call again."""
        while True:
            longest = int(self.lengths[stays].max())
            size = min(len(stays), max(1, self.steps // longest))
            try:
                return work([stays[first : first + size] for first in range(0, len(stays), size)])
            except RuntimeError as error:
                if not out_of_memory(error):
                    raise
                if size == 1:
                    raise InputError("One stay does not fit the GPU. Use --device cpu.") from None
            self.steps = size * longest // 2
            torch.cuda.empty_cache()
