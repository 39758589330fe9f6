"""Each ICU model's card, and the DSA paper's experiments."""

import streamlit as st

from dsa_core.ui.models.cards import show_cards
from dsa_core.ui.models.studies import show_studies
from dsa_core.ui.shell import page, showing_errors

with page():
    tabs = st.tabs(["Model cards", "Studies"], on_change="rerun")
    for tab, show in zip(tabs, (show_cards, show_studies), strict=True):
        if tab.open:
            with tab, showing_errors():
                show()
