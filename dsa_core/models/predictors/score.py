"""The predictor `score`: somebody else's score, such as a vendor's, that came with a cohort."""

import json
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import ClassVar, Self

import numpy as np

from dsa_core.curves import Output
from dsa_core.data.cohort import Cohort
from dsa_core.models.features import Encoder
from dsa_core.models.predictor import PREDICTORS, Predictor, Training
from dsa_core.models.settings import Settings
from dsa_core.support.errors import InputError
from dsa_core.support.stores import SCORE
from dsa_core.timeline import Floats

_FILE = "score.json"
_NAMED = f"{SCORE} named "


@PREDICTORS.register
@dataclass(frozen=True, eq=False)
class OwnScore(Predictor):
    """The latest value of a cohort's variable `score`."""

    name = SCORE
    output: ClassVar[Output] = "score"

    # The user's name for it, or else a digest of its cohort.
    known_as: str
    lowest: float
    highest: float

    @classmethod
    def of(cls, cohort: Cohort) -> Self:
        scores, name = scores_of(cohort), cohort.description.score_name
        return cls(
            Encoder((SCORE,), np.empty((0, 0)), cohort.task, detailed=False, scaled=True),
            Settings(predictor=cls.name),
            _NAMED + name if name else cohort.values_digest([SCORE])[:16],
            float(np.nanmin(scores)),
            float(np.nanmax(scores)),
        )

    @classmethod
    def train(cls, training: Training, start: Self | None) -> tuple[Self, list[list[float]]]:
        raise InputError(f"A cohort's own score is not trained. Name it as the model: {SCORE}.")

    @property
    def scale(self) -> tuple[float, float]:
        return self.lowest, self.highest

    @cached_property
    def identity(self) -> str:
        return self.known_as

    def predict(self, cohort: Cohort, device: str) -> Floats:
        name = cohort.description.score_name
        if name and self.known_as.startswith(_NAMED) and self.known_as != _NAMED + name:
            raise InputError(
                f"This model is for the {self.known_as}, and cohort {cohort.name} brings {name}."
            )
        latest, _ = cohort.timeline.latest(scores_of(cohort))
        return np.nan_to_num(latest, nan=self.lowest)[:, None]

    def save(self, folder: Path) -> None:
        (folder / _FILE).write_text(json.dumps([self.known_as, *self.scale]), encoding="utf-8")

    @classmethod
    def load(cls, folder: Path, encoder: Encoder, settings: Settings) -> Self:
        return cls(
            replace(encoder, scaled=True), settings, *json.loads((folder / _FILE).read_bytes())
        )


def scores_of(cohort: Cohort) -> Floats:
    """By step, as written: 0.7 is 0.69999999 in single precision, and would miss a threshold."""
    if not cohort.description.own_score:
        raise InputError(
            f"Cohort {cohort.name} brings no score. Import one with dsa import scores."
        )
    if (stored := cohort.values[SCORE]).dtype != np.float32:
        return stored
    distinct, place = np.unique(stored, return_inverse=True)
    return distinct.astype(str).astype(np.float64)[place]
