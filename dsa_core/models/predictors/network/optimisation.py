"""The one training loop, for every objective: averaged weights, and early stopping."""

import copy
import math
from collections.abc import Iterable, Sequence
from typing import Any, cast

import numpy as np
import torch
from torch import nn
from torch.optim.swa_utils import AveragedModel, get_ema_multi_avg_fn

from dsa_core.models.predictor import Training
from dsa_core.models.predictors.network.architecture import Network
from dsa_core.models.predictors.network.batches import Batch, BatchSplitter, by_length
from dsa_core.models.predictors.network.dataset import Dataset
from dsa_core.models.predictors.network.losses import TrainingLoss, head_loss
from dsa_core.models.predictors.network.muon import Muon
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
        # A CPU's mixed precision is bfloat16. A GPU's is float16, where small gradients vanish.
        scaled = settings.mixed_precision and dataset.device.type != "cpu"
        self.scaler = torch.GradScaler(dataset.device.type, enabled=scaled)

    def update(self, stays: Ints) -> None:
        """One step on a batch. If memory runs out, its gradient is gathered in smaller parts."""
        # Batches of a fixed number of stays differ in steps, and every step is to weigh the same.
        lengths = self.dataset.lengths
        counted = lengths.mean() if self.settings.batch_stays else lengths[stays]
        steps = np.sum(counted / self.dataset.chance[stays])
        self.splitter.run(stays, lambda parts: self.learn(map(self.dataset.take, parts), steps))
        self.step()

    def learn(self, parts: Iterable[Batch], steps: float) -> None:
        """Set the gradient to that of a batch's mean loss over that many steps."""
        self.loss.zero_grad()
        for part in parts:
            self.scaler.scale(self.loss(part) / float(steps)).backward()

    def step(self) -> None:
        for optimiser in self.optimisers:
            self.scaler.unscale_(optimiser)
        nn.utils.clip_grad_norm_(self.weights, self.settings.gradient_clip)
        for optimiser in self.optimisers:
            self.scaler.step(optimiser)
        self.scaler.update()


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
        optimisers.append(Muon(inner, rate, decay))
    return optimisers


class Run:
    """One network in training, with the moving average of its weights that is validated."""

    def __init__(self, stays: Dataset, settings: Settings, start: nn.Module | None) -> None:
        self.trainer = Trainer(stays, settings)
        if start:
            self.trainer.network.load_state_dict(start.state_dict())
        span = settings.averaging * len(stays.batches(settings))
        average = get_ema_multi_avg_fn(math.exp(-1 / span) if span else 0)
        self.averaged = AveragedModel(self.trainer.network, stays.device, multi_avg_fn=average)
        self.steady = cast(Network, self.averaged.eval().module)

    def update(self, stays: Ints) -> None:
        self.trainer.update(stays)
        self.averaged.update_parameters(self.trainer.network)

    @torch.no_grad()
    def validate(self, dataset: Dataset) -> tuple[float, int]:
        """The objective's loss, summed over the steps, and their number."""
        network, targets = self.steady, self.trainer.targets

        def summed(parts: list[Ints]) -> Iterable[tuple[float, int]]:
            return [
                (
                    float(head_loss(network, network.states(batch.features), batch, targets)),
                    int(batch.observed.count_nonzero()),
                )
                for batch in map(dataset.take, parts)
            ]

        splitter = BatchSplitter(dataset.lengths)
        batches = by_length(dataset.lengths, 4 * network.settings.batch_steps)
        loss, steps = np.sum([each for stays in batches for each in splitter.run(stays, summed)], 0)
        return loss, steps


def train_networks(
    folds: Sequence[tuple[Dataset, Dataset]],
    training: Training,
    member: int,
    start: nn.Module | None,
) -> tuple[list[Network], list[float]]:
    """A network for each fold, at the epoch of their lowest pooled loss, and that loss by epoch.

    Args:
        folds: For each network, the stays that it learns from and those that validate it.
        training: Its settings, and whom to report to.
        member: Its place in the ensemble, which sets its seed.
        start: The weights to begin with. The first loss is then their own, so that fine-tuning
            never ends with a worse network.
    """
    settings = training.settings
    rng = np.random.default_rng([settings.seed, member])
    torch.manual_seed(rng.integers(2**63))
    runs = [Run(stays, settings, start) for stays, _ in folds]

    def pooled_loss() -> float:
        each = [run.validate(fold[1]) for run, fold in zip(runs, folds, strict=True)]
        return float(np.divide(*np.sum(each, axis=0)))

    best = [copy.deepcopy(run.steady) for run in runs]
    losses = [pooled_loss()] if start else []
    for epoch in range(settings.epochs):
        doing = f"Network {member + 1} of {settings.members}, epoch {epoch + 1}"
        doing += f" (validation loss {losses[-1]:.5f})" if losses else ""
        work = [
            (run, batch) for run in runs for batch in run.trainer.dataset.batches(settings, rng)
        ]
        for done, (run, batch) in enumerate(work):
            training.progress(doing, done / len(work))
            run.update(batch)
        for optimiser in (each for run in runs for each in run.trainer.optimisers):
            for group in optimiser.param_groups:
                group["lr"] *= settings.rate_growth

        losses.append(pooled_loss())
        if not math.isfinite(losses[-1]):
            raise InputError("Training diverged. Try a lower learning rate.")
        training.on_loss(member, losses)
        if losses[-1] == min(losses):
            best = [copy.deepcopy(run.steady) for run in runs]
        elif len(losses) - 1 - np.argmin(losses) >= settings.patience:
            break
    for network in best:
        network.cpu().finish(1 if settings.single_score else training.encoder.task.horizon)
    return best, losses
