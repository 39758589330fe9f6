"""The scores that a model is compared with: the bedside rule, the user's own, and simpler ones."""

from collections.abc import Callable, Hashable
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from dsa_core.alarms.forecast import Forecast
from dsa_core.alarms.policy import Policy
from dsa_core.data.cohort import Cohort
from dsa_core.data.rules import Rule, bedside_score
from dsa_core.data.rules.bedside import LAB_HOURS
from dsa_core.data.variables import label_of
from dsa_core.models.forecast_cache import cached_forecast
from dsa_core.models.model import Model, open_model
from dsa_core.support.errors import InputError
from dsa_core.support.storage import Frozen
from dsa_core.support.stores import MODELS
from dsa_core.timeline import Flags, Floats
from dsa_core.workbench.news2 import news2, shortcomings, usable_parts
from dsa_core.workbench.review import Review

BEDSIDE = "bedside_rule"
# Far less than any two bedside scores differ by.
_TIE_BREAK = 1e-9


class Against(Frozen):
    """Comparators of the user's own.

    Args:
        rules: Each as text, such as "lactate >= 2 and map <= 70".
        models: Folders or known names. "score" is the cohort's own score.
    """

    rules: tuple[str, ...] = ()
    models: tuple[str, ...] = ()


class Rival(NamedTuple):
    name: str
    label: str
    # None where it does not apply, and then the note says why.
    forecast: Forecast | None
    note: str = ""
    # The priority that a model was tuned with.
    shape: Policy = Policy()
    # For a user's rule: the threshold at which it alarms just as written.
    as_written: float | None = None
    # For a model, by stay: whether it was trained or tuned on it.
    seen: Flags | None = None


def rivals_of(review: Review, against: Against | None = None) -> list[Rival]:
    """The bedside rule, the user's own, the fixed horizon, the baseline, NEWS2 and the time."""
    against = against or Against()
    models = [open_model(name, review.whole) for name in against.models]
    return [
        bedside(review),
        *(_kept(review, text, partial(_own_rule, text=text)) for text in against.rules),
        *(_kept(review, (m.name, m.identity), partial(_own_model, model=m)) for m in models),
        Rival("fixed_horizon", "Fixed-horizon policy", review.forecast),
        *(_kept(review, make, make) for make in (_baseline, _news2, _elapsed)),
    ]


def bedside(review: Review) -> Rival:
    """What a sceptic would write from the event's own definition."""
    return _kept(review, _bedside, _bedside)


def simplest(review: Review, against: Against) -> Rival:
    """The first that applies of the bedside rule, the user's rule, NEWS2 and the time alone."""
    own = {text: partial(_own_rule, text=text) for text in against.rules}
    makers: dict[Any, Callable[[Review], Rival]] = {
        _bedside: _bedside,
        **own,
        _news2: _news2,
        _elapsed: _elapsed,
    }
    found = (_kept(review, key, make) for key, make in makers.items())
    return next(rival for rival in found if rival.forecast)


def _kept(review: Review, key: Hashable, make: Callable[[Review], Rival]) -> Rival:
    """A score is computed once for a review, and a filter only selects from it."""

    def select(source: Review) -> Rival:
        rival, stays = _kept(source, key, make), review.kept
        return rival._replace(
            forecast=rival.forecast and rival.forecast.select(stays),
            seen=None if rival.seen is None else rival.seen[stays],
        )

    source = review.unfiltered
    return review.remembered(("rival", key), lambda: select(source) if source else make(review))


def _bedside(review: Review) -> Rival:
    cohort, absent = review.cohort, Rival(BEDSIDE, "Bedside rule", None)
    if not (rule := cohort.task.rule or cohort.task.implied_by):
        return absent._replace(note="Does not apply: no rule defines this event. Add your own.")
    if cohort.description.scaled or not set(rule.variables) & set(cohort.values):
        return absent._replace(note="Does not apply: these stays lack the rule's measurements.")
    score = _nearness(rule, cohort)
    scored = score[review.forecast.windows.scored]
    if (scored == scored[:1]).all():
        return absent._replace(note="Does not apply: the rule tells nothing before its event.")
    note = (
        f"From the event's own definition, {rule.text}, with no learning: first how many criteria "
        f"are met, on labs at most {LAB_HOURS} h old, then how near the others are."
    )
    if lacking := [label_of(name) for name in rule.variables if name not in cohort.values]:
        note += f" The data lacks {', '.join(lacking)}."
    return absent._replace(forecast=_scored(review, score, _TIE_BREAK), note=note)


