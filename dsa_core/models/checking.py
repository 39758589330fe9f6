"""Whether each device of this machine computes what the CPU does, and how fast."""

import time
from collections.abc import Callable, Iterator
from functools import partial
from typing import NamedTuple

import numpy as np

from dsa_core.data.cohort import Cohort
from dsa_core.models import devices
from dsa_core.models.features import Encoder
from dsa_core.models.model import Model
from dsa_core.models.predictors.network.dataset import Dataset
from dsa_core.models.predictors.network.optimisation import Run
from dsa_core.models.settings import Settings
from dsa_core.support.errors import first_line
from dsa_core.support.progress import Progress, silent
from dsa_core.support.stores import COHORTS, MODELS, Store

MOST_DIFFERENCE = 1e-4
_STEPS, _UPDATES = 20_000, 40

# Whether it passed, its steps a second, and what was found.
Finding = tuple[bool, float, str]


class Check(NamedTuple):
    device: str
    work: str
    passed: bool
    steps_a_second: float | None
    finding: str


def check_devices(progress: Progress = silent) -> list[Check]:
    """On each device present: run every shipped model beside the CPU, and train a few steps."""
    cohorts = {each.task.step_hours: each for each in map(Cohort.load, _shipped(COHORTS))}
    stays = {step: next(cohort.pieces(steps=_STEPS)) for step, cohort in cohorts.items()}
    works: dict[str, Callable[[str], Finding]] = {
        model.name: partial(_compare, model, stays[model.card.task.step_hours])
        for model in map(Model.load, _shipped(MODELS))
    }
    works["training"] = partial(_train, stays[1])
    cases = [(device, work) for device in devices.available() for work in works]
    checks = []
    for done, (device, work) in enumerate(cases):
        name = devices.describe(devices.choose(device))
        progress(f"Checking the {name}", done / len(cases))
        try:
            checks.append(Check(name, work, *works[work](device)))
        except RuntimeError as error:
            checks.append(Check(name, work, False, None, first_line(error)))
    return checks


def _shipped(store: Store) -> Iterator[str]:
    own = store.own_known()
    return (str(folder) for name, folder in store.known().items() if name not in own)


def _compare(model: Model, cohort: Cohort, device: str) -> Finding:
    expected = model.predictor.predict(cohort, "cpu")
    if device != "cpu":
        model.predictor.predict(cohort, device)
    start = time.perf_counter()
    output = model.predictor.predict(cohort, device)
    speed = cohort.timeline.steps / (time.perf_counter() - start)
    difference = float(np.abs(output - expected).max())
    return difference <= MOST_DIFFERENCE, speed, f"at most {difference:.1g} from the CPU"


def _train(cohort: Cohort, device: str) -> Finding:
    settings, rng = Settings(averaging=0), np.random.default_rng(0)
    with devices.reserved(device) as chosen:
        dataset = Dataset([cohort], Encoder.fit([cohort]), settings, chosen)
        run, batches = Run(dataset, settings, None), dataset.batches(settings, rng)[:_UPDATES]
        before, start = np.divide(*run.validate(dataset)), time.perf_counter()
        for stays in batches:
            run.update(stays)
        speed = dataset.lengths[np.concatenate(batches)].sum() / (time.perf_counter() - start)
        after = np.divide(*run.validate(dataset))
    return bool(after < before), float(speed), f"the loss went from {before:.3f} to {after:.3f}"
