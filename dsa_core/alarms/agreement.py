"""How well risks agree with what happened, on average, in every resample."""

import numpy as np

from dsa_core.alarms.bootstrap import Draws, Resamples
from dsa_core.alarms.scoring import Windows
from dsa_core.timeline import Flags, Floats


def agreement_by_stay(
    risk: Floats, windows: Windows, within: int | None = None, among: Flags | None = None
) -> Floats:
    """By stay: its scored steps, and over them Σp, Σy and Σ(p − y)².

    Args:
        risk: By step, p.
        windows: Where y is 1.
        within: The horizon that the risk is about, in steps, if it is not the full one.
        among: By step, whether to count it.
    """
    counted = windows.scored if among is None else windows.scored & among
    outcome = counted & (windows.warning > 0) & (windows.warning <= (within or np.inf))
    risk = np.where(counted, risk, 0).astype(float)
    amounts = counted, risk, outcome, (risk - outcome) ** 2
    starts = windows.timeline.starts
    return np.array([np.add.reduceat(each, starts, dtype=float) for each in amounts])


def agreement(by_stay: Floats, resamples: Resamples) -> Draws:
    """The mean `predicted` risk, the `observed` rate, their ratio, and the Brier score."""
    steps, predicted, observed, error = resamples.totals(by_stay)
    with np.errstate(invalid="ignore", divide="ignore"):
        return {
            "predicted": predicted / steps,
            "observed": observed / steps,
            "predicted_over_observed": predicted / observed,
            "brier": error / steps,
        }
