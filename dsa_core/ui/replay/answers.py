"""Answer the replay's requests."""

import numpy as np

from dsa_core.alarms import _kernels as kernels
from dsa_core.alarms.policy import Policy
from dsa_core.alarms.scoring import Alarms
from dsa_core.curves import hazard_of, pmf_of, triggering_horizon
from dsa_core.data.variables import label_of, variable_named
from dsa_core.support.numerals import percent
from dsa_core.ui.icu.visit import Visit
from dsa_core.ui.live import Message, typed_array
from dsa_core.ui.replay.messages import Answer, DrawnAlarms, DrawnEdit, DrawnStay, Request
from dsa_core.ui.replay.one_patient import EditedStay, current_edit, explanation
from dsa_core.ui.replay.small_figures import axis_tops, curve_figure, hazard_figure, risk_figure
from dsa_core.ui.replay.stay import Stay, Trace
from dsa_core.ui.replay.stay_list import opening_stay, stay_groups
from dsa_core.ui.replay.timeline_figures import (
    alarms_figure,
    edited_signals,
    heat_top,
    signals_figure,
)
from dsa_core.workbench.review import Review

_SIGNAL_ROWS = 4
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


def answer(visit: Visit, request: Request) -> Answer:
    review, state, policy, raised = visit.review, visit.state, visit.policy, visit.raised
    stay, forecast = _adopt_stay(visit), review.forecast
    signals = _signals(review, state.signals)
    edit, problem = current_edit(visit, stay)
    drawing = "/".join([review.token, stay.id, *signals])
    editing = f"{drawing}/{state.edit}"
    # A long stay's edit goes out in two parts, so that the moment at the cursor is drawn at once.
    unsent = request.editing not in (editing, f"{editing}/first")
    if first := edit is not None and unsent and stay.risk.size > _LONG_STAY:
        editing += "/first"

    alarms = _alarms(stay, edit, policy, raised)
    reply: Answer = {"drawing": drawing, "editing": editing, "alarms": alarms}
    if forecast.labelled:
        reply["curve"] = curve_figure(forecast.curve(policy), forecast.metrics(policy, raised))
    if visit.fresh:
        variables = [(name, label_of(name)) for name in _chartable(review)]
        reply["setup"] = {"statuses": _STATUS, "variables": variables}
    if request.drawing != drawing:
        reply["stay"] = _stay(stay, signals, state.hours)
    if request.editing != editing:
        reply["edit"] = _edit(stay, edit, signals, first) if edit else {"problem": problem}
    if not visit.dragging:
        if request.drivers and state.hours is not None:
            reply["drivers"] = explanation(visit, stay, state.hours)
        reply["stays"] = stay_groups(review, raised, stay.index, request.find)
        reply["query"] = visit.query(
            stay=state.stay,
            time=state.hours and f"{state.hours:.7g}",
            signals=state.signals and ",".join(state.signals),
            **({"edit": state.edit.text, "from": state.edit.hours} if state.edit else {}),
        )
    return reply


def _adopt_stay(visit: Visit) -> Stay:
    review, state = visit.review, visit.state
    found = np.flatnonzero(review.cohort.stays["stay_id"] == state.stay)
    stay = Stay(review, int(found[0]) if len(found) else opening_stay(review, visit.raised))
    if not len(found):
        if state.stay is not None:
            elsewhere = (review.whole.stays["stay_id"] == state.stay).any()
            where = "among the chosen stays" if elsewhere else f"in {state.cohort}"
            visit.notices.append(f"There is no stay {state.stay} {where}. Showing {stay.id}.")
        state.stay, state.hours, state.edit = stay.id, None, None
    if state.hours is None:
        state.hours = float(stay.hours[stay.opening_row(visit.policy, visit.raised)])
    if state.edit and state.edit.hours is None:
        state.edit = state.edit.model_copy(update={"hours": state.hours})
    return stay


def _signals(review: Review, chosen: list[str] | None) -> list[str]:
    present = _chartable(review)
    usual = dict.fromkeys([*review.cohort.task.signals, *present])
    own = [name for name in chosen or [] if name in present]
    return (own + [name for name in usual if name in present and name not in own])[:_SIGNAL_ROWS]


def _chartable(review: Review) -> list[str]:
    return [name for name in review.cohort.values if not variable_named(name).static]


def _curves(stay: Stay, rows: int | None = None) -> dict[str, Message]:
    """By step and horizon, from the stay's `first_row` on. A single score has none."""
    if stay.single_score:
        return {}
    risk = stay.risk[:, stay.first_row :][:, :rows]
    curves = {"risk": risk, "hazard": hazard_of(risk), "pmf": pmf_of(risk)}
    arrays = {name: typed_array(curve.T) for name, curve in curves.items()}
    return arrays | {"top": typed_array(axis_tops(curves["hazard"]))}


def _stay(stay: Stay, signals: list[str], cursor: float | None) -> DrawnStay:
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


def _edit(stay: Stay, edit: EditedStay, signals: list[str], first: bool) -> DrawnEdit:
    return {
        "partial": first,
        "summary": edit.summary(),
        "row": edit.result.row,
        "curves": _curves(edit.stay, rows=1 if first else None),
        "outlooks": edit.outlooks(),
        "signalTraces": edited_signals(edit.stay, signals, edit.result.edits),
        "hazardFigure": hazard_figure(stay, edit.stay),
    }


def _alarms(stay: Stay, edit: EditedStay | None, policy: Policy, raised: Alarms) -> DrawnAlarms:
    forecast, threshold = stay.review.forecast, policy.threshold or 0.0
    own, weights = stay.trace(policy, raised), forecast.weights(policy)
    edited = edit.stay.trace(policy, edit.result.edited.alarms(policy)) if edit else None
    triggers = triggering_horizon(stay.risk, weights, threshold) * (not stay.single_score)
    return {
        "status": _status(own),
        "editedStatus": _status(edited) if edited else None,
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
