"""AUROC and AUPRC with bootstrap intervals, and their curves."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from dsa_core.ohca.patients import Flags, Floats

Counts = NDArray[np.int64]
BOOTSTRAP_SAMPLES = 1000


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
