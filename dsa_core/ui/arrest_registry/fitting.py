"""The Calibrate and Train tabs."""

from functools import partial

import streamlit as st

from dsa_core.ohca.registry import Registry, training_split
from dsa_core.ohca.settings import Settings
from dsa_core.ohca.store import MODELS
from dsa_core.ui.arrest_registry.jobs import Job, Work, calibrate, train_afresh
from dsa_core.ui.arrest_registry.parts import choose_model, show_tables
from dsa_core.ui.shell import plain


def show_calibration(registry: Registry) -> None:
    st.markdown(
        "Shift a model’s odds to match this registry. It works at any size: the fewer the "
        "survivors, the less the model moves."
    )
    base = MODELS.folder_of(choose_model()).resolve()
    _offer("Calibrate", "calibrated", partial(calibrate, base, registry))


def show_training(registry: Registry) -> None:
    st.markdown(
        "Train the 122 minute models on this registry alone, and score them on its last year. With "
        "fewer than some hundreds of survivors, calibrating is likely to do better."
    )
    keep = st.checkbox("Keep incomplete records", help="A blank predictor counts as not entered.")
    included = Registry.from_records(registry.name, registry.records, keep, registry.unread_columns)
    st.caption(plain(" ".join([f"Flow: {included.summary}.", *included.remarks()])))
    training_split(included, Settings().seed, None)
    _offer("Train", "trained", partial(train_afresh, included))


def _offer(verb: str, suggested: str, work: Work) -> None:
    job: Job | None = st.session_state.get("arrest_job")
    with st.container(horizontal=True, vertical_alignment="bottom"):
        name = st.text_input("Name of the new model", f"my-{suggested}", width=280).strip()
        pressed = st.button(verb, type="primary", disabled=bool(job and not job.result.done()))
    if pressed:
        st.session_state["arrest_job"] = Job(verb, name, work)
        st.rerun()
    if job and (job.verb == verb or not job.result.done()):
        _show(job)


def _show(job: Job) -> None:
    """Its progress, and then its result."""
    if not job.result.done():
        st.fragment(_watch, run_every=0.5)(job)
        return
    tables = job.result.result()
    st.success(f"Saved as {plain(job.name)}. Choose it under Model, here or on the form.")
    show_tables(tables)


def _watch(job: Job) -> None:
    if job.result.done():
        st.rerun()
    doing, done = job.stage
    st.progress(done or 0.0, plain(f"{job.name}: {doing}. This goes on if you leave the page."))
