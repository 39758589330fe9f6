"""A validation beside a plain bootstrap loop: `python -m benchmarks.validation [STEPS]`.

The stays and hazards are simulated. The loop is timed on a few resamples, and scaled to 1,000.
"""

import sys
import time
from dataclasses import replace

import numpy as np
import pandas as pd
from scipy.special import logit
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import average_precision_score, brier_score_loss, roc_auc_score

from benchmarks.alarms import simulated_forecast
from benchmarks.timing import Scoreboard, median_ms
from dsa_core import Forecast, Policy, Review, calibrate, validate
from dsa_core.alarms.bootstrap import RESAMPLES
from dsa_core.timeline import ranges
from dsa_core.validation.sections import SECTIONS

POLICY = Policy(threshold=0.004, gamma=0.5, h_max=24, silence=4)
# The comparators add a run of the LightGBM baseline, which is no figure's work.
PARTS = ("findings", "by_horizon", "calibration_curve", "thresholds", "groups", "over_time")


def simulated_review(steps):
    """Hourly stays over two years in six units, with the bedside rule's two measurements."""
    sample, forecast = (
        Review.open("circulatory", "mimic-iv-demo"),
        simulated_forecast(steps, 12, step_hours=1),
    )
    rng, stays = np.random.default_rng(0), forecast.timeline.stays
    ids = np.arange(stays).astype(str)
    table = pd.DataFrame({"stay_id": ids, "patient_id": ids, "split": "test", "site": "A"}).assign(
        unit=rng.choice(list("ABCDEF"), stays),
        admitted=pd.Timestamp("2023-01-01") + pd.to_timedelta(rng.uniform(0, 730, stays), "D"),
    )
    values = {
        "map": rng.normal(80, 10, steps),
        "lactate": np.where(rng.random(steps) < 0.1, rng.lognormal(0.4, 0.5, steps), np.nan),
        "age": forecast.timeline.by_step(rng.uniform(18, 95, stays)),
        "male": forecast.timeline.by_step(rng.integers(2, size=stays)),
    }
    values = {name: column.astype(np.float32) for name, column in values.items()}
    cohort = replace(
        sample.cohort, stays=table, timeline=forecast.timeline, values=values, source_labels={}
    )
    return replace(sample, whole=cohort, cohort=cohort, forecast=forecast)


def plain_loop(forecast, resamples):
    """Seconds a resample, for the five headline figures alone: one horizon, and no group."""
    windows, rng = forecast.windows, np.random.default_rng(0)
    p, y = forecast.risk[-1, windows.scored].astype(float), windows.warning[windows.scored] > 0
    lengths, start = windows.scored_by_stay, time.perf_counter()
    for _ in range(resamples):
        drawn = rng.integers(len(lengths), size=len(lengths))
        rows = ranges((np.cumsum(lengths) - lengths)[drawn], lengths[drawn])
        for metric in (roc_auc_score, average_precision_score, brier_score_loss):
            metric(y[rows], p[rows])
        LogisticRegression(C=np.inf).fit(logit(p[rows])[:, None], y[rows])
        p[rows].sum() / y[rows].sum()
    return (time.perf_counter() - start) / resamples


def main(steps=300_000):
    review, board, small = simulated_review(steps), Scoreboard(), steps < 1_000_000
    forecast = review.forecast
    size = f"{forecast.timeline.stays:,} patients, {forecast.windows.events:,} events"
    print(f"{steps:,} steps × 12 horizons, {size}")
    plain = "scikit-learn", RESAMPLES * plain_loop(forecast, 10 if small else 2)
    board.add("Five figures in a plain loop of 1,000 resamples", plain[1], "s")

    def everything(_):
        anew = Forecast(forecast.risk, forecast.timeline, forecast.horizon)
        found = validate(replace(review, forecast=anew), POLICY)
        return [getattr(found, part) for part in PARTS]

    seconds = median_ms(everything, 3 if small else 1) / 1000
    board.add("All figures, by horizon, group and month too", seconds, "s", plain, at_most=0.1)
    for name in ["accuracy", "calibration", "horizons", "over_time"] if small else []:

        def refilter(i, section=SECTIONS[name]):
            found = validate(review.filtered(f"unit!={'ABCDEF'[i]}"), POLICY)
            return found.findings, section(found)

        board.add(f"A new filter: findings and {name}", median_ms(refilter, 3), "ms")
    board.add("Recalibration", median_ms(lambda _: calibrate(review), 1) / 1000, "s")
    board.finish()


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
