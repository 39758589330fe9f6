"""The contract of what turns a cohort's values into a model's output, and the registry of them."""

import hashlib
import tempfile
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import ClassVar, Self

from dsa_core.curves import Output
from dsa_core.data.cohort import PIECE_STEPS, Cohort
from dsa_core.models.features import Encoder
from dsa_core.models.settings import Settings
from dsa_core.support.progress import Progress
from dsa_core.support.registry import Registry
from dsa_core.support.storage import checksums
from dsa_core.timeline import Floats

# Called with a member's number and its validation losses so far.
LossReport = Callable[[int, Sequence[float]], None]


def unreported(member: int, losses: Sequence[float]) -> None:
    """Report nothing."""


@dataclass(frozen=True)
class Training:
    """Everything that one training is given."""

    encoder: Encoder
    stays: Sequence[Cohort]
    validation: Sequence[Cohort]
    settings: Settings
    device: str
    progress: Progress
    on_loss: LossReport
    # What a network is to agree with, in place of trees that are trained for the purpose.
    teachers: Sequence["Predictor"] = ()


@dataclass(frozen=True, eq=False)
class Predictor(ABC):
    """One kind of model. A subclass with `@PREDICTORS.register` can be trained and opened."""

    # Its name in `dsa train --predictor` and in cards.
    name: ClassVar[str]
    # What its validation losses are counted in, and how many of those lie between two.
    loss_axis: ClassVar[tuple[str, int]] = "Epoch", 1
    # The settings that it reads, or None for all of them.
    reads: ClassVar[set[str] | None] = {"detailed_inputs", "seed"}

    # Its variables, and what it learned of their values.
    encoder: Encoder
    settings: Settings

    @property
    @abstractmethod
    def output(self) -> Output:
        """What `predict` gives."""

    @abstractmethod
    def predict(self, cohort: Cohort, device: str) -> Floats:
        """Steps × horizons of hazards, or else steps × 1. No step may depend on a later one."""

    @classmethod
    @abstractmethod
    def train(cls, training: Training, start: Self | None) -> tuple[Self, list[list[float]]]:
        """A new predictor, or `start` trained further, and by member its validation losses."""

    @abstractmethod
    def save(self, folder: Path) -> None:
        """Write its files, the same bytes each time."""

    @classmethod
    @abstractmethod
    def load(cls, folder: Path, encoder: Encoder, settings: Settings) -> Self:
        """Read its files without running anything. Raises ValueError if they do not fit."""

    @property
    def variables(self) -> tuple[str, ...]:
        return self.encoder.variables

    @property
    def scale(self) -> tuple[float, float] | None:
        """The range of a score that is on a scale of its own, and not between 0 and 1."""
        return None

    @cached_property
    def identity(self) -> str:
        """A digest of what it learned."""
        with tempfile.TemporaryDirectory() as folder:
            self.save(Path(folder))
            files = " ".join(checksums(Path(folder)).values())
        return hashlib.sha256(files.encode()).hexdigest()[:16]

    @classmethod
    def describe(cls, settings: Settings) -> str:
        """A sentence on how it works, for its card."""
        return f"Its predictor is {cls.name}."

    @staticmethod
    def device_name(device: str) -> str:
        """What it runs on, given the user's choice."""
        return "CPU"

    @staticmethod
    def piece_steps(device: str) -> int:
        """How many steps to hand to `predict` at once."""
        return PIECE_STEPS

    def shifted(self, logits: Callable[[], float]) -> tuple[Self, float]:
        """A copy with `logits()` added to every logit, and that amount. By default, none is."""
        return self, 0


PREDICTORS = Registry[type[Predictor]]("predictor", "dsa_core.models.predictors", "dsa.predictors")
