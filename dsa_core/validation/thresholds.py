"""What flagging each step at a threshold would do: its net benefit, and the classic rates."""

from typing import Any

import numpy as np

from dsa_core.alarms.bootstrap import Resamples, summarised
from dsa_core.alarms.ranking import Ranking
from dsa_core.timeline import Floats

RISKS = np.r_[0.001, 0.002, 0.005, np.arange(1, 51) / 100]
# A score that is no risk is cut where it flags these shares of steps.
_FLAGGED = np.array([0.5, 0.3, 0.2, 0.1, 0.05, 0.02, 0.01])
_POINTS = 200


def by_threshold(ranking: Ranking, resamples: Resamples, is_risk: bool) -> list[dict[str, Any]]:
    """A row for each threshold. Only a risk has a net benefit.

    `model` is (TP − FP·t/(1 − t)) / steps, `all` the same for flagging every step, and `avoided`
    the false flags saved a step beside that, net of the missed ones (Vickers and Elkin, 2006).
    """
    cuts = (
        RISKS if is_risk else np.unique(ranking.score[(_FLAGGED * len(ranking.score)).astype(int)])
    )
    sweep = ranking.sweep(resamples, [-np.inf, *cuts])
    positive, negative = sweep.true[0], sweep.false[0]
    steps, rows = positive + negative, []
    for threshold, true, false in zip(cuts.tolist(), sweep.true[1:], sweep.false[1:], strict=True):
        with np.errstate(invalid="ignore", divide="ignore"):
            draws = {
                "flagged": (true + false) / steps,
                "sensitivity": true / positive,
                "specificity": 1 - false / negative,
                "ppv": true / (true + false),
                "npv": (negative - false) / (steps - true - false),
                "flags_per_true": (true + false) / true,
            }
            if is_risk:
                odds = threshold / (1 - threshold)
                model, everyone = (
                    (true - false * odds) / steps,
                    (positive - negative * odds) / steps,
                )
                draws |= {"model": model, "all": everyone, "avoided": (model - everyone) / odds}
        rows.append({"threshold": threshold} | summarised(draws))
    return rows


def curves(ranking: Ranking) -> dict[str, list[float]]:
    """Points of the ROC and the precision-recall curve, by falling threshold."""
    ends = np.flatnonzero(np.diff(ranking.score, append=-np.inf))
    true = np.cumsum(ranking.positive)[ends]
    false = ends + 1 - true
    sensitivity, fallout = true / true[-1], false / max(false[-1], 1)
    along = np.linspace(0.01, 2, _POINTS)
    kept = np.unique(np.searchsorted(sensitivity + fallout, along).clip(max=len(ends) - 1))
    return {
        "sensitivity": sensitivity[kept].tolist(),
        "specificity": (1 - fallout[kept]).tolist(),
        "ppv": (true / (ends + 1))[kept].tolist(),
    }


def spread(ranking: Ranking, bins: int = 25) -> dict[str, list[float]]:
    """Histograms of the score, as shares of the steps with and without an event to come.

    The last bin takes all higher scores, so that no edge is one patient's extreme.
    """
    positive = ranking.positive
    low, high = np.quantile(ranking.score, 0.01), np.quantile(ranking.score[positive], 0.95)
    edges = np.linspace(low, max(high, low + 1e-9), bins + 1)

    def shares(scores: Floats) -> list[float]:
        counts = np.histogram(scores.clip(edges[0], edges[-1]), edges)[0]
        return (counts / max(len(scores), 1)).tolist()

    return {
        "edges": edges.tolist(),
        "before_event": shares(ranking.score[positive]),
        "other": shares(ranking.score[~positive]),
    }
