"""Answer the replay's requests. What a drag cannot change is sent once, and then left out."""

import math

import numpy as np

from dsa_core.alarms import _kernels as kernels
from dsa_core.alarms.policy import Policy
from dsa_core.alarms.scoring import Alarms
from dsa_core.curves import hazard_of, pmf_of, triggering_horizon
from dsa_core.data.variables import VARIABLES, label_of
from dsa_core.support.numerals import percent
from dsa_core.ui.icu.panel import answer_panel
from dsa_core.ui.icu.view import View
from dsa_core.ui.live import Message, typed_array
from dsa_core.ui.replay.one_patient import Edit, current_edit, explanation
from dsa_core.ui.replay.small_figures import curve_figure, hazard_figure, risk_figure
from dsa_core.ui.replay.stay import Stay, Trace
from dsa_core.ui.replay.stay_list import opening_stay, stay_groups
from dsa_core.ui.replay.timeline_figures import (
    alarms_figure,
    edited_signals,
    heat_top,
    signals_figure,
)
from dsa_core.workbench.review import Review

_SIGNALS = {
    "circulatory failure": ["map", "lactate", "heart_rate", "resp_rate", "spo2"],
    "sepsis": ["temperature", "heart_rate", "resp_rate", "map", "wbc"],
    "invasive ventilation": ["spo2", "resp_rate", "gcs", "heart_rate", "map"],
}
_SIGNAL_ROWS = 5
# In steps × horizons.
_LONG_STAY = 30_000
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
    asked, policy, raised, reply = answer_panel(review, view, request)
    if asked:
        view.stay, view.hours, view.signals = asked["stay"], asked["hours"], asked["signals"]
        view.edit = asked["edit"]
    stay, forecast = _adopt_stay(review, view, raised), review.forecast
    signals = _signals(review, view.signals)
    edit, problem = current_edit(view, stay)
    drawing = "/".join([review.token, stay.id, *signals])
    editing = f"{drawing}/{view.edit}"
    # A long stay's edit goes out in two parts, so that the moment at the cursor is drawn at once.
    unsent = asked.get("editing") not in (editing, f"{editing}/first")
    if first := edit is not None and unsent and stay.risk.size > _LONG_STAY:
        editing += "/first"

    reply |= {"drawing": drawing, "editing": editing, "alarms": _alarms(stay, edit, policy, raised)}
    if forecast.labelled:
        reply["curve"] = curve_figure(forecast.curve(policy), forecast.metrics(policy, raised))
    if not asked:
        reply["setup"] = {
            "statuses": _STATUS,
            "variables": [(name, label_of(name)) for name in _chartable(review)],
            "edit": view.edit,
        }
    if asked.get("drawing") != drawing:
        reply["stay"] = _stay(stay, signals, view.hours)
    if asked.get("editing") != editing:
        reply["edit"] = _edit(stay, edit, signals, first) if edit else {"problem": problem}
    if not asked.get("dragging"):
        if asked.get("drivers") and view.hours is not None:
            reply["drivers"] = explanation(view, stay, view.hours)
        reply["stays"] = stay_groups(review, raised, stay.index, asked.get("search", ""))
        reply["query"] = view.query(
            stay=view.stay,
            time=view.hours and f"{view.hours:.7g}",
            signals=view.signals and ",".join(view.signals),
            **({"edit": view.edit["text"], "from": view.edit["hours"]} if view.edit else {}),
        )
    return reply


def _adopt_stay(review: Review, view: View, raised: Alarms) -> Stay:
    found = np.flatnonzero(review.cohort.stays["stay_id"] == view.stay)
    stay = Stay(review, int(found[0]) if len(found) else opening_stay(review, raised))
    if not len(found):
        view.edit = None
    if not len(found) or view.hours is None or not math.isfinite(view.hours):
        # Open on the first true alarm, or else on the highest risk.
        true = raised.state[stay.steps] == kernels.TRUE_ALARM
        scored_risk = np.where(review.forecast.windows.scored[stay.steps], stay.risk[-1], 0)
        view.hours = float(stay.hours[np.argmax(true if true.any() else scored_risk)])
    view.stay = stay.id
    return stay


def _signals(review: Review, chosen: list[str] | None) -> list[str]:
    present = _chartable(review)
    usual = dict.fromkeys([*_SIGNALS.get(review.cohort.task.event, []), *present])
    own = [name for name in chosen or [] if name in present]
    return (own + [name for name in usual if name in present and name not in own])[:_SIGNAL_ROWS]


def _chartable(review: Review) -> list[str]:
    return [
        name for name in review.cohort.values if not (name in VARIABLES and VARIABLES[name].static)
    ]


def _curves(stay: Stay, rows: int | None = None) -> Message:
    """By step and horizon, from the stay's `first_row` on. A single score has none."""
    if stay.single_score:
        return {}
    risk = stay.risk[:, stay.first_row :][:, :rows]
    curves = {"risk": risk, "hazard": hazard_of(risk), "pmf": pmf_of(risk)}
    return {name: typed_array(curve.T) for name, curve in curves.items()}


def _stay(stay: Stay, signals: list[str], cursor: float | None) -> Message:
    return {
        "id": stay.id,
        "cursor": cursor,
        "hours": typed_array(stay.hours, "f8"),
        "curves": _curves(stay),
        "outlooks": stay.outlooks(),
        "heatTop": percent(heat_top(stay)),
        "signals": [{"name": name, "readings": stay.readings(name)} for name in signals],
        "signalsFigure": signals_figure(stay, signals),
        "hazardFigure": hazard_figure(stay),
    }


def _edit(stay: Stay, edit: Edit, signals: list[str], first: bool) -> Message:
    return {
        "partial": first,
        "summary": edit.summary(),
        "row": edit.result.row,
        "curves": _curves(edit.stay, rows=1 if first else None),
        "outlooks": edit.outlooks(),
        "signalTraces": edited_signals(edit.stay, signals, edit.result.edits),
        "hazardFigure": hazard_figure(stay, edit.stay),
    }


def _alarms(stay: Stay, edit: Edit | None, policy: Policy, raised: Alarms) -> Message:
    forecast, threshold = stay.review.forecast, policy.threshold or 0.0
    own, weights = stay.trace(policy, raised), forecast.weights(policy)
    edited = edit.stay.trace(policy, edit.result.edited.alarms(policy)) if edit else None
    triggers = triggering_horizon(stay.risk, weights, threshold) * (not stay.single_score)
    return {
        "status": _status(own),
        "editedStatus": edited and _status(edited),
        "score": typed_array(own.score),
        "weights": typed_array(weights),
        "triggers": typed_array(triggers * stay.step_hours),
        "figure": alarms_figure(own, edited, threshold),
        "riskFigure": risk_figure(own, edited, threshold),
    }


def _status(trace: Trace) -> Message:
    forecast, steps = trace.stay.review.forecast, trace.stay.steps
    status = np.select(
        [
            forecast.timeline.in_event[steps],
            ~forecast.windows.scored[steps],
            np.isin(trace.state, kernels.SOUNDED) & (not forecast.labelled),
        ],
        [_IN_EVENT, _UNSCORED, _UNJUDGED],
        trace.state.astype(int),
    )
    return typed_array(status, "u1")
