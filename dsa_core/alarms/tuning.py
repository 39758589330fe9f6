"""Choose a policy on validation stays."""

from collections.abc import Iterator, Sequence

from dsa_core.alarms.forecast import Forecast
from dsa_core.alarms.policy import Policy
from dsa_core.support.errors import InputError

_GAMMAS = (0, 0.05, 0.1, 0.2, 0.5, 1, 2)
_H_MAX_IN_HORIZONS = (0.5, 1, 2, 4)


def tune(forecast: Forecast, silences: Sequence[float] = (0,)) -> Policy:
    """The shape and silencing with the best Alarm/Event AuPRC, and its threshold of best F1."""
    candidates = (shape.replace(silence=hours) for shape in _shapes(forecast) for hours in silences)
    policy = max(candidates, key=lambda shape: forecast.curve(shape).auprc or 0)
    if (best := forecast.full_curve(policy).best_f1()) is None:
        raise InputError("The validation stays have no event to tune on. Use a larger cohort.")
    return policy.replace(threshold=best.threshold)


def _shapes(forecast: Forecast) -> Iterator[Policy]:
    yield Policy()
    step = forecast.timeline.step_hours
    for multiple in _H_MAX_IN_HORIZONS:
        if multiple * forecast.horizon > 1 and not forecast.single_score:
            for gamma in _GAMMAS:
                for concave in (False, True) if gamma else (False,):
                    h_max = round(multiple * forecast.horizon * step, 6)
                    yield Policy(gamma=gamma, h_max=h_max, concave=concave)
