"""Lines, bands and frames that several pages' charts share."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from dsa_core.timeline import Ints
from dsa_core.ui.live import Message, typed_array
from dsa_core.ui.style import faded, layout

_MOST_POINTS = 400
DOTTED, DASHED = "2px,3px", "6px,4px"


def line(x: ArrayLike, y: ArrayLike, colour: str, width: float = 2, dash: str = "") -> Message:
    """None and NaN leave a gap."""
    return {
        "x": typed_array(np.array(x, float)),
        "y": typed_array(np.array(y, float)),
        "mode": "lines",
        "line": {"color": colour, "width": width} | ({"dash": dash} if dash else {}),
    }


def dot(x: float, y: float, colour: str) -> Message:
    return {**line([x], [y], colour), "mode": "markers", "marker": {"size": 10, "color": colour}}


def band(x: ArrayLike, low: ArrayLike, high: ArrayLike, colour: str, opacity: float) -> Message:
    outline = line(np.append(x, np.flip(x)), np.append(high, np.flip(low)), "rgba(0,0,0,0)", 0)
    return {**outline, "fill": "toself", "fillcolor": faded(colour, opacity), "hoverinfo": "skip"}


def framed(x_axis: Message, y_axis: Message, **settings: Any) -> Message:
    fixed = {"fixedrange": True}
    margin = {"l": 46, "r": 12, "t": 8, "b": 38}
    return layout(xaxis=x_axis | fixed, yaxis=y_axis | fixed, margin=margin, **settings)


def thinned(points: int) -> Ints:
    """Which of a curve's points to draw."""
    return np.linspace(0, points - 1, min(points, _MOST_POINTS)).round().astype(np.int64)


def marker(x: Sequence[Any], y: Sequence[Any], colour: str) -> Message:
    """Where a policy stands on its curve."""
    style = {"color": colour, "size": 11, "line": {"color": faded(colour, 0.3), "width": 6}}
    return {"x": [*map(float, x)], "y": [*map(float, y)], "mode": "markers", "marker": style}
