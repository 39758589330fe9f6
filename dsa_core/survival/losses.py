"""What training minimises: the objective's cross-entropy, a side task and the L1 penalty."""

import torch
from torch import Tensor, nn
from torch.nn.functional import binary_cross_entropy_with_logits as cross_entropy

from dsa_core.survival.examples import Batch
from dsa_core.survival.features import CHANNELS, NEW, RANK
from dsa_core.survival.network import Network
from dsa_core.survival.settings import Settings
from dsa_core.survival.targets import Targets

_FORECAST_STEPS = 4
_CELLS_AT_ONCE = 2_000_000


def objective_loss(logits: Tensor, batch: Batch, targets: Targets) -> Tensor:
    """The weighted cross-entropy, summed over steps and outputs."""
    target, weight = targets(batch.distance, batch.observed)
    return cross_entropy(logits.float(), target, weight, reduction="sum")


def head_loss(network: Network, states: Tensor, batch: Batch, targets: Targets) -> Tensor:
    """`objective_loss`, a few steps at a time: thousands of horizons at once overflow the cache."""
    steps = max(1, _CELLS_AT_ONCE // (len(states) * network.head.out_features))
    parts = zip(*(each.split(steps, dim=1) for each in (states, *batch)), strict=True)
    losses = [objective_loss(network.logits(own), Batch(*rest), targets) for own, *rest in parts]
    return torch.stack(losses).sum()


class TrainingLoss(nn.Module):
    """A batch's loss, summed over its steps. It owns the network and the side task's head."""

    def __init__(
        self, network: Network, targets: Targets, variables: int, settings: Settings
    ) -> None:
        super().__init__()
        self.network, self.targets, self.variables, self.settings = (
            network,
            targets,
            variables,
            settings,
        )
        forecasts = variables and settings.forecasting
        self.forecaster = nn.Linear(settings.hidden, 2 * variables) if forecasts else None

    def forward(self, batch: Batch) -> Tensor:
        network, settings, features = self.network, self.settings, batch.features
        if settings.variable_dropout:
            features = _hide_variables(features, self.variables, settings.variable_dropout)
        with torch.autocast(features.device.type, torch.bfloat16, settings.mixed_precision):
            states = network.states(features).float()
        loss = head_loss(network, states, batch, self.targets)
        if self.forecaster:
            loss = loss + settings.forecasting * _forecast_loss(self.forecaster(states), batch)
        return loss + settings.l1 * network.embedding.weight.abs().mean() * batch.real.sum()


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
