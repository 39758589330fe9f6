"""A study's tables and figures."""

import pandas as pd
import streamlit as st

from dsa_core.study import summary
from dsa_core.study.results import STUDIES, Study
from dsa_core.ui.models import charts
from dsa_core.ui.models.cards import SIMULATED
from dsa_core.ui.shell import plain


def show_studies() -> None:
    known = STUDIES.known()
    if not (name := st.selectbox("Study", list(known), width=320)):
        st.caption("Run `dsa study COHORT`, and its results appear here.")
        return
    study = Study.load(known[name])
    if study.plan.simulated:
        st.info(SIMULATED)
    st.caption(plain(summary.in_words(study)))

    step, event, at_precision = summary.tables(study).values()
    for column, table in zip(st.columns(2, gap="medium"), (step, event), strict=True):
        with column:
            _show_table(table)
    left, middle, right = st.columns(3, gap="medium")
    with left:
        charts.draw(
            "Figure 5. Truncating the likelihood",
            charts.by_truncation(summary.by_truncation(study)),
        )
    with middle:
        charts.draw(
            "Figure 6. Alarm precision",
            charts.by_recall(summary.by_recall(study, "precision"), "True alarms", share=True),
        )
    with right:
        charts.draw(
            "Figure 7. Lead time",
            charts.by_recall(summary.by_recall(study, "lead_hours"), "Lead time, h", share=False),
        )
    _show_table(at_precision)
    st.caption(
        "Tables and figures are numbered as in Yèche et al., Dynamic Survival Analysis for "
        "Early Event Prediction. To rerun them:"
    )
    st.code(study.command, language=None, wrap_lines=True)


def _show_table(table: summary.Comparison) -> None:
    st.markdown(f"**{table.title}**")
    text = table.text()
    frame = pd.DataFrame(
        [[plain(cell) for cell in row] for row in text.lines()], columns=text.header
    )
    st.table(frame, border="horizontal", hide_index=True)
