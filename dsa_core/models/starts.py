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


def open_start(name: str | Path, cohort: Cohort | None = None) -> Model | Pretrained:
    """A model or a pretrained network, by its folder or known name.

    A model that came from a pretrained network serves as one for a `cohort` of another event.
    """
    if name in PRETRAINED.known() or Path(name, PRETRAINED.marker).is_file():
        return Pretrained.load(name)
    model = Model.load(name)
    other = cohort and not model.card.task.same_event(model.adapt(cohort).task)
    return Pretrained.of(model) if other and model.card.settings.rule_slots else model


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
