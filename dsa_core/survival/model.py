"""A trained model: its files, the cohorts it fits, and its forecasts."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

import numpy as np
import safetensors.torch
import torch
from numpy.typing import NDArray

from dsa_core.alarms.forecast import Forecast
from dsa_core.alarms.policy import Policy
from dsa_core.alarms.risk import risk_of
from dsa_core.cohorts.cohort import Cohort
from dsa_core.cohorts.splits import SELECTIONS
from dsa_core.cohorts.variables import label_of
from dsa_core.errors import InputError
from dsa_core.locations import MODELS
from dsa_core.progress import Progress, silent
from dsa_core.storage import checksum, read_checked, writing
from dsa_core.survival import devices
from dsa_core.survival.card import Card
from dsa_core.survival.features import Encoder
from dsa_core.survival.inference import predict
from dsa_core.survival.network import Network
from dsa_core.timeline import SAME_TIME_HOURS, Events

_WEIGHTS, _POLICY = "weights.safetensors", "policy.json"
_REMEDY = "Restore the model's folder from a copy, or train it again with dsa train."


@dataclass(frozen=True, eq=False)
class Model:
    name: str
    card: Card
    policy: Policy
    encoder: Encoder
    networks: list[Network]
    # Digests of the patients that it was trained or tuned on.
    seen: NDArray[np.uint64]

    def adapt(self, cohort: Cohort) -> Cohort:
        """The cohort under this model's task: as it is, or without events if it cannot have any."""
        task, other = self.card.task, cohort.task
        if abs(task.step_hours - other.step_hours) > SAME_TIME_HOURS:
            raise InputError(
                f"Model {self.name} takes steps of {task.step_hours:g} h, and cohort {cohort.name} "
                f"has steps of {other.step_hours:g} h. Import it again with --task {task.name}."
            )
        if task.agrees_with(other):
            return cohort
        if cohort.could_label(task):
            raise InputError(
                f"Model {self.name} is for the task {task.name}, and cohort {cohort.name} is for "
                f"{other.name}. Import it again with --task {task.name}."
            )
        return replace(
            cohort,
            description=cohort.description.model_copy(update={"task": task}),
            timeline=replace(cohort.timeline, events=Events.none()),
        )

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
        lacking = [label_of(name) for name in self.card.variables if name not in cohort.values]
        return (
            [f"Not in this cohort, and treated as never measured: {', '.join(lacking)}."]
            if lacking
            else []
        )

    def hazards(
        self, cohort: Cohort, device: str = "auto", progress: Progress = silent
    ) -> NDArray[np.float32]:
        """Steps × horizons."""
        return predict(
            self.networks, self.encoder, self.adapt(cohort), devices.choose(device), progress
        )

    def forecast(
        self, cohort: Cohort, device: str = "auto", progress: Progress = silent
    ) -> Forecast:
        cohort = self.adapt(cohort)
        risk = risk_of(self.hazards(cohort, device, progress))
        return Forecast(risk, cohort.timeline, self.card.task.horizon, cohort.labelled)

    def save(self, folder: str | Path, overwrite: bool = False) -> None:
        weights = torch.nn.ModuleList(self.networks).state_dict()
        tensors = {name: weight.cpu().clone() for name, weight in weights.items()}
        tensors["quantiles"] = torch.from_numpy(self.encoder.quantiles)
        tensors["seen"] = torch.from_numpy(self.seen.view(np.int64))
        content = safetensors.torch.save(tensors)
        with writing(Path(folder), overwrite, MODELS.marker) as draft:
            (draft / _WEIGHTS).write_bytes(content)
            self.policy.write(draft / _POLICY)
            card = self.card.model_copy(update={"checksums": {_WEIGHTS: checksum(content)}})
            card.write(draft / MODELS.marker)

    @classmethod
    def load(cls, name: str | Path) -> Self:
        """Open a model by its folder or a known name."""
        folder = MODELS.find(name)
        card = Card.read(folder / MODELS.marker, _REMEDY)
        content = read_checked(folder / _WEIGHTS, card.checksums.get(_WEIGHTS), _REMEDY)
        tensors = safetensors.torch.load(content)
        encoder = Encoder(card.variables, tensors.pop("quantiles").numpy(), card.task)
        seen = tensors.pop("seen").numpy().view(np.uint64)
        members = range(card.settings.members)
        networks = [Network(encoder.width, card.task.horizon, card.settings) for _ in members]
        try:
            torch.nn.ModuleList(networks).load_state_dict(tensors)
        except RuntimeError as error:
            raise InputError(f"{folder}: the card does not fit the weights. {_REMEDY}") from error
        policy = Policy.read(folder / _POLICY, _REMEDY)
        return cls(folder.resolve().name, card, policy, encoder, networks, seen)
