"""Logistic regressions with a few terms and very many rows, and their resamples."""

from itertools import combinations_with_replacement

import numpy as np
from numpy.typing import ArrayLike

from dsa_core.alarms.bootstrap import Resamples
from dsa_core.timeline import Flags, Floats, Ints

_MOST_STEPS, _CLOSE_ENOUGH = 60, 1e-5


def expit(logit: Floats) -> Floats:
    return 1 / (1 + np.exp(-logit.clip(-700, 700)))


def regression(
    terms: Floats, outcome: Flags, start: ArrayLike, offset: Floats | float = 0
) -> Floats | None:
    """The maximum-likelihood coefficients, by Newton's method, or None if there are none.

    Args:
        terms: By term and row.
        outcome: By row.
        start: A first guess.
        offset: By row, what is added to the logit with a coefficient of 1.
    """
    found, spread = np.array(start, float), terms @ terms.T / len(outcome)
    if np.linalg.matrix_rank(spread, hermitian=True) < len(terms):
        return None
    last, worst = np.zeros_like(found), np.inf
    for _ in range(_MOST_STEPS):
        fitted = expit(found @ terms + offset)
        gradient = terms @ (outcome - fitted)
        if (misfit := float(gradient @ np.linalg.solve(spread, gradient))) > worst:
            # The last step overshot.
            last /= 2
            found -= last
            continue
        information = (terms * (fitted * (1 - fitted))) @ terms.T
        step = np.linalg.lstsq(information, gradient)[0]
        # How far it moves the logits. Far from the optimum, a full step would be too long.
        if (length := np.sqrt(step @ spread @ step)) < _CLOSE_ENOUGH:
            return found + step if fitted.std() > 0 or len(terms) == 1 else None
        last, worst = step / max(1, length), misfit
        found += last
    return None


def resampled(
    terms: Floats, outcome: Flags, found: Floats, rows_by_stay: Ints, resamples: Resamples
) -> Floats:
    """By draw: the coefficients, as one Newton step from those `found` on all rows.

    That step needs only sums over each stay's rows, and no new pass over the rows.
    """
    fitted, size = expit(found @ terms), len(terms)
    stay = np.repeat(np.arange(len(rows_by_stay)), rows_by_stay)
    weighted, pairs = (
        terms * (fitted * (1 - fitted)),
        [*combinations_with_replacement(range(size), 2)],
    )
    amounts = [*(terms * (outcome - fitted)), *(weighted[i] * terms[j] for i, j in pairs)]
    totals = resamples.totals([np.bincount(stay, each, len(rows_by_stay)) for each in amounts])
    information = np.empty((totals.shape[1], size, size))
    for (i, j), total in zip(pairs, totals[size:], strict=True):
        information[:, i, j] = information[:, j, i] = total
    information += 1e-9 * np.eye(size)
    return found + np.linalg.solve(information, totals[:size].T[..., None])[..., 0]
