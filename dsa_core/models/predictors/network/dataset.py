"""Training stays as tensors on the device, served in batches."""

import copy
from collections.abc import Sequence
from typing import Self

import numpy as np
import torch

from dsa_core.curves import risk_of
from dsa_core.data.cohort import Cohort
from dsa_core.models.features import Encoder
from dsa_core.models.predictor import Predictor
from dsa_core.models.predictors.network.auxiliary import related_events
from dsa_core.models.predictors.network.batches import Batch, by_count, by_length, padded
from dsa_core.models.predictors.network.targets import observed_horizons
from dsa_core.models.settings import Settings
from dsa_core.timeline import Flags, Floats, Ints, Timeline

# An epoch has at least this many updates, so that a small cohort is not left half trained.
_LEAST_BATCHES = 40
_HALF_MAX = torch.finfo(torch.float16).max


class Dataset:
    """Distilling pulls towards the mean risk of the `teachers`."""

    def __init__(
        self,
        cohorts: Sequence[Cohort],
        encoder: Encoder,
        settings: Settings,
        device: torch.device,
        teachers: Sequence[Predictor] = (),
    ) -> None:
        timeline = Timeline.joined([cohort.timeline for cohort in cohorts])
        observed = observed_horizons(timeline, encoder.task.horizon, settings)
        self.task, self.device, self.starts = encoder.task, device, timeline.starts
        # The variables that have channels of their own, to hide and to forecast.
        self.variables = len(encoder.quantiles)
        self.longest = int(timeline.lengths.max())
        # A stay is read only as far as its last step that is trained on.
        used = timeline.eligible if settings.related_events else observed > 0
        reach = np.where(used, np.arange(1, timeline.steps + 1), 0)
        self.lengths = np.maximum(np.maximum.reduceat(reach, self.starts) - self.starts, 0)
        # By stay: its chance to be drawn for an epoch. It weighs the inverse when it is.
        self.chance = _chances(timeline, self.lengths > 0, settings.quiet_stays)
        self.distance = torch.tensor(timeline.distance, dtype=torch.int64, device=device)
        self.observed = torch.tensor(observed, dtype=torch.int64, device=device)
        self.eligible = torch.tensor(timeline.eligible, device=device)

        self.features, done = torch.empty(timeline.steps, encoder.width, dtype=torch.float16), 0
        related, taught = [], []
        for piece in (piece for cohort in cohorts for piece in cohort.pieces()):
            encoded = torch.from_numpy(encoder.encode(piece)).clamp_(-_HALF_MAX, _HALF_MAX)
            self.features[done : done + len(encoded)] = encoded
            done += len(encoded)
            none = np.zeros((len(encoded), 0), bool)
            related.append(related_events(encoder, piece) if settings.related_events else none)
            taught.append(_mean_risk(teachers, piece, device) if teachers else none)
        self.related, self.taught = (
            torch.from_numpy(np.concatenate(parts)).to(device) for parts in (related, taught)
        )
        # Features that would crowd a GPU stay in main memory, and go over a batch at a time.
        if device.type != "cuda" or self.features.nbytes < torch.cuda.mem_get_info(device)[0] / 2:
            self.features = self.features.to(device)

    def fold(self, held_out: Flags) -> tuple[Self, Self]:
        """The other stays to train on, and those to validate on. All three share their tensors."""
        stays, validation = copy.copy(self), copy.copy(self)
        stays.lengths, validation.lengths = self.lengths * ~held_out, self.lengths * held_out
        # Validation reads every stay, so none is weighed up.
        validation.chance = np.ones_like(self.chance)
        return stays, validation

    def batches(self, settings: Settings, rng: np.random.Generator | None = None) -> list[Ints]:
        """One epoch's."""
        lengths = self.lengths
        if self.chance.min() < 1:
            lengths = lengths * (
                (rng or np.random.default_rng(0)).random(len(lengths)) < self.chance
            )
        if settings.batch_stays:
            return by_count(lengths, settings.batch_stays, rng)
        return by_length(
            lengths, min(settings.batch_steps, int(lengths.sum()) // _LEAST_BATCHES), rng
        )

    def take(self, stays: Ints) -> Batch:
        steps, real = map(torch.from_numpy, padded(self.starts[stays], self.lengths[stays]))
        features = torch.nn.functional.embedding(steps.to(self.features.device), self.features)
        weight = real / torch.tensor(self.chance[stays, None], dtype=torch.float32)
        steps, real = steps.to(self.device), real.to(self.device)
        return Batch(
            features.to(self.device).float(),
            weight.to(self.device),
            self.distance[steps],
            self.observed[steps] * real,
            self.eligible[steps],
            self.related[steps],
            self.taught[steps],
        )


def _chances(timeline: Timeline, used: np.ndarray, quiet_stays: float) -> Floats:
    """Negative sampling: by stay, its chance to be drawn. Those with an event always are."""
    quiet = ~np.isin(np.arange(timeline.stays), timeline.events.stay)
    wanted = quiet_stays * np.sum(used & ~quiet) / max(np.sum(used & quiet), 1)
    return np.where(quiet, min(wanted or 1, 1), 1.0)


def _mean_risk(teachers: Sequence[Predictor], cohort: Cohort, device: torch.device) -> Floats:
    """Steps × horizons. A single risk is its own hazard, so it passes through."""
    return np.mean([risk_of(each.predict(cohort, str(device))).T for each in teachers], axis=0)
