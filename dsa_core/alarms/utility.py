"""The utility score of the PhysioNet/CinC Challenge 2019, on hourly stays with one onset at most.

It judges every row, even those after the onset. 0 is never alarming, and 1 the best possible.
"""

import numpy as np

from dsa_core.alarms.forecast import Forecast
from dsa_core.alarms.metrics import ratio
from dsa_core.timeline import NEVER, Floats, Ints, Timeline

_BEST_LEAD, _EARLIEST, _LATEST = 6, 12, -3
_FALSE_ALARM, _WORST_MISS = -0.05, -2
# Thresholds whose utility is this near to the best are as good as it, within noise.
_AS_GOOD = 0.01


def gain(ahead: Ints) -> Floats:
    """What an alarm gains over silence, that many hours before the onset.

    >>> gain(np.array([13, 12, 6, 0, -3, -4])).round(2).tolist()
    [-0.05, 0.0, 1.0, 1.67, 2.0, 0.0]
    """
    alarm = np.interp(ahead, [_LATEST, _BEST_LEAD, _EARLIEST], [0, 1, 0], right=_FALSE_ALARM)
    silence = np.interp(ahead, [_LATEST, _BEST_LEAD], [_WORST_MISS, 0], left=0)
    return alarm - silence


def utility(forecast: Forecast, threshold: float) -> float | None:
    """Of an alarm wherever the risk at the horizon reaches the threshold."""
    gains = _gains(forecast.timeline)
    return ratio(gains[forecast.risk[-1] >= threshold].sum(), gains[gains > 0].sum())


def best_threshold(forecast: Forecast) -> float:
    """The middle one of the thresholds that are as good as the best, which is steadier."""
    scores, gains = forecast.risk[-1], _gains(forecast.timeline)
    order = np.argsort(-scores)
    reached = np.cumsum(gains[order]) / gains[gains > 0].sum()
    return float(f"{np.median(scores[order][reached >= reached.max() - _AS_GOOD]):.4g}")


def _gains(timeline: Timeline) -> Floats:
    """By step. In the challenge, a stay that is septic from row 0 has its onset at row 6."""
    stay, row, _ = timeline.events
    onset = np.full(timeline.stays, NEVER, np.int64)
    onset[stay] = np.where(row > 0, row, _BEST_LEAD)
    return gain(timeline.by_step(timeline.starts + onset) - np.arange(timeline.steps))
