"""A validation's charts, for Plotly."""

import numpy as np

from dsa_core.reporting.chart import Axis, Chart, Series
from dsa_core.ui.live import Message
from dsa_core.ui.style import ACCENT, NEUTRAL, SECOND, axis, faded
from dsa_core.ui.traces import DASHED, band, framed, line

# By role: the colour, and the class of its key in the legend.
_LOOKS = {"main": (ACCENT, "solid"), "second": (SECOND, "other"), "reference": (NEUTRAL, "dashed")}


def drawn(chart: Chart) -> Message:
    """Its `title`, the `keys` of its legend, and its `figure`."""
    traces = [trace for series in chart.series[::-1] for trace in _traces(series, chart)]
    layout = framed(_axis(chart.x), _axis(chart.y), hovermode="closest")
    return {
        "title": chart.title,
        "keys": [(_LOOKS[each.role][1], each.label) for each in chart.series if each.label],
        "figure": {"data": traces, "layout": layout},
    }


def _traces(series: Series, chart: Chart) -> list[Message]:
    colour, values = _LOOKS[series.role][0], np.array(series.y, float)
    if series.role == "reference":
        return [line(series.x, values, colour, 1.2, DASHED) | {"hoverinfo": "skip"}]
    hover = f"{chart.y.title}: %{{y:{_format(chart.y)}}}<extra></extra>"
    trace = line(series.x, values, colour) | {"hovertemplate": hover, "cliponaxis": False}
    if not series.dotted:
        trace["hovertemplate"] = f"{chart.x.title}: %{{x:{_format(chart.x)}}}<br>{hover}"
    if not series.intervals:
        return [trace]
    low, high = np.array([ends or (np.nan, np.nan) for ends in series.intervals]).T
    if series.dotted:
        above, below = (np.nan_to_num(part).tolist() for part in (high - values, values - low))
        bars = {"array": above, "arrayminus": below, "color": faded(colour, 0.5), "width": 0}
        return [trace | {"mode": "lines+markers", "marker": {"color": colour}, "error_y": bars}]
    known = ~np.isnan(low)
    return [band(np.array(series.x)[known], low[known], high[known], colour, 0.16), trace]


def _axis(given: Axis) -> Message:
    margin = (given.high - given.low) / 100
    return axis(
        given.title,
        range=[given.low - margin, given.high + margin],
        tickvals=list(given.ticks),
        ticktext=list(given.ticks.values()),
    )


def _format(given: Axis) -> str:
    return ".1%" if given.ticks[min(given.ticks)].endswith("%") else ".3~g"
