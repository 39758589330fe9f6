"""Models, opened once for all visitors, and each visitor's last request."""

from pathlib import Path
from typing import TYPE_CHECKING

import streamlit as st

from dsa_core.ohca.card import Card, Evaluation
from dsa_core.ohca.store import DEFAULT_MODEL, MODELS, read_card, read_evaluation
from dsa_core.ui.live import Message

if TYPE_CHECKING:
    from dsa_core.ohca.model import Model


def remembered(view: str, request: Message | None) -> Message:
    """The request, or the last one if the visitor has just come back from another page.

    Both pages show the same model.
    """
    state, known = st.session_state, list(MODELS.known())
    if request is not None:
        state[f"{view}_request"], state["arrest_model"] = request, request.get("model")
    model = state.get("arrest_model")
    return {**state.get(f"{view}_request", {}), "model": model if model in known else DEFAULT_MODEL}


def model_named(name: str) -> "Model":
    return _model(*_version(name))


def statistics_of(name: str) -> tuple[Card, Evaluation]:
    return _statistics(*_version(name))


def _version(name: str) -> tuple[Path, int]:
    """A model that is trained again under the same name is opened again."""
    folder = MODELS.known().get(name) or MODELS.find(name)
    return folder, (folder / MODELS.marker).stat().st_mtime_ns


@st.cache_resource(max_entries=4, show_spinner=False)
def _model(folder: Path, written: int) -> "Model":
    from dsa_core.ohca.model import Model

    return Model.load(folder)


@st.cache_resource(max_entries=4, show_spinner=False)
def _statistics(folder: Path, written: int) -> tuple[Card, Evaluation]:
    card = read_card(folder)
    return card, read_evaluation(folder, card)
