"""One logistic regression over all minutes.

Minute t's log odds are `intercept[t] + x @ (effects + drift[t] @ changes)`. The effects change
slowly with t, so the early minutes, which have survivors to spare, steady the late ones.
"""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import block_diag, cho_factor, cho_solve
from scipy.special import expit

from dsa_core.ohca.patients import Flags, Floats
from dsa_core.ohca.schema import FIELDS, MINUTES

# How much of its change an effect has made: none at minute 0, all at minute 30, and then slowing.
DRIFT = np.tanh(MINUTES / 40) / np.tanh(30 / 40)
# A patient appears in many minutes with one outcome. These weights count them about once.
MINUTE_WEIGHTS = np.exp(-MINUTES / 5) / 5 + 1 / 100
# The intercepts may bend early on, and hardly at all where survivors run out.
_STIFFNESS = 20 * np.exp(np.maximum(MINUTES[1:-1] - 30, 0) / 4)
_STEPS = 12
# Prior standard deviations of an effect and of its change: at the start, and at least.
_FIRST, _LEAST = np.array([[0.5], [0.3]]), 0.01
# Likewise, as shares of an effect: the change that all make together, and the least of its own.
_SHARED_CHANGE, _OWN_CHANGE = 0.5, 0.5
# Bends, interactions and changes are taken to be of this size, as firmly as so many weights would
# show it. That keeps a small registry from fitting them to chance.
_USUAL_SIZE, _FIRMNESS = 0.15, 4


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
    """Penalised Newton steps. Between them, each term's penalties follow the size of its weights.

    That is MacKay's automatic relevance determination: a field that says nothing drops out, and an
    effect changes with the minute only as far as the patients show.

    Args:
        x: Patients × centred columns.
        terms: The term that each column belongs to. A term's columns share their penalties.
        in_cpr: Patients × minutes.
        outcome: Who had it.
    """
    same_term = np.equal.outer(terms, terms)
    firmness = _FIRMNESS * np.array([[term not in FIELDS for term in terms], [True] * len(terms)])
    exposure = in_cpr * MINUTE_WEIGHTS
    prior = np.zeros(len(MINUTES) + 2 * len(terms))
    prior[MINUTES] = np.log((outcome.sum() + 0.5) / (np.sum(~outcome) + 0.5))
    weights, variance = prior, np.tile(_FIRST**2, len(terms))
    for _ in range(_STEPS):
        chance = expit(_log_odds(x, weights, DRIFT))
        residual = exposure * (outcome[:, None] - chance)
        overall, late = residual.sum(axis=1), residual @ DRIFT
        gradient = np.concatenate([residual.sum(axis=0), overall @ x, late @ x])
        penalty = _penalty(variance, _slopes(weights)[0])
        inverse = np.linalg.inv(_information(x, exposure * chance * (1 - chance), DRIFT) + penalty)
        step = inverse @ (gradient - penalty @ (weights - prior))
        weights = weights + step / max(1, np.abs(step).max())
        determined = np.maximum(1 - _slopes(np.diag(inverse)) / variance, 0) @ same_term
        squares = _slopes(weights) ** 2 @ same_term + firmness * _USUAL_SIZE**2
        variance = squares / np.maximum(determined + firmness, 1e-3) + _LEAST**2
        variance[1] += _OWN_CHANGE**2 * variance[0]
    # The sandwich estimate, by patient, since one patient's minutes are not independent.
    scores = np.column_stack([residual, x * overall[:, None], x * late[:, None]])
    covariance = inverse @ (scores.T @ scores + penalty) @ inverse
    return Regression(DRIFT, weights, covariance.astype(np.float32))


def _slopes(weights: Floats) -> Floats:
    """For one drift: a row of the effects, and a row of their changes."""
    return weights[len(MINUTES) :].reshape(2, -1)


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
    """The prior's precision. Intercepts follow a smooth line, and effects may fade together."""
    identity = np.eye(len(MINUTES))
    steps, bends = np.diff(identity, axis=0), np.diff(identity, 2, axis=0)
    intercepts = 1e-4 * identity + 0.5 * steps.T @ steps + (bends.T * _STIFFNESS) @ bends
    changes = _SHARED_CHANGE**2 * np.outer(effects, effects) + np.diag(variance[1])
    return block_diag(intercepts, np.diag(1 / variance[0]), np.linalg.inv(changes))
