"""Auxiliary losses. Events are rare, and these targets give a network more to learn from.

Each loss is summed over a batch's steps. The heads serve only in training.
"""

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import binary_cross_entropy_with_logits as cross_entropy
from torch.nn.functional import logsigmoid

from dsa_core.data.cohort import Cohort
from dsa_core.models.features import CHANNELS, NEW, RANK, Encoder
from dsa_core.models.predictors.network.batches import Batch
from dsa_core.timeline import Flags

_FORECAST_STEPS = 4
_WINDOWS_IN_HORIZONS = (1 / 12, 1 / 4, 1 / 2, 1)


class Forecasting(nn.Linear):
    """Predicts whether each variable is measured in the next steps, and its value then."""

    def __init__(self, hidden: int, variables: int) -> None:
        super().__init__(hidden, 2 * variables)

    def loss(self, states: Tensor, batch: Batch) -> Tensor:
        ahead, end = _FORECAST_STEPS, self.out_features // 2 * CHANNELS
        seen = batch.features[..., NEW:end:CHANNELS].cumsum(1)
        tested = (seen[:, ahead:] > seen[:, :-ahead]).float()
        test_logit, value = self(states[:, :-ahead]).chunk(2, dim=-1)
        error = (value - batch.features[:, ahead:, RANK:end:CHANNELS]).square() * tested
        each = cross_entropy(test_logit, tested, reduction="none") + error / 2
        return (each.sum(-1) * batch.weight[:, ahead:]).sum()


class RelatedEvents(nn.Linear):
    """Predicts whether the event, or a state like it, is under way soon, from inside events too."""

    def __init__(self, hidden: int, related: Tensor) -> None:
        super().__init__(hidden, related.shape[1])
        nn.init.zeros_(self.weight)
        sample = related[:: 1 + len(related) // 100_000]
        self.bias.data = torch.logit(sample.float().mean(0), eps=1e-4)

    def loss(self, states: Tensor, batch: Batch) -> Tensor:
        weight = (batch.weight * batch.eligible)[..., None]
        return cross_entropy(self(states), batch.related.float(), weight, reduction="sum")


def related_events(encoder: Encoder, cohort: Cohort) -> Flags:
    """Steps × targets of `RelatedEvents`: each state, within each of several windows ahead."""
    timeline, near = cohort.timeline, encoder.near_rule(cohort.values, cohort.timeline)
    now, left = np.arange(timeline.steps), timeline.steps_left()
    windows = [max(1, round(share * encoder.task.horizon)) for share in _WINDOWS_IN_HORIZONS]
    counts = [np.cumsum(state) for state in (near.relatives() if near else ())]
    return np.column_stack(
        [timeline.in_event | (timeline.distance <= window) for window in windows]
        + [count[now + np.minimum(window, left)] > count for count in counts for window in windows]
    )


def distilling_loss(logits: Tensor, batch: Batch, horizon: int) -> Tensor:
    """The cross-entropy of the risk against the teacher's, at the last horizons or at all."""
    log_survival = logsigmoid(-logits[..., :horizon]).cumsum(-1).clamp(max=-1e-7)
    log_survival = log_survival[..., -batch.taught.shape[-1] :]
    log_risk = torch.log(-torch.expm1(log_survival))
    each = batch.taught * log_risk + (1 - batch.taught) * log_survival
    return -(each.mean(-1) * batch.weight * (batch.observed > 0)).sum()
