"""Pick a model, a cohort and a device, and run the one on the other."""

from collections.abc import Collection, Mapping
from functools import partial
from pathlib import Path
from typing import TypeVar

import streamlit as st

from dsa_core.data.cohort import Cohort, Description
from dsa_core.models import devices
from dsa_core.models.card import Card
from dsa_core.models.matching import cohorts_for
from dsa_core.support.errors import InputError
from dsa_core.support.stores import COHORTS, MODELS, SCORE, Store
from dsa_core.ui.icu.reviews import shared_review
from dsa_core.ui.icu.view import View
from dsa_core.ui.shell import plain
from dsa_core.ui.uploads import uploads
from dsa_core.workbench.review import Review

_DEFAULTS = {"model": "circulatory", "cohort": "mimic-iv-demo"}
_SPLITS = {
    "unseen": "Unseen stays",
    "all": "All stays",
    "train": "Training split",
    "validation": "Validation split",
    "test": "Test split",
}
# A folder, and when each of its files last changed.
_Version = tuple[Path, tuple[int, ...]]
Other = TypeVar("Other")


def choose_review(view: View) -> Review:
    before = dict(view.picked)
    if opened := st.session_state.pop("open", None):
        st.session_state.update({f"pick-{name}": choice for name, choice in opened.items()})
        view.picked |= opened
        view.policy = view.stay = None
    described = COHORTS.described(Description.of)
    described |= {name: each.description for name, each in uploads().items()}
    useless = [
        name
        for name, card in MODELS.described(Card.of).items()
        if card.task.is_challenge and not cohorts_for(card, described)
    ]
    scored = {name: True for name, description in described.items() if description.own_score}
    with st.container(horizontal=True, vertical_alignment="bottom"):
        model = _pick_stored(view, MODELS, {SCORE: SCORE} if scored else {}, without=useless)
        other_model = before.get("model", view.picked["model"]) != view.picked["model"]
        if other_model or "cohort" not in before:
            fitting = (
                scored if isinstance(model, str) else cohorts_for(Card.of(model[0]), described)
            )
            _move_to_fitting_cohort(view, fitting)
        cohort = _pick_stored(view, COHORTS, uploads())
        # Each cohort's own score is a model of its own.
        other_model |= (
            model == SCORE and before.get("cohort", view.picked["cohort"]) != view.picked["cohort"]
        )
        split = _pick(view, "split", "Stays", _SPLITS)
        present = {name: devices.describe(devices.choose(name)) for name in devices.available()}
        device = _pick(
            view, "device", "Device", {"auto": f"Auto: {next(iter(present.values()))}"} | present
        )
        if other_model:
            view.policy = view.signals = view.desk["pinned"] = None
        if other_model or before.get("cohort") != view.picked["cohort"]:
            view.desk["search"] = view.tuning = None

        key = model, cohort, split, device
        # A cohort that is not saved stays with its visitor.
        keep = partial(view.remember, "upload") if isinstance(cohort, Cohort) else shared_review
        review: Review = keep(key, partial(_run, *key))
        _about(review)
    return review


def _pick(view: View, name: str, label: str, options: Mapping[str, str]) -> str:
    key, wanted = f"pick-{name}", view.picked.get(name)
    if st.session_state.get(key) not in options:
        choices = (wanted, _DEFAULTS.get(name), *options)
        st.session_state[key] = next(choice for choice in choices if choice in options)
        if wanted and wanted not in options:
            st.toast(
                plain(
                    f"There is no {name} {wanted} here. Showing {options[st.session_state[key]]}."
                ),
                duration="infinite",
            )
            view.policy = None
    view.picked[name] = st.selectbox(label, list(options), format_func=options.__getitem__, key=key)
    return view.picked[name]


def _pick_stored(
    view: View, store: Store, others: Mapping[str, Other], without: Collection[str] = ()
) -> _Version | Other:
    """A stored thing, or one of `others`, which are not on disk."""
    if not (known := store.known()):
        raise InputError(f"No {store.noun} was found. Install the app again to restore its own.")
    name = _pick(
        view,
        store.noun,
        store.noun.capitalize(),
        {name: name for name in (*others, *known) if name not in without},
    )
    if name in others:
        return others[name]
    return known[name], tuple(file.stat().st_mtime_ns for file in sorted(known[name].iterdir()))


def _move_to_fitting_cohort(view: View, fitting: Mapping[str, bool]) -> None:
    """Leave a cohort that the model cannot run on, if there is one that it can."""
    current = view.picked.get("cohort", _DEFAULTS["cohort"])
    if fitting and current not in fitting:
        best = (
            _DEFAULTS["cohort"]
            if fitting.get(_DEFAULTS["cohort"])
            else max(fitting, key=fitting.__getitem__)
        )
        st.session_state["pick-cohort"] = best
        if "cohort" in view.picked:
            st.toast(plain(f"This model does not fit {current}. Showing {best}."))


def _run(model: _Version | str, cohort: _Version | Cohort, split: str, device: str) -> Review:
    place = st.empty()

    def progress(doing: str, done: float | None) -> None:
        place.progress(done or 0.0, doing)

    try:
        return Review.open(
            model if isinstance(model, str) else model[0],
            cohort if isinstance(cohort, Cohort) else cohort[0],
            split,
            device,
            progress,
        )
    finally:
        place.empty()


def _about(review: Review) -> None:
    card = review.model.card
    about = st.popover("About this model", on_change="rerun")
    if not about.open:
        return
    with about:
        st.markdown(plain(f"Predicts {card.task.event} within {card.task.horizon_hours:g} h."))
        for data in card.data:
            kind = "simulated stays" if data.simulated else "stays"
            line = f"Trained on {data.stays['train']:,} {kind} of {data.source}."
            if data.test and data.test["event_auprc"] is not None:
                line += (
                    f" Alarm/Event AuPRC {data.test['event_auprc']:.3f} on its "
                    f"{data.test['stays']:,} test stays."
                )
            st.markdown(plain(line))
        for note in review.differences:
            st.markdown(plain(note))
        if card.data:
            st.caption(plain(card.split))
            st.caption(
                "Unseen stays are not an external validation if they come from a hospital that the "
                "model learned from, as the sample stays do for the shipped models."
            )
            st.code(card.commands, language=None, wrap_lines=True)
