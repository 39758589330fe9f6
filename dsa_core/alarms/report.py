"""Every metric of one policy on one forecast, as plain data."""

from typing import Any

import numpy as np

from dsa_core.alarms.bootstrap import Resamples, estimates, summarised
from dsa_core.alarms.counts import WARD_METRICS, Unit
from dsa_core.alarms.forecast import Forecast
from dsa_core.alarms.metrics import Metrics
from dsa_core.alarms.policy import Policy
from dsa_core.alarms.ranking import auprcs
from dsa_core.alarms.utility import utility

PRECISIONS = (0.6, 0.7, 0.8)
_THRESHOLD_FREE = ("stays", "events", "uncounted_events", "event_auprc", "step_auprc")


def report(
    forecast: Forecast,
    policy: Policy,
    utility_threshold: float | None = None,
    patients: np.ndarray | None = None,
) -> dict[str, Any]:
    """What `dsa evaluate --json` prints. Without a threshold, values that need one are None.

    With `patients`, which names each stay's patient, the metrics also get their `intervals`.
    """
    if policy.threshold is None:
        metrics = forecast.metrics(policy.replace(threshold=0))
        known = {name: getattr(metrics, name) for name in _THRESHOLD_FREE}
        values = dict.fromkeys(Metrics.names()) | known
    else:
        values = forecast.metrics(policy).as_dict()
    if utility_threshold is not None:
        score = utility(forecast, utility_threshold)
        values |= {"utility": score, "utility_threshold": utility_threshold}
    if patients is not None:
        values["intervals"] = _intervals(forecast, policy, Resamples.of(patients))
    curve = forecast.full_curve(policy)
    points = {f"{least:g}": curve.at_precision(least) for least in PRECISIONS}
    shape = policy.priority(forecast.timeline.step_hours, forecast.horizon)
    return values | {
        "at_precision": {least: point and point._asdict() for least, point in points.items()},
        "policy": policy.settings()
        | (shape._asdict() if shape else {"h_max": None, "concave": False}),
    }


def _intervals(forecast: Forecast, policy: Policy, resamples: Resamples) -> dict[str, Any]:
    found = summarised(auprcs(forecast, policy, resamples))["intervals"]
    if forecast.silence_steps(policy) > 1:
        found["event_auprc"] = None
    if policy.threshold is not None:
        found |= estimates([forecast.counts(policy)], resamples, Unit())[0]["intervals"]
    return {name: found[name] for name in Metrics.names() if name in found}


def ward_report(forecast: Forecast, policy: Policy, unit: Unit) -> dict[str, Any] | None:
    """The workload in a unit's terms, with the counts behind it. None without a threshold."""
    if policy.threshold is None:
        return None
    values = forecast.counts(policy).summary(unit)
    kept = (*WARD_METRICS, "alarmed_stays", "caught")
    return unit.model_dump() | {name: values[name] for name in kept}
