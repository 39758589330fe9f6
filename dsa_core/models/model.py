"""A trained model: its files, the cohorts it fits, and its forecasts."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self

import numpy as np
import safetensors.numpy
from numpy.typing import NDArray

from dsa_core.alarms.forecast import Forecast
from dsa_core.alarms.policy import Policy
from dsa_core.curves import risk_of
from dsa_core.data.cohort import Cohort
from dsa_core.data.splits import SELECTIONS
from dsa_core.data.variables import label_of
from dsa_core.models.card import REMEDY, Card
from dsa_core.models.features import Encoder
from dsa_core.models.matching import incompatibility
from dsa_core.models.predictors.network.ensemble import Ensemble
from dsa_core.models.predictors.trees import Trees
from dsa_core.models.settings import Settings
from dsa_core.support.errors import InputError
from dsa_core.support.progress import Progress, silent
from dsa_core.support.storage import checksums, verified
from dsa_core.support.stores import MODELS

_TRAINING, _POLICY = "training.safetensors", "policy.json"
_CELLS_AT_ONCE = 2_500_000


def predictor_for(settings: Settings) -> type[Ensemble | Trees]:
    return Trees if settings.objective == "lightgbm" else Ensemble


@dataclass(frozen=True, eq=False)
class Model:
    name: str
    card: Card
    policy: Policy
    predictor: Ensemble | Trees
    # Digests of the patients that it was trained or tuned on.
    seen: NDArray[np.uint64]

    @property
    def scale(self) -> tuple[float, float] | None:
        """The range of a score that is on a scale of its own. A model's lies between 0 and 1."""
        return None

    def with_card(self, **changes: Any) -> Self:
        """The same model, with those fields of its card changed."""
        return replace(self, card=self.card.model_copy(update=changes))

    def adapt(self, cohort: Cohort) -> Cohort:
        """The cohort under this model's task, without events if its source cannot have any."""
        if reason := incompatibility(self.card, cohort.description, self.name, cohort.name):
            raise InputError(reason)
        task = self.card.task
        if task.agrees_with(cohort.task):
            return cohort
        # Events do not depend on the horizon.
        return cohort.described(task=task) if task.name == cohort.task.name else cohort.under(task)

    def stays_of(self, cohort: Cohort, split: str = "unseen") -> Cohort:
        """The stays to judge it on. `unseen` are those it was neither trained nor tuned on."""
        cohort = self.adapt(cohort)
        if split not in SELECTIONS:
            raise InputError(f"There is no split {split}. Choose one of: {', '.join(SELECTIONS)}.")
        if split == "all":
            return cohort
        chosen = (
            cohort.select(np.flatnonzero(~self.has_seen(cohort)))
            if split == "unseen"
            else cohort.split(split)
        )
        if not chosen.timeline.stays:
            raise InputError(f"Cohort {cohort.name} has no {split} stays. Choose another split.")
        return chosen

    def has_seen(self, cohort: Cohort) -> NDArray[np.bool_]:
        return np.isin(cohort.patients(), self.seen)

    def caveats(self, cohort: Cohort) -> list[str]:
        """What a user should know about running this model on these stays."""
        notes = ["The model learned from simulated patients."] * self.card.simulated
        notes += ["These stays are simulated."] * cohort.description.simulated
        if lacking := [label_of(name) for name in self.card.variables if name not in cohort.values]:
            notes.append(
                f"Not in this cohort, and treated as never measured: {', '.join(lacking)}."
            )
        return notes

    def device_name(self, device: str = "auto") -> str:
        """What it runs on, given that choice. Trees always run on the CPU."""
        return self.predictor.device_name(device)

    def predict_pieces(
        self, cohort: Cohort, device: str = "auto", progress: Progress = silent
    ) -> Iterator[tuple[Cohort, NDArray[np.float32]]]:
        """`predict`, a few stays at a time."""
        for piece in self.adapt(cohort).pieces(progress, "Running the model"):
            yield piece, self.predictor.predict(piece, device)

    def predict(self, cohort: Cohort, device: str = "auto") -> NDArray[np.float32]:
        """Steps × outputs: a hazard for each horizon, or a single score."""
        return np.concatenate([output for _, output in self.predict_pieces(cohort, device)])

    def forecast(
        self, cohort: Cohort, device: str = "auto", progress: Progress = silent
    ) -> Forecast:
        cohort, horizon = self.adapt(cohort), self.card.task.horizon
        outputs = 1 if self.card.settings.single_score else horizon
        risk, done = np.empty((outputs, cohort.timeline.steps), np.float32), 0
        for _, output in self.predict_pieces(cohort, device, progress):
            # Small parts stay in the cache, and add little to the peak of memory.
            for part in np.array_split(output, 1 + output.size // _CELLS_AT_ONCE):
                risk[:, done : done + len(part)] = risk_of(part)
                done += len(part)
            del output, part
        return Forecast(risk, cohort.timeline, horizon, cohort.labelled)

    def save(self, folder: str | Path, overwrite: bool = False) -> None:
        learned = {"quantiles": self.predictor.encoder.quantiles, "seen": self.seen}
        with MODELS.writing(folder, overwrite) as draft:
            self.predictor.save(draft / self.predictor.FILE)
            (draft / _TRAINING).write_bytes(safetensors.numpy.save(learned))
            self.with_card(checksums=checksums(draft)).card.write(draft / MODELS.marker)
            self.policy.write(draft / _POLICY)

    @classmethod
    def load(cls, name: str | Path) -> Self:
        """Open a model by its folder or a known name."""
        folder = MODELS.find(name).resolve()
        card = Card.of(folder)
        kind = predictor_for(card.settings)
        weights, training = (
            verified(folder / file, card.checksums.get(file), REMEDY)
            for file in (kind.FILE, _TRAINING)
        )
        learned = safetensors.numpy.load(training.read_bytes())
        try:
            encoder = Encoder(
                card.variables, learned["quantiles"], card.task, card.settings.detailed_inputs
            )
            predictor = kind.load(weights, encoder, card.settings)
        except ValueError as error:
            raise InputError(f"{folder}: the card does not fit the weights. {REMEDY}") from error
        return cls(
            folder.name, card, Policy.read(folder / _POLICY, REMEDY), predictor, learned["seen"]
        )
