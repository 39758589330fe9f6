"""The sliders, the lock and the cohort's figures, as both ICU pages have them."""

from typing import NamedTuple

from dsa_core.alarms.lock import Lock
from dsa_core.alarms.policy import Policy
from dsa_core.alarms.scoring import Alarms
from dsa_core.reporting.metrics import described, uncounted_in_words
from dsa_core.support.errors import InputError, checking
from dsa_core.ui.icu.view import View
from dsa_core.ui.live import Message
from dsa_core.workbench.review import Review

_FIGURES = (
    "event_recall",
    "alarm_precision",
    "mean_lead_hours",
    "alarms_per_day",
    "share_of_stays_alarmed",
    "alarmed_stays_per_caught_stay",
    "event_auprc",
)


class Panel(NamedTuple):
    # The request, or nothing if it was made of another model or cohort.
    asked: Message
    policy: Policy
    raised: Alarms
    # The part of the answer that the panel draws, under `review` and `panel`.
    reply: Message


def answer_panel(review: Review, view: View, request: Message | None) -> Panel:
    asked = request if request and request["review"] == review.token else {}
    if view.token not in (None, review.token):
        view.lock = None
    view.token = review.token
    policy, problem = _adopt(review, view, asked)
    view.policy, raised = policy, review.forecast.alarms(policy)
    if view.lock and not view.held:
        problem = problem or "No threshold reaches the held value here. This is the nearest."
    panel: Message = {"policy": policy.settings(), "problem": problem, "lock": _shown(view.lock)}
    panel |= _figures(review, policy, raised)
    panel["flattery"] = view.tuning and view.tuning.flattery(review, policy)
    if not asked:
        view.lock_request = view.lock.model_dump() if view.lock else None
        panel["setup"] = _setup(review) | {"lock": view.lock_request}
    return Panel(asked, policy, raised, {"review": review.token, "panel": panel})


def number(text: str, what: str, per: int = 1) -> float:
    """A typed number. `per` is 100 for a percentage."""
    try:
        return float(text.replace(",", ".").strip(" %")) / per
    except ValueError:
        raise InputError(f"{what}: “{text}” is not a number.") from None


def _adopt(review: Review, view: View, asked: Message) -> tuple[Policy, str]:
    """The settings if they can be used, and otherwise the last that could, with the reason."""
    tuned = review.model.policy
    try:
        with checking("Policy"):
            policy = Policy(**asked["policy"]) if asked else view.policy or tuned
        review.forecast.weights(policy)
    except InputError as error:
        return (view.policy if asked else None) or tuned, str(error)
    if policy.threshold is None:
        policy = policy.replace(threshold=tuned.threshold)
    try:
        return _follow_lock(review, view, policy, asked["lock"]) if asked else policy, ""
    except InputError as error:
        view.lock = view.lock_request = None
        return policy, str(error)


def _follow_lock(review: Review, view: View, policy: Policy, wanted: Message | None) -> Policy:
    """`wanted` names a figure, and a value that is `typed`, or that an `anchor` policy has."""
    new, view.lock_request, settled = wanted != view.lock_request, wanted, view.policy
    if not wanted:
        view.lock = None
    elif new:
        with checking("Hold"):
            if "anchor" in wanted:
                settled, view.held = Policy(**wanted["anchor"]), True
                view.lock = Lock.at(review.forecast, settled, wanted["figure"])
            else:
                per = 1 if wanted["figure"] == "alarms_per_day" else 100
                value = (
                    wanted["value"] if "value" in wanted else number(wanted["typed"], "Hold", per)
                )
                settled, view.lock = None, Lock(figure=wanted["figure"], value=value)
    if not view.lock:
        return policy
    # The threshold moves only when something else has.
    if settled and settled == policy.replace(threshold=settled.threshold):
        return settled
    policy, view.held = view.lock.apply(review.forecast, policy)
    return policy


def _shown(lock: Lock | None) -> Message | None:
    if not lock:
        return None
    share = lock.figure != "alarms_per_day"
    text = f"{100 * lock.value:.1f}" if share else f"{lock.value:.3g}"
    return {"figure": lock.figure, "text": text, "unit": "%" * share}


def _setup(review: Review) -> Message:
    task, cohort = review.cohort.task, review.cohort
    event = f"{task.event.capitalize()}: {task.definition}"
    device = review.model.predictor.device_name(review.device)
    return {
        "tuned": review.model.policy.settings(),
        "step": task.step_hours,
        "horizon": task.horizon_hours,
        "labelled": cohort.labelled,
        "scale": review.model.predictor.scale,
        "singleScore": review.forecast.single_score,
        "simulated": review.simulated,
        "whichStays": review.which_stays if cohort.labelled else cohort.why_unlabelled(),
        "notes": " ".join([event, f"Model run on the {device}.", *review.caveats]),
    }


def _figures(review: Review, policy: Policy, raised: Alarms) -> Message:
    forecast, horizon = review.forecast, review.cohort.task.horizon_hours
    if not forecast.labelled:
        values = dict.fromkeys(_FIGURES) | {"alarms_per_day": raised.per_day}
        del values["share_of_stays_alarmed"]
        return {"figures": [figure._asdict() for figure in described(values, horizon, "no labels")]}
    metrics = forecast.metrics(policy, raised)
    values = {
        name: getattr(metrics, name)
        for name in (*_FIGURES, "stays", "events", "caught", "alarms", "true_alarms")
    }
    return {
        "figures": [figure._asdict() for figure in described(values, horizon)],
        "uncounted": uncounted_in_words(metrics.uncounted_events),
    }
