"""Training stays as tensors on the device, served in batches."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from dsa_core.cohorts.cohort import Cohort
from dsa_core.survival.batches import by_length, padded
from dsa_core.survival.features import Encoder
from dsa_core.survival.targets import observed_horizons
from dsa_core.timeline import Timeline


class Batch(NamedTuple):
    """Stays × steps. `real` is false, and `observed` 0, on padding."""

    features: Tensor
    distance: Tensor
    observed: Tensor
    real: Tensor


class Examples:
    def __init__(self, cohorts: Sequence[Cohort], encoder: Encoder, device: torch.device) -> None:
        timeline = Timeline.joined([cohort.timeline for cohort in cohorts])
        observed = observed_horizons(timeline, cohorts[0].task.horizon)
        pieces = (piece for cohort in cohorts for piece in cohort.pieces())
        features = [torch.from_numpy(encoder.encode(piece)).half() for piece in pieces]
        self.features = torch.cat(features).to(device)
        self.distance = torch.tensor(timeline.distance, dtype=torch.int64, device=device)
        self.observed = torch.tensor(observed, device=device)
        self.variables = len(encoder.variables)
        self.starts = timeline.starts
        # A stay is read only as far as its last step that is trained on.
        reach = np.where(observed > 0, np.arange(1, timeline.steps + 1), 0)
        self.lengths = np.maximum(np.maximum.reduceat(reach, self.starts) - self.starts, 0)

    def batches(self, steps: int, rng: np.random.Generator | None = None) -> list[np.ndarray]:
        return by_length(self.lengths, steps, rng)

    def take(self, stays: np.ndarray) -> Batch:
        places = padded(self.starts[stays], self.lengths[stays])
        steps, real = (torch.as_tensor(part, device=self.features.device) for part in places)
        features = torch.nn.functional.embedding(steps, self.features).float()
        return Batch(features, self.distance[steps], self.observed[steps] * real, real)
