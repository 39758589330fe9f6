"""The policy page's charts: the trade-off, recall by lead time, and the γ × h_max map."""

import numpy as np

from dsa_core.alarms.counts import Unit
from dsa_core.alarms.forecast import Forecast
from dsa_core.alarms.policy import SETTINGS, Policy
from dsa_core.reporting.metrics import label_of, policy_in_words, shown
from dsa_core.timeline import Floats
from dsa_core.ui.live import Message, typed_array
from dsa_core.ui.style import ACCENT, NEUTRAL, SECOND, axis, faded, layout
from dsa_core.ui.traces import DOTTED, marker, thinned
from dsa_core.workbench.tuning import Tuning

_MARGIN = {"l": 52, "r": 12, "t": 6, "b": 40}
_SHARE = {"range": [0, 1.03], "tickformat": ".0%", "fixedrange": True}
_WIDTHS = np.outer(10.0 ** np.arange(-2, 8), [1, 2, 5]).ravel()


def trade_off_traces(forecast: Forecast, policy: Policy, unit: Unit, colour: str) -> list[Message]:
    """Alarm precision and event recall against the workload, then the policy's own point."""
    curve, windows = forecast.curve(policy), forecast.windows
    drawn = thinned(len(curve.alarms))
    load = unit.per_shift(curve.alarms[drawn], windows.bed_days)
    rates = forecast.counts(policy).total().rates(unit)
    at = "at %{x:.3~g} alarms a shift<extra></extra>"
    return [
        _line(load, curve.precision[drawn], NEUTRAL, f"%{{y:.0%}} of alarms true {at}", width=1.5),
        _line(load, curve.recall[drawn], colour, f"%{{y:.0%}} of events caught {at}", shape="hv"),
        marker([rates["alarms_per_shift"]], [np.nan_to_num(rates["event_recall"])], colour)
        | {"hovertemplate": f"%{{y:.0%}} of events caught {at}"},
    ]


def rule_trace(rule: Forecast, policy: Policy, unit: Unit) -> Message:
    """The bedside rule's event recall against the workload, under the policy's silencing."""
    curve = rule.curve(Policy(silence=policy.silence))
    drawn = thinned(len(curve.alarms))
    load = unit.per_shift(curve.alarms[drawn], rule.windows.bed_days)
    hover = "Bedside rule: %{y:.0%} of events caught at %{x:.3~g} alarms a shift<extra></extra>"
    return _line(load, curve.recall[drawn], ACCENT, hover, shape="hv", dash=DOTTED, width=1.5)


def trade_off_figure(own: list[Message], pinned: list[Message], rule: Message | None) -> Message:
    # The axis grows in coarse steps, so that it seldom moves during a drag.
    most = max(traces[-1]["x"][0] for traces in (own, pinned) if traces)
    width = _WIDTHS[np.searchsorted(_WIDTHS, max(2 * most, 0.5))]
    traces = [*filter(None, [rule]), *pinned[1:], *own]
    return _chart(traces, "Alarms per 12-hour shift in the unit", width) | {"rule": bool(rule)}


def lead_figure(forecast: Forecast, policy: Policy, pinned: Policy | None) -> Message:
    own = forecast.recall_by_lead(policy)
    hours, at = np.array(own["hours"]), "at least %{x:.3~g} h ahead<extra></extra>"
    possible = f"%{{y:.0%}} of events have scored time {at}"
    traces = [_line(hours, np.array(own["possible"]), NEUTRAL, possible, dash="4px,3px", width=1.5)]
    for each, colour in [(forecast.recall_by_lead(pinned), SECOND)] if pinned else []:
        traces.append(
            _line(hours, np.array(each["event_recall"]), colour, f"Pinned: %{{y:.0%}} {at}")
        )
    traces.append(_line(hours, np.array(own["event_recall"]), ACCENT, f"%{{y:.0%}} caught {at}"))
    horizon = forecast.horizon * forecast.timeline.step_hours
    return _chart(traces, "Hours from the first true alarm to the onset, at least", horizon)