def _own_rule(review: Review, text: str) -> Rival:
    """Steps at which it is true rank first. Nearness to it sets the order, to match a workload."""
    values, timeline = review.cohort.values, review.cohort.timeline
    rule = Rule.parse(text, list(values))
    if review.cohort.description.scaled:
        raise InputError("A rule needs clinical units, and these stays have scaled features.")
    if lacking := [label_of(name) for name in rule.variables if name not in values]:
        raise InputError(f"The rule {rule.text} needs {', '.join(lacking)}, which the data lacks.")
    score = rule.met(rule.standings(values, timeline), timeline) * 2.0
    score += _nearness(rule, review.cohort)
    return Rival("own_rule", f"Rule {rule.text}", _scored(review, score, _TIE_BREAK), as_written=2)


def _nearness(rule: Rule, cohort: Cohort) -> Floats:
    """`bedside_score`, a few stays at a time, since it needs many arrays of their size."""
    values = {name: cohort.values[name] for name in rule.variables if name in cohort.values}
    pieces = replace(cohort, values=values).pieces()
    return np.concatenate([bedside_score(rule, each.values, each.timeline) for each in pieces])


def _own_model(review: Review, model: Model) -> Rival:
    run = cached_forecast(model, review.cohort, review.device)
    own = review.forecast
    if run.horizon != own.horizon or not all(
        map(np.array_equal, run.timeline.events, own.timeline.events)
    ):
        raise InputError(
            f"Model {model.name} is for another event or horizon, so it cannot compare."
        )
    return Rival(
        "own_model",
        f"Model {model.name}",
        Forecast(run.risk, own.timeline, own.horizon, output=run.output),
        "It learned from simulated patients." if model.card.simulated else "",
        model.policy.replace(threshold=None, silence=0),
        seen=model.has_seen(review.whole)[review.places],
    )


def _baseline(review: Review) -> Rival:
    absent, name = (
        Rival("lightgbm", "LightGBM baseline", None),
        f"{review.cohort.task.name}-lightgbm",
    )
    if name not in MODELS.known():
        return absent._replace(note=f"There is none. Train LightGBM trees, and name them {name}.")
    try:
        baseline = Model.load(MODELS.folder_of(name))
        if baseline.identity == review.model.identity:
            return absent._replace(note="This model is itself LightGBM.")
        return _own_model(review, baseline)._replace(name=absent.name, label=absent.label)
    except InputError as error:
        return absent._replace(note=str(error))


def _news2(review: Review) -> Rival:
    if not usable_parts(cohort := review.cohort):
        lacks = "Does not apply: these stays have no vital signs in clinical units."
        return Rival("news2", "NEWS2", None, lacks)
    return Rival("news2", "NEWS2", _scored(review, news2(cohort), 1), shortcomings(cohort))


def _elapsed(review: Review) -> Rival:
    timeline = review.cohort.timeline
    score = _scored(review, timeline.hours(), timeline.step_hours)
    return Rival("time_in_icu", "Time in the ICU alone", score)


def _scored(review: Review, score: Floats, resolution: float) -> Forecast:
    """Simple scores often tie. A seeded random part of their `resolution` for each stay, and a far
    smaller one for each step, breaks the ties, so that a threshold can match any workload."""
    timeline, rng = review.cohort.timeline, np.random.default_rng(0)
    place = timeline.by_step(rng.uniform(0, 1 - 1e-4, timeline.stays))
    place += rng.uniform(0, 1e-4, timeline.steps)
    place *= resolution
    place += score
    return Forecast(place[None], timeline, review.forecast.horizon, output="score")
