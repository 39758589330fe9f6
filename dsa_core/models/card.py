"""A model's card: what it predicts, what it learned from, and how it did."""

import hashlib
from collections.abc import Iterable
from pathlib import Path
from typing import Any, Self

from pydantic import Field

from dsa_core.curves import Output, logit_of
from dsa_core.data.tasks import Task
from dsa_core.data.tasks.released import upgraded_task
from dsa_core.models.settings import OF_FORMAT_1, Settings, as_options
from dsa_core.support.storage import Document, Frozen
from dsa_core.support.stores import MODELS
from dsa_core.timeline import Floats

REMEDY = "Restore the model's folder from a copy, or train it again with dsa train."
SPLIT_RULE = (
    "By patient: 70% train, 15% validation and 15% test from a hash of the id, unless the source "
    "brings its own. Validation stays stop the training and tune the policy."
)
CROSS_VALIDATED = (
    "By patient: 15% test from a hash of the id, unless the source brings its own. The others are "
    "cross-validated to stop the training, weigh the trees and tune the policy."
)


def variables_checksum(names: Iterable[str]) -> str:
    """The weights are right only for these variables in this order."""
    return hashlib.sha256("\n".join(names).encode()).hexdigest()


class Calibration(Frozen):
    """Predicted against observed risk, on scored steps."""

    # By horizon: the mean risk F(k), and the share of steps with an onset by then.
    hours: tuple[float, ...]
    predicted: tuple[float, ...]
    observed: tuple[float, ...]
    # The same pairs at the full horizon, for groups of steps with rising risk.
    groups: tuple[tuple[float, float], ...]


class Data(Frozen):
    """One cohort's part in a model, with counts by split."""

    source: str
    command: str
    simulated: bool = False
    stays: dict[str, int]
    events: dict[str, int]
    # The metrics of `dsa evaluate` on its test stays, under the tuned policy.
    test: dict[str, Any] | None
    calibration: Calibration | None = None
    # The same metrics for the model that was fine-tuned, on the same stays under its own policy.
    base_test: dict[str, Any] | None = None


class Base(Frozen):
    """A model that another was fine-tuned from, or taught by."""

    name: str
    simulated: bool
    # What makes it, a line each, unless it is shipped.
    commands: str = ""


class Recalibration(Frozen):
    """Maps the logit of each of a predictor's outputs to `intercept` + `slope` · logit.

    A score on a scale of its own, such as a vendor's, stands in place of the logit.
    """

    intercept: float
    slope: float
    # The model that was recalibrated, the cohort, and the command that does it again.
    model: str = ""
    cohort: str = ""
    command: str = ""
    simulated: bool = False
    stays: int = 0
    events: int = 0
    # Calibration metrics with their intervals. Those `after` are cross-fitted by patient.
    before: dict[str, Any] | None = None
    after: dict[str, Any] | None = None

    def apply(self, output: Floats, is_share: bool = True) -> Floats:
        """The probabilities for outputs that lie between 0 and 1, or else for plain scores."""
        from scipy.special import expit

        return expit(self.intercept + self.slope * (logit_of(output) if is_share else output))


class Card(Document):
    format_version: int = 3
    task: Task
    variables: tuple[str, ...]
    # Whether it reads another pipeline's scaled features, and not measurements.
    scaled: bool = False
    output: Output
    # By variable: how often a patient-day it was measured in the training stays.
    per_day: dict[str, float] = Field(default_factory=dict)
    data: tuple[Data, ...] = ()
    base: Base | None = None
    teachers: tuple[Base, ...] = ()
    split: str = SPLIT_RULE
    settings: Settings
    trained_on: str = ""
    # By member: the validation loss after each epoch. The weights are those of the lowest.
    validation_loss: tuple[tuple[float, ...], ...] = ()
    # The metrics of the training and validation stays, each under a copy that did not learn it.
    cross_validated: dict[str, Any] | None = None
    # What was added to every logit to calibrate the model.
    logit_shift: float = 0
    # What `dsa calibrate` fitted. The model applies it to whatever its predictor gives.
    recalibration: Recalibration | None = None
    # For a task with a utility: the threshold with the best utility on validation stays.
    utility_threshold: float | None = None
    command: str = ""
    checksums: dict[str, str] = Field(default_factory=dict)
    variables_checksum: str = ""
    # A random name for the private list of the stays that it learned from.
    membership_key: str = Field("", pattern="^[0-9a-f]*$")

    @property
    def simulated(self) -> bool:
        return any(
            part.simulated
            for part in (*self.data, self.base, *self.teachers, self.recalibration)
            if part
        )

    @classmethod
    def upgraded(cls, content: dict[str, Any]) -> dict[str, Any]:
        if content["format_version"] == 1:
            content = content | {
                "settings": OF_FORMAT_1 | content["settings"],
                "command": " ".join([content["command"], *as_options(OF_FORMAT_1)]),
            }
        # Formats 1 and 2 list the variables a second time in `per_day`, unless they are scaled.
        listed = content.get("per_day") or content["variables"]
        return content | {
            "task": upgraded_task(content["task"]),
            "scaled": not content.get("per_day"),
            "variables_checksum": variables_checksum(listed),
            "output": {"eep": "risk", "lightgbm": "risk", "tls": "score"}.get(
                content["settings"]["objective"], "hazards"
            ),
        }

    @classmethod
    def of(cls, folder: Path) -> Self:
        return cls.read(folder / MODELS.marker, REMEDY)

    @property
    def sources(self) -> tuple[str, ...]:
        """Of the cohorts that it learned from, and not those that it was only tested on."""
        return tuple(data.source for data in self.data if data.stays["train"])

    @property
    def gives_risk(self) -> bool:
        """Whether its output is a probability."""
        return self.output != "score"

    @property
    def commands(self) -> str:
        """What makes its cohorts and then the model, a line each."""
        lines = [data.command for data in self.data]
        earlier = filter(None, (self.base, *self.teachers))
        lines += [line for each in earlier for line in each.commands.splitlines()]
        lines += [self.command, self.recalibration.command if self.recalibration else ""]
        return "\n".join(filter(None, dict.fromkeys(lines)))
