"""Models, opened once for all visitors."""

import threading
from pathlib import Path
from typing import TYPE_CHECKING

from cachetools import LRUCache, cached

from dsa_core.ohca.card import Card, Evaluation
from dsa_core.ohca.evidence import Evidence
from dsa_core.ohca.store import MODELS, read_card, read_evaluation, read_evidence
from dsa_core.support.errors import InputError

if TYPE_CHECKING:
    from dsa_core.ohca.model import Model


def model_named(name: str) -> "Model":
    return _model(*_version(name))


def statistics_of(name: str) -> tuple[Card, Evaluation, Evidence | None]:
    return _statistics(*_version(name))


def _version(name: str) -> tuple[Path, int]:
    """A model that is trained again under the same name is opened again."""
    if not (folder := MODELS.known().get(name)):
        raise InputError(f"The model {name} is no longer here. Choose another under Model.")
    return folder, (folder / MODELS.marker).stat().st_mtime_ns


@cached(LRUCache(4), condition=threading.Condition())
def _model(folder: Path, written: int) -> "Model":
    from dsa_core.ohca.model import Model

    return Model.load(folder)


@cached(LRUCache(4), condition=threading.Condition())
def _statistics(folder: Path, written: int) -> tuple[Card, Evaluation, Evidence | None]:
    card = read_card(folder)
    return card, read_evaluation(folder, card), read_evidence(folder, card)
