"""From hazards λ(k) to risks F(k), and what a risk curve says. Horizons run along axis 0."""

from functools import partial

import numpy as np
from numba import njit

from dsa_core.support.parallel import in_parts
from dsa_core.timeline import Floats, Ints


def risk_of(hazard: Floats) -> Floats:
    """F(k) by horizon and step, from hazards by step and horizon, in the same precision.

    >>> risk_of(np.array([[0.5, 0.5, 1.0]])).T.tolist()
    [[0.5, 0.75, 1.0]]
    """
    risk = np.empty(hazard.shape[::-1], hazard.dtype)
    in_parts(partial(_accumulate, hazard, risk), len(hazard), hazard.size)
    return risk


def pmf_of(risk: Floats) -> Floats:
    """f(k) = F(k) − F(k−1)."""
    return np.diff(risk.astype(np.float64), axis=0, prepend=0)


def hazard_of(risk: Floats) -> Floats:
    """λ(k) = f(k) / S(k−1), or NaN once the event is certain to have come."""
    pmf = pmf_of(risk)
    with np.errstate(invalid="ignore", divide="ignore"):
        return pmf / (1 - risk.astype(np.float64) + pmf)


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


@njit(cache=True, nogil=True)
def _accumulate(hazard: Floats, risk: Floats, start: int, stop: int) -> None:
    """F(k) = F(k−1) + S(k−1)·λ(k), which keeps the precision of tiny hazards. 1 − S does not."""
    for first in range(start, stop, 64):
        block = hazard[first : min(first + 64, stop)]
        total = np.zeros(len(block))
        for k in range(len(risk)):
            row = risk[k, first:]
            for t in range(len(block)):
                total[t] += (1.0 - total[t]) * block[t, k]
                row[t] = total[t]
