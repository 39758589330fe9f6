"""A model's adaptation to a registry: logistic recalibration that may change with the minute.

    adapted log odds = log odds + level + change × drift(minute) + slope × (log odds − centre)

Each of the three weights is drawn towards zero, so a small registry moves a model only a little.
"""

from typing import Self

import numpy as np
from scipy.special import expit

from dsa_core.ohca.patients import Flags, Floats
from dsa_core.ohca.regression import DRIFT, MINUTE_WEIGHTS
from dsa_core.ohca.schema import MINUTES, Outcome
from dsa_core.support.storage import Frozen

# The prior precisions of the level, its change and the slope: standard deviations 0.7, 0.3 and 0.2.
_PENALTY = np.diag(1 / np.array([0.7, 0.3, 0.2]) ** 2)
# Log odds near those of the patients who survive, around which the slope turns.
_CENTRE = -2.5
_STEPS = 12


class Shift(Frozen):
    weights: tuple[float, float, float]
    covariance: list[list[float]]

    @classmethod
    def fit(cls, log_odds: Floats, exposure: Floats, happened: Flags) -> Self:
        """Penalised Newton steps, with a sandwich covariance by patient.

        Args:
            log_odds: The model's, patients × minutes.
            exposure: What each patient counts for at each minute: 0 once CPR has ended.
            happened: Who had the outcome.
        """
        x, weights = _columns(log_odds, MINUTES), np.zeros(3)
        exposure = exposure * MINUTE_WEIGHTS
        for _ in range(_STEPS):
            chance = expit(log_odds + x @ weights)
            scores = np.einsum("nt,ntk->nk", exposure * (happened[:, None] - chance), x)
            curved = x * (exposure * chance * (1 - chance))[..., None]
            information = curved.reshape(-1, 3).T @ x.reshape(-1, 3)
            inverse = np.linalg.inv(information + _PENALTY)
            step = inverse @ (scores.sum(axis=0) - _PENALTY @ weights)
            weights += step / max(1, np.abs(step).max())
            if np.abs(step).max() < 1e-4:
                break
        # Where nobody had the outcome, the sandwich alone would claim a false certainty.
        spread = max(scores.T @ scores, information, key=np.trace)
        covariance = inverse @ (spread + _PENALTY) @ inverse
        return cls(weights=weights.round(3).tolist(), covariance=covariance.round(5).tolist())

    def __call__(self, log_odds: Floats, minutes: np.ndarray) -> Floats:
        return log_odds + _columns(log_odds, minutes) @ self.weights

    def variance(self, log_odds: Floats, variance: Floats, minutes: np.ndarray) -> Floats:
        """The variance of the adapted log odds, given the `variance` of the model's own."""
        x = _columns(log_odds, minutes)
        own = np.maximum(np.sum(x @ np.array(self.covariance) * x, axis=-1), 0)
        return (1 + self.weights[2]) ** 2 * variance + own


def _columns(log_odds: Floats, minutes: np.ndarray) -> Floats:
    return np.stack(np.broadcast_arrays(1.0, DRIFT[minutes], log_odds - _CENTRE), axis=-1)


class Adaptation(Frozen):
    registry: str
    simulated: bool
    # To the nearest ten, since this is kept in the model's folder.
    patients: int
    survivors: int
    shifts: dict[Outcome, Shift]
