"""The controls that say which event an import is for."""

import streamlit as st

from dsa_core.data.cohort import Cohort
from dsa_core.data.tasks import Task, known_tasks
from dsa_core.ui.rule_editor.answers import show_import_editor
from dsa_core.ui.visitor import visitor
from dsa_core.ui.your_data.draft import Event

_OWN_RULE = "A rule of my own"
# The files are read under this task until there is a rule, so that the editor can search them.
_NO_RULE_YET = Task(name="no rule yet", event="event")


def choose_event(source_format: str) -> Event:
    known = known_tasks()
    tasks = {
        name: each for name, each in known.items() if each.only_format in (None, source_format)
    }
    name = st.selectbox(
        "Event",
        [*tasks, _OWN_RULE],
        accept_new_options=True,
        help="A known task, a rule that you write or, with an events table, a name that you type.",
        key="import event",
        persist_state="session",
    )
    ruled = visitor().kept.get("import rule", _NO_RULE_YET)
    if name == _OWN_RULE and ruled.rule:
        st.code(f"{ruled.name}: {ruled.rule.text}", language=None, wrap_lines=True)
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
    return Event((ruled if name == _OWN_RULE else name, *further), minutes / 60, horizon)


def awaits_rule(event: Event) -> bool:
    return event.tasks[0] is _NO_RULE_YET


def show_own_rule(event: Event, cohort: Cohort | None) -> None:
    """If the user asked for it: the rule editor, on the stays as they are read."""

    def use(task: Task) -> None:
        visitor().kept["import rule"] = task

    if isinstance(event.tasks[0], Task):
        if awaits_rule(event):
            st.info("Write the rule, name its event, and press **Use for this import**.")
        show_import_editor(cohort, use)
