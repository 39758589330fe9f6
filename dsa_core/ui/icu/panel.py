"""The sliders, the lock and the cohort's metrics, as both ICU pages have them."""

from collections.abc import Mapping
from typing import Any, cast

import numpy as np

from dsa_core.alarms.lock import Lock
from dsa_core.alarms.policy import SETTINGS, Policy
from dsa_core.alarms.scoring import Alarms
from dsa_core.curves import priority
from dsa_core.models.matching import other_event_note
from dsa_core.reporting.evidence import mismatch
from dsa_core.reporting.metrics import described, is_share, shown, uncounted_in_words
from dsa_core.support.errors import InputError, checking
from dsa_core.ui.icu.messages import Hold, Panel, Settings, Setup, State, Tile
from dsa_core.ui.icu.typed import number
from dsa_core.workbench.filters import Filter
from dsa_core.workbench.review import Review

_METRICS = (
    *("event_recall", "alarm_precision", "mean_lead_hours", "alarms_per_day"),
    *("share_of_stays_alarmed", "alarmed_stays_per_caught_stay", "event_auprc"),
)


def settle_policy(review: Review, state: State) -> tuple[Policy, Alarms, Panel]:
    """Make the state's policy one that can be used, under its lock, and judge it."""
    wanted, refused, problem = state.policy, None, ""
    try:
        policy = _usable(review, wanted)
        if not policy.fits(review.model.identity):
            refused = policy.settings()
            raise InputError(mismatch(policy, review.model))
    except InputError as error:
        wanted, problem = state.accepted.policy, str(error)
        if not (wanted and wanted["model_identity"] == review.model.identity):
            wanted = None
        policy = _usable(review, wanted)
        if state.lock and state.lock.value is None:
            state.lock = state.lock.model_copy(update={"anchor": policy.settings()})
    policy = review.model.tie(policy)
    if state.lock:
        try:
            policy, state.lock, shortfall = _follow_lock(review, policy, state.lock)
        except InputError as error:
            state.lock, shortfall = None, str(error)
        problem = problem or shortfall
    # An origin that no longer applies stays in the state, and applies again if the settings return.
    state.policy = policy.model_dump(mode="json") | {"origin": (wanted or {}).get("origin")}
    state.accepted = state.accepted.model_copy(update={"policy": state.policy})

    raised = review.forecast.alarms(policy)
    values, uncounted = _values(review, policy, raised)
    panel: Panel = {
        "policy": state.policy,
        "priority": _priority_in_words(review, policy),
        "problem": problem,
        "refused": refused,
        "held": _held(state.lock) if state.lock else None,
        "tiles": tiles(review, values),
        "uncounted": uncounted_in_words(uncounted),
        "tuningNote": review.tuning_note(policy),
    }
    return policy, raised, panel


def tiles(review: Review, values: Mapping[str, Any]) -> list[Tile]:
    """The metrics among `values`, in words."""
    reason = "" if review.cohort.labelled else "no labels"
    found = described(values, review.cohort.task.horizon_hours, reason)
    return [cast(Tile, metric._asdict()) for metric in found]


def setup(review: Review) -> Setup:
    task, cohort = review.cohort.task, review.cohort
    other = other_event_note(review.model.card, task)
    caveats = [text for text in review.caveats if text != other]
    return {
        "tuned": review.model.policy.settings(),
        "step": task.step_hours,
        "horizon": task.horizon_hours,
        "labelled": cohort.labelled,
        "scale": review.model.scale,
        "singleScore": review.forecast.single_score,
        "simulated": review.simulated,
        "whichStays": review.which_stays if cohort.labelled else cohort.why_unlabelled(),
        "filters": [(text, Filter.parse(text).in_words()) for text in review.where],
        "notes": " ".join([f"{task.event.capitalize()}: {task.definition}", *caveats]),
        "otherEvent": other,
    }


def _usable(review: Review, settings: Settings | None) -> Policy:
    tuned = review.model.policy
    if settings is None:
        return tuned
    typed = {n: number(v, n) for n, v in settings.items() if n in SETTINGS and isinstance(v, str)}
    with checking("Policy"):
        policy = Policy.model_validate(settings | typed)
    review.forecast.weights(policy)
    return policy.replace(threshold=tuned.threshold) if policy.threshold is None else policy


def _follow_lock(review: Review, policy: Policy, hold: Hold) -> tuple[Policy, Hold, str]:
    """The policy that holds the lock, the lock with its value, and by how much it falls short."""
    forecast, value = review.forecast, hold.value
    anchor = _usable(review, hold.anchor).replace() if hold.anchor else policy
    if hold.typed is not None:
        value = number(hold.typed, "Lock", is_share(hold.figure))
    elif value is None:
        value = Lock.at(forecast, anchor, hold.figure).value
    with checking("Lock"):
        lock = Lock(figure=hold.figure, value=value)
    hold = Hold(**lock.model_dump(), anchor=anchor.settings())
    # The threshold moves only when something else has.
    unmoved = policy.replace(threshold=anchor.threshold) == anchor
    if unmoved and lock.reading(forecast, anchor) == lock.value:
        held, reached = anchor, True
    else:
        held, reached = lock.apply(forecast, policy)
    held = policy if held == policy else review.model.tie(held)
    if reached:
        return held, hold, ""
    nearest = shown(lock.figure, lock.reading(forecast, held))
    return held, hold, f"No threshold reaches the held value. The nearest is {nearest}."


def _held(hold: Hold) -> tuple[str, str]:
    value = hold.value or 0
    return (f"{100 * value:.1f}", "%") if is_share(hold.figure) else (f"{value:.3g}", "")


def _priority_in_words(review: Review, policy: Policy) -> str:
    task = review.cohort.task
    if review.forecast.single_score:
        return "This model gives one score and no curve by horizon, so γ and h_max do not apply."
    if not (shape := policy.priority(task.step_hours, task.horizon)):
        return (
            f"Alarms on the risk over all {task.horizon_hours:g} h. The other forms favour near "
            "risk: γ says how strongly, and h_max how far ahead risk counts."
        )
    hours = np.geomspace(1e-3, shape.h_max, 1000)
    half = hours[np.argmax(priority(hours, *shape) <= 0.5)]
    bend = f"{'late' if shape.concave else 'early'}, the more so with a larger γ"
    fall = bend if shape.gamma else "in a line, until γ bends it"
    return (
        f"Near risk counts most. Its weight falls {fall}: "
        f"it is half at {half:.2g} h ahead, and 0 from h_max on."
    )


def _values(review: Review, policy: Policy, raised: Alarms) -> tuple[dict[str, Any], int]:
    if not review.forecast.labelled:
        values = dict.fromkeys(_METRICS) | {"alarms_per_day": raised.per_day}
        del values["share_of_stays_alarmed"]
        return values, 0
    metrics = review.forecast.metrics(policy, raised)
    names = (*_METRICS, "stays", "events", "caught", "alarms", "true_alarms")
    return {name: getattr(metrics, name) for name in names}, metrics.uncounted_events
