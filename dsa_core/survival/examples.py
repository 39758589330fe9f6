"""Training stays as tensors on the device, served in batches."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from dsa_core.cohorts.cohort import Cohort
from dsa_core.survival.batches import by_count, by_length, padded
from dsa_core.survival.features import Encoder
from dsa_core.survival.settings import Settings
from dsa_core.survival.targets import observed_horizons
from dsa_core.timeline import Ints, Timeline

# An epoch has at least this many updates, so that a small cohort is not left half trained.
_LEAST_BATCHES = 40
_HALF_MAX = torch.finfo(torch.float16).max


class Batch(NamedTuple):
    """Stays × steps. `real` is false, and `observed` 0, on padding."""

    features: Tensor
    distance: Tensor
    observed: Tensor
    real: Tensor


class Examples:
    def __init__(
        self, cohorts: Sequence[Cohort], encoder: Encoder, settings: Settings, device: torch.device
    ) -> None:
        timeline = Timeline.joined([cohort.timeline for cohort in cohorts])
        observed = observed_horizons(timeline, encoder.task.horizon, settings)
        self.task, self.device, self.starts = encoder.task, device, timeline.starts
        # The variables that have channels of their own, to hide and to forecast.
        self.variables = len(encoder.quantiles)
        self.longest = int(timeline.lengths.max())
        # A stay is read only as far as its last step that is trained on.
        reach = np.where(observed > 0, np.arange(1, timeline.steps + 1), 0)
        self.lengths = np.maximum(np.maximum.reduceat(reach, self.starts) - self.starts, 0)
        self.distance = torch.tensor(timeline.distance, dtype=torch.int64, device=device)
        self.observed = torch.tensor(observed, dtype=torch.int64, device=device)

        self.features, done = torch.empty(timeline.steps, encoder.width, dtype=torch.float16), 0
        for piece in (piece for cohort in cohorts for piece in cohort.pieces()):
            encoded = torch.from_numpy(encoder.encode(piece)).clamp_(-_HALF_MAX, _HALF_MAX)
            self.features[done : done + len(encoded)] = encoded
            done += len(encoded)
        # Features that would crowd a GPU stay in main memory, and go over a batch at a time.
        if device.type != "cuda" or self.features.nbytes < torch.cuda.mem_get_info(device)[0] / 2:
            self.features = self.features.to(device)

    def batches(self, settings: Settings, rng: np.random.Generator | None = None) -> list[Ints]:
        if settings.batch_stays:
            return by_count(self.lengths, settings.batch_stays, rng)
        steps = min(settings.batch_steps, int(self.lengths.sum()) // _LEAST_BATCHES)
        return by_length(self.lengths, steps, rng)

    def take(self, stays: Ints) -> Batch:
        steps, real = map(torch.from_numpy, padded(self.starts[stays], self.lengths[stays]))
        features = torch.nn.functional.embedding(steps.to(self.features.device), self.features)
        steps, real = steps.to(self.device), real.to(self.device)
        return Batch(
            features.to(self.device).float(),
            self.distance[steps],
            self.observed[steps] * real,
            real,
        )
