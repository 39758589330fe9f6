"""Somebody else's score, such as a vendor's, judged in place of a model."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, cast

import numpy as np

from dsa_core.alarms.forecast import Forecast
from dsa_core.alarms.policy import Policy
from dsa_core.data.cohort import Cohort
from dsa_core.data.sources.table.names import SCORE
from dsa_core.models.card import Card
from dsa_core.models.model import Model
from dsa_core.models.settings import Settings
from dsa_core.support.errors import InputError
from dsa_core.support.progress import Progress, silent
from dsa_core.timeline import Floats

_FIRST_THRESHOLD_QUANTILE = 0.95


class _NoRisk(Settings):
    """One score a step, on a scale that is its own."""

    @property
    def single_score(self) -> bool:
        return True

    @property
    def gives_risk(self) -> bool:
        return False


@dataclass(frozen=True, eq=False)
class OwnScore(Model):
    """The latest value of a cohort's `score`. It has learned nothing, so every stay is unseen."""

    lowest: float = 0
    highest: float = 1

    @property
    def scale(self) -> tuple[float, float]:
        return self.lowest, self.highest

    @classmethod
    def of(cls, cohort: Cohort) -> "OwnScore":
        if not cohort.description.own_score:
            raise InputError(
                f"Cohort {cohort.name} brings no score. Import one with dsa import scores."
            )
        scores = _as_written(cohort.values[SCORE])
        start = np.nanquantile(scores, _FIRST_THRESHOLD_QUANTILE, method="lower")
        card = Card(
            task=cohort.task,
            variables=(SCORE,),
            data=(),
            split="",
            settings=_NoRisk(),
            trained_on="",
            validation_loss=(),
            command="",
        )
        scale = float(np.nanmin(scores)), float(np.nanmax(scores))
        return cls(
            SCORE, card, Policy(threshold=start), cast(Any, None), np.zeros(0, np.uint64), *scale
        )

    def adapt(self, cohort: Cohort) -> Cohort:
        if not (cohort.description.own_score and cohort.task.agrees_with(self.card.task)):
            raise InputError(f"Cohort {cohort.name} does not bring this score.")
        return cohort

    def caveats(self, cohort: Cohort) -> list[str]:
        own = (
            f"The cohort's own score, from {self.scale[0]:g} to {self.scale[1]:g}. Its starting "
            "threshold is the 95th percentile, and is not tuned."
        )
        return [own, *super().caveats(cohort)]

    def device_name(self, device: str = "auto") -> str:
        return "CPU"

    def predict_pieces(
        self, cohort: Cohort, device: str = "auto", progress: Progress = silent
    ) -> Iterator[tuple[Cohort, Any]]:
        latest, _ = cohort.timeline.latest(_as_written(cohort.values[SCORE]))
        yield cohort, np.nan_to_num(latest, nan=self.scale[0])[:, None]

    def forecast(
        self, cohort: Cohort, device: str = "auto", progress: Progress = silent
    ) -> Forecast:
        return Forecast(
            self.predict(cohort).T.copy(), cohort.timeline, cohort.task.horizon, cohort.labelled
        )


def open_model(name: Model | str | Path, cohort: Cohort) -> Model:
    """A model by its folder or known name. The name `score` means the cohort's own score."""
    if isinstance(name, Model):
        return name
    return OwnScore.of(cohort) if str(name) == SCORE else Model.load(name)


def _as_written(stored: Floats) -> Floats:
    """A stored 0.7 is 0.69999999 in single precision, which a threshold of 0.7 would miss."""
    distinct, place = np.unique(stored, return_inverse=True)
    return distinct.astype(str).astype(np.float64)[place]
