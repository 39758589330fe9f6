"""A visitor's cohorts: what each import found, how it differs from training, save and delete."""

from typing import Any

import pandas as pd
import streamlit as st

from dsa_core.data.cohort import Cohort
from dsa_core.data.variables import label_of
from dsa_core.models.card import Card
from dsa_core.models.matching import incompatibility
from dsa_core.reporting.imports import counts_in_words, import_report
from dsa_core.support.errors import InputError
from dsa_core.support.stores import COHORTS, MODELS, SCORE
from dsa_core.ui.live import go_to
from dsa_core.ui.shell import plain, showing_errors
from dsa_core.ui.uploads import UNSAVED, uploads
from dsa_core.ui.your_data.controls import delete_button, free_name, name_box, pick, picked


def show_cohorts() -> None:
    names = [*uploads(), *COHORTS.own_known()]
    if not names:
        picked().pop("own cohort", None)
        st.caption("Import your data, and it appears here.")
        return
    with st.container(horizontal=True, vertical_alignment="bottom"):
        name = pick("Cohort", names, "own cohort", width=320)
        unsaved = name in uploads()
        row = st.container(horizontal=True)
    # A damaged cohort must still offer its Delete button.
    try:
        cohort = uploads()[name] if unsaved else Cohort.load(COHORTS.folder_of(name))
        models = _models_for(cohort)
        with showing_errors(), row:
            _actions(name, cohort, models)
    finally:
        with row:
            delete_button(name, lambda: uploads().pop(name) if unsaved else COHORTS.delete(name))

    report = import_report(cohort)
    show_notes(report)
    left, right = st.columns([2, 3], gap="large")
    with left:
        show_counts(report)
    with right:
        coverage, differences = st.tabs(
            ["Coverage", "Against a model's training"], on_change="rerun"
        )
        with coverage:
            _coverage(report["coverage"])
        if differences.open:
            with differences, showing_errors():
                _differences(cohort, [model for model in models if model != SCORE])


def show_counts(report: dict[str, Any]) -> None:
    counts = {plain(label): count for label, count in counts_in_words(report).items()}
    st.table(counts, border="horizontal")


def show_notes(report: dict[str, Any]) -> None:
    if report["warning"]:
        st.warning(plain(report["warning"]))
    if notes := [plain(note) for note in report["notes"] if note != report["warning"]]:
        st.caption("  \n".join(notes))


def taken_names() -> set[str]:
    return {*COHORTS.known(), *(cohort.name for cohort in uploads().values())}


def _models_for(cohort: Cohort) -> list[str]:
    """Those that run on it. Its own score comes first, and then those made for its event."""
    cards, description = MODELS.described(Card.of), cohort.description
    names = [name for name, card in cards.items() if not incompatibility(card, description)]
    names.sort(key=lambda name: (not cards[name].task.same_event(cohort.task), name))
    return [SCORE, *names] if description.own_score else names


def _actions(name: str, cohort: Cohort, models: list[str]) -> None:
    why_not = None if models else "No model runs at its step. Save it, and train one."
    if st.button("Open in the replay", type="primary", disabled=not models, help=why_not):
        go_to("early_warning", model=models[0], cohort=name)
    if mapping := cohort.description.mapping:
        st.download_button(
            "Download its mapping",
            mapping.model_dump_json(indent=2),
            "mapping.json",
            on_click="ignore",
        )
    if name.endswith(UNSAVED):
        wanted = name_box("Save as", cohort.name, f"save {name}", width=190)
        if st.button("Save", help="Stores it where everyone who uses this app can open it."):
            _save(name, wanted)


def _save(listed: str, name: str) -> None:
    if (folder := COHORTS.own_folder(name)).exists():
        free = free_name(name, taken_names())
        raise InputError(f"There is already a cohort {name}. Save as another name, such as {free}.")
    uploads()[listed].save(folder)
    del uploads()[listed]
    picked().pop(f"save {listed}", None)
    picked()["own cohort"] = name
    st.rerun()


def _coverage(coverage: dict[str, float]) -> None:
    frame = pd.DataFrame({"Variable": map(label_of, coverage), "Stays with it": coverage.values()})
    share = st.column_config.ProgressColumn(
        format="percent", min_value=0, max_value=1, color="primary"
    )
    st.dataframe(frame, hide_index=True, column_config={"Stays with it": share})


def _differences(cohort: Cohort, models: list[str]) -> None:
    from dsa_core.workbench.review import Review
    from dsa_core.workbench.shift import shifts_in_words

    if not models:
        st.caption("No model runs at this cohort's step.")
        return
    model = pick("Model", models, f"model against {cohort.name}", width=320)
    with st.spinner("Running the model"):
        review = Review.open(MODELS.folder_of(model), cohort)
    for note in [review.which_stays, *review.differences]:
        st.markdown(plain(note))
    st.dataframe(pd.DataFrame(shifts_in_words(review.shifts)), hide_index=True)
