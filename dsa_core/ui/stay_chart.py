"""One stay's measurements and events, with no model."""

from collections.abc import Sequence

import numpy as np

from dsa_core.data.cohort import Cohort
from dsa_core.data.rules import Comparison
from dsa_core.data.variables import label_of, unit_of, variable_named
from dsa_core.ui.live import Message
from dsa_core.ui.style import ACCENT, EVENT, axis, faded, layout
from dsa_core.ui.traces import DASHED, line

_MOST_NAMED, _MOST_DOTS = 6, 300


def events_in_words(one: Cohort) -> str:
    spans = [f"hour {start:g} to {end:g}" for start, end in _events(one)]
    if more := len(spans[_MOST_NAMED:]):
        spans[_MOST_NAMED:] = [f"and {more:,} more"]
    return f"Events, in red: {', '.join(spans)}." if spans else "It has no event."


def stay_figure(one: Cohort, signals: Sequence[str]) -> Message:
    """A panel for each signal, with a dot at each value, and the limits of the task's rule."""
    hours, rule = one.timeline.hours(), one.task.rule
    limits = [each for each in rule.criteria if isinstance(each, Comparison)] if rule else []
    data, axes, titles = [], {}, []
    for place, name in enumerate(signals):
        values, number = one.values[name], place + 1 if place else ""
        known, top = ~np.isnan(values), 1 - place / len(signals) - 0.07
        own = {"yaxis": f"y{number}", "name": ""}
        trace = line(hours[known], values[known], ACCENT, 1)
        trace["line"]["shape"] = "hv"
        if known.sum() <= _MOST_DOTS:
            trace |= {"mode": "lines+markers", "marker": {"size": 5}}
        data.append(trace | own | {"hovertemplate": "%{y:.4~g} at %{x:.4~g} h"})
        data += [
            line(hours[[0, -1]], [each.limit] * 2, EVENT, 1, DASHED) | own | {"hoverinfo": "skip"}
            for each in limits
            if each.variable == name
        ]
        domain = [max(0, 1 - (place + 1) / len(signals)), top]
        axes[f"yaxis{number}"] = axis(domain=domain, fixedrange=True, nticks=4)
        text = ", ".join(filter(None, [label_of(name), unit_of(name)]))
        if variable_named(name).kind == "state":
            axes[f"yaxis{number}"] |= {"range": [-0.3, 1.3], "tickvals": [0, 1]}
        corner = {"x": 0, "y": top, "xanchor": "left", "yanchor": "bottom"}
        titles.append({"text": text, "xref": "paper", "yref": "paper", "showarrow": False} | corner)
    red = {"fillcolor": faded(EVENT, 0.18), "line": {"width": 0}, "layer": "below"}
    shapes = [
        {"type": "rect", "yref": "paper", "x0": start, "x1": end, "y0": 0, "y1": 1} | red
        for start, end in _events(one)
    ]
    across = axis("Hours since admission", anchor="free", position=0)
    margin = {"l": 40, "r": 8, "t": 4, "b": 40}
    return {
        "data": data,
        "layout": layout(xaxis=across, shapes=shapes, annotations=titles, margin=margin, **axes),
    }


def _events(one: Cohort) -> list[tuple[float, float]]:
    stay, onset, stop = one.timeline.events
    start, end = (one.timeline.hours_at(stay, row).round(2) for row in (onset, stop))
    return list(zip(start.tolist(), end.tolist(), strict=True))
