"""The method's curves, one small function each. Horizons run along axis 0.

Equations are numbered as in Yèche et al., Dynamic Survival Analysis for Early Event Prediction
(2024).
"""

from typing import Literal

import numpy as np

from dsa_core.support.compiling import kernel
from dsa_core.support.parallel import in_parts
from dsa_core.timeline import Floats, Ints

# What a model gives at each step: a hazard for each horizon, the risk F(h) alone, or a score that
# is no probability.
Output = Literal["hazards", "risk", "score"]


def risk_of(hazard: Floats) -> Floats:
    """F(k) = 1 − S(k) by horizon and step, from hazards λ by step and horizon.

    >>> risk_of(np.array([[0.5, 0.5, 1.0]])).T.tolist()
    [[0.5, 0.75, 1.0]]
    """
    risk = np.empty(hazard.shape[::-1], hazard.dtype)
    in_parts(lambda *part: _accumulate(hazard, risk, np.empty(64), *part), len(hazard), hazard.size)
    return risk


def survival_of(risk: Floats) -> Floats:
    """S(k) = Π (1 − λ(j)) over j ≤ k, which is 1 − F(k)."""
    return 1 - risk.astype(np.float64)


def pmf_of(risk: Floats) -> Floats:
    """f(k) = F(k) − F(k−1)."""
    return np.diff(risk.astype(np.float64), axis=0, prepend=0)


def hazard_of(risk: Floats) -> Floats:
    """λ(k) = f(k) / S(k−1), or NaN once the event is certain to have come."""
    pmf = pmf_of(risk)
    with np.errstate(invalid="ignore", divide="ignore"):
        return pmf / (survival_of(risk) + pmf)


def logit_of(share: Floats) -> Floats:
    """log(p / (1 − p)). It stays finite: 0 and 1 count as the nearest shares of 32 bits."""
    share = share.clip(1e-38, 1 - 2**-24)
    return np.log(share / (1 - share))


def priority(hours: Floats, gamma: float, h_max: float, concave: bool = False) -> Floats:
    """q(u) of Eqs. 11 to 13: 1 for an event that is due now, falling to 0 at `h_max`.

    Args:
        hours: How far ahead each horizon lies.
        gamma: The decay per hour. At 0, q falls in a straight line.
        h_max: In hours.
        concave: Take 1 − q(h_max − u), which falls late.

    >>> priority(np.array([0.0, 1, 2, 4, 5]), gamma=0, h_max=4).tolist()
    [1.0, 0.75, 0.5, 0.0, 0.0]
    """
    left = np.maximum(h_max - hours, 0)
    if gamma * h_max < 1e-15:
        return left / h_max
    mirrored = np.expm1(-gamma * left) / np.expm1(-gamma * h_max)
    return mirrored if concave else np.exp(-gamma * hours) * mirrored


def score_of(risk: Floats, weight: Floats) -> Floats:
    """s = max q(k)·F(k) by step (Eqs. 8 to 10). `Forecast.scores` gives the same, faster."""
    return (weight[:, None] * risk).max(axis=0)


def time_quantile(risk: Floats, share: float) -> Ints:
    """The horizon k by which `share` of the events that come within h have come.

    >>> time_quantile(np.array([[0.1], [0.2], [0.3], [0.4]]), 0.5).tolist()
    [2]
    """
    return np.argmax(risk >= share * risk[-1], axis=0) + 1


def triggering_horizon(risk: Floats, weight: Floats, threshold: float) -> Ints:
    """The smallest k whose weighted risk reaches the threshold, or 0. It is no time to event."""
    reached = weight[:, None] * risk >= threshold
    return np.where(reached.any(axis=0), reached.argmax(axis=0) + 1, 0)


@kernel
def _accumulate(hazard: Floats, risk: Floats, total: Floats, start: int, stop: int) -> None:
    """F(k) = F(k−1) + S(k−1)·λ(k), which keeps the precision of tiny hazards. 1 − S does not."""
    for first in range(start, stop, len(total)):
        block = hazard[first : min(first + len(total), stop)]
        for k in range(len(risk)):
            row = risk[k, first:]
            for t in range(len(block)):
                before = total[t] if k else 0.0
                total[t] = before + (1.0 - before) * block[t, k]
                row[t] = total[t]
