"""A model's card: what it predicts, what it learned from, and how it did."""

from typing import Any

from pydantic import Field

from dsa_core.cohorts.tasks import Task
from dsa_core.storage import Document, Record
from dsa_core.survival.settings import Settings

SPLIT_RULE = (
    "By patient: 70% train, 15% validation and 15% test from a hash of the id, unless the source "
    "brings its own. Validation stays stop the training and tune the policy."
)


class Data(Record):
    """One cohort's part in a model, with counts by split."""

    source: str
    command: str
    stays: dict[str, int]
    events: dict[str, int]
    # The figures of `dsa evaluate` on its test stays, under the tuned policy.
    test: dict[str, Any] | None


class Card(Document):
    task: Task
    variables: tuple[str, ...]
    data: tuple[Data, ...]
    split: str = SPLIT_RULE
    settings: Settings
    trained_on: str
    # By member: the validation loss after each epoch. The weights are those of the lowest.
    validation_loss: tuple[tuple[float, ...], ...]
    command: str
    checksums: dict[str, str] = Field(default_factory=dict)
