"""The two charts along a stay. They share their margins, so that their hours line up."""

from collections.abc import Collection, Sequence
from typing import Any

import numpy as np

from dsa_core.alarms import _kernels as kernels
from dsa_core.curves import hazard_of
from dsa_core.timeline import Floats
from dsa_core.ui.live import Message, typed_array
from dsa_core.ui.replay.stay import Stay, Trace
from dsa_core.ui.style import ACCENT, EVENT, NEUTRAL, SECOND, axis, faded, layout

# The heat map is as tall as this many signals. view.css gives the labels the same shares.
HEAT_MAP_ROWS = 1.4
_MARGIN = {"l": 44, "r": 6, "t": 0, "b": 0}
_GAP = 0.09
_SPARSE = 0.4
_LANES = {
    kernels.TRUE_ALARM: (2.5, {"symbol": "triangle-up", "size": 9, "color": ACCENT}),
    kernels.FALSE_ALARM: (
        1.5,
        {"symbol": "x-thin", "size": 6, "line": {"width": 1.6, "color": NEUTRAL}},
    ),
    kernels.SILENCED: (0.5, {"symbol": "circle", "size": 4, "color": faded(NEUTRAL, 0.7)}),
}
_UNJUDGED = 2.5, {"symbol": "diamond", "size": 7, "color": ACCENT}


def signals_figure(stay: Stay, signals: Sequence[str]) -> Message:
    """A row for each measured signal, and under them the hazard by horizon."""
    rows = len(signals) + HEAT_MAP_ROWS * (not stay.single_score) or 1
    rule = stay.review.cohort.task.rule or stay.review.cohort.task.implied_by
    limits = rule.limits if rule else {}
    data, axes = [_bands(stay.events, faded(EVENT, 0.22))], {}
    for row, name in enumerate(signals):
        number, values = row + 3, stay.alone.values[name]
        known = ~np.isnan(values)
        top = 1 - row / rows
        axes[f"yaxis{number}"] = _side_axis(
            top - (1 - _GAP) / rows, top - _GAP / rows, nticks=3, visible=bool(known.any())
        )
        data.append(
            _signal(stay.unit_of(name), stay.hours[known], values[known], known.mean() < _SPARSE)
            | {"yaxis": f"y{number}"}
        )
        if name in limits and known.any():
            data.append(
                level(stay.extent, limits[name], faded(EVENT, 0.7)) | {"yaxis": f"y{number}"}
            )
    if not stay.single_score:
        data.append(_heat_map(stay))
        axes["yaxis2"] = _side_axis(
            _GAP / rows, (HEAT_MAP_ROWS - _GAP) / rows, nticks=4, ticksuffix=" h", showgrid=False
        )
    return {"data": data, "layout": _layout(stay, {"showticklabels": False}, _MARGIN, axes)}


def edited_signals(stay: Stay, signals: Sequence[str], edits: Collection[str]) -> list[Message]:
    """Traces to lay over `signals_figure`."""
    traces = []
    for row, name in enumerate(signals):
        if name in edits:
            values = stay.alone.values[name]
            known = np.flatnonzero(~np.isnan(values) & (np.arange(len(values)) >= stay.first_row))
            trace = _signal(stay.unit_of(name), stay.hours[known], values[known], len(known) < 30)
            trace["line"] |= {"color": SECOND, "width": 2}
            traces.append(trace | {"yaxis": f"y{row + 3}"})
    return traces


def alarms_figure(own: Trace, edited: Trace | None, threshold: float) -> Message:
    """The score against the threshold, over a lane for each kind of alarm."""
    stay, score, state = own
    scored = stay.review.forecast.windows.scored[stay.steps]
    line = {"x": typed_array(stay.hours), "yaxis": "y2", "mode": "lines"}
    bands = [
        _bands(stay.warning_windows, faded(ACCENT, 0.12)),
        _bands(stay.events, faded(EVENT, 0.22)),
    ]
    moving = [
        line
        | {
            "y": typed_array(score),
            "line": {"color": faded(NEUTRAL, 0.6), "width": 1},
            "hovertemplate": "Score %{y:.3~g} at %{x:.4~g} h<extra></extra>",
        },
        line
        | {
            "y": typed_array(np.where(scored, score, np.nan)),
            "line": {"color": ACCENT, "width": 1.8},
            "hoverinfo": "skip",
        },
        level(stay.extent, threshold, NEUTRAL) | {"yaxis": "y2"},
    ]
    labelled = stay.review.cohort.labelled
    for kind, (height, marker) in (
        _LANES if labelled else _LANES | {kernels.FALSE_ALARM: _UNJUDGED}
    ).items():
        rows = np.flatnonzero(state == kind)
        moving.append(
            {
                "x": typed_array(stay.hours[rows]),
                "y": [height] * len(rows),
                "yaxis": "y3",
                "mode": "markers",
                "marker": marker,
                # The browser already has each step's outlook, and shows it on hover.
                "meta": {"rows": rows.tolist()},
                "hoverinfo": "text",
            }
        )
    if edited:
        score = np.r_[score, edited.score]
        bands.append(_edited_events(edited.stay))
        moving += _edited_alarms(edited, line)
    axes = {
        "yaxis2": _side_axis(0.41, 0.97) | score_axis(stay, score, threshold),
        "yaxis3": _side_axis(0, 0.38, range=[-1 if edited else 0, 3], visible=False),
    }
    time = {"title": axis("Hours since ICU admission")["title"], "showline": True}
    return {
        "data": bands,
        "moving": moving,
        "layout": _layout(stay, time, _MARGIN | {"b": 34}, axes),
    }


