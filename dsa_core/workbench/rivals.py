"""Simpler scores that a model is compared with."""

from typing import NamedTuple

import numpy as np

from dsa_core.alarms.forecast import Forecast
from dsa_core.data.cohort import Cohort
from dsa_core.models.model import Model
from dsa_core.support.errors import InputError
from dsa_core.support.stores import MODELS
from dsa_core.timeline import Floats, Ints
from dsa_core.workbench.news2 import news2, shortcomings, usable_parts


class Rival(NamedTuple):
    name: str
    label: str
    # None where it does not apply, and then the note says why.
    forecast: Forecast | None
    note: str = ""


def rivals_of(
    model: Model, whole: Cohort, stays: Ints, cohort: Cohort, own: Forecast, device: str
) -> list[Rival]:
    """The model's `own` forecast under the fixed horizon, its baseline, NEWS2 and the time.

    `cohort` holds those `stays` of the `whole`.
    """
    timeline = cohort.timeline
    # Whole-number scores often tie. A seeded random fraction for each stay, and a far smaller one
    # for each step, breaks the ties, so that a threshold can match any workload.
    rng = np.random.default_rng(0)
    place = timeline.by_step(rng.uniform(0, 1 - 1e-6, timeline.stays))
    place += rng.uniform(0, 1e-6, timeline.steps)

    def scored(score: Floats) -> Forecast:
        return Forecast(score[None], timeline, own.horizon, output="score")

    lacks = "Does not apply: these stays have no vital signs in clinical units."
    news = (scored(news2(cohort) + place), shortcomings(cohort)) if usable_parts(cohort) else None
    elapsed = scored(timeline.hours() + place * timeline.step_hours)
    return [
        Rival("fixed_horizon", "Fixed-horizon policy", own),
        Rival("lightgbm", "LightGBM baseline", *_baseline(model, whole, stays, cohort, device)),
        Rival("news2", "NEWS2", *(news or (None, lacks))),
        Rival("time_in_icu", "Time in the ICU alone", elapsed),
    ]


def _baseline(
    model: Model, whole: Cohort, stays: Ints, cohort: Cohort, device: str
) -> tuple[Forecast | None, str]:
    name = f"{cohort.task.name}-lightgbm"
    if name not in MODELS.known():
        return None, f"There is none. Train LightGBM trees, and name the model {name}."
    try:
        baseline = Model.load(MODELS.folder_of(name))
        if baseline.identity == model.identity:
            return None, "This model is itself LightGBM."
        if not baseline.card.task.agrees_with(cohort.task):
            return None, f"Model {name} was trained for another definition of the event."
        forecast = baseline.forecast(cohort, device)
    except InputError as error:
        return None, str(error)
    notes = []
    if seen := baseline.has_seen(whole)[stays].sum():
        notes.append(f"It was trained or tuned on {seen:,} of these stays.")
    if baseline.card.simulated:
        notes.append("It learned from simulated patients.")
    return forecast, " ".join(notes)
