"""The columns that the pooled regressions see, with blanks filled from the other entries."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from dsa_core.ohca.encoding import Encoding
from dsa_core.ohca.patients import Floats, Patients

# One-hot columns add up to one, so their covariance alone cannot be inverted.
_RIDGE = 1e-3


def design(patients: Patients, encoding: Encoding) -> tuple[Floats, list[str]]:
    """The columns, with NaN for not entered, and the term that each belongs to.

    A number becomes a slope, and a ramp between each two of its knots to let the line bend.
    """
    blocks = {name: encoding.one_hot(patients, name) for name in encoding.levels}
    for name, scale in encoding.scales.items():
        values = np.clip(patients[name], scale.lowest, scale.highest)[:, None]
        ramps = np.clip((values - scale.knots[:-1]) / np.diff(scale.knots), 0, 1)
        blocks[name] = ramps.sum(axis=1, keepdims=True)
        blocks[f"{name} bends"] = ramps
    terms = [name for name, block in blocks.items() for _ in range(block.shape[1])]
    return np.column_stack(list(blocks.values())), terms


@dataclass(frozen=True)
class Filler:
    """How the columns vary together: a shock before hospital hints at a rhythm left blank."""

    mean: Floats
    covariance: Floats

    @classmethod
    def fit(cls, columns: Floats) -> Self:
        mean = np.nanmean(columns, axis=0)
        centred = np.nan_to_num(columns - mean)
        return cls(mean, centred.T @ centred / len(columns) + _RIDGE * np.eye(len(mean)))

    def centred(self, columns: Floats) -> Floats:
        """Columns less their mean. A blank takes its best linear guess from the entered ones."""
        filled, blank = columns - self.mean, np.isnan(columns)
        patterns = np.packbits(blank, axis=1)
        order = np.lexsort(patterns.T)
        changes = np.flatnonzero(np.diff(patterns[order], axis=0).any(axis=1)) + 1
        for rows in np.split(order, changes):
            gone = blank[rows[0]]
            if gone.any():
                entered = self.covariance[~gone]
                slopes = np.linalg.solve(entered[:, ~gone], entered[:, gone])
                filled[np.ix_(rows, gone)] = filled[np.ix_(rows, ~gone)] @ slopes
        return filled
