"""Whether risks come true as often as they say: on average, by their slope, and as a curve."""

from typing import Any

import numpy as np
from scipy.special import expit

from dsa_core.alarms.agreement import agreement, agreement_by_stay
from dsa_core.alarms.bootstrap import RESAMPLES, Draws, Resamples, interval_of
from dsa_core.alarms.scoring import Windows
from dsa_core.curves import logit_of
from dsa_core.timeline import Flags, Floats
from dsa_core.validation.logistic import regression, resampled

METRICS = (
    *("predicted", "observed", "predicted_over_observed", "brier"),
    *("calibration_intercept", "calibration_slope"),
)
# The spline bends where the events are: at these quantiles of the risks that preceded one.
_KNOTS = (0.05, 0.35, 0.65, 0.95)
_POINTS = 40


def undefined() -> Draws:
    """The metrics of a score that is no risk."""
    return dict.fromkeys(METRICS, np.full(1 + RESAMPLES, np.nan))


def calibration(
    risk: Floats, windows: Windows, resamples: Resamples, within: int | None = None
) -> Draws:
    """The `METRICS` of a risk by step, of an onset `within` that many steps or the horizon."""
    draws = {**undefined(), **agreement(agreement_by_stay(risk, windows, within), resamples)}
    logit, outcome = _scored(risk, windows, within)
    terms = np.array([np.ones_like(logit), logit])
    if (found := regression(terms, outcome, [0, 1])) is not None:
        lines = resampled(terms, outcome, found, windows.scored_by_stay, resamples)
        draws["calibration_intercept"], draws["calibration_slope"] = lines.T
    return draws


def smooth_curve(
    risk: Floats, windows: Windows, resamples: Resamples, within: int
) -> list[dict[str, Any]]:
    """Rows of `predicted`, `observed` and its `interval`, or none if no curve can be fitted.

    It is a logistic regression on a restricted cubic spline of logit p, and ends at the last knot.
    """
    logit, outcome = _scored(risk, windows, within)
    if not outcome.any():
        return []
    knots = np.unique(np.quantile(logit[outcome], _KNOTS))
    terms = _spline(logit, knots)
    if (found := regression(terms, outcome, np.arange(len(terms)) == 1)) is None:
        return []
    fits = resampled(terms, outcome, found, windows.scored_by_stay, resamples)
    low, high = expit(np.array([np.quantile(logit, 0.01), knots[-1]]))
    predicted = np.linspace(low, high, _POINTS)
    observed = expit(fits @ _spline(logit_of(predicted), knots)).T
    return [
        {"predicted": float(at), "observed": float(draws[0]), "interval": interval_of(draws)}
        for at, draws in zip(predicted, observed, strict=True)
    ]


def _scored(risk: Floats, windows: Windows, within: int | None = None) -> tuple[Floats, Flags]:
    warning = windows.warning[windows.scored]
    logit = logit_of(risk[windows.scored].astype(float))
    return logit, (warning > 0) & (warning <= (within or np.inf))


def _spline(x: Floats, knots: Floats) -> Floats:
    """1, x, and a cubic term for each knot but two. They are straight beyond the outer knots."""
    if len(knots) < 3:
        return np.array([np.ones_like(x), x])
    beyond = np.maximum(x - knots[:, None], 0)
    cubes = beyond * beyond * beyond
    slopes = (cubes[:-1] - cubes[-1]) / (knots[-1] - knots[:-1, None])
    return np.array([np.ones_like(x), x, *(slopes[:-1] - slopes[-1])])
