"""Where cardiac arrest models live, and the parts of one that open without LightGBM."""

from pathlib import Path

from dsa_core.ohca.card import Card, Evaluation
from dsa_core.support.storage import read_checked
from dsa_core.support.stores import Store

MODELS = Store("cardiac arrest model", "tacom.json", shipped="models", own="models")
DEFAULT_MODEL = "ohca"
TREES, ARRAYS, EVALUATION = "trees.zip", "arrays.safetensors", "evaluation.json"
REMEDY = "Copy the model again, or train it again with `dsa ohca train`."


def read_card(folder: Path) -> Card:
    return Card.read(folder / MODELS.marker, REMEDY)


def read_evaluation(folder: Path, card: Card) -> Evaluation:
    read_checked(folder / EVALUATION, card.checksums.get(EVALUATION), REMEDY)
    return Evaluation.read(folder / EVALUATION, REMEDY)
