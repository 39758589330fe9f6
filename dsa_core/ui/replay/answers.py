"""Answer the replay's requests. What a drag cannot change is sent once, and then left out."""

import math

import numpy as np
from pydantic import ValidationError

from dsa_core.alarms import kernels
from dsa_core.alarms.policy import Policy
from dsa_core.alarms.risk import hazard_of, pmf_of, triggering_horizon
from dsa_core.alarms.scoring import Alarms
from dsa_core.cohorts.variables import VARIABLES, label_of, unit_of
from dsa_core.errors import InputError, first_problem
from dsa_core.numerals import percent
from dsa_core.timeline import Timeline
from dsa_core.ui.live import Message, typed_array
from dsa_core.ui.replay.review import Review
from dsa_core.ui.replay.small_figures import curve_figure, hazard_figure, risk_figure
from dsa_core.ui.replay.stay import Stay
from dsa_core.ui.replay.stay_list import opening_stay, stay_groups
from dsa_core.ui.replay.timeline_figures import alarms_figure, heat_top, signals_figure
from dsa_core.ui.replay.view import View
from dsa_core.wording import figures, uncounted_in_words

_SIGNALS = {
    "circulatory": ["map", "lactate", "heart_rate", "resp_rate", "spo2"],
    "sepsis": ["temperature", "heart_rate", "resp_rate", "map", "wbc"],
}
_SIGNAL_ROWS = 5
_FIGURES = (
    "event_recall",
    "alarm_precision",
    "mean_lead_hours",
    "alarms_per_day",
    "share_of_stays_alarmed",
    "alarmed_stays_per_caught_stay",
    "event_auprc",
)
# What the readout says of a step, beyond the alarm states of `kernels`.
_IN_EVENT, _UNSCORED, _UNJUDGED = range(4, 7)
_STATUS = {
    kernels.NO_ALARM: ("No alarm", "calm"),
    kernels.TRUE_ALARM: ("Alarm, and the event follows", "alarm"),
    kernels.FALSE_ALARM: ("Alarm, and no event follows", "alarm"),
    kernels.SILENCED: ("Alarm silenced", "calm"),
    _IN_EVENT: ("Event under way", "event"),
    _UNSCORED: ("Not scored", "calm"),
    _UNJUDGED: ("Alarm", "alarm"),
}


def answer(review: Review, view: View, request: Message | None) -> Message:
    # A request that was made of another model or cohort says nothing about this one.
    asked = request if request and request["review"] == review.token else {}
    if asked:
        view.stay, view.hours, view.signals = asked["stay"], asked["hours"], asked["signals"]
    problem = _adopt_policy(review, view, asked.get("policy"))
    policy = view.policy or review.model.policy
    raised = review.forecast.alarms(policy)
    stay = _adopt_stay(review, view, raised)
    signals = _signals(review, view.signals)
    drawing = "/".join([review.token, stay.id, *signals])

    reply: Message = {
        "review": review.token,
        "policy": policy.settings(),
        "problem": problem,
        "drawing": drawing,
        "alarms": _alarms(stay, policy, raised),
        "cohort": _cohort(review, policy, raised),
    }
    if not asked:
        reply["setup"] = _setup(review)
    if asked.get("drawing") != drawing:
        reply["stay"] = _stay(stay, signals, view.hours)
    if not asked.get("dragging"):
        reply["stays"] = stay_groups(review, raised, stay.index, asked.get("search", ""))
        reply["query"] = view.query()
    return reply


def _adopt_policy(review: Review, view: View, settings: Message | None) -> str:
    """Take the settings into the view if they can be used, and otherwise say why not."""
    previous, view.policy = view.policy, None
    try:
        policy = Policy(**settings) if settings else previous or review.model.policy
        review.forecast.weights(policy)
    except ValidationError as error:
        problem = first_problem(error)
    except InputError as error:
        problem = str(error)
    else:
        view.policy = (
            policy
            if policy.threshold is not None
            else policy.replace(threshold=review.model.policy.threshold)
        )
        return ""
    view.policy = previous if settings else review.model.policy
    return problem


def _adopt_stay(review: Review, view: View, raised: Alarms) -> Stay:
    found = np.flatnonzero(review.cohort.stays["stay_id"] == view.stay)
    stay = Stay(review, int(found[0]) if len(found) else opening_stay(review, raised))
    if not len(found) or view.hours is None or not math.isfinite(view.hours):
        # Open on the first true alarm, or else on the highest risk.
        true = raised.state[stay.steps] == kernels.TRUE_ALARM
        scored_risk = np.where(review.forecast.windows.scored[stay.steps], stay.risk[-1], 0)
        view.hours = float(stay.hours[np.argmax(true if true.any() else scored_risk)])
    view.stay = stay.id
    return stay


