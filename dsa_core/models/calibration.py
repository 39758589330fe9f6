"""Whether predicted risks come true as often as they say."""

import numpy as np

from dsa_core.alarms.forecast import Forecast
from dsa_core.curves import hazard_of, risk_of
from dsa_core.models.card import Calibration

# Most steps have next to no risk, so the groups get narrower towards the top.
_GROUP_BOUNDS = (0.5, 0.7, 0.8, 0.88, 0.93, 0.96, 0.98, 0.99)
_MOST_HORIZONS = 24
# With fewer events, the observed rate is too uncertain to correct a model by.
_LEAST_EVENTS = 100
_MOST_CELLS = 20_000_000


def calibration(forecast: Forecast) -> Calibration | None:
    scored, rows = forecast.windows.scored, len(forecast.risk)
    if not forecast.windows.events:
        return None
    distance, risk = forecast.timeline.distance[scored], forecast.risk[-1, scored]
    kept = np.arange(rows - 1, -1, -max(1, rows // _MOST_HORIZONS))[::-1]
    horizons = kept + 1 + forecast.horizon - rows
    groups = np.split(np.argsort(risk), (np.array(_GROUP_BOUNDS) * len(risk)).astype(int))
    positive = distance <= forecast.horizon
    return Calibration(
        hours=tuple(_rounded(k * forecast.timeline.step_hours) for k in horizons),
        predicted=tuple(_rounded(forecast.risk[row, scored].mean(dtype=float)) for row in kept),
        observed=tuple(_rounded(np.mean(distance <= k)) for k in horizons),
        groups=tuple(
            (_rounded(risk[g].mean()), _rounded(positive[g].mean())) for g in groups if len(g)
        ),
    )


def logit_shift(forecast: Forecast) -> float:
    """What to add to every logit so that the mean risk at the horizon is the observed rate.

    Networks that are trained with dropout and stopped early tend to predict too little.
    """
    from scipy.optimize import brentq
    from scipy.special import expit, logit

    windows = forecast.windows
    if windows.events < _LEAST_EVENTS:
        return 0.0
    steps = np.flatnonzero(windows.scored)
    sample = steps[:: 1 + len(steps) * len(forecast.risk) // _MOST_CELLS]
    hazard = np.nan_to_num(hazard_of(forecast.risk[:, sample]), nan=1)
    logits = logit(hazard.clip(1e-12, 1 - 1e-12)).T.copy()

    def excess(shift: float) -> float:
        return risk_of(expit(logits + shift))[-1].mean() - len(windows.steps) / len(steps)

    return round(brentq(excess, -30, 30, xtol=1e-4), 3) if len(windows.steps) < len(steps) else 0.0


def _rounded(value: float | np.floating) -> float:
    return float(f"{value:.4g}")
