"""AUROC and AUPRC with bootstrap intervals, their curves, and measures of calibration."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit, logit

from dsa_core.ohca.patients import Flags, Floats

Counts = NDArray[np.int64]
BOOTSTRAP_SAMPLES = 1000
# With fewer patients of either outcome, resampling gives an interval that is far too narrow.
FEWEST_OUTCOMES = 5
_Z_95 = 1.96


@dataclass(frozen=True)
class Ranking:
    """Positives and negatives at each score, highest first. A leading axis holds resamples.

    Scores with no positive between them share an entry, which changes neither area and makes
    a resample cost as much as the few positives, not as the many patients.
    """

    positives: Counts
    negatives: Counts

    @classmethod
    def of(cls, scores: Floats, outcome: Flags) -> Self:
        marks = np.unique(-scores[outcome])
        entry = np.searchsorted(marks, -scores, "left") + np.searchsorted(marks, -scores, "right")
        size = 2 * len(marks) + 1
        return cls(*(np.bincount(entry[side], minlength=size) for side in (outcome, ~outcome)))

    @property
    def defined(self) -> Flags:
        return np.asarray(self.positives.any(axis=-1) & self.negatives.any(axis=-1))

    def auroc(self) -> Floats:
        above = np.cumsum(self.positives, axis=-1) - self.positives / 2
        pairs = self.positives.sum(axis=-1) * self.negatives.sum(axis=-1)
        return np.sum(above * self.negatives, axis=-1) / pairs

    def auprc(self) -> Floats:
        """Average precision."""
        flagged = np.maximum(np.cumsum(self.positives + self.negatives, axis=-1), 1)
        precision = np.cumsum(self.positives, axis=-1) / flagged
        return np.sum(precision * self.positives, axis=-1) / self.positives.sum(axis=-1)

    def resampled(self, rng: np.random.Generator) -> "Ranking":
        """Patients drawn with replacement. A sample with only one kind of outcome is left out."""
        cells = np.concatenate([self.positives, self.negatives])
        drawn = np.zeros((BOOTSTRAP_SAMPLES, len(cells)), np.int64)
        filled = cells > 0
        drawn[:, filled] = rng.multinomial(cells.sum(), cells[filled] / cells.sum(), len(drawn))
        return Ranking(*np.hsplit(drawn[Ranking(*np.hsplit(drawn, 2)).defined], 2))

    def curve(self, most: int = 80) -> tuple[list[int], list[int]]:
        """True and false positives as the threshold falls, at no more than `most` points."""
        kept = np.unique(np.linspace(0, len(self.positives) - 1, most).round().astype(int))
        return np.cumsum(self.positives)[kept].tolist(), np.cumsum(self.negatives)[kept].tolist()


def wilson(share: float, patients: float) -> tuple[float, float, float]:
    """A share, and its 95% score interval (Wilson 1927).

    >>> [round(edge, 4) for edge in wilson(4 / 776, 776)]
    [0.0052, 0.002, 0.0132]
    """
    pull = _Z_95**2 / patients
    reach = float(np.sqrt(pull * share * (1 - share) + pull**2 / 4))
    low, high = ((share + pull / 2 + side) / (1 + pull) for side in (-reach, reach))
    return share, max(low, 0), min(high, 1)


def calibration_slope(
    chances: Floats, happened: Flags, weights: Floats
) -> tuple[float, float, float] | None:
    """The slope of a logistic regression on the log odds (Cox 1958), and its 95% interval.

    None where there is none: if the predictions are all alike, or part the outcomes completely.
    """
    odds = logit(np.clip(chances, 1e-9, 1 - 1e-9))
    positive, negative = odds[happened & (weights > 0)], odds[~happened & (weights > 0)]
    if positive.min() >= negative.max() or positive.max() <= negative.min():
        return None
    x = np.column_stack([np.ones(len(odds)), odds - odds.mean()])
    fitted = np.array([logit(np.average(happened, weights=weights)), 0])
    for _ in range(50):
        chance = expit(x @ fitted)
        inverse = np.linalg.pinv((x.T * (weights * chance * (1 - chance))) @ x)
        step = inverse @ (x.T @ (weights * (happened - chance)))
        fitted += step / max(1, np.abs(step).max())
        if np.abs(step).max() < 1e-6:
            break
    sandwich = inverse @ ((x.T * (weights**2 * chance * (1 - chance))) @ x) @ inverse
    reach = _Z_95 * np.sqrt(sandwich[1, 1])
    return fitted[1], fitted[1] - reach, fitted[1] + reach
