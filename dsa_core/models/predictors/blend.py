"""The predictor `blend`: a network's hazards, moved towards the risk that LightGBM trees give."""

import json
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import ClassVar, Self

import numpy as np
from scipy.special import expit

from dsa_core.curves import Output, logit_of
from dsa_core.data.cohort import Cohort
from dsa_core.models.features import Encoder
from dsa_core.models.predictor import PREDICTORS, Predictor, Training, unreported
from dsa_core.models.predictors.network import Ensemble
from dsa_core.models.predictors.trees import Trees
from dsa_core.models.settings import Settings
from dsa_core.support.errors import InputError
from dsa_core.timeline import Floats

_FILE = "blend.json"


def blended(hazards: Floats, risk: Floats, share: float) -> Floats:
    """Steps × horizons of hazards, whose risk F(h) is a weighted mean in log odds.

    Every log S(k) of a step is scaled by one factor, so the network still says when.

    Args:
        hazards: The network's, by step and horizon.
        risk: The trees' F(h), by step.
        share: The weight of the trees.

    >>> blended(np.array([[0.1, 0.1]]), np.array([0.75]), share=1).round(6).tolist()
    [[0.5, 0.5]]
    """
    log_survival = -np.logaddexp(0, logit_of(hazards.astype(np.float64)))
    total = log_survival.sum(1)
    log_odds = (1 - share) * (np.log(-np.expm1(total)) - total) + share * logit_of(risk)
    return -np.expm1(log_survival * (-np.logaddexp(0, log_odds) / total)[:, None])


@PREDICTORS.register
@dataclass(frozen=True, eq=False)
class Blend(Predictor):
    name = "blend"
    reads = None
    output: ClassVar[Output] = "hazards"

    network: Ensemble
    trees: Trees
    # What calibration adds to the logit of every hazard.
    shift: float = 0

    @classmethod
    def train(cls, training: Training, start: Self | None) -> tuple[Self, list[list[float]]]:
        settings = training.settings
        if settings.single_score:
            raise InputError("A blend needs hazards. Choose the objective survtls or survival.")
        for_trees = replace(training, encoder=training.encoder.for_trees(), on_loss=unreported)
        trees, _ = Trees.train(for_trees, start.trees if start else None)
        teachers = training.teachers or ([trees] if settings.distilling else [])
        network, losses = Ensemble.train(
            replace(training, teachers=teachers), start.network if start else None
        )
        return cls(training.encoder, settings, network, trees), losses

    @classmethod
    def describe(cls, settings: Settings) -> str:
        share = f"LightGBM trees have a say of {settings.blending:.0%} in its risk."
        return f"{Ensemble.describe(settings)} {share}"

    device_name = staticmethod(Ensemble.device_name)

    def predict(self, cohort: Cohort, device: str) -> Floats:
        hazards, risk = self.network.predict(cohort, device), self.trees.predict(cohort, device)
        logits = logit_of(blended(hazards, risk[:, 0], self.settings.blending))
        return expit(logits + self.shift).astype(np.float32)

    def shifted(self, logits: Callable[[], float]) -> tuple[Self, float]:
        amount = logits()
        return replace(self, shift=self.shift + amount), amount

    def save(self, folder: Path) -> None:
        self.network.save(folder)
        self.trees.save(folder)
        (folder / _FILE).write_bytes(json.dumps([self.settings.blending, self.shift]).encode())

    @classmethod
    def load(cls, folder: Path, encoder: Encoder, settings: Settings) -> Self:
        share, shift = json.loads((folder / _FILE).read_bytes())
        if share != settings.blending:
            raise ValueError
        network = Ensemble.load(folder, encoder, settings)
        return cls(
            encoder, settings, network, Trees.load(folder, encoder.for_trees(), settings), shift
        )
