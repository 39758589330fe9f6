"""Where cardiac arrest models live, and the parts of one that open without LightGBM."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path

import safetensors
import safetensors.numpy
from pydantic import ValidationError

from dsa_core.ohca.card import Card, Evaluation
from dsa_core.ohca.evidence import Evidence
from dsa_core.ohca.population import Population
from dsa_core.ohca.similar import Similar
from dsa_core.support.errors import InputError
from dsa_core.support.storage import verified
from dsa_core.support.stores import ROOT, Store, home
from dsa_core.support.writing import writing

MODELS = Store("cardiac arrest model", "tacom.json", shipped="models", own="models")
DEFAULT_MODEL = "ohca"
TREES, ARRAYS = "trees.zip", "arrays.safetensors"
EVALUATION, EVIDENCE = "evaluation.json", "evidence.json"
REMEDY = "Copy the model again, or train it again."
_COUNTS = ("flow", "training", "test", "simulator_calibration_not_validation", "counts")


def read_card(folder: Path) -> Card:
    """A model's card, with exact counts if it was trained under this `DSA_HOME`."""
    card = Card.read(folder / MODELS.marker, REMEDY)
    if not (private := read_private(card)):
        return card
    return card.model_copy(update={name: getattr(private[0], name) for name in _COUNTS})


def read_evaluation(folder: Path, card: Card) -> Evaluation:
    """A model's test scores: all of them, if it was trained under this `DSA_HOME`."""
    path = verified(folder / EVALUATION, card.checksums.get(EVALUATION), REMEDY)
    return private[1] if (private := read_private(card)) else Evaluation.read(path, REMEDY)


def read_evidence(folder: Path, card: Card) -> Evidence | None:
    """The real groups, for a model that was fitted to some."""
    if not card.fitted_to:
        return None
    return Evidence.read(verified(folder / EVIDENCE, card.checksums.get(EVIDENCE), REMEDY), REMEDY)


@cache
def default_population() -> Population:
    """The population that the default model was fitted with."""
    return Evidence.read(ROOT / MODELS.shipped / DEFAULT_MODEL / EVIDENCE, REMEDY).population


def private_path(card: Card) -> Path | None:
    return (
        home() / "arrest-counts" / f"{card.private_file}.safetensors" if card.private_file else None
    )


@contextmanager
def replacing_private(folder: Path) -> Iterator[None]:
    """Delete the private file of the model that the block replaces, unless a copy still uses it."""

    def private_of(model: Path) -> Path | None:
        with suppress(InputError):
            return private_path(Card.read(model / MODELS.marker, REMEDY))
        return None

    old = private_of(folder)
    yield
    if old and old not in map(private_of, [folder, *MODELS.known().values()]):
        old.unlink(missing_ok=True)


def write_private(path: Path, card: Card, evaluation: Evaluation, similar: Similar | None) -> None:
    """Keep a model's exact counts where only their owner can read them."""
    texts = {"card": card.model_dump_json(), "evaluation": evaluation.model_dump_json()}
    with writing(path, private=True) as draft:
        draft.write_bytes(safetensors.numpy.save(vars(similar) if similar else {}, texts))


def read_private(card: Card) -> tuple[Card, Evaluation, Similar | None] | None:
    """What `write_private` kept, or None where it is not to be had."""
    if not (path := private_path(card)) or not path.is_file():
        return None
    try:
        with safetensors.safe_open(path, "numpy") as file:
            texts, names = file.metadata(), file.keys()
            similar = Similar(**{name: file.get_tensor(name) for name in names}) if names else None
        evaluation = Evaluation.model_validate_json(texts["evaluation"])
        return Card.model_validate_json(texts["card"]), evaluation, similar
    except (safetensors.SafetensorError, ValidationError) as error:
        raise InputError(f"{path} is damaged. Delete it: the model opens without it.") from error
