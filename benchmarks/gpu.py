"""The paper's circulatory network on 15 million steps: `python -m benchmarks.gpu`.

The stays are simulated, repeated and in memory. The network is trained for one epoch on a few.
"""

import time

import numpy as np

from benchmarks.timing import Scoreboard
from dsa_core import fit
from dsa_core.data.simulator import simulate_cohort
from dsa_core.models import devices
from dsa_core.models.settings import settings_for


def seconds_for(model, cohort, device):
    start = time.perf_counter()
    for _ in model.predict_pieces(cohort, device):
        pass
    return time.perf_counter() - start


def main():
    board, few = Scoreboard(), simulate_cohort("circulatory-5min", 340)
    model = fit([few], settings_for(few.task, "paper", epochs=1))
    cohort = few.select(np.arange(15_000_000 * 340 // few.timeline.steps + 1) % 340)
    steps = cohort.timeline.steps
    print(f"{steps:,} steps on the {devices.describe(devices.choose())}")
    cpu = "the CPU", seconds_for(model, few, "cpu") * steps / few.timeline.steps
    seconds = seconds_for(model, cohort, "auto")
    board.add("Every hazard, in main memory", seconds, "s", at_most=10)
    board.add("The same against the CPU, scaled from 340 stays", seconds, "s", cpu)
    board.finish()


if __name__ == "__main__":
    main()
