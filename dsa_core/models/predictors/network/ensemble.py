"""Trained networks as a model's predictor."""

import copy
from dataclasses import dataclass, replace
from functools import partial, reduce
from pathlib import Path
from typing import ClassVar, Self

import numpy as np
import safetensors.torch
import torch
from numpy.typing import NDArray
from torch import Tensor

from dsa_core.data.cohort import Cohort
from dsa_core.models.features import Encoder
from dsa_core.models.predictor import Training, unreported
from dsa_core.models.predictors.network import devices
from dsa_core.models.predictors.network.architecture import Network
from dsa_core.models.predictors.network.batches import BatchSplitter, by_length, padded
from dsa_core.models.predictors.network.dataset import Dataset
from dsa_core.models.predictors.network.optimisation import train_network
from dsa_core.models.predictors.trees import Trees
from dsa_core.models.settings import Settings
from dsa_core.timeline import Ints

_BATCH_STEPS = {"cpu": 16_384, "cuda": 262_144, "mps": 65_536}
_LEAST_BATCH_STEPS = 2048


@dataclass(frozen=True)
class Ensemble:
    FILE: ClassVar[str] = "weights.safetensors"

    encoder: Encoder
    members: torch.nn.ModuleList

    @classmethod
    def train(cls, training: Training, start: Self | None) -> tuple[Self, list[list[float]]]:
        """The networks, and by member the validation loss after each epoch."""
        encoder, settings, device = (
            training.encoder,
            training.settings,
            devices.choose(training.device),
        )
        trees = (
            Trees.train(replace(training, on_loss=unreported), None)[0]
            if settings.distilling
            else None
        )
        teacher = (lambda stays: trees.predict(stays, "cpu")[:, 0]) if trees else None
        taught = Dataset(training.training, encoder, settings, device, teacher)
        only_the_objective = settings.model_copy(update={"related_events": 0, "quiet_stays": 0})
        checked = Dataset(training.validation, encoder, only_the_objective, device)
        trained = [
            train_network(
                taught, checked, training, member, start.members[member] if start else None
            )
            for member in range(settings.members)
        ]
        members = torch.nn.ModuleList(network for network, _ in trained)
        return cls(encoder, members), [losses for _, losses in trained]

    @staticmethod
    def device_name(device: str) -> str:
        return devices.describe(devices.choose(device))

    def predict(self, cohort: Cohort, device: str) -> NDArray[np.float32]:
        """Steps × outputs: the members' mean, in full precision."""
        chosen, timeline = devices.choose(device), cohort.timeline
        # A copy, so that visitors who chose different devices do not move each other's weights.
        members = copy.deepcopy(self.members).to(chosen).eval()
        features = torch.from_numpy(self.encoder.encode(cohort))
        output = np.empty((timeline.steps, len(members[0].get_parameter("head.bias"))), np.float32)

        def fill(parts: list[Ints]) -> None:
            for stays in parts:
                steps, real = padded(timeline.starts[stays], timeline.lengths[stays])
                batch = torch.nn.functional.embedding(torch.from_numpy(steps), features).to(chosen)
                total = reduce(Tensor.add_, (member(batch).sigmoid_() for member in members))
                output[steps[real]] = total.div_(len(members)).cpu().numpy()[real]

        run = partial(BatchSplitter(timeline.lengths).run, work=fill)
        # A few stays of very different lengths would be mostly padding in one batch.
        steps = min(_BATCH_STEPS[chosen.type], max(timeline.steps // 4, _LEAST_BATCH_STEPS))
        with torch.no_grad(), torch.backends.cudnn.flags(enabled=True, allow_tf32=False):
            for stays in by_length(timeline.lengths, steps):
                run(stays)
        return output

    def shifted(self, logits: float) -> Self:
        members = copy.deepcopy(self.members)
        for member in members:
            member.get_parameter("head.bias").data += logits
        return replace(self, members=members)

    def save(self, file: Path) -> None:
        """In half precision wherever that loses nothing."""
        weights = {
            name: weight.half() if weight.half().float().equal(weight) else weight.clone()
            for name, weight in self.members.state_dict().items()
        }
        file.write_bytes(safetensors.torch.save(weights))

    @classmethod
    def load(cls, file: Path, encoder: Encoder, settings: Settings) -> Self:
        """Raises ValueError if the weights are not those of such a network."""
        outputs = 1 if settings.single_score else encoder.task.horizon
        members = torch.nn.ModuleList(
            Network(encoder.width, outputs, settings) for _ in range(settings.members)
        )
        try:
            members.load_state_dict(safetensors.torch.load(file.read_bytes()))
        except RuntimeError as error:
            raise ValueError from error
        return cls(encoder, members)
