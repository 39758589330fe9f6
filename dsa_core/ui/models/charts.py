"""The charts of the Models page."""

from collections.abc import Mapping, Sequence

import numpy as np
import streamlit as st

from dsa_core.models.card import Calibration
from dsa_core.study.results import LABELS, PRIORITY
from dsa_core.study.summary import Estimate
from dsa_core.ui.live import Message, chart
from dsa_core.ui.style import ACCENT, NEUTRAL, SECOND, axis
from dsa_core.ui.traces import DASHED, DOTTED, band, framed, line

# Hazard models are in the accent colour and single scores in others. Dashes tell them apart too.
_LOOKS = {
    "eep": (NEUTRAL, ""),
    "tls": (NEUTRAL, DASHED),
    "lightgbm": (SECOND, ""),
    "survival": (ACCENT, DOTTED),
    "survtls": (ACCENT, DASHED),
    PRIORITY: (ACCENT, ""),
}
_PERCENT = {"tickformat": ".1~%", "hoverformat": ".2%"}


def draw(title: str, figure: Message) -> None:
    st.markdown(f"**{title}**")
    if not figure["data"]:
        st.caption("The runs that it needs are not in this study.")
        return
    # Streamlit refuses some characters in a key, and a title may hold a user's text.
    chart(f"chart-{title.encode().hex()}", figure)


def calibration_by_horizon(calibration: Calibration) -> Message:
    hours, markers = calibration.hours, {"mode": "lines+markers"}
    data = [
        line(hours, calibration.observed, NEUTRAL, dash=DASHED) | markers | {"name": "Observed"},
        line(hours, calibration.predicted, ACCENT) | markers | {"name": "Predicted"},
    ]
    return _figure(
        data,
        axis("Hours ahead", rangemode="tozero"),
        axis("Mean risk", rangemode="tozero", **_PERCENT),
    )


def calibration_by_risk(calibration: Calibration) -> Message:
    predicted, observed = np.transpose(calibration.groups)
    ideal = [0, np.max(calibration.groups)]
    data = [
        line(ideal, ideal, NEUTRAL, 1, DASHED) | {"name": "Ideal", "hoverinfo": "skip"},
        line(predicted, observed, ACCENT) | {"mode": "lines+markers", "name": "Groups of steps"},
    ]
    return _figure(data, axis("Predicted risk", **_PERCENT), axis("Observed", **_PERCENT))


def validation_loss(histories: Sequence[Sequence[float]], unit: str, every: int) -> Message:
    data = [
        line(1 + every * np.arange(len(losses)), losses, ACCENT, 1.5)
        | {"mode": "lines+markers", "marker": {"size": 4}, "showlegend": False, "name": ""}
        for losses in histories
    ]
    return _figure(data, axis(unit), axis("Loss per step"))


def by_truncation(points: Mapping[float, Estimate]) -> Message:
    hours = list(points)
    errors = {"array": [value.margin or 0 for value in points.values()], "thickness": 1}
    trace = line(hours, [value.mean for value in points.values()], ACCENT)
    trace |= {"mode": "lines+markers", "error_y": errors, "name": LABELS["survival"]}
    ticks = {"type": "log", "tickvals": hours, "ticktext": [f"{each:.0f}" for each in hours]}
    return _figure(
        [trace] if hours else [],
        axis("Hours ahead that are trained", **ticks),
        axis("Step AuPRC", **_PERCENT),
    )


def by_recall(curves: Mapping[str, Mapping[float, Estimate]], title: str, share: bool) -> Message:
    bands, lines = [], []
    for name, (colour, dash) in _LOOKS.items():
        if points := curves.get(name):
            mean, margin = np.transpose(
                [(value.mean, value.margin or 0) for value in points.values()]
            )
            low, high = np.clip([mean - margin, mean + margin], 0, 1 if share else None)
            bands.append(
                band(list(points), low, high, colour, 0.1)
                | {"legendgroup": name, "showlegend": False}
            )
            lines.append(
                line(list(points), mean, colour, dash=dash)
                | {"legendgroup": name, "name": LABELS[name]}
            )
    upright = axis(title, rangemode="tozero", **(_PERCENT if share else {}))
    return _figure(bands + lines, axis("Events caught", **_PERCENT), upright)


def _figure(data: list[Message], across: Message, upright: Message) -> Message:
    for each in (across, upright):
        each["title"]["standoff"] = 12
    legend = {"orientation": "h", "x": 0, "y": 1, "yanchor": "bottom", "font": {"size": 11}}
    across["automargin"] = upright["automargin"] = True
    return {"data": data, "layout": framed(across, upright, showlegend=True, legend=legend)}
