"""Start a training, and watch those under way."""

from functools import partial

import streamlit as st

from dsa_core.models.jobs import Job, jobs
from dsa_core.support.stores import COHORTS, MODELS
from dsa_core.ui.models import charts
from dsa_core.ui.shell import plain, showing_errors
from dsa_core.ui.your_data.controls import delete_button, free_name, name_box, pick, picked

# By choice: the predictor to train. With none, the pretrained network is adapted if it fits.
_AFRESH = {
    "The pretrained network (recommended)": None,
    "A new network": "network",
    "New LightGBM trees": "trees",
}


def show_training() -> None:
    left, right = st.columns([2, 3], gap="large")
    with left, showing_errors():
        cohort = pick(
            "Cohort",
            COHORTS.own_known() | COHORTS.known(),
            "train on",
            help="Training runs in its own process, so save a cohort first.",
        )
        choices = [*_AFRESH, *MODELS.known()]
        start = pick(
            "Start from",
            choices,
            "train from",
            format_func=lambda name: name if name in _AFRESH else f"Fine-tune {name}",
        )
        taken = [*MODELS.known(), *(job.name for job in jobs() if job.state == "running")]
        name = name_box("Name of the model", free_name("my-model", taken), "train as")
        if st.button("Train", type="primary"):
            if start not in _AFRESH:
                MODELS.folder_of(start)
            Job(
                name=name,
                cohort=cohort,
                base=None if start in _AFRESH else start,
                predictor=_AFRESH.get(start),
            ).start()
            picked().pop("train as", None)
            st.rerun()
    with left:
        _own_models()
    with right:
        running = any(job.state == "running" for job in jobs())
        st.fragment(_watch, run_every=1 if running else None)(running)


def _own_models() -> None:
    if own := MODELS.own_known():
        st.divider()
        with st.container(horizontal=True, vertical_alignment="bottom"):
            name = pick("Your models", own, "own model")
            delete_button(name, partial(_delete, name))


def _delete(name: str) -> None:
    from dsa_core.models.model import delete_model

    delete_model(name)


def _watch(was_running: bool) -> None:
    found = jobs()
    if was_running and not any(job.state == "running" for job in found):
        st.rerun()
    if not found:
        st.caption("A training goes on if you reload or leave this page.")
    for job in found:
        with st.container(border=True):
            with st.container(horizontal=True, vertical_alignment="center"):
                st.markdown(f"**{plain(job.name)}** on {plain(job.cohort)}", width="stretch")
                label, action = (
                    ("Cancel", job.cancel) if job.state == "running" else ("Dismiss", job.dismiss)
                )
                st.button(label, key=f"{label} {job.name}", on_click=action)
            if job.state == "running":
                st.progress(job.done or 0.0, plain(job.doing))
            else:
                (st.error if job.state == "failed" else st.info)(plain(job.doing))
            if job.losses:
                unit = job.loss_axis
                charts.draw(
                    f"Validation loss of {plain(job.name)}",
                    charts.validation_loss(job.losses, *unit),
                )
