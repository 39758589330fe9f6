"""Logistic regressions with a few terms and very many rows, and their resamples."""

from functools import partial

import numpy as np
from numpy.typing import ArrayLike

from dsa_core.alarms.bootstrap import Resamples
from dsa_core.support.compiling import kernel
from dsa_core.support.parallel import in_parts
from dsa_core.timeline import Flags, Floats, Ints

# Newton's method squares its error, so one more step from this close is exact to seven digits.
_MOST_STEPS, _CLOSE_ENOUGH = 60, 3e-4
_ROWS_A_BLOCK = 4096


def regression(
    terms: Floats, outcome: Flags, start: ArrayLike, free: int | None = None
) -> Floats | None:
    """The maximum-likelihood coefficients, by Newton's method, or None if there are none.

    Args:
        terms: By term and row.
        outcome: By row.
        start: A first guess.
        free: How many of the coefficients are fitted, if not all. The rest stay at their `start`.
    """
    found, rows = np.array(start, float), len(outcome)
    fitted, blocks = found[:free], np.r_[0:rows:_ROWS_A_BLOCK, rows]
    spread = terms[:free] @ terms[:free].T / rows
    if np.linalg.matrix_rank(spread, hermitian=True) < len(fitted):
        return None
    last, worst = np.zeros_like(fitted), np.inf
    for _ in range(_MOST_STEPS):
        gradient, information = _unpacked(
            _sums(terms, outcome, found, blocks).sum(axis=1), len(found)
        )
        gradient, information = gradient[:free], information[:free, :free]
        if (misfit := float(gradient @ np.linalg.solve(spread, gradient))) > worst:
            # The last step overshot.
            last /= 2
            fitted -= last
            continue
        step = np.linalg.lstsq(information, gradient)[0]
        # How far it moves the logits. Far from the optimum, a full step would be too long.
        length = np.sqrt(step @ spread @ step)
        last, worst = step / max(1, length), misfit
        fitted += last
        if length < _CLOSE_ENOUGH:
            return found
    return None


def resampled(
    terms: Floats, outcome: Flags, found: Floats, rows_by_stay: Ints, resamples: Resamples
) -> Floats:
    """By draw: the coefficients, as one Newton step from those `found` on all rows.

    That step needs only sums over each stay's rows, and no new pass over the rows.
    """
    by_stay = _sums(terms, outcome, found, np.r_[0, np.cumsum(rows_by_stay)])
    gradient, information = _unpacked(resamples.totals(by_stay).T, len(found))
    information += 1e-9 * np.eye(len(found))
    return found + np.linalg.solve(information, gradient[..., None])[..., 0]


def _sums(terms: Floats, outcome: Flags, coefficients: Floats, bounds: Ints) -> Floats:
    """For each run of rows between `bounds`, a column: the gradient, then half the information."""
    size, runs = len(terms), len(bounds) - 1
    sums = np.empty((size + size * (size + 1) // 2, runs))
    given = terms, outcome, coefficients, bounds, int(np.diff(bounds).max())
    in_parts(partial(_add_up, *given, sums), runs, 10 * terms.size, 1)
    return sums


def _unpacked(sums: Floats, size: int) -> tuple[Floats, Floats]:
    rows, columns = np.tril_indices(size)
    information = np.empty((*sums.shape[:-1], size, size))
    information[..., rows, columns] = information[..., columns, rows] = sums[..., size:]
    return sums[..., :size], information


@kernel(fastmath={"reassoc", "contract"}, error_model="numpy")
def _add_up(
    terms: Floats,
    outcome: Flags,
    coefficients: Floats,
    bounds: Ints,
    longest: int,
    sums: Floats,
    start: int,
    stop: int,
) -> None:
    size = len(terms)
    residual, weight = np.empty(longest), np.empty(longest)
    for run in range(start, stop):
        first, rows, place = bounds[run], bounds[run + 1] - bounds[run], size
        for t in range(rows):
            logit = 0.0
            for i in range(size):
                logit += coefficients[i] * terms[i, first + t]
            share = 1 / (1 + np.exp(min(-logit, 700.0)))
            residual[t], weight[t] = outcome[first + t] - share, share * (1 - share)
        for i in range(size):
            own, total = terms[i, first:], 0.0
            for t in range(rows):
                total += own[t] * residual[t]
            sums[i, run] = total
            for j in range(i + 1):
                other, total = terms[j, first:], 0.0
                for t in range(rows):
                    total += own[t] * other[t] * weight[t]
                sums[place, run] = total
                place += 1
