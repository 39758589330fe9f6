"""Cohorts that a visitor has imported and not saved. No other visitor can reach them."""

import streamlit as st

from dsa_core.data.cohort import Cohort

UNSAVED = " (unsaved)"


def uploads() -> dict[str, Cohort]:
    """By the name under which the pages list them."""
    return st.session_state.setdefault("uploads", {})
