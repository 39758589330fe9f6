"""Run LightGBM's trees on many rows, to the same bits as LightGBM and many times as fast.

LightGBM walks one row down one tree, and waits at every branch. Here each split is applied to a
block of rows at once, without a branch, which a processor does eight or more rows at a time.
"""

import re
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from dsa_core.support.compiling import kernel
from dsa_core.timeline import Flags, Floats, Ints

_BLOCK_ROWS = 512
# The bits of a split's `decision_type`.
_CATEGORICAL, _DEFAULT_LEFT, _ZERO_IS_MISSING, _NAN_IS_MISSING = 1, 2, 4, 8


class Forest(NamedTuple):
    """The splits and the leaves of all trees, end to end. A split comes before its children."""

    features: int
    # By tree.
    leaves: Ints
    # By split. A child is a split of the same tree, or ~leaf.
    feature: Ints
    threshold: NDArray[np.float32]
    missing_left: Flags
    left: NDArray[np.int32]
    right: NDArray[np.int32]
    # By leaf.
    value: Floats

    @classmethod
    def parse(cls, text: str) -> Self:
        """Read LightGBM's text format. A `ValueError` says that it holds no such trees."""

        def field(name: str, kind: type) -> np.ndarray:
            return np.array(" ".join(re.findall(f"\n{name}=(.*)", text)).split(), kind)

        (last,), leaves = field("max_feature_idx", int), field("num_leaves", int)
        feature, decision = field("split_feature", int), field("decision_type", int)
        left, right = field("left_child", np.int32), field("right_child", np.int32)
        exact, value = field("threshold", float), field("leaf_value", float)
        # The kernel checks no index.
        own = np.repeat(leaves, leaves - 1)
        place = np.arange(len(own)) - np.repeat(np.cumsum(leaves - 1) - leaves + 1, leaves - 1)
        children = np.stack([left, right])
        if (
            {len(feature), len(decision), len(exact), len(left)} != {len(own)}
            or len(value) != leaves.sum()
            or ((feature < 0) | (feature > last)).any()
            or ((children < -own) | (children >= own - 1)).any()
            or ((children >= 0) & (children <= place)).any()
            or (decision & (_CATEGORICAL | _ZERO_IS_MISSING)).any()
        ):
            raise ValueError("These are not trees of numerical splits.")
        # Rounded down, a threshold parts single-precision values just as the exact one does.
        near = exact.clip(-3e38, 3e38).astype(np.float32)
        threshold = np.where(near > exact, np.nextafter(near, -np.inf), near)
        # A split that saw no missing value in training reads one as 0.
        missing_left = np.where(decision & _NAN_IS_MISSING, decision & _DEFAULT_LEFT, exact >= 0)
        return cls(int(last) + 1, leaves, feature, threshold, missing_left > 0, left, right, value)

    def raw_score(self, rows: NDArray[np.float32]) -> Floats:
        """By row of rows × features: the sum of the leaves that it reaches."""
        total = np.zeros(len(rows))
        for first in range(0, len(rows), _BLOCK_ROWS):
            block = slice(first, first + _BLOCK_ROWS)
            _add_leaves(np.ascontiguousarray(rows[block].T), total[block], *self[1:])
        return total


@kernel
def _add_leaves(
    columns: NDArray[np.float32],
    total: Floats,
    leaves: Ints,
    feature: Ints,
    threshold: NDArray[np.float32],
    missing_left: Flags,
    left: NDArray[np.int32],
    right: NDArray[np.int32],
    value: Floats,
) -> None:
    at, split, first_leaf = np.empty(len(total), np.int32), 0, 0
    for count in leaves:
        at[:] = 0 if count > 1 else -1
        for node in range(np.int32(count - 1)):
            values, limit = columns[feature[split]], threshold[split]
            # A row that is here moves by one of these. Adding runs faster than choosing.
            here = np.int32(node)
            low, high = np.int32(left[split] - here), np.int32(right[split] - here)
            if missing_left[split]:
                for i in range(len(at)):
                    at[i] += (high if values[i] > limit else low) * (at[i] == here)
            else:
                for i in range(len(at)):
                    at[i] += (low if values[i] <= limit else high) * (at[i] == here)
            split += 1
        for i in range(len(at)):
            total[i] += value[np.uint64(first_leaf + ~at[i])]
        first_leaf += count
