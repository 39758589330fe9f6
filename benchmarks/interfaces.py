"""Each ICU feature by command, in Python and on its page.

`python -m benchmarks.interfaces [COHORT MODEL]` times them on a tenth of a cohort and on all of it,
by default 3,400 simulated stays. The baseline of the whole is the tenth, so the target says that
nothing grows faster than its input. The model runs once, in the first command.
"""

import os
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

import numpy as np

import dsa_core as dsa
from benchmarks.browsing import FINE_TASK, query_for
from benchmarks.timing import Scoreboard, measure
from dsa_core.data.simulator import simulate_cohort
from tests.browser.harness import SCREEN, chromium, running_app
from tests.browser.replay import PolicyPage, Replay, ValidationPage
from tests.browser.ward import Ward

POLICY = dsa.Policy(threshold=0.02, gamma=0.5, h_max=12, silence=4)
PAGES = {"Ward": Ward, "Validation": ValidationPage, "Alarm policy": PolicyPage}
RULE = "heart_rate >= 130 for 1 h"


def seconds_of(calls):
    seconds = {}
    for name, call in calls.items():
        start = time.perf_counter()
        call()
        seconds[name] = time.perf_counter() - start
    return seconds


def by_command(folder, model, stay):
    scores, events = folder / "scores.parquet", folder / "events.csv"
    both = model, "timed", "--split=all"
    policy = "--threshold=0.02", "--gamma=0.5", "--h-max=12", "--silence=4"
    judged, moment = (*both, *policy), ("--stay", stay, "--time", 1)
    commands = {
        "evaluate (with the model's run)": judged,
        "evaluate": judged,
        "evaluate (a new rule)": (*judged, "--rule", RULE),
        "predict": (model, "timed", "--out", scores, "--events-out", events),
        "evaluate (a scores file)": ("--scores", scores, "--events", events, *policy),
        "event": ("timed", "--task=own", "--rule", RULE, "--out", folder / "own"),
        "validate": (*judged, "--out", folder / "dossier.html"),
        "calibrate": (*both, "--out", folder / "calibrated"),
        "shift": (model, "timed"),
        "tune": (model, "timed", "--max-alarms-per-day", 1, "--out", folder / "policy.json"),
        "compare": judged,
        "record": (*judged, "--out", folder / "record.html"),
        "alarms": (*judged, "--out", folder / "alarms.csv"),
        "ward": (*judged, "--at", 100),
        "what-if": (model, "timed", "MAP 90", *moment),
        "explain": (model, "timed", *moment),
        "train (one epoch)": ("timed", "--epochs", 1, "--out", folder / "model"),
    }
    return {f"dsa {name}": measure(name.split()[0], *words)[0] for name, words in commands.items()}


def in_python(model, stay):
    review, limits = dsa.Review.open(model, "timed", "all"), dsa.Limits(max_alarms_per_day=1)
    calls = {
        "Review.open": lambda: dsa.Review.open(model, "timed", "all"),
        "review.figures": lambda: review.figures(POLICY),
        "review.filtered": lambda: review.filtered("age>=65").figures(POLICY),
        "with_event": lambda: review.whole.with_event(dsa.task_from_rule("own", RULE)),
        "validate, dossier": lambda: dsa.dossier(dsa.validate(review, POLICY)),
        "calibrate": lambda: dsa.calibrate(review),
        "tune_policy": lambda: dsa.tune_policy(review.model, review.whole, limits),
        "comparators": lambda: dsa.comparators(review, POLICY),
        "subgroups": lambda: dsa.subgroups(review, POLICY),
        "alarms_frame": lambda: dsa.alarms_frame(review, POLICY),
        "decision_record": lambda: dsa.decision_record(review, POLICY),
        "ward_at": lambda: dsa.ward_at(review.model, review.cohort, 100, POLICY),
        "what_if": lambda: dsa.what_if(review, stay, 1, "MAP 90"),
        "drivers": lambda: dsa.drivers(review, stay, 1),
    }
    return seconds_of(calls)


def on_pages(browser, model):
    """Each page by the menu, and then each of its tabs."""
    page = browser.new_page(viewport=SCREEN)
    with running_app() as address:
        link = f"{address}/{query_for('timed', model)}&silence=4"
        start, view = time.perf_counter(), Replay(page, link)
        seconds = {"The replay, on a new server": time.perf_counter() - start}
        for title, kind in PAGES.items():
            start = time.perf_counter()
            view.visit(title)
            view = kind(page)
            seconds[title] = time.perf_counter() - start
            tabs = page.get_by_role("tab").all_inner_texts()
            seconds |= seconds_of({f"{title}: {tab}": partial(view.tab, tab) for tab in tabs})
    page.close()
    return seconds


def main(cohort=None, model=FINE_TASK):
    board, found = Scoreboard(), []
    board.add("dsa --help", min(measure("--help")[0] for _ in range(3)), "s", at_most=0.3)
    whole = dsa.Cohort.load(cohort) if cohort else simulate_cohort(FINE_TASK, 3400, 7)
    for stays in (whole.select(np.arange(0, whole.timeline.stays, 10)), whole):
        print(f"{stays.timeline.steps:,} steps × {stays.task.horizon} horizons")
        with tempfile.TemporaryDirectory() as home, chromium() as browser:
            os.environ["DSA_HOME"], stay = home, stays.stays["stay_id"][0]
            stays.save(Path(home, "cohorts", "timed"))
            commands = by_command(Path(home), model, stay)
            found.append(commands | in_python(model, stay) | on_pages(browser, model))
    for name, small in found[0].items():
        # Work of a few milliseconds is too short to compare.
        baseline = f"a tenth of the input ({small:.2f} s)", max(small, 0.05)
        board.add(name, found[1][name], "s", baseline, at_most=12)
    board.finish()


if __name__ == "__main__":
    main(*sys.argv[1:])
