"""Each ICU feature by command and in Python: `python -m benchmarks.interfaces [STAYS]`.

The inputs are that many simulated stays, and ten times as many. The baseline of the large input is
the small one, so the target says that nothing grows faster than its input.
"""

import os
import sys
import tempfile
import time
from pathlib import Path

import dsa_core as dsa
from benchmarks.timing import Scoreboard, measure

TASK = "circulatory-5min"
POLICY = dsa.Policy(threshold=0.02, gamma=0.5, h_max=12, silence=4)


def by_command(folder, stays):
    cohort, scores, events = folder / "cohort", folder / "scores.parquet", folder / "events.csv"
    judged = TASK, cohort, "--threshold=0.02", "--gamma=0.5", "--h-max=12", "--silence=4"
    moment = "--stay", "sim7-00000", "--time", 1
    commands = {
        "simulate": (TASK, "--stays", stays, "--seed", 7, "--out", cohort),
        "predict": (TASK, cohort, "--out", scores, "--events-out", events),
        "evaluate": judged,
        "evaluate --scores": (scores, "--events", events, *judged[2:]),
        "shift": (TASK, cohort),
        "tune": (TASK, cohort, "--max-alarms-per-day", 1, "--out", folder / "policy.json"),
        "compare": judged,
        "record": (*judged, "--out", folder / "record.html"),
        "alarms": (*judged, "--out", folder / "alarms.csv"),
        "what-if": (TASK, cohort, "MAP 90", *moment),
        "explain": (TASK, cohort, *moment),
        "train": (cohort, "--epochs", 1, "--out", folder / "model"),
    }
    return {f"dsa {name}": measure(*name.split(), *words)[0] for name, words in commands.items()}


def in_python(folder):
    review = dsa.Review.open(TASK, folder / "cohort")
    stay, limits = review.cohort.stays["stay_id"][0], dsa.Limits(max_alarms_per_day=1)
    calls = {
        "Review.open": lambda: dsa.Review.open(TASK, folder / "cohort"),
        "review.figures": lambda: review.figures(POLICY),
        "tune_policy": lambda: dsa.tune_policy(review.model, review.whole, limits),
        "comparators": lambda: dsa.comparators(review, POLICY),
        "subgroups": lambda: dsa.subgroups(review, POLICY),
        "alarms_frame": lambda: dsa.alarms_frame(review, POLICY),
        "decision_record": lambda: dsa.decision_record(review, POLICY),
        "what_if": lambda: dsa.what_if(review, stay, 1, "MAP 90"),
        "drivers": lambda: dsa.drivers(review, stay, 1),
    }
    seconds = {}
    for name, call in calls.items():
        start = time.perf_counter()
        call()
        seconds[name] = time.perf_counter() - start
    return seconds


def main(stays=340):
    board, found = Scoreboard(), []
    # Each feature is timed with the model's run.
    os.environ["DSA_CACHE_MB"] = "0"
    board.add("dsa --help", min(measure("--help")[0] for _ in range(3)), "s", at_most=0.3)
    for size in (stays, 10 * stays):
        with tempfile.TemporaryDirectory() as folder:
            found.append(by_command(Path(folder), size) | in_python(Path(folder)))
    for name, small in found[0].items():
        # Work of a few milliseconds is too short to compare.
        baseline = f"a tenth of the input ({small:.2f} s)", max(small, 0.05)
        board.add(name, found[1][name], "s", baseline, at_most=12)
    board.finish()


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
