"""The training loop: weighted cross-entropy on hazards, averaged weights, early stopping."""

import copy
import math
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import binary_cross_entropy_with_logits as cross_entropy
from torch.optim.swa_utils import AveragedModel, get_ema_multi_avg_fn

from dsa_core.errors import InputError
from dsa_core.progress import Progress
from dsa_core.survival.examples import Batch, Examples
from dsa_core.survival.features import CHANNELS, NEW, RANK
from dsa_core.survival.network import Network
from dsa_core.survival.settings import Settings
from dsa_core.survival.targets import Targets, initial_bias

_FORECAST_STEPS = 4
# An epoch has at least this many updates, so that a small cohort is not left half trained.
_LEAST_BATCHES = 40
_AVERAGED_EPOCHS = 1.0
_BIAS_SAMPLE = 500_000


def train_network(
    training: Examples,
    validation: Examples,
    horizon: int,
    settings: Settings,
    member: int,
    progress: Progress,
) -> tuple[Network, list[float]]:
    """The network with the lowest validation loss, and that loss after each epoch."""
    rng = np.random.default_rng([settings.seed, member])
    torch.manual_seed(rng.integers(2**63))
    device, inputs = training.features.device, training.features.shape[1]
    targets = Targets(settings, horizon).to(device)
    network = Network(inputs, horizon, settings).to(device)
    forecaster = nn.Linear(settings.hidden, 2 * training.variables).to(device)
    sample = slice(None, None, 1 + len(training.distance) // _BIAS_SAMPLE)
    network.head.bias.data = initial_bias(
        *targets(training.distance[sample], training.observed[sample])
    )

    weights = [*network.parameters(), *forecaster.parameters()]
    groups: list[dict[str, Any]] = [
        {"params": [w for w in weights if w.ndim > 1], "weight_decay": settings.weight_decay},
        {"params": [w for w in weights if w.ndim == 1], "weight_decay": 0},
    ]
    optimiser = torch.optim.AdamW(groups, settings.learning_rate, fused=True)
    batch_steps = min(settings.batch_steps, int(training.lengths.sum()) // _LEAST_BATCHES)
    decay = math.exp(-1 / (_AVERAGED_EPOCHS * len(training.batches(batch_steps))))
    averaged = AveragedModel(network, device, multi_avg_fn=get_ema_multi_avg_fn(decay)).eval()

    best, losses = network.state_dict(), list[float]()
    for epoch in range(settings.epochs):
        doing = f"Network {member + 1} of {settings.members}, epoch {epoch + 1}"
        doing += f" (validation loss {losses[-1]:.5f})" if losses else ""
        batches = training.batches(batch_steps, rng)
        for done, stays in enumerate(batches):
            progress(doing, done / len(batches))
            loss = _training_loss(network, forecaster, training.take(stays), targets, settings)
            optimiser.zero_grad()
            loss.backward()
            nn.utils.clip_grad_norm_(weights, 1.0)
            optimiser.step()
            averaged.update_parameters(network)

        losses.append(_validation_loss(averaged, validation, targets, settings.batch_steps))
        if not math.isfinite(losses[-1]):
            raise InputError("Training diverged. Try a lower learning rate.")
        if losses[-1] == min(losses):
            best = copy.deepcopy(averaged.module.state_dict())
        elif epoch - np.argmin(losses) >= settings.patience:
            break
    network.load_state_dict(best)
    return network.eval(), losses


def hazard_loss(logits: Tensor, batch: Batch, targets: Targets) -> Tensor:
    """The negative log-likelihood, summed over steps and horizons."""
    target, weight = targets(batch.distance, batch.observed)
    return cross_entropy(logits, target, weight, reduction="sum")


def _training_loss(
    network: Network, forecaster: nn.Linear, batch: Batch, targets: Targets, settings: Settings
) -> Tensor:
    variables = forecaster.out_features // 2
    states = network.states(_hide_variables(batch.features, variables, settings.variable_dropout))
    loss = hazard_loss(network.logits(states), batch, targets)
    if settings.forecasting:
        loss = loss + settings.forecasting * _forecast_loss(forecaster(states), batch)
    return loss / batch.real.sum() + settings.l1 * network.embedding.weight.abs().mean()


def _hide_variables(features: Tensor, variables: int, chance: float) -> Tensor:
    stays, _, inputs = features.shape
    kept = torch.rand(stays, 1, variables, device=features.device) >= chance
    others = (0, inputs - variables * CHANNELS)
    return features * nn.functional.pad(kept.repeat_interleave(CHANNELS, 2), others, value=True)


def _forecast_loss(forecast: Tensor, batch: Batch) -> Tensor:
    """For each variable: will it be measured in the next steps, and what will it then be?

    Events are rare and measurements are not, so this teaches the GRU far more about patients.
    """
    ahead, end = _FORECAST_STEPS, forecast.shape[-1] // 2 * CHANNELS
    known = batch.real[:, ahead:, None]
    seen = batch.features[..., NEW:end:CHANNELS].cumsum(1)
    tested = (seen[:, ahead:] > seen[:, :-ahead]).float()
    test_logit, value = forecast[:, :-ahead].chunk(2, dim=-1)
    error = (value - batch.features[:, ahead:, RANK:end:CHANNELS]).square() * tested
    return ((cross_entropy(test_logit, tested, reduction="none") + error / 2) * known).sum()


@torch.no_grad()
def _validation_loss(network: nn.Module, examples: Examples, targets: Targets, steps: int) -> float:
    batches = map(examples.take, examples.batches(4 * steps))
    total = sum(float(hazard_loss(network(batch.features), batch, targets)) for batch in batches)
    return total / int((examples.observed > 0).sum())
