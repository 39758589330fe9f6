"""The charts at the cursor, which the browser fills step by step, and the cohort's curve."""

import numpy as np

from dsa_core.alarms.metrics import Curve, Metrics
from dsa_core.timeline import Floats
from dsa_core.ui.live import Message, typed_array
from dsa_core.ui.replay.stay import Stay
from dsa_core.ui.replay.timeline_figures import heat_top, level, log_axis
from dsa_core.ui.style import ACCENT, NEUTRAL, axis, faded, layout

_MARGIN = {"l": 44, "r": 8, "t": 4, "b": 34}
_MOST_POINTS = 400


def hazard_figure(stay: Stay) -> Message:
    """Traces: the hazard, and the PMF."""
    moving = [
        _by_horizon(stay, "Hazard %{y:.2%}", faded(ACCENT, 0.5), shape="hvh", width=1)
        | {"fillcolor": faded(ACCENT, 0.22)},
        _by_horizon(stay, "PMF %{y:.2%}", ACCENT),
    ]
    return _at_cursor(stay, moving, {"range": [0, 1.05 * heat_top(stay)], "tickformat": ".1~%"})


def risk_figure(stay: Stay, score: Floats, threshold: float) -> Message:
    """Traces: the risk, its priority-weighted form, and the threshold."""
    moving = [
        _by_horizon(stay, "Risk %{y:.1%}", NEUTRAL),
        _by_horizon(stay, "Weighted risk %{y:.3~g}", ACCENT)
        | {
            "mode": "lines+markers",
            "marker": {"size": min(5, 80 / len(stay.risk)), "color": ACCENT},
        },
        level([0, 2 * stay.hours_ahead[-1]], threshold, NEUTRAL),
    ]
    return _at_cursor(stay, moving, log_axis(np.r_[score, stay.risk[-1]], threshold))


def curve_figure(curve: Curve, metrics: Metrics) -> Message:
    """Only the drawing is thinned. The area and the current point are exact."""
    drawn = np.unique(
        np.linspace(0, len(curve.recall) - 1, min(len(curve.recall), _MOST_POINTS)).round()
    ).astype(int)
    hover = "%{x:.0%} of events caught, %{y:.0%} of alarms true"
    now = [(metrics.event_recall, metrics.alarm_precision)] if metrics.alarms else []
    moving = [
        {
            "x": typed_array(curve.recall[drawn]),
            "y": typed_array(curve.precision[drawn]),
            "customdata": typed_array(curve.thresholds[drawn]),
            "mode": "lines",
            "line": {"color": NEUTRAL, "width": 1.5, "shape": "vh"},
            "hovertemplate": hover + "<br>at threshold %{customdata:.3~g}<extra></extra>",
        },
        {
            "x": [recall for recall, _ in now],
            "y": [precision for _, precision in now],
            "mode": "markers",
            "marker": {
                "color": ACCENT,
                "size": 11,
                "line": {"color": faded(ACCENT, 0.3), "width": 6},
            },
            "hovertemplate": f"Now: {hover}<extra></extra>",
        },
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


def _at_cursor(stay: Stay, moving: list[Message], upright: Message) -> Message:
    extent = [stay.step_hours / 2, stay.hours_ahead[-1] + stay.step_hours / 2]
    return {
        "data": [],
        "moving": moving,
        "layout": layout(
            margin=_MARGIN,
            xaxis=axis("Hours ahead", range=extent, fixedrange=True, showline=True, showgrid=False),
            yaxis=axis(fixedrange=True, tickfont={"size": 10}, **upright),
        ),
    }
