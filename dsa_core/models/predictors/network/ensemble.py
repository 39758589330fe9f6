"""The predictor `network`: one trained network, or the mean of several.

PyTorch takes over a second to load, and a model whose forecast is cached never needs it. So it is
imported only by the methods that do.
"""

import copy
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Self

import numpy as np
import safetensors.numpy
from numpy.typing import NDArray

from dsa_core.curves import Output
from dsa_core.data.cohort import Cohort
from dsa_core.models.features import Encoder
from dsa_core.models.predictor import PREDICTORS, Predictor, Training
from dsa_core.models.settings import OBJECTIVES, Settings

if TYPE_CHECKING:
    from torch.nn import ModuleList

_FILE = "weights.safetensors"


@PREDICTORS.register
@dataclass(frozen=True, eq=False)
class Ensemble(Predictor):
    name = "network"
    reads = None

    # The networks, or the content of their file.
    weights: "ModuleList | bytes"

    @cached_property
    def members(self) -> "ModuleList":
        from dsa_core.models.predictors.network.members import unpacked

        if not isinstance(self.weights, bytes):
            return self.weights
        return unpacked(self.weights, self.encoder.width, self._outputs, self.settings)

    @property
    def output(self) -> Output:
        return self.settings.output

    @property
    def _outputs(self) -> int:
        return 1 if self.settings.single_score else self.encoder.task.horizon

    @classmethod
    def train(cls, training: Training, start: Self | None) -> tuple[Self, list[list[float]]]:
        from dsa_core.models.predictors.network.members import train

        members, losses = train(training, start.members if start else None)
        return cls(training.encoder, training.settings, members), losses

    @classmethod
    def describe(cls, settings: Settings) -> str:
        cell = settings.cell.upper()
        networks = f"{settings.members} {cell}s" if settings.members > 1 else f"One {cell}"
        size = f"{settings.layers} × {settings.hidden} units"
        return f"{networks} of {size}, with the {OBJECTIVES[settings.objective]} objective."

    @staticmethod
    def device_name(device: str) -> str:
        from dsa_core.models import devices

        return devices.describe(devices.choose(device))

    def predict(self, cohort: Cohort, device: str) -> NDArray[np.float32]:
        from dsa_core.models.predictors.network.members import mean_output

        inputs = self.encoder.encode(cohort)
        return mean_output(self.members, inputs, cohort.timeline, self._outputs, device)

    @staticmethod
    def piece_steps(device: str) -> int:
        from dsa_core.models.predictors.network.members import piece_steps

        return piece_steps(device)

    def shifted(self, logits: Callable[[], float]) -> tuple[Self, float]:
        members, amount = copy.deepcopy(self.members), logits()
        for member in members:
            member.get_parameter("head.bias").data += amount
        return replace(self, weights=members), amount

    def save(self, folder: Path) -> None:
        if not isinstance(weights := self.weights, bytes):
            from dsa_core.models.predictors.network.architecture import packed

            weights = packed(weights.state_dict())
        (folder / _FILE).write_bytes(weights)

    @classmethod
    def load(cls, folder: Path, encoder: Encoder, settings: Settings) -> Self:
        """The first and last layers are checked here, and the others with the `members`."""
        weights = (folder / _FILE).read_bytes()
        ensemble, stored = cls(encoder, settings, weights), safetensors.numpy.load(weights)
        ends = (".embedding.weight", ".head.weight")
        shapes = [
            weight.shape for end in ends for name, weight in stored.items() if name.endswith(end)
        ]
        wanted = (settings.hidden, encoder.width), (ensemble._outputs, settings.hidden)
        if shapes != [shape for shape in wanted for _ in range(settings.members)]:
            raise ValueError
        return ensemble
