"""One run of a study. This is what a worker, here or on a cluster, is given to do."""

import threading
import time
from typing import Any

import numpy as np

from dsa_core.alarms.forecast import Forecast
from dsa_core.alarms.policy import Policy
from dsa_core.alarms.report import report
from dsa_core.alarms.search import default_policy
from dsa_core.data.cohort import Cohort
from dsa_core.models.fitting import fit_predictor, joined_forecast
from dsa_core.study.results import PRIORITY, RECALLS, Plan, Run
from dsa_core.support.progress import silent

_SILENCES_HOURS = (0, 0.5, 2, 4)
# PyTorch has one random state a process, which two of a worker's threads must not share.
_ONE_AT_A_TIME = threading.Lock()


def run_trial(cohort: Cohort, plan: Plan, variant: str, seed: int, device: str) -> list[Run]:
    with _ONE_AT_A_TIME:
        start = time.perf_counter()
        model, folds = fit_predictor([cohort], plan.settings_of(variant, seed), device, silent)
    policies = {variant: Policy()}
    if variant == "survtls":
        silences = [hours for hours in _SILENCES_HOURS if not 0 < hours <= plan.task.step_hours]
        policies[PRIORITY] = default_policy(joined_forecast(model, folds, device), silences)
    test = model.forecast(cohort.split("test"), device)
    how = {
        "seed": seed,
        "device": model.card.trained_on,
        "seconds": round(time.perf_counter() - start, 1),
    }
    return [Run(variant=name, **how, **_metrics(test, policy)) for name, policy in policies.items()]


def _metrics(test: Forecast, policy: Policy) -> dict[str, Any]:
    result, curve = report(test, policy), test.curve(policy)
    # The first threshold to reach each recall, as in the area.
    points = np.searchsorted(np.maximum.accumulate(curve.recall), np.array(RECALLS) - 1e-9)
    points = points[points < len(curve.recall)]
    return {
        "policy": result["policy"],
        "step_auprc": result["step_auprc"],
        "event_auprc": result["event_auprc"],
        "at_precision": {
            least: point and (point["event_recall"], point["mean_lead_hours"])
            for least, point in result["at_precision"].items()
        },
        "precision": curve.precision[points].round(4).tolist(),
        "lead_hours": (curve.total_lead_hours[points] / curve.caught[points]).round(3).tolist(),
    }
