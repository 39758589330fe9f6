"""One logistic regression over all minutes.

Minute t's log odds are `intercept[t] + x @ (effects + drift[t] @ changes)`. The effects change
slowly with t, so the early minutes, which have survivors to spare, steady the late ones.
"""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import block_diag, cho_factor, cho_solve
from scipy.special import expit

from dsa_core.ohca.patients import Flags, Floats
from dsa_core.ohca.schema import MINUTES

# How much of its change an effect has made: none at minute 0, all at minute 30, and then slowing.
DRIFT = np.tanh(MINUTES / 40) / np.tanh(30 / 40)
# A patient appears in many minutes with one outcome. These weights count them about once.
MINUTE_WEIGHTS = np.exp(-MINUTES / 5) / 5 + 1 / 100
# The intercepts may bend early on, and hardly at all where survivors run out.
_STIFFNESS = 20 * np.exp(np.maximum(MINUTES[1:-1] - 30, 0) / 4)
_STEPS = 12
# Prior standard deviations: of an effect at first and at least, and, as shares of an effect, of the
# change that all effects make together and of the change that is its own.
_EFFECT, _LEAST_EFFECT, _SHARED_CHANGE, _OWN_CHANGE = 0.5, 0.01, 0.5, 0.1


@dataclass(frozen=True)
class Regression:
    """`weights` holds the 61 intercepts, the effects at minute 0, and each drift's changes."""

    # By minute: one drift, or a column for each of several.
    drift: Floats
    weights: Floats
    covariance: Floats

    @property
    def effects(self) -> Floats:
        return self.weights[len(MINUTES) :].reshape(_in_time(self.drift).shape[1], -1)[0]

    def log_odds(self, x: Floats) -> Floats:
        """Patients × minutes."""
        return _log_odds(x, self.weights, self.drift)

    def variance(self, x: Floats) -> Floats:
        """The sampling variance of `log_odds`."""
        time, first = _in_time(self.drift), len(MINUTES)
        parts, width = time.shape[1], x.shape[1]
        rows = x @ self.covariance[first:].reshape(parts, width, -1)
        within = np.einsum(
            "knlp,np->nkl", rows[..., first:].reshape(parts, len(x), parts, width), x
        )
        return (
            np.diag(self.covariance)[:first]
            + 2 * np.einsum("knt,tk->nt", rows[..., :first], time)
            + np.einsum("nkl,tk,tl->nt", within, time, time, optimize=True)
        )


class Projection:
    """Weighted least squares: the regression that comes closest to known log odds."""

    def __init__(self, x: Floats, weights: Floats, drift: Floats) -> None:
        """`weights` is patients × minutes."""
        self.x, self.weights, self.time = x, weights, _in_time(drift)
        information = _information(x, weights, drift)
        # One-hot columns add up to one, so the effects need a slight ridge.
        ridge = 1e-6 * weights.sum() * (np.arange(len(information)) >= len(MINUTES))
        self.factor = cho_factor(information + np.diag(ridge + 1e-9))

    def __call__(self, log_odds: Floats) -> Floats:
        """A regression's `weights`."""
        pull = self.weights * log_odds
        return cho_solve(self.factor, np.append(pull.sum(axis=0), (pull @ self.time).T @ self.x))


def fit_regression(x: Floats, terms: list[str], in_cpr: Flags, outcome: Flags) -> Regression:
    """Penalised Newton steps. Between them, each term's penalty follows the size of its effect.

    That is MacKay's automatic relevance determination: a field that says nothing drops out.
    """
    effects = slice(len(MINUTES), len(MINUTES) + len(terms))
    same_term = np.equal.outer(terms, terms)
    exposure = in_cpr * MINUTE_WEIGHTS
    prior = np.zeros(len(MINUTES) + 2 * len(terms))
    prior[MINUTES] = np.log((outcome.sum() + 0.5) / (np.sum(~outcome) + 0.5))
    weights, variance = prior, np.full(len(terms), _EFFECT**2)
    for _ in range(_STEPS):
        chance = expit(_log_odds(x, weights, DRIFT))
        residual = exposure * (outcome[:, None] - chance)
        overall, late = residual.sum(axis=1), residual @ DRIFT
        gradient = np.concatenate([residual.sum(axis=0), overall @ x, late @ x])
        penalty = _penalty(variance, weights[effects])
        inverse = np.linalg.inv(_information(x, exposure * chance * (1 - chance), DRIFT) + penalty)
        step = inverse @ (gradient - penalty @ (weights - prior))
        weights = weights + step / max(1, np.abs(step).max())
        determined = np.maximum(same_term @ (1 - np.diag(inverse)[effects] / variance), 1e-3)
        variance = same_term @ weights[effects] ** 2 / determined + _LEAST_EFFECT**2
    # The sandwich estimate, by patient, since one patient's minutes are not independent.
    scores = np.column_stack([residual, x * overall[:, None], x * late[:, None]])
    return Regression(DRIFT, weights, inverse @ (scores.T @ scores + penalty) @ inverse)


def _in_time(drift: Floats) -> Floats:
    """By minute: the share of the effects, and of each of their changes."""
    return np.column_stack([np.ones(len(MINUTES)), drift])


def _log_odds(x: Floats, weights: Floats, drift: Floats) -> Floats:
    intercepts, slopes = np.split(weights, [len(MINUTES)])
    return intercepts + x @ slopes.reshape(-1, x.shape[1]).T @ _in_time(drift).T


def _information(x: Floats, curvature: Floats, drift: Floats) -> Floats:
    time, by_minute = _in_time(drift).T, curvature.T @ x
    across = np.hstack([part[:, None] * by_minute for part in time])
    within = np.block([[(x.T * (curvature @ (a * b))) @ x for a in time] for b in time])
    return np.block([[np.diag(curvature.sum(axis=0)), across], [across.T, within]])


def _penalty(variance: Floats, effects: Floats) -> Floats:
    """The prior's precision. Intercepts follow a smooth line, and effects mostly fade together."""
    identity = np.eye(len(MINUTES))
    steps, bends = np.diff(identity, axis=0), np.diff(identity, 2, axis=0)
    intercepts = 1e-4 * identity + 0.5 * steps.T @ steps + (bends.T * _STIFFNESS) @ bends
    changes = _SHARED_CHANGE**2 * np.outer(effects, effects) + np.diag(_OWN_CHANGE**2 * variance)
    return block_diag(intercepts, np.diag(1 / variance), np.linalg.inv(changes))