def _signals(review: Review, chosen: list[str] | None) -> list[str]:
    present = _chartable(review)
    usual = dict.fromkeys([*_SIGNALS.get(review.cohort.task.name, []), *present])
    own = [name for name in chosen or [] if name in present]
    return (own + [name for name in usual if name in present and name not in own])[:_SIGNAL_ROWS]


def _chartable(review: Review) -> list[str]:
    return [
        name for name in review.cohort.values if not (name in VARIABLES and VARIABLES[name].static)
    ]


def _setup(review: Review) -> Message:
    task, cohort = review.cohort.task, review.cohort
    event = f"{task.event.capitalize()}: {task.definition}"
    return {
        "tuned": review.model.policy.settings(),
        "step": task.step_hours,
        "horizon": task.horizon_hours,
        "labelled": cohort.labelled,
        "statuses": _STATUS,
        "variables": [(name, label_of(name)) for name in _chartable(review)],
        "whichStays": review.which_stays if cohort.labelled else cohort.why_unlabelled(),
        "notes": " ".join(
            [event, f"Model run on the {review.device}.", *review.model.caveats(cohort)]
        ),
    }


def _stay(stay: Stay, signals: list[str], cursor: float | None) -> Message:
    return {
        "id": stay.id,
        "cursor": cursor,
        "hours": typed_array(stay.hours, "f8"),
        "risk": typed_array(stay.risk.T),
        "hazard": typed_array(hazard_of(stay.risk).T),
        "pmf": typed_array(pmf_of(stay.risk).T),
        "outlooks": stay.outlooks(),
        "heatTop": percent(heat_top(stay)),
        "signals": [{"name": name, "readings": _readings(stay, name)} for name in signals],
        "signalsFigure": signals_figure(stay, signals),
        "hazardFigure": hazard_figure(stay),
    }


def _readings(stay: Stay, name: str) -> list[str]:
    """By step: the latest value, with its age once it is over an hour old."""

    def reading(value: float, hours_old: float) -> str:
        if math.isnan(value):
            return "not measured yet"
        age = f", {hours_old:.0f} h ago" if hours_old > 1 else ""
        return f"{value:.{3 if abs(value) < 999 else 6}g} {unit_of(name)}".strip() + age

    alone = Timeline.plain(np.array([len(stay.hours)]), stay.step_hours)
    latest, age = alone.latest(stay.review.cohort.values[name][stay.steps])
    return list(map(reading, latest.tolist(), (age * stay.step_hours).tolist()))


def _alarms(stay: Stay, policy: Policy, raised: Alarms) -> Message:
    forecast, threshold = stay.review.forecast, policy.threshold or 0.0
    score, state = (
        stay.outside_events(forecast.scores(policy)[stay.steps]),
        raised.state[stay.steps],
    )
    weights = forecast.weights(policy)
    status = np.select(
        [
            forecast.timeline.in_event[stay.steps],
            ~forecast.windows.scored[stay.steps],
            (state == kernels.FALSE_ALARM) & (not forecast.labelled),
        ],
        [_IN_EVENT, _UNSCORED, _UNJUDGED],
        state.astype(int),
    )
    return {
        "status": typed_array(status, "u1"),
        "score": typed_array(score),
        "weights": typed_array(weights),
        "triggers": typed_array(
            triggering_horizon(stay.risk, weights, threshold) * stay.step_hours
        ),
        "figure": alarms_figure(stay, score, state, threshold),
        "riskFigure": risk_figure(stay, score, threshold),
    }


def _cohort(review: Review, policy: Policy, raised: Alarms) -> Message:
    forecast, horizon = review.forecast, review.cohort.task.horizon_hours
    if not forecast.labelled:
        values = dict.fromkeys(_FIGURES) | {"alarms_per_day": raised.per_day}
        del values["share_of_stays_alarmed"]
        return {"figures": [figure._asdict() for figure in figures(values, horizon, "no labels")]}
    metrics = forecast.metrics(policy, raised)
    values = {
        name: getattr(metrics, name)
        for name in (*_FIGURES, "stays", "events", "caught", "alarms", "true_alarms")
    }
    return {
        "figures": [figure._asdict() for figure in figures(values, horizon)],
        "uncounted": uncounted_in_words(metrics.uncounted_events),
        "curve": curve_figure(forecast.curve(policy), metrics),
    }
