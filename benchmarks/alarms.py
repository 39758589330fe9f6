"""A slider update on simulated hazards: `python -m benchmarks.alarms [STEPS [HORIZONS]]`."""

import sys

import numpy as np

from benchmarks.timing import Scoreboard, median_ms
from dsa_core import Forecast, Policy
from dsa_core.support.parallel import in_parts

STEP_HOURS = 5 / 60


def simulated_forecast(steps, horizons, seed=0, step_hours=STEP_HOURS):
    """Stays of up to a week whose hazard drifts, and rises before each event."""
    rng, coarse = np.random.default_rng(seed), round(step_hours / STEP_HOURS)
    ends = np.cumsum(
        rng.lognormal(5.7, 0.8, steps * coarse // 50).clip(24, 2016).astype(int) // coarse
    )
    lengths = np.diff(np.r_[0, ends[ends < steps], steps])
    onsets = np.sort(rng.choice(steps, steps // 600, replace=False))
    in_event = np.convolve(np.bincount(onsets, minlength=steps), np.ones(24 // coarse))[:steps] > 0
    ahead = np.r_[onsets, 2 * steps][np.searchsorted(onsets, np.arange(steps))] - np.arange(steps)
    drift = np.convolve(
        rng.normal(size=steps), np.ones(100 // coarse) / np.sqrt(100 // coarse), "same"
    )
    level = np.exp(-8 + drift + 3 * np.exp(-ahead * coarse / 100)).clip(max=0.3).astype(np.float32)
    hazard = rng.random((steps, horizons), np.float32)
    hazard *= level[:, None]
    return Forecast.from_arrays(hazard, in_event, lengths, step_hours)


def read_once(array):
    """The baseline: every byte through the processor, on all cores."""
    flat = array.reshape(-1).view(np.int32)
    in_parts(lambda start, stop: flat[start:stop].max(), len(flat), len(flat))


def numpy_auprc(forecast, risk, policy):
    """The same area in plain NumPy, from risks stored step by horizon."""
    windows = forecast.windows
    score = (risk * forecast.weights(policy).astype(risk.dtype)).max(axis=1)
    tops = np.maximum.reduceat(score[windows.steps], windows.firsts)
    true, alarms = (
        len(s) - np.searchsorted(np.sort(s), tops)
        for s in (score[windows.steps], score[windows.scored])
    )
    return np.mean(true / alarms)


def main(steps=300_000, horizons=144):
    forecast = simulated_forecast(steps, horizons)
    print(f"{steps:,} steps × {horizons} horizons, {forecast.windows.events:,} simulated events")
    base = Policy(threshold=0.004, gamma=0.5, h_max=24)
    by_step = np.ascontiguousarray(forecast.risk.T)
    assert abs(numpy_auprc(forecast, by_step, base) - forecast.curve(base).auprc) < 1e-4

    def update(**changes):
        policy = base.replace(**changes)
        return forecast.metrics(policy), forecast.curve(policy).auprc

    board = Scoreboard()
    read = "read", median_ms(lambda i: read_once(forecast.risk))
    board.add("One read of the array", read[1], "ms")
    for label, work, target in [
        ("New γ, whole curve", lambda i: update(gamma=0.1 + i / 50), 3 if steps < 1e6 else 2),
        (
            "New γ, whole curve, 4 h of silencing",
            lambda i: update(gamma=0.1 + i / 50, silence=4),
            3,
        ),
        ("New silencing, whole curve", lambda i: update(silence=1 + i / 4), 3),
        # 2 ms, where a read takes 5.
        ("New threshold", lambda i: update(threshold=0.001 + i / 5000), 0.4),
        (
            "New threshold, 4 h of silencing",
            lambda i: update(threshold=0.001 + i / 5000, silence=4),
            0.4,
        ),
        ("New γ, whole curve, plain NumPy", lambda i: numpy_auprc(forecast, by_step, base), None),
    ]:
        board.add(label, median_ms(work), "ms", read, at_most=target)
    board.finish()


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
