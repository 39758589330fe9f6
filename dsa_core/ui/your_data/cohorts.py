"""A visitor's cohorts: what each import found, how it differs from training, save and delete."""

import pandas as pd
import streamlit as st

from dsa_core.data.cohort import Cohort
from dsa_core.data.variables import label_of
from dsa_core.models.card import Card
from dsa_core.models.matching import incompatibility
from dsa_core.reporting.imports import counts_in_words, import_report
from dsa_core.support.stores import COHORTS, MODELS, SCORE
from dsa_core.ui.live import go_to
from dsa_core.ui.shell import plain, showing_errors
from dsa_core.ui.uploads import uploads
from dsa_core.ui.your_data.deleting import delete_button


def show_cohorts() -> None:
    names = [*uploads(), *COHORTS.own_known()]
    if not names:
        st.caption("Import your data, and it appears here.")
        return
    with st.container(horizontal=True, vertical_alignment="bottom"):
        name = st.selectbox("Cohort", names, key="own cohort", width=320)
        unsaved = name in uploads()
        row = st.container(horizontal=True)
    # A damaged cohort must still offer its Delete button.
    try:
        cohort = uploads()[name] if unsaved else Cohort.load(COHORTS.own_known()[name])
        models = _models_for(cohort)
        with row, showing_errors():
            _actions(name, cohort, models)
    finally:
        with row:
            delete_button(name, lambda: uploads().pop(name) if unsaved else COHORTS.delete(name))

    left, right = st.columns([2, 3], gap="large")
    report = import_report(cohort)
    with left:
        st.table(
            {plain(label): count for label, count in counts_in_words(report).items()},
            border="horizontal",
        )
        for note in report["notes"]:
            st.caption(plain(note))
    with right:
        coverage, differences = st.tabs(
            ["Coverage", "Against a model's training"], on_change="rerun"
        )
        with coverage:
            _coverage(report["coverage"])
        if differences.open:
            with differences, showing_errors():
                _differences(cohort, [model for model in models if model != SCORE])


def _models_for(cohort: Cohort) -> list[str]:
    """Those that run on it and are made for its task."""
    return [SCORE] * cohort.description.own_score + sorted(
        name
        for name, card in MODELS.described(Card.of).items()
        if card.task.name == cohort.task.name and not incompatibility(card, cohort.description)
    )


def _actions(name: str, cohort: Cohort, models: list[str]) -> None:
    why_not = None if models else "No model is made for its event and step. Save it, and train one."
    if st.button("Open in the replay", type="primary", disabled=not models, help=why_not):
        go_to("early_warning", model=models[0], cohort=name)
    if name in uploads() and st.button(
        "Save", help="Stores it where everyone who uses this app can open it."
    ):
        cohort.save(COHORTS.own_folder(cohort.name))
        del uploads()[name]
        st.session_state["just imported"] = cohort.name
        st.rerun()
    if mapping := cohort.description.mapping:
        st.download_button(
            "Download its mapping",
            mapping.model_dump_json(indent=2),
            "mapping.json",
            on_click="ignore",
        )


def _coverage(coverage: dict[str, float]) -> None:
    frame = pd.DataFrame({"Variable": map(label_of, coverage), "Stays with it": coverage.values()})
    share = st.column_config.ProgressColumn(
        format="percent", min_value=0, max_value=1, color="primary"
    )
    st.dataframe(frame, hide_index=True, column_config={"Stays with it": share})


def _differences(cohort: Cohort, models: list[str]) -> None:
    from dsa_core.workbench.review import Review
    from dsa_core.workbench.shift import shifts_in_words

    if not (model := st.selectbox("Model", models, width=320)):
        st.caption("No model is made for this cohort's event and step.")
        return
    with st.spinner("Running the model"):
        review = Review.open(MODELS.known()[model], cohort)
    for note in [review.which_stays, *review.differences]:
        st.markdown(plain(note))
    st.dataframe(pd.DataFrame(shifts_in_words(review.shifts)), hide_index=True)
