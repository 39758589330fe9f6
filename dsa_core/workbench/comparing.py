"""A policy beside a pinned one, and beside simpler scores that raise as many alarms."""

from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from dsa_core.alarms.bootstrap import estimates
from dsa_core.alarms.counts import Counts, Unit
from dsa_core.alarms.forecast import Forecast
from dsa_core.alarms.policy import Policy
from dsa_core.models.model import Model
from dsa_core.support.errors import InputError
from dsa_core.support.progress import Progress, silent
from dsa_core.support.stores import MODELS
from dsa_core.timeline import Floats
from dsa_core.workbench.cases import events_frame
from dsa_core.workbench.news2 import news2, shortcomings, usable_parts
from dsa_core.workbench.review import Review
from dsa_core.workbench.subgroups import LEAST_EVENTS

# Time in the ICU is a warning sign once its alarms are true this many times as often as chance.
_TELLING_LIFT = 2


class _Rival(NamedTuple):
    name: str
    label: str
    # None where it does not apply, and then the note says why.
    forecast: Forecast | None
    note: str = ""


_rivals: WeakKeyDictionary[Review, list[_Rival]] = WeakKeyDictionary()


def against_pinned(
    review: Review, policy: Policy, pinned: Policy, unit: Unit | None = None
) -> dict[str, Any]:
    """Both policies' figures, their paired `difference`, and the events `gained` and `lost`."""
    tallies = [review.tally(policy), review.tally(pinned)]
    current, other = estimates(tallies, review.patients, unit or Unit())
    now, before = events_frame(review, policy), events_frame(review, pinned)
    return {
        "current": current,
        "difference": other.pop("difference"),
        "pinned": other | {"policy": pinned.settings()},
        "gained": now[now["caught"] & ~before["caught"]].to_dict("records"),
        "lost": before[before["caught"] & ~now["caught"]].to_dict("records"),
    }


def comparators(
    review: Review, policy: Policy, unit: Unit | None = None, progress: Progress = silent
) -> list[dict[str, Any]]:
    """The policy, then each comparator with the same silencing and no more alarms than it has.

    Their thresholds are set by the number of alarms alone. `difference` is the policy minus them.
    """
    tallies = [review.tally(policy)]
    if review not in _rivals:
        _rivals[review] = _gather(review, progress)
    rows: list[dict[str, Any]] = [
        {"name": "policy", "label": "This policy", "note": "", "threshold": policy.threshold}
    ]
    for name, label, forecast, note in _rivals[review]:
        if name == "fixed_horizon" and policy.gamma is None:
            forecast, note = None, "This policy is the fixed-horizon one."
        rows.append({"name": name, "label": label, "note": note, "threshold": None})
        if forecast:
            equal = forecast.with_alarms(
                Policy(silence=policy.silence), int(tallies[0].alarms.sum())
            )
            tallies.append(Counts.by_stay(forecast.windows, forecast.alarms(equal)))
            rows[-1]["threshold"] = equal.threshold
    found = iter(estimates(tallies, review.patients, unit or Unit()))
    for row in rows:
        row["figures"] = None if row["threshold"] is None else next(found)
    rows[-1]["note"] = _length_of_stay_warning(
        review, rows[-1]["figures"], rows[0]["figures"]["caught"]
    )
    return rows


def _gather(review: Review, progress: Progress) -> list[_Rival]:
    cohort, timeline = review.cohort, review.cohort.timeline
    # Whole-number scores tie in droves. Each stay draws its place among equals once, at random,
    # and each step within it, so that a threshold can match any workload.
    rng = np.random.default_rng(0)
    place = timeline.by_step(rng.uniform(0, 1 - 1e-6, timeline.stays))
    place += rng.uniform(0, 1e-6, timeline.steps)

    def scored(score: Floats) -> Forecast:
        return Forecast(score[None], timeline, review.forecast.horizon)

    lacks = "Does not apply: these stays have no vital signs in clinical units."
    return [
        _Rival("fixed_horizon", "Fixed-horizon policy", review.forecast),
        _Rival("lightgbm", "LightGBM baseline", *_baseline(review, progress)),
        _Rival("news2", "NEWS2", scored(news2(cohort) + place), shortcomings(cohort))
        if usable_parts(cohort)
        else _Rival("news2", "NEWS2", None, lacks),
        _Rival(
            "time_in_icu",
            "Time in the ICU alone",
            scored(timeline.hours() + place * timeline.step_hours),
        ),
    ]


def _baseline(review: Review, progress: Progress) -> tuple[Forecast | None, str]:
    name = f"{review.cohort.task.name}-lightgbm"
    if review.model.card.settings.objective == "lightgbm":
        return None, "This model is itself LightGBM."
    if name not in MODELS.known():
        return None, f"There is none. Make it: dsa train COHORT --objective lightgbm --out {name}"
    progress("Opening the LightGBM baseline", None)
    try:
        model = Model.load(MODELS.known()[name])
        if not model.card.task.agrees_with(review.cohort.task):
            return None, f"Model {name} was trained for another definition of the event."
        forecast = model.forecast(review.cohort, review.device, progress)
    except InputError as error:
        return None, str(error)
    seen = int(np.isin(review.patients, model.seen).sum())
    notes = [f"It was trained or tuned on {seen:,} of these stays."] * bool(seen)
    return forecast, " ".join(
        notes + ["It learned from simulated patients."] * model.card.simulated
    )


def _length_of_stay_warning(review: Review, figures: dict[str, Any], caught: int) -> str:
    """`caught` is the number of events that the policy catches."""
    windows = review.forecast.windows
    if figures["caught"] < LEAST_EVENTS:
        return ""
    lift = figures["alarm_precision"] / (len(windows.steps) / windows.scored.sum())
    if lift < _TELLING_LIFT:
        near = 2 * figures["caught"] >= caught
        return "It reads no measurement, and catches at least half as many events." * near
    return (
        f"Its alarms are true {lift:.1f} times as often as random ones. In these data length of "
        "stay gives the outcome away, and a model that reads it may not travel."
    )
