"""What a training starts from: nothing, a model of the same event, or a pretrained network."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from dsa_core.data.cohort import Cohort
from dsa_core.data.tasks import Task
from dsa_core.models.model import Model
from dsa_core.models.pretraining.pretrained import Pretrained
from dsa_core.models.pretraining.transfer import transfer_settings
from dsa_core.models.settings import Settings, fine_tuning, settings_for
from dsa_core.support.stores import PRETRAINED

Start = Model | Pretrained | None


def open_start(name: str | Path) -> Model | Pretrained:
    """A model or a pretrained network, by its folder or known name."""
    pretrained = name in PRETRAINED.known() or Path(name, PRETRAINED.marker).is_file()
    return Pretrained.load(name) if pretrained else Model.load(name)


def default_start(cohorts: Sequence[Cohort]) -> Pretrained | None:
    """The shipped pretrained network, for stays of the kind that it knows: hourly measurements."""
    suits = all(each.task.step_hours == 1 and not each.description.scaled for each in cohorts)
    return Pretrained.load(PRETRAINED.folder_of("pretrained")) if suits else None


def settings_from(start: Start, task: Task, preset: str = "default", **given: Any) -> Settings:
    """The settings that suit the start, and over them whatever is given and is not None."""
    if isinstance(start, Pretrained):
        return transfer_settings(start, task, **given)
    if start:
        return fine_tuning(start.card.settings, **given)
    return settings_for(task, preset, **given)
