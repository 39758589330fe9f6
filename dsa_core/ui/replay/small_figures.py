"""The charts at the cursor, which the browser fills step by step, and the cohort's curve."""

import numpy as np

from dsa_core.alarms.metrics import Curve, Metrics
from dsa_core.timeline import Floats
from dsa_core.ui.live import Message, typed_array
from dsa_core.ui.replay.stay import Stay, Trace
from dsa_core.ui.replay.timeline_figures import level, score_axis
from dsa_core.ui.style import ACCENT, NEUTRAL, SECOND, axis, faded, layout
from dsa_core.ui.traces import marker, thinned

_MARGIN = {"l": 44, "r": 8, "t": 4, "b": 34}
_TOPS = np.r_[np.outer(10.0 ** np.arange(-7, 0), [1, 2, 5]).ravel(), 1]


def axis_tops(hazard: Floats) -> Floats:
    """By step: the top of the hazard's axis. It moves in coarse steps, and so seldom."""
    return _TOPS[np.searchsorted(_TOPS[:-1], 1.04 * np.fmax.reduce(hazard, initial=0))]


def hazard_figure(stay: Stay, edited: Stay | None = None) -> Message:
    """Traces: the hazard and the PMF, then the same as edited. Their values stand above them."""
    moving = []
    for each, name, colour in [(stay, "", ACCENT), (edited, " as edited", SECOND)]:
        if each:
            hazard = _by_horizon(stay, f"Hazard{name} %{{y:.3~p}}", colour)
            hazard |= {"mode": "lines+markers", "marker": _dots(stay, colour)}
            pmf = _by_horizon(
                stay, f"PMF{name} %{{y:.3~p}}", faded(colour, 0.6), shape="hvh", width=1
            )
            moving += [
                hazard | {"meta": {"label": "Hazard %", "colour": colour}},
                pmf
                | {"meta": {"label": "PMF %", "colour": colour}, "fillcolor": faded(colour, 0.22)},
            ]
    upright = axis("Chance per step", range=[0, 1], tickformat=".2~p", nticks=5)
    return _at_cursor(stay, moving, upright, top=8 + 13 * len(moving))


def risk_figure(own: Trace, edited: Trace | None, threshold: float) -> Message:
    """Traces: the risk and its priority-weighted form, the same as edited, and the threshold."""
    stay, moving, values = own.stay, [], []
    for each, name, plain, colour in [
        (own, "", NEUTRAL, ACCENT),
        (edited, " as edited", faded(SECOND, 0.5), SECOND),
    ]:
        if each:
            values += [each.score, each.stay.risk[-1]]
            moving += [
                _by_horizon(stay, f"Risk{name} %{{y:.1%}}", plain),
                _by_horizon(stay, f"Weighted risk{name} %{{y:.3~g}}", colour)
                | {"mode": "lines+markers", "marker": _dots(stay, colour)},
            ]
    moving.append(level([0, 2 * stay.hours_ahead[-1]], threshold, NEUTRAL))
    upright = axis("Risk, log scale", **score_axis(stay, np.concatenate(values), threshold))
    return _at_cursor(stay, moving, upright)


def curve_figure(curve: Curve, metrics: Metrics) -> Message:
    """Only the drawing is thinned. The area and the current point are exact."""
    drawn = thinned(len(curve.recall))
    hover = "%{x:.0%} of events caught, %{y:.0%} of alarms true"
    now = (
        [(metrics.event_recall, metrics.alarm_precision)]
        if metrics.alarms and metrics.events
        else []
    )
    moving = [
        {
            "x": typed_array(curve.recall[drawn]),
            "y": typed_array(curve.precision[drawn]),
            "customdata": typed_array(curve.thresholds[drawn]),
            "mode": "lines",
            "line": {"color": NEUTRAL, "width": 1.5, "shape": "vh"},
            "hovertemplate": hover + "<br>at threshold %{customdata:.3~g}<extra></extra>",
        },
        marker([recall for recall, _ in now], [precision for _, precision in now], ACCENT)
        | {"hovertemplate": f"Now: {hover}<extra></extra>"},
    ]
    share = {"range": [-0.03, 1.04], "tickformat": ".0%"}
    return {
        "data": [],
        "moving": moving,
        "layout": layout(
            margin=_MARGIN | {"l": 50},
            xaxis=axis("Events caught", **share),
            yaxis=axis("True alarms", **share),
            uirevision="keep",
        ),
    }


def _by_horizon(stay: Stay, hover: str, colour: str, **line: object) -> Message:
    return {
        "x": typed_array(stay.hours_ahead),
        "mode": "lines",
        "line": {"color": colour, "width": 2, **line},
        "hovertemplate": hover + " at %{x:.3~g} h<extra></extra>",
    }


def _dots(stay: Stay, colour: str) -> Message:
    return {"size": min(5, 80 / len(stay.risk)), "color": colour}


def _at_cursor(stay: Stay, moving: list[Message], upright: Message, top: int = 4) -> Message:
    extent = [stay.step_hours / 2, stay.hours_ahead[-1] + stay.step_hours / 2]
    return {
        "data": [],
        "moving": moving,
        "layout": layout(
            margin=_MARGIN | {"l": 58, "t": top},
            xaxis=axis("Hours ahead", range=extent, fixedrange=True, showline=True, showgrid=False),
            yaxis=upright | {"fixedrange": True, "tickfont": {"size": 10}},
        ),
    }
