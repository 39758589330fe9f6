"""The parts that the cardiac arrest charts are made of."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from dsa_core.ohca.findings import CLOCK
from dsa_core.ohca.groups import LAST_MINUTE
from dsa_core.ohca.schema import MINUTES
from dsa_core.ui.live import Message
from dsa_core.ui.style import NEUTRAL, axis, faded
from dsa_core.ui.traces import DOTTED, framed, line


def flagged_line(
    x: ArrayLike, y: ArrayLike, reliable: Sequence[bool], colour: str
) -> list[Message]:
    """Solid while the minutes are reliable, and dotted from there on."""
    x, y = np.array(x), np.array(y, float)
    solid = int(np.sum(x < sum(reliable)))
    joint = max(solid - 1, 0)
    return [line(x[:solid], y[:solid], colour, 2.5), line(x[joint:], y[joint:], colour, 2, DOTTED)]


def by_minute(y_axis: Message, reliable: Sequence[bool], assumed_late: bool = False) -> Message:
    """A layout over the 61 minutes, shaded where the model is unreliable."""
    last, shapes, labels = int(MINUTES[-1]), [], []

    def label(x: float, y: float, text: str, side: str) -> Message:
        place = {"x": x, "y": y, "yref": "paper", "xanchor": side, "yanchor": "top"}
        return {**place, "text": text, "showarrow": False, "font": {"size": 10}, "opacity": 0.7}

    tall = {"yref": "paper", "y0": 0, "y1": 1, "layer": "below"}
    if assumed_late:
        edge = LAST_MINUTE + 0.5
        style = {"color": faded(NEUTRAL, 0.6), "width": 1, "dash": DOTTED}
        shapes.append({**tall, "type": "line", "x0": edge, "x1": edge, "line": style})
        labels.append(label(edge, 1, "assumed →", "left"))
    if not all(reliable):
        shade = {"fillcolor": faded(NEUTRAL, 0.12), "line": {"width": 0}}
        shapes.append(
            {**tall, **shade, "type": "rect", "x0": max(sum(reliable) - 0.5, 0), "x1": last}
        )
        labels.append(label(last, 0.92, "unreliable", "right"))
    x_axis = axis(CLOCK[0].upper() + CLOCK[1:], range=[0, last], dtick=10)
    return framed(x_axis, y_axis, shapes=shapes, annotations=labels)
