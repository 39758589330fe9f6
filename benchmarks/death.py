"""`death` against NEWS2, cross-validated: `python -m benchmarks.death COHORT`.

COHORT is the eICU demo, imported for the task `death`. Each quarter of the patients is scored by a
model that `dsa train` made from the others.
"""

import sys
from dataclasses import replace

import numpy as np

from benchmarks.few_events import in_words
from benchmarks.timing import Scoreboard
from dsa_core import Cohort, Forecast, Policy, fit
from dsa_core.alarms.bootstrap import Resamples
from dsa_core.alarms.ranking import auprcs
from dsa_core.workbench.news2 import news2

FOLDS = 4


def main(folder):
    cohort, board = Cohort.load(folder), Scoreboard()
    timeline, horizon = cohort.timeline, cohort.task.horizon
    fold, risk = cohort.patients() % FOLDS, np.empty(timeline.steps, np.float32)
    for held in range(FOLDS):
        others = cohort.select(np.flatnonzero(fold != held))
        model = fit([replace(others, stays=others.stays.assign(split="train"))])
        tested = cohort.select(np.flatnonzero(fold == held))
        risk[timeline.by_step(fold == held)] = model.forecast(tested).risk[-1]
    # NEWS2 is a whole number, and its ties are broken at random.
    rival = news2(cohort) + np.random.default_rng(0).random(timeline.steps)
    ours, theirs = (
        auprcs(
            Forecast(score[None], timeline, horizon, output="score"),
            Policy(),
            Resamples.of(cohort.patients()),
        )
        for score in (risk, rival)
    )
    for name in ours:
        lead = in_words(ours[name] - theirs[name])
        print(f"{name}: {in_words(ours[name])}, NEWS2 {in_words(theirs[name])}, lead {lead}")
    baseline = "NEWS2", theirs["event_auprc"][0]
    board.add("Alarm/Event AuPRC", ours["event_auprc"][0], "", baseline, at_least=1)
    board.finish()


if __name__ == "__main__":
    main(sys.argv[1])
