"""A model from about 150 events of a new rule, against LightGBM trees on the same stays.

    python -m benchmarks.few_events COHORT [DRAWS] [AT_ONCE]

COHORT is PhysioNet 2019. The shipped pretrained network learned from its training split alone, and
saw no rule of these forms. Each draw takes random validation stays until they hold 150 events, and
both models are scored on the test split.
"""

import sys
import time
from dataclasses import replace

import numpy as np
from joblib import Parallel, delayed

from benchmarks.timing import Scoreboard
from dsa_core import Cohort, fit
from dsa_core.alarms.bootstrap import Resamples, summarised
from dsa_core.alarms.ranking import auprcs
from dsa_core.data.tasks import task_from_rule
from dsa_core.models.settings import settings_for

RULES = (
    "creatinine rises 0.3 in 48 h",
    "spo2 <= 90 for 1 h",
    "map <= 55 for 1 h",
    "heart_rate >= 130 for 1 h",
    "temperature >= 38.5 and heart_rate > 100",
    "potassium >= 5.5 or ph < 7.25",
)
EVENTS = 150


def draw(pool, seed):
    """Stays with 150 events after their first row, of which 15 in 85 validate, and the others."""
    order = np.random.default_rng(seed).permutation(pool.timeline.stays)
    stay, onset, _ = pool.timeline.events
    events = np.bincount(stay[onset > 0], minlength=pool.timeline.stays)[order]
    taken = np.searchsorted(np.cumsum(events), EVENTS) + 1
    drawn = pool.select(order[:taken])
    split = np.where(np.arange(drawn.timeline.stays) < taken * 70 / 85, "train", "validation")
    return replace(drawn, stays=drawn.stays.assign(split=split)), pool.select(order[taken:])


def trial(folder, rule, seed):
    """The default model's and the trees' AuPRC, as measured and in each resample, and seconds."""
    cohort = Cohort.load(folder).under(task_from_rule("event", rule))
    drawn, test = draw(cohort.split("validation"), seed)[0], cohort.split("test")
    start = time.perf_counter()
    model = fit([drawn], device="cpu")
    seconds = time.perf_counter() - start
    trees = fit([drawn], settings_for(cohort.task, predictor="trees"))
    resamples = Resamples.of(test.patients())
    areas = [auprcs(m.forecast(test, "cpu"), m.policy, resamples) for m in (model, trees)]
    return np.array([each["event_auprc"] for each in areas]), seconds, model.card


def in_words(values):
    found = summarised({"it": values})
    return "{:.3f} ({:.3f} to {:.3f})".format(found["it"], *found["intervals"]["it"])


if __name__ == "__main__":
    draws, at_once = (int(word) for word in [*sys.argv[2:], *("3", "1")[len(sys.argv) - 2 :]])
    cases = [(rule, seed) for rule in RULES for seed in range(draws)]
    results = Parallel(at_once)(delayed(trial)(sys.argv[1], *case) for case in cases)
    areas = np.array([each for each, _, _ in results]).reshape(len(RULES), draws, 2, -1)
    for (rule, _), (_, seconds, card) in zip(cases, results, strict=True):
        epochs, share = np.argmin(card.validation_loss[0]), card.settings.blending
        print(f"{rule}: {epochs} epochs, trees {share:.0%}, {seconds:.0f} s")
    for rule, (model, trees) in zip(RULES, areas.mean(1), strict=True):
        print(f"{rule:<44}{in_words(model)}   LightGBM {in_words(trees)}")
    ratio, board = np.exp(np.log(areas[:, :, 0] / areas[:, :, 1]).mean((0, 1))), Scoreboard()
    board.add(f"AuPRC over LightGBM's, {in_words(ratio)}", ratio[0], "×", at_least=1.15)
    board.add("The longest training", max(each for _, each, _ in results), "s", at_most=180)
    board.finish()
