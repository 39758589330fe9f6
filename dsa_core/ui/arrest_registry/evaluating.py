"""The Evaluate tab: a model and the published rules, judged on the registry."""

import numpy as np
import streamlit as st

from dsa_core.ohca import audit_report
from dsa_core.ohca.audit import Audit, Minute, audit
from dsa_core.ohca.card import Interval
from dsa_core.ohca.registry import Registry
from dsa_core.ui.arrest.stored import model_named
from dsa_core.ui.arrest.traces import by_minute
from dsa_core.ui.arrest_registry.parts import choose_model, show_tables
from dsa_core.ui.live import Message, chart
from dsa_core.ui.shell import plain
from dsa_core.ui.style import ACCENT, NEUTRAL, axis
from dsa_core.ui.traces import DASHED, band, framed, line


def show_evaluation(registry: Registry) -> None:
    with st.container(horizontal=True, vertical_alignment="bottom"):
        model = model_named(choose_model())
        judged, found = st.session_state.get("arrest_audit", (None, None))
        if judged is not model:
            with st.spinner("Scoring every patient"):
                found = audit(model, registry)
            st.session_state["arrest_audit"] = model, found
        st.download_button(
            "Download every minute as JSON",
            found.model_dump_json(indent=2),
            "audit.json",
            on_click="ignore",
        )
    st.caption(plain(" ".join(audit_report.remarks(found))))
    if found.minutes:
        _show_charts(found)
    show_tables(audit_report.tables(found))


def _show_charts(found: Audit) -> None:
    reliable = [row.survival.reliable for row in found.minutes]
    figures = {
        "Survival by minute: predicted, and observed (dashed)": _rates(found.minutes, reliable),
        "AUROC for survival by minute": _areas(found.minutes, reliable),
        "Calibration on arrival, by group of risk": _calibration(found.minutes[0]),
    }
    for column, (title, figure) in zip(st.columns(len(figures)), figures.items(), strict=True):
        with column.container(border=True):
            st.markdown(f"**{title}**")
            chart(title, figure)


def _banded(
    values: dict[int, Interval], scale: float, colour: str, dash: str = ""
) -> list[Message]:
    value, low, high = (
        scale * np.reshape([[v.value, v.low, v.high] for v in values.values()], (-1, 3)).T
    )
    return [band([*values], low, high, colour, 0.18), line([*values], value, colour, 2, dash)]


def _rates(rows: list[Minute], reliable: list[bool]) -> Message:
    observed = {row.minute: row.survival.observed for row in rows}
    predicted = [100 * row.survival.predicted for row in rows]
    top = 1.15 * max(100 * rows[0].survival.observed.high, *predicted)
    return {
        "data": [
            *_banded(observed, 100, NEUTRAL, DASHED),
            line([*observed], predicted, ACCENT, 2.5),
        ],
        "layout": by_minute(axis("Per cent", range=[0, top]), reliable),
    }


def _areas(rows: list[Minute], reliable: list[bool]) -> Message:
    areas = {row.minute: row.survival.auroc for row in rows if row.survival.auroc}
    return {
        "data": _banded(areas, 1, ACCENT),
        "layout": by_minute(axis("AUROC", range=[0.4, 1]), reliable),
    }


def _calibration(row: Minute) -> Message:
    groups = row.survival.risk_groups
    x, y, low, high = (
        100
        * np.array(
            [[g.predicted, g.observed.value, g.observed.low, g.observed.high] for g in groups]
        ).T
    )
    top = min(100, 1.1 * max(*x, *high))
    points = {
        **line(x, y, ACCENT),
        "mode": "markers",
        "marker": {"size": 9, "color": ACCENT},
        "error_y": {
            "array": (high - y).tolist(),
            "arrayminus": (y - low).tolist(),
            "color": ACCENT,
            "thickness": 1.5,
        },
        "text": [f"{group.patients:,} patients" for group in groups],
        "hovertemplate": "%{text}: predicted %{x:.1f}%, observed %{y:.1f}%<extra></extra>",
    }
    frame = framed(axis("Predicted, %", range=[0, top]), axis("Observed, %", range=[0, top]))
    return {"data": [line([0, top], [0, top], NEUTRAL, 1, DASHED), points], "layout": frame}
