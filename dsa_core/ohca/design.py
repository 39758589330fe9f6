"""The columns that the pooled regressions see, and the imputer that fills their blanks."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from dsa_core.ohca.encoding import Encoding
from dsa_core.ohca.patients import Floats, Patients

# One-hot columns add up to one, so their covariance alone cannot be inverted.
_RIDGE = 1e-3
_WEIGHT_SHAPE = 2


def design(patients: Patients, encoding: Encoding) -> tuple[Floats, list[str]]:
    """The columns, with NaN for not entered, and the term that each belongs to.

    A number becomes a slope, and a ramp between each two of its knots to let the line bend.
    """
    blocks = {name: encoding.one_hot(patients, name) for name in encoding.levels}
    for name, scale in encoding.scales.items():
        ramps = _ramps(np.clip(patients[name], scale.lowest, scale.highest), scale.knots)
        blocks[name] = ramps.sum(axis=1, keepdims=True)
        blocks[f"{name} bends"] = ramps
    for pair in encoding.pairs:
        first, second = (
            _ramps(patients[name], encoding.pair_knots[name])
            if name in encoding.scales
            else blocks[name]
            for name in pair
        )
        blocks[" with ".join(pair)] = (first[:, :, None] * second[:, None]).reshape(len(first), -1)
    terms = [name for name, block in blocks.items() for _ in range(block.shape[1])]
    return np.column_stack(list(blocks.values())), terms


def _ramps(values: Floats, knots: list[float]) -> Floats:
    return np.clip((values[:, None] - knots[:-1]) / np.diff(knots), 0, 1)


@dataclass(frozen=True)
class Imputer:
    """Fills each blank with its linear regression on the columns that are entered."""

    mean: Floats
    covariance: Floats

    @classmethod
    def fit(cls, columns: Floats, rng: np.random.Generator) -> Self:
        """Patients get random weights. Plain moments would give away the count of every level."""
        weights = rng.gamma(_WEIGHT_SHAPE, size=len(columns))
        weights /= weights.sum()
        mean = weights @ np.nan_to_num(columns) / (weights @ ~np.isnan(columns))
        centred = np.nan_to_num(columns - mean)
        return cls(mean, (centred.T * weights) @ centred + _RIDGE * np.eye(len(mean)))

    def centred(self, columns: Floats, tilt: Floats | None = None) -> Floats:
        """Columns less their mean. A blank takes its best linear guess from the entered ones.

        Args:
            columns: With NaN for a blank.
            tilt: Effects on the log odds. With them, the guess is for those who have the outcome.
        """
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
                if tilt is not None:
                    unexplained = self.covariance[np.ix_(gone, gone)] - entered[:, gone].T @ slopes
                    filled[np.ix_(rows, gone)] += unexplained @ tilt[gone]
        return filled
