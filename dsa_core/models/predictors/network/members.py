"""An ensemble's networks in PyTorch: training them, reading their weights, and running them."""

import copy
from dataclasses import replace
from functools import reduce

import numpy as np
import safetensors.torch
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn import ModuleList
from torch.nn.functional import embedding

from dsa_core.data.cohort import PIECE_STEPS
from dsa_core.models import devices
from dsa_core.models.card import REMEDY
from dsa_core.models.predictor import Training, unreported
from dsa_core.models.predictors.network.architecture import Network
from dsa_core.models.predictors.network.batches import BatchSplitter, by_length, padded
from dsa_core.models.predictors.network.dataset import Dataset
from dsa_core.models.predictors.network.optimisation import train_networks
from dsa_core.models.predictors.trees import Trees
from dsa_core.models.settings import Settings
from dsa_core.support.errors import InputError
from dsa_core.timeline import Floats, Ints, Timeline

_BATCH_STEPS = {"cpu": 4096, "cuda": 524_288, "mps": 65_536}
_LEAST_BATCH_STEPS = 2048


def train(training: Training, start: ModuleList | None) -> tuple[ModuleList, list[list[float]]]:
    """New networks, or those of `start` trained further, and the validation losses of each."""
    encoder, settings, teachers = training.encoder, training.settings, training.teachers
    if settings.distilling and not teachers:
        teachers = [Trees.train(replace(training, on_loss=unreported), None)[0]]
    only_the_objective = settings.model_copy(update={"related_events": 0, "quiet_stays": 0})
    with devices.reserved(training.device) as device:
        stays = Dataset(training.stays, encoder, settings, device, teachers)
        validation = Dataset(training.validation, encoder, only_the_objective, device)
        trained = [
            train_networks([(stays, validation)], training, n, start[n] if start else None)
            for n in range(settings.members)
        ]
    return ModuleList(network for (network,), _ in trained), [losses for _, losses in trained]


def unpacked(weights: bytes, inputs: int, outputs: int, settings: Settings) -> ModuleList:
    """The networks whose weights a safetensors file holds."""
    members = ModuleList(Network(inputs, outputs, settings) for _ in range(settings.members))
    try:
        members.load_state_dict(safetensors.torch.load(weights))
    except RuntimeError as error:
        raise InputError(f"The model's card does not fit the weights. {REMEDY}") from error
    return members


def mean_output(
    members: ModuleList, inputs: Floats, timeline: Timeline, outputs: int, device: str
) -> NDArray[np.float32]:
    """Steps × outputs: the members' mean for some stays' encoded inputs, in full precision."""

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
        members = copy.deepcopy(members).to(chosen).eval()
        features = torch.from_numpy(inputs).to(chosen)
        output = torch.empty((timeline.steps + 1, outputs), device=chosen)
        for stays in by_length(timeline.lengths, _batch_steps(chosen, timeline.steps)):
            splitter.run(stays, fill)
        return output[:-1].cpu().numpy()


def piece_steps(device: str) -> int:
    """How many steps to hand to `mean_output` at once."""
    return max(_BATCH_STEPS[devices.choose(device).type], PIECE_STEPS)


def _batch_steps(device: torch.device, steps: int) -> int:
    """On a CPU, a few stays of very different lengths would be mostly padding in one batch."""
    most = _BATCH_STEPS[device.type]
    return min(most, max(steps // 4, _LEAST_BATCH_STEPS)) if device.type == "cpu" else most
