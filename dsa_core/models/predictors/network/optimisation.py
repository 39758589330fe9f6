"""The one training loop, for every objective: averaged weights, and early stopping."""

import copy
import math
from typing import Any, cast

import numpy as np
import torch
from torch import nn
from torch.optim.swa_utils import AveragedModel, get_ema_multi_avg_fn

from dsa_core.models.predictor import Training
from dsa_core.models.predictors.network.architecture import Network
from dsa_core.models.predictors.network.batches import BatchSplitter, by_length
from dsa_core.models.predictors.network.dataset import Dataset
from dsa_core.models.predictors.network.losses import TrainingLoss, head_loss
from dsa_core.models.predictors.network.targets import Targets, trained_horizons
from dsa_core.models.settings import Settings
from dsa_core.support.errors import InputError
from dsa_core.timeline import Ints


class Trainer:
    """A new network, and the updates that train it."""

    def __init__(self, dataset: Dataset, settings: Settings) -> None:
        outputs = trained_horizons(settings, dataset.task, dataset.longest)
        self.dataset, self.settings, self.splitter = (
            dataset,
            settings,
            BatchSplitter(dataset.lengths),
        )
        self.targets = Targets(settings, dataset.task, outputs)
        self.network = Network(dataset.features.shape[1], outputs, settings)
        self.loss = TrainingLoss(self.network, self.targets, dataset)
        self.loss.to(dataset.device)
        if settings.bias_init:
            self.network.head.bias.data = self.targets.initial_bias(
                dataset.distance, dataset.observed
            )
        self.weights = list(self.loss.parameters())
        self.optimisers = _optimisers(self.weights, self.network)

    def update(self, stays: Ints) -> None:
        """One step on a batch. If memory runs out, its gradient is gathered in smaller parts."""
        # Batches of a fixed number of stays differ in steps, and every step is to weigh the same.
        lengths = self.dataset.lengths
        counted = lengths.mean() if self.settings.batch_stays else lengths[stays]
        steps = np.sum(counted / self.dataset.chance[stays])

        def gather(parts: list[Ints]) -> None:
            self.loss.zero_grad()
            for part in parts:
                (self.loss(self.dataset.take(part)) / float(steps)).backward()

        self.splitter.run(stays, gather)
        self.step()

    def step(self) -> None:
        nn.utils.clip_grad_norm_(self.weights, self.settings.gradient_clip)
        for optimiser in self.optimisers:
            optimiser.step()


def _optimisers(weights: list[nn.Parameter], network: Network) -> list[torch.optim.Optimizer]:
    settings = network.settings
    rate, decay = settings.learning_rate, settings.weight_decay
    inner = network.inner_matrices() if settings.optimiser == "muon" else []
    rest = [weight for weight in weights if not any(weight is each for each in inner)]
    groups: list[dict[str, Any]] = [
        {"params": [weight for weight in rest if weight.ndim > 1], "weight_decay": decay},
        {"params": [weight for weight in rest if weight.ndim == 1], "weight_decay": 0},
    ]
    optimisers: list[torch.optim.Optimizer] = [torch.optim.AdamW(groups, rate, fused=True)]
    if inner:
        optimisers.append(torch.optim.Muon(inner, rate, decay, adjust_lr_fn="match_rms_adamw"))
    return optimisers


def train_network(
    stays: Dataset, validation: Dataset, training: Training, member: int, start: nn.Module | None
) -> tuple[Network, list[float]]:
    """The network with the lowest validation loss, and that loss after each epoch.

    With a `start`, the first loss is its own, so that fine-tuning never ends with a worse network.
    """
    settings = training.settings
    rng = np.random.default_rng([settings.seed, member])
    torch.manual_seed(rng.integers(2**63))
    trainer = Trainer(stays, settings)
    if start:
        trainer.network.load_state_dict(start.state_dict())
    network, span = trainer.network, settings.averaging * len(stays.batches(settings))
    average = get_ema_multi_avg_fn(math.exp(-1 / span) if span else 0)
    averaged = AveragedModel(network, stays.device, multi_avg_fn=average).eval()
    steady = cast(Network, averaged.module)

    best = copy.deepcopy(network.state_dict())
    losses = [_validation_loss(steady, validation, trainer.targets, settings)] if start else []
    for epoch in range(settings.epochs):
        doing = f"Network {member + 1} of {settings.members}, epoch {epoch + 1}"
        doing += f" (validation loss {losses[-1]:.5f})" if losses else ""
        batches = stays.batches(settings, rng)
        for done, batch in enumerate(batches):
            training.progress(doing, done / len(batches))
            trainer.update(batch)
            averaged.update_parameters(network)

        losses.append(_validation_loss(steady, validation, trainer.targets, settings))
        if not math.isfinite(losses[-1]):
            raise InputError("Training diverged. Try a lower learning rate.")
        training.on_loss(member, losses)
        if losses[-1] == min(losses):
            best = copy.deepcopy(steady.state_dict())
        elif len(losses) - 1 - np.argmin(losses) >= settings.patience:
            break
    network.load_state_dict(best)
    network.finish(1 if settings.single_score else stays.task.horizon)
    return network.cpu().eval(), losses


@torch.no_grad()
def _validation_loss(
    network: Network, dataset: Dataset, targets: Targets, settings: Settings
) -> float:
    def summed(parts: list[Ints]) -> float:
        batches = map(dataset.take, parts)
        return sum(
            float(head_loss(network, network.states(b.features), b, targets)) for b in batches
        )

    splitter, batches = (
        BatchSplitter(dataset.lengths),
        by_length(dataset.lengths, 4 * settings.batch_steps),
    )
    return sum(splitter.run(stays, summed) for stays in batches) / int((dataset.observed > 0).sum())
