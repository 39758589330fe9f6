"""The predictor `network`: one trained network, or the mean of several."""

import copy
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import reduce
from pathlib import Path
from typing import Self

import numpy as np
import safetensors.torch
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn.functional import embedding

from dsa_core.curves import Output
from dsa_core.data.cohort import PIECE_STEPS, Cohort
from dsa_core.models import devices
from dsa_core.models.features import Encoder
from dsa_core.models.predictor import PREDICTORS, Predictor, Training, unreported
from dsa_core.models.predictors.network.architecture import Network, packed
from dsa_core.models.predictors.network.batches import BatchSplitter, by_length, padded
from dsa_core.models.predictors.network.dataset import Dataset
from dsa_core.models.predictors.network.optimisation import train_networks
from dsa_core.models.predictors.trees import Trees
from dsa_core.models.settings import OBJECTIVES, Settings
from dsa_core.timeline import Ints

_BATCH_STEPS = {"cpu": 4096, "cuda": 524_288, "mps": 65_536}
_LEAST_BATCH_STEPS = 2048
_FILE = "weights.safetensors"


@PREDICTORS.register
@dataclass(frozen=True, eq=False)
class Ensemble(Predictor):
    name = "network"
    reads = None

    members: torch.nn.ModuleList

    @property
    def output(self) -> Output:
        return self.settings.output

    @classmethod
    def train(cls, training: Training, start: Self | None) -> tuple[Self, list[list[float]]]:
        encoder, settings = training.encoder, training.settings
        quiet = replace(training, on_loss=unreported)
        teachers = training.teachers
        if settings.distilling and not teachers:
            teachers = [Trees.train(quiet, None)[0]]
        only_the_objective = settings.model_copy(update={"related_events": 0, "quiet_stays": 0})
        with devices.reserved(training.device) as device:
            stays = Dataset(training.stays, encoder, settings, device, teachers)
            validation = Dataset(training.validation, encoder, only_the_objective, device)
            trained = [
                train_networks(
                    [(stays, validation)], training, n, start.members[n] if start else None
                )
                for n in range(settings.members)
            ]
        members = torch.nn.ModuleList(network for (network,), _ in trained)
        return cls(encoder, settings, members), [losses for _, losses in trained]

    @classmethod
    def describe(cls, settings: Settings) -> str:
        cell = settings.cell.upper()
        networks = f"{settings.members} {cell}s" if settings.members > 1 else f"One {cell}"
        size = f"{settings.layers} × {settings.hidden} units"
        return f"{networks} of {size}, with the {OBJECTIVES[settings.objective]} objective."

    @staticmethod
    def device_name(device: str) -> str:
        return devices.describe(devices.choose(device))

    def predict(self, cohort: Cohort, device: str) -> NDArray[np.float32]:
        """Steps × outputs: the members' mean, in full precision."""
        timeline, features = cohort.timeline, torch.from_numpy(self.encoder.encode(cohort))
        shape = timeline.steps + 1, _outputs(self.encoder, self.settings)

        def fill(parts: list[Ints]) -> None:
            for stays in parts:
                steps, real = padded(timeline.starts[stays], timeline.lengths[stays])
                batch = embedding(torch.from_numpy(steps).to(chosen), features)
                total = reduce(Tensor.add_, (member(batch).sigmoid_() for member in members))
                # Padding goes to a spare last row.
                rows = torch.from_numpy(np.where(real, steps, timeline.steps)).to(chosen)
                output.index_copy_(0, rows.flatten(), total.div_(len(members)).flatten(0, 1))

        splitter = BatchSplitter(timeline.lengths)
        with devices.reserved(device, predicting=True) as chosen, torch.no_grad():
            # A copy, so that visitors who chose different devices do not move each other's weights.
            members = copy.deepcopy(self.members).to(chosen).eval()
            features, output = features.to(chosen), torch.empty(shape, device=chosen)
            for stays in by_length(timeline.lengths, _batch_steps(chosen, timeline.steps)):
                splitter.run(stays, fill)
            return output[:-1].cpu().numpy()

    @staticmethod
    def piece_steps(device: str) -> int:
        return max(_BATCH_STEPS[devices.choose(device).type], PIECE_STEPS)

    def shifted(self, logits: Callable[[], float]) -> tuple[Self, float]:
        members, amount = copy.deepcopy(self.members), logits()
        for member in members:
            member.get_parameter("head.bias").data += amount
        return replace(self, members=members), amount

    def save(self, folder: Path) -> None:
        (folder / _FILE).write_bytes(packed(self.members.state_dict()))

    @classmethod
    def load(cls, folder: Path, encoder: Encoder, settings: Settings) -> Self:
        members = torch.nn.ModuleList(
            Network(encoder.width, _outputs(encoder, settings), settings)
            for _ in range(settings.members)
        )
        try:
            members.load_state_dict(safetensors.torch.load((folder / _FILE).read_bytes()))
        except RuntimeError as error:
            raise ValueError from error
        return cls(encoder, settings, members)


def _outputs(encoder: Encoder, settings: Settings) -> int:
    return 1 if settings.single_score else encoder.task.horizon


def _batch_steps(device: torch.device, steps: int) -> int:
    """On a CPU, a few stays of very different lengths would be mostly padding in one batch."""
    most = _BATCH_STEPS[device.type]
    return min(most, max(steps // 4, _LEAST_BATCH_STEPS)) if device.type == "cpu" else most
