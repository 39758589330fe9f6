"""Training throughput against the paper's way: `python -m benchmarks.training [COHORT [DEVICE]]`.

Both train the paper's network with survTLS, on the same stays in batches of 64. The paper's way
draws stays at random, pads each to the cohort's longest, and stores a target and a weight for every
step and horizon. Throughput counts real steps, not padding.
"""

import sys
import time

import numpy as np
import torch
from torch.nn.functional import binary_cross_entropy_with_logits as cross_entropy

from benchmarks.timing import Scoreboard
from dsa_core import Cohort
from dsa_core.data.simulator import simulate_cohort
from dsa_core.models import devices
from dsa_core.models.features import Encoder
from dsa_core.models.predictors.network.dataset import Dataset
from dsa_core.models.predictors.network.optimisation import Trainer
from dsa_core.models.settings import settings_for

DENSE_BATCHES = 3


def now():
    if torch.accelerator.is_available():
        torch.accelerator.synchronize()
    return time.perf_counter()


def steps_a_second(update, batches, lengths):
    update(batches[0])
    start = now()
    for stays in batches:
        update(stays)
    return sum(lengths[stays].sum() for stays in batches) / (now() - start)


def papers_way(dataset, settings):
    """Every padded batch costs the same, so a few are timed and credited with the mean stay."""
    trainer, rng = Trainer(dataset, settings), np.random.default_rng(0)
    stays, longest = np.flatnonzero(dataset.lengths), dataset.longest
    stored = {}
    for _ in range(DENSE_BATCHES):
        chosen = tuple(rng.choice(stays, settings.batch_stays, replace=False))
        batch = dataset.take(np.array(chosen))
        dense = batch.features, *trainer.targets(batch.distance, batch.observed)
        padding = 0, 0, 0, longest - batch.weight.shape[1]
        stored[chosen] = [torch.nn.functional.pad(part, padding).cpu() for part in dense]

    def update(chosen):
        features, target, weight = (part.to(dataset.device) for part in stored[tuple(chosen)])
        trainer.loss.zero_grad()
        penalty = settings.l1 * trainer.network.embedding.weight.abs().mean()
        (cross_entropy(trainer.network(features), target, weight) + penalty).backward()
        trainer.step()

    mean = np.full(len(dataset.lengths), dataset.lengths[stays].mean())
    return steps_a_second(update, [list(chosen) for chosen in stored], mean)


def our_way(dataset, settings):
    """One whole epoch."""
    batches = dataset.batches(settings, np.random.default_rng(0))
    return steps_a_second(Trainer(dataset, settings).update, batches, dataset.lengths)


def main(name=None, device="auto"):
    cohort = Cohort.load(name) if name else simulate_cohort("circulatory-5min", 1000)
    chosen, settings = devices.choose(device), settings_for(cohort.task, "paper")
    dataset = Dataset([cohort], Encoder.fit([cohort], settings.detailed_inputs), settings, chosen)
    print(
        f"{cohort.description.source}, {cohort.timeline.steps:,} steps, {devices.describe(chosen)}"
    )
    board, paper = Scoreboard(), ("the paper's way", papers_way(dataset, settings) / 1000)
    board.add("Padded to the longest, dense targets", paper[1], "k/s")
    board.add(
        "By length, targets looked up", our_way(dataset, settings) / 1000, "k/s", paper, at_least=5
    )
    mixed = settings.model_copy(update={"mixed_precision": True})
    board.add("The same in mixed precision", our_way(dataset, mixed) / 1000, "k/s", paper)
    board.finish()


if __name__ == "__main__":
    main(*sys.argv[1:])
