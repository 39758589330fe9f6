"""Bring a hospital's own data or scores, and train on them."""

import streamlit as st

from dsa_core.ui.rule_editor.answers import show_editor
from dsa_core.ui.shell import page, show_tabs
from dsa_core.ui.your_data.cohorts import show_cohorts
from dsa_core.ui.your_data.importing import show_import
from dsa_core.ui.your_data.training import show_training

with page():
    if st.session_state.pop("just imported", False):
        st.session_state["your data"] = "Cohorts"
    show_tabs(
        "your data",
        {
            "Import": show_import,
            "Cohorts": show_cohorts,
            "Events": show_editor,
            "Train": show_training,
        },
    )
