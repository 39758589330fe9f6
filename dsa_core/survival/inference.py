"""Run networks over a cohort."""

import copy
from collections.abc import Sequence

import numpy as np
import torch
from numpy.typing import NDArray

from dsa_core.cohorts.cohort import Cohort
from dsa_core.progress import Progress
from dsa_core.survival.batches import by_length, padded
from dsa_core.survival.features import Encoder
from dsa_core.survival.network import Network

_BATCH_STEPS = 8192


@torch.no_grad()
def predict(
    networks: Sequence[Network],
    encoder: Encoder,
    cohort: Cohort,
    device: torch.device,
    progress: Progress,
) -> NDArray[np.float32]:
    """Steps × horizons: the networks' mean hazard."""
    # Copies, so that visitors who chose different devices do not move each other's weights.
    members = [copy.deepcopy(network).to(device).eval() for network in networks]
    hazard = np.empty((cohort.timeline.steps, members[0].head.out_features), np.float32)
    done = 0
    for piece in cohort.pieces():
        progress("Running the model", done / len(hazard))
        features, timeline = torch.from_numpy(encoder.encode(piece)), piece.timeline
        for stays in by_length(timeline.lengths, _BATCH_STEPS):
            steps, real = padded(timeline.starts[stays], timeline.lengths[stays])
            batch = torch.nn.functional.embedding(torch.from_numpy(steps), features).to(device)
            mean = torch.stack([member(batch).sigmoid() for member in members]).mean(0)
            hazard[done + steps[real]] = mean.cpu().numpy()[real]
        done += timeline.steps
    return hazard
