"""The pretrained network: its files, and its weights fitted to another cohort's inputs."""

import math
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np
import safetensors.torch
import torch
from pydantic import Field
from torch import Tensor

from dsa_core.models.features import Encoder, input_places
from dsa_core.models.membership import Membership
from dsa_core.models.model import Model
from dsa_core.models.predictors.blend import Blend
from dsa_core.models.predictors.network import Ensemble
from dsa_core.models.predictors.network.architecture import Network, packed
from dsa_core.models.settings import Settings
from dsa_core.support.errors import InputError
from dsa_core.support.storage import Document, checksums, read_checked
from dsa_core.support.stores import PRETRAINED
from dsa_core.timeline import step_at_or_after

_WEIGHTS = "weights.safetensors"
_REMEDY = "Restore its folder from a copy, or make it again with dsa pretrain."


class Description(Document):
    """What `pretrained.json` says."""

    variables: tuple[str, ...]
    settings: Settings
    sources: tuple[str, ...]
    simulated: bool
    # How many steps it read, each under one rule, and the rules whose form it never saw.
    steps: int = 0
    never: tuple[str, ...] = ()
    trained_on: str
    validation_loss: tuple[float, ...] = ()
    commands: tuple[str, ...]
    checksums: dict[str, str] = Field(default_factory=dict)
    membership_key: str = Field("", pattern="^[0-9a-f]*$")


@dataclass(frozen=True, eq=False)
class Pretrained:
    """A network on an hourly grid that gives the hazards of whichever rule is in its slots."""

    name: str
    description: Description
    weights: dict[str, Tensor]
    membership: Membership

    @classmethod
    def of(cls, model: Model) -> Self:
        """The first network of a model that reads rule slots, with all that it has learned."""
        card, predictor = model.card, model.predictor
        ensemble = predictor.network if isinstance(predictor, Blend) else predictor
        if not (isinstance(ensemble, Ensemble) and card.task.step_hours == 1):
            raise InputError(f"Model {model.name} has no hourly network to start from.")
        description = Description(
            variables=card.variables,
            settings=card.settings.model_copy(update={"predictor": Ensemble.name, "members": 1}),
            sources=card.sources,
            simulated=card.simulated,
            trained_on=card.trained_on,
            commands=tuple(card.commands.splitlines()),
        )
        return cls(model.name, description, ensemble.members[0].state_dict(), model.membership)

    @property
    def simulated(self) -> bool:
        return self.description.simulated

    def network_for(self, encoder: Encoder) -> Network:
        """The network on that encoder's inputs and horizons. A new variable starts unheeded."""
        known, task = input_places(self.description.variables), encoder.task
        inputs = [known.get(name, -1) for name in input_places(encoder.variables)]
        hours = step_at_or_after(np.arange(1, task.horizon + 1) * task.step_hours, 1)
        outputs = np.minimum(hours, len(self.weights["head.bias"])) - 1
        embedding = torch.nn.functional.pad(self.weights["embedding.weight"], (0, 1))
        fitted = {
            "embedding.weight": embedding[:, inputs],
            "head.weight": self.weights["head.weight"][outputs],
            "head.bias": self.weights["head.bias"][outputs] + math.log(task.step_hours),
        }
        network = Network(encoder.width, task.horizon, self.description.settings)
        network.load_state_dict(self.weights | fitted)
        return network

    def save(self, folder: Path, overwrite: bool = False, public: bool = False) -> None:
        """As `Model.save`."""
        with PRETRAINED.writing(folder, overwrite) as draft:
            (draft / _WEIGHTS).write_bytes(packed(self.weights))
            key = self.membership.store(folder, self.description.membership_key, public)
            sealed = {"checksums": checksums(draft), "membership_key": key}
            self.description.model_copy(update=sealed).write(draft / PRETRAINED.marker)

    @classmethod
    def load(cls, name: str | Path = "pretrained") -> Self:
        """Open one by its folder or a known name. By default, the shipped one."""
        folder = PRETRAINED.find(name).resolve()
        description = Description.read(folder / PRETRAINED.marker, _REMEDY)
        content = read_checked(folder / _WEIGHTS, description.checksums.get(_WEIGHTS), _REMEDY)
        membership = Membership.find(folder, description.membership_key)
        return cls(folder.name, description, safetensors.torch.load(content), membership)
