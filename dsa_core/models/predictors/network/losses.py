"""What training minimises: the objective's cross-entropy, auxiliary losses and the L1 penalty."""

import torch
from torch import Tensor, nn
from torch.nn.functional import binary_cross_entropy_with_logits as cross_entropy

from dsa_core.models.features import CHANNELS
from dsa_core.models.predictors.network.architecture import Network
from dsa_core.models.predictors.network.auxiliary import Forecasting, RelatedEvents, distilling_loss
from dsa_core.models.predictors.network.batches import Batch
from dsa_core.models.predictors.network.dataset import Dataset
from dsa_core.models.predictors.network.targets import Targets

_CELLS_AT_ONCE = 2_000_000


def objective_loss(logits: Tensor, batch: Batch, targets: Targets) -> Tensor:
    """The weighted cross-entropy, summed over steps and outputs."""
    target, weight = targets(batch.distance, batch.observed)
    return cross_entropy(logits.float(), target, weight * batch.weight[..., None], reduction="sum")


def head_loss(network: Network, states: Tensor, batch: Batch, targets: Targets) -> Tensor:
    """`objective_loss`, a few steps at a time: thousands of horizons at once overflow the cache."""
    steps = max(1, _CELLS_AT_ONCE // (len(states) * network.head.out_features))
    parts = zip(*(each.split(steps, dim=1) for each in (states, *batch)), strict=True)
    losses = [objective_loss(network.logits(own), Batch(*rest), targets) for own, *rest in parts]
    return torch.stack(losses).sum()


class TrainingLoss(nn.Module):
    """A batch's loss, summed over its steps. It owns the network and the auxiliary heads."""

    def __init__(self, network: Network, targets: Targets, dataset: Dataset) -> None:
        super().__init__()
        self.network, self.targets, self.variables = network, targets, dataset.variables
        self.horizon, settings = dataset.task.horizon, network.settings
        forecasts = self.variables and settings.forecasting
        self.forecasting = Forecasting(settings.hidden, self.variables) if forecasts else None
        self.related = (
            RelatedEvents(settings.hidden, dataset.related) if settings.related_events else None
        )

    def forward(self, batch: Batch) -> Tensor:
        network, settings, features = self.network, self.network.settings, batch.features
        if settings.variable_dropout:
            features = _hide_variables(features, self.variables, settings.variable_dropout)
        with torch.autocast(features.device.type, enabled=settings.mixed_precision):
            states = network.states(features).float()
        loss = head_loss(network, states, batch, self.targets)
        if self.forecasting:
            loss = loss + settings.forecasting * self.forecasting.loss(states, batch)
        if self.related:
            loss = loss + settings.related_events * self.related.loss(states, batch)
        if settings.distilling:
            taught = distilling_loss(network.logits(states), batch, self.horizon)
            loss = loss + settings.distilling * taught
        return loss + settings.l1 * network.embedding.weight.abs().mean() * batch.weight.sum()


def _hide_variables(features: Tensor, variables: int, chance: float) -> Tensor:
    stays, _, inputs = features.shape
    kept = torch.rand(stays, 1, variables, device=features.device) >= chance
    others = (0, inputs - variables * CHANNELS)
    return features * nn.functional.pad(kept.repeat_interleave(CHANNELS, 2), others, value=True)