class Map:
    """Concave and convex meet at γ = 0, so one axis runs through both. Cells are evenly spaced."""

    def __init__(self, tuning: Tuning) -> None:
        self.tuning = tuning
        cells = [cell for cell in tuning.search.map() if cell["gamma"] is not None]
        self.cells = {(cell["h_max"], _signed(cell)): cell for cell in cells}
        self.h_maxes, self.gammas = (sorted({key[i] for key in self.cells}) for i in (0, 1))

    def drawing(self) -> Message | None:
        """The figure, and by row and column the policy that a click applies."""
        if not self.cells:
            return None
        grid = [[self.cells[h_max, gamma] for gamma in self.gammas] for h_max in self.h_maxes]
        policies = [
            [Policy(**{name: cell[name] for name in SETTINGS}) for cell in row] for row in grid
        ]
        merit, met = (
            np.array([[c[name] for c in row] for row in grid]) for name in ("merit", "met")
        )
        objective = self.tuning.origin.limits.objective
        text = [
            [
                f"{label_of(objective)}: {shown(objective, cell['merit'])}"
                + ("" if cell["met"] else ", with the limit not met")
                + f"<br>{policy_in_words(policy).replace(', ', '<br>')}"
                for cell, policy in zip(*rows, strict=True)
            ]
            for rows in zip(grid, policies, strict=True)
        ]
        heat = {"type": "heatmap", "text": text, "hoverinfo": "text", "hoverongaps": False}
        heat |= {"xgap": 1, "ygap": 1}
        # A few poor shapes would otherwise take up the whole scale.
        low, high = np.quantile(merit[met], [0.1, 1]) if met.any() else (0, 1)
        ticks = ".3f" if objective == "event_auprc" else ".1~%"
        data = [
            heat
            | {
                "z": typed_array(np.where(met, merit, np.nan)),
                "zmin": min(low, 0.99 * high),
                "zmax": high,
                "colorscale": [[0, faded(ACCENT, 0.1)], [0.6, faded(ACCENT, 0.45)], [1, ACCENT]],
                "showscale": bool(met.any()),
                "colorbar": {"thickness": 8, "outlinewidth": 0, "tickformat": ticks, "xpad": 4},
            },
            heat
            | {
                "z": typed_array(np.where(met, np.nan, 0)),
                "colorscale": [[end, faded(NEUTRAL, 0.25)] for end in (0, 1)],
                "showscale": False,
            },
        ]
        figure = layout(
            margin=_MARGIN | {"l": 42, "r": 56, "autoexpand": False},
            xaxis=_cell_axis("← concave        γ, per hour        convex →", self.gammas, 4),
            yaxis=_cell_axis("h_max, hours", self.h_maxes, 2),
        )
        # A cell's origin is the search's, with these fields changed.
        cells = [
            [
                {"settings": p.settings(), "met": c["met"], "best": p == self.tuning.search.policy}
                for c, p in zip(*rows, strict=True)
            ]
            for rows in zip(grid, policies, strict=True)
        ]
        return {"data": data, "layout": figure, "cells": cells}

    def marks(self, policy: Policy) -> list[Message]:
        """Where the best policy lies, and where the sliders stand."""
        best, now = (self._place(each) for each in (self.tuning.search.policy, policy))
        ring = {"symbol": "circle", "size": 15, "line": {"color": SECOND, "width": 2.5}}
        diamond = {
            "symbol": "diamond",
            "size": 7,
            "color": "#fff",
            "line": {"color": "#000", "width": 1},
        }
        return [
            at | {"mode": "markers", "marker": style, "hoverinfo": "skip"}
            for at, style in ((best, diamond), (now, ring))
        ]

    def _place(self, policy: Policy) -> Message:
        if policy.gamma is None or policy.h_max is None or not self.cells:
            return {"x": [], "y": []}
        along = (_signed(policy.settings()), self.gammas), (policy.h_max, self.h_maxes)
        x, y = (float(np.interp(value, at, range(len(at)))) for value, at in along)
        return {"x": [x], "y": [y]}


def _signed(settings: Message) -> float:
    return -settings["gamma"] if settings["concave"] else settings["gamma"]


def _cell_axis(title: str, values: list[float], every: int) -> Message:
    ticks = list(range(len(values) // 2 % every, len(values), every))
    return axis(
        title,
        range=[-0.5, len(values) - 0.5],
        tickvals=ticks,
        ticktext=[f"{abs(values[tick]):g}" for tick in ticks],
        showgrid=False,
        fixedrange=True,
    )


def _line(x: Floats, y: Floats, colour: str, hover: str, **line: object) -> Message:
    return {
        "x": typed_array(x),
        "y": typed_array(y),
        "mode": "lines",
        "line": {"color": colour, "width": 2.5, **line},
        "hovertemplate": hover,
    }


def _chart(moving: list[Message], title: str, width: float) -> Message:
    across = axis(title, range=[0, float(width)], fixedrange=True, showline=True)
    return {
        "data": [],
        "moving": moving,
        "layout": layout(margin=_MARGIN, xaxis=across, yaxis=axis("Share", **_SHARE)),
    }
