"""The search and the lock on simulated hourly hazards: `python -m benchmarks.tuning [STEPS]`."""

import sys

import numpy as np

from benchmarks.alarms import numpy_auprc, simulated_forecast
from benchmarks.timing import Scoreboard, median_ms
from dsa_core import Limits, Lock, Policy, Unit, search
from dsa_core.alarms.bootstrap import estimates
from dsa_core.alarms.counts import Counts
from dsa_core.alarms.search import shapes


def main(steps=300_000):
    forecast = simulated_forecast(steps, 12, step_hours=1)
    settings, limits = len(shapes(forecast)), Limits(max_alarms_per_day=0.5)
    print(f"{steps:,} steps × 12 horizons, {forecast.windows.events:,} simulated events")
    board, base = Scoreboard(), Policy(threshold=0.004, gamma=0.5, h_max=24)
    by_step = np.ascontiguousarray(forecast.risk.T)
    plain = "plain NumPy", 500 * median_ms(lambda i: numpy_auprc(forecast, by_step, base))
    board.add("500 curves in plain NumPy", plain[1], "ms")

    unsilenced = median_ms(lambda i: search(forecast, limits, silence=0), 3)
    board.add(f"Search of {settings} shapes, each with its exact curve", unsilenced, "ms")
    # 2 s, where plain NumPy takes 6 s.
    board.add("The same, for each 500", unsilenced * 500 / settings, "ms", plain, at_most=0.33)
    board.add("Search with silencing too", median_ms(lambda i: search(forecast, limits), 1), "ms")

    for silence in (0, 4):

        def update(i, lock=None, silence=silence):
            policy = base.replace(gamma=0.1 + i / 50, silence=silence)
            policy = lock.apply(forecast, policy)[0] if lock else policy
            return forecast.metrics(policy), forecast.curve(policy)

        free = "no lock", median_ms(update)
        board.add(f"New γ, {silence} h of silencing", free[1], "ms")
        for figure in ("alarms_per_day", "event_recall", "alarm_precision"):
            lock = Lock.at(forecast, base.replace(silence=silence), figure)
            held = median_ms(lambda i, lock=lock, update=update: update(i, lock))
            board.add(f"  holding {figure}", held, "ms", free, at_most=2.5)

    counts = Counts.by_stay(forecast.windows, forecast.alarms(base))
    patients = np.arange(forecast.timeline.stays)
    intervals = median_ms(lambda i: estimates([counts, counts], patients, Unit()), 3)
    board.add(f"Paired intervals on {len(patients):,} patients", intervals, "ms")
    board.finish()


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
