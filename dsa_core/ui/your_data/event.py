"""The controls that say which event an import is for."""

import streamlit as st

from dsa_core.data.tasks import known_tasks
from dsa_core.ui.your_data.draft import Event


def choose_event(source_format: str) -> Event:
    known = known_tasks()
    tasks = {
        name: each for name, each in known.items() if each.only_format in (None, source_format)
    }
    name = st.selectbox(
        "Event",
        list(tasks),
        accept_new_options=True,
        help="A known task or, with an events table, a name that you type.",
        key="import event",
        persist_state="session",
    )
    usual = known.get(name, known["circulatory"])
    with st.container(horizontal=True):
        minutes = st.number_input(
            "Step, min",
            1,
            1440,
            round(60 * usual.step_hours),
            key=f"import step {name}",
            persist_state="session",
        )
        horizon = st.number_input(
            "Horizon, h",
            0.25,
            720.0,
            float(usual.horizon_hours),
            1.0,
            key=f"import horizon {name}",
            persist_state="session",
        )
    alike = [
        other
        for other, each in tasks.items()
        if other != name and round(60 * each.step_hours) == minutes and not each.only_format
    ]
    further = st.multiselect(
        "Further events",
        alike,
        placeholder="none",
        help="Other tasks of the same step that the cohort is to serve.",
        key="import further",
        persist_state="session",
    )
    return Event((name, *further), minutes / 60, horizon)