def _edited_alarms(edited: Trace, line: Message) -> list[Message]:
    """They are neither true nor false, since what would have followed is unknown."""
    rows = np.flatnonzero(np.isin(edited.state, kernels.SOUNDED) & ~np.isnan(edited.score))
    return [
        line
        | {
            "y": typed_array(edited.score),
            "line": {"color": SECOND, "width": 1.8},
            "hovertemplate": "Score as edited %{y:.3~g} at %{x:.4~g} h<extra></extra>",
        },
        {
            "x": typed_array(edited.stay.hours[rows]),
            "y": [-0.5] * len(rows),
            "yaxis": "y3",
            "mode": "markers",
            "marker": _UNJUDGED[1] | {"color": SECOND},
            "hovertemplate": "Alarm as edited, at %{x:.4~g} h<extra></extra>",
        },
    ]


def _edited_events(stay: Stay) -> Message:
    """Where the edited stay is in the event, as bars in its lane."""
    spans = np.maximum(stay.events, stay.hours[stay.first_row])
    spans = spans[spans[:, 1] > spans[:, 0]]
    return _bands(spans, faded(EVENT, 0.7)) | {
        "y": [-0.8, -0.2, -0.2, -0.8] * len(spans),
        "yaxis": "y3",
    }


def level(extent: Sequence[float], height: float, colour: str) -> Message:
    line = {"color": colour, "width": 1.3, "dash": "4px,3px"}
    return {
        "x": list(extent),
        "y": [height] * 2,
        "mode": "lines",
        "line": line,
        "hoverinfo": "skip",
    }


def score_axis(stay: Stay, values: Floats, threshold: float) -> Message:
    """A score's own scale, or whole decades around the values, so that the axis seldom moves."""
    if scale := stay.review.model.scale:
        least, most = min(scale[0], threshold), max(scale[1], threshold)
        margin = (most - least) / 20 or 1
        return {"type": "linear", "range": [least - margin, most + margin], "nticks": 4}
    shown = np.log10(np.clip(np.r_[values, threshold], 1e-12, 1))
    low, high = int(np.floor(np.nanmin(shown))), int(np.ceil(np.nanmax(shown)))
    ticks = [10.0**power for power in range(high, low - 1, -1 - (high - low) // 5)]
    return {
        "type": "log",
        "range": [low - 0.1, high + 0.1],
        "tickvals": ticks,
        "ticktext": [f"{tick:g}" for tick in ticks],
    }


def heat_top(stay: Stay) -> float:
    """The hazard that gets the full colour."""
    return float(np.nanmax(hazard_of(stay.risk), initial=1e-3))


def _signal(unit: str, hours: Floats, values: Floats, sparse: bool) -> Message:
    return {
        "x": typed_array(hours),
        "y": typed_array(values),
        "mode": "lines+markers" if sparse or len(hours) < 2 else "lines",
        # A lab value holds until the next one. A slope would show that one before its time.
        "line": {
            "color": NEUTRAL,
            "width": 1 if sparse else 1.5,
            "shape": "hv" if sparse else "linear",
        },
        "marker": {"size": 5},
        "cliponaxis": False,
        "hovertemplate": f"%{{y:.4~g}} {unit} at %{{x:.4~g}} h<extra></extra>",
    }


def _heat_map(stay: Stay) -> Message:
    # Colour follows the square root, so that small hazards are still told apart.
    colours = [[shade**2, faded(ACCENT, shade)] for shade in np.linspace(0, 1, 9).tolist()]
    return {
        "type": "heatmap",
        "x0": stay.hours[0],
        "dx": stay.step_hours,
        "y0": stay.step_hours,
        "dy": stay.step_hours,
        "z": typed_array(hazard_of(stay.risk)),
        "zmin": 0,
        "zmax": heat_top(stay),
        "colorscale": colours,
        "showscale": False,
        "hoverongaps": False,
        "yaxis": "y2",
        "hovertemplate": "Hazard %{z:.2%}, %{y:.3~g} h after hour %{x:.4~g}<extra></extra>",
    }


def _bands(spans: Floats, colour: str) -> Message:
    """Full-height bands as one outline, which redraws faster than a shape for each."""
    return {
        "x": typed_array(np.repeat(spans.ravel(), 2)),
        "y": [0, 1, 1, 0] * len(spans),
        "mode": "none",
        "fill": "toself",
        "fillcolor": colour,
        "hoverinfo": "skip",
    }


def _side_axis(bottom: float, top: float, **settings: Any) -> Message:
    return axis(domain=[bottom, top], fixedrange=True, tickfont={"size": 10}, **settings)


def _layout(stay: Stay, time: Message, margin: Message, axes: Message) -> Message:
    return layout(
        margin=margin,
        xaxis=axis(range=stay.extent) | time,
        yaxis=_side_axis(0, 1, range=[0, 1], visible=False),
        hovermode="closest",
        **axes,
    )
