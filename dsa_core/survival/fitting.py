"""From cohorts to a finished model: train, tune on validation stays, and score test stays last."""

import shlex
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from dsa_core.alarms.forecast import Forecast
from dsa_core.alarms.policy import Policy
from dsa_core.alarms.report import report
from dsa_core.alarms.scoring import Windows
from dsa_core.alarms.tuning import tune
from dsa_core.cohorts.cohort import Cohort
from dsa_core.cohorts.splits import SPLITS
from dsa_core.errors import InputError
from dsa_core.progress import Progress, silent
from dsa_core.survival import devices
from dsa_core.survival.card import Card, Data
from dsa_core.survival.examples import Examples
from dsa_core.survival.features import Encoder
from dsa_core.survival.model import Model
from dsa_core.survival.settings import Settings
from dsa_core.survival.training import train_network
from dsa_core.timeline import Timeline


def fit(
    cohorts: Sequence[Cohort],
    settings: Settings | None = None,
    *,
    device: str = "auto",
    progress: Progress = silent,
) -> Model:
    settings, chosen = settings or Settings(), devices.choose(device)
    _check_tasks(cohorts)
    task = cohorts[0].task
    progress("Preparing the stays", None)
    training = _with_events(cohorts, "train")
    validation = _with_events(cohorts, "validation")
    encoder = Encoder.fit(training)
    examples = Examples(training, encoder, chosen), Examples(validation, encoder, chosen)
    members = [
        train_network(*examples, task.horizon, settings, member, progress)
        for member in range(settings.members)
    ]
    card = Card(
        task=task,
        variables=encoder.variables,
        data=(),
        settings=settings,
        trained_on=devices.describe(chosen),
        validation_loss=tuple(tuple(round(loss, 6) for loss in losses) for _, losses in members),
        command=_command(cohorts, settings),
    )
    seen = np.unique(np.concatenate([part.patients() for part in training + validation]))
    model = Model(task.name, card, Policy(), encoder, [net.cpu() for net, _ in members], seen)

    progress("Tuning the alarm policy", None)
    risk = np.hstack([model.forecast(part, device).risk for part in validation])
    timeline = Timeline.joined([part.timeline for part in validation])
    model = replace(model, policy=tune(Forecast(risk, timeline, task.horizon)))

    progress("Scoring the test stays", None)
    data = tuple(_describe(model, cohort, device) for cohort in cohorts)
    return replace(model, card=card.model_copy(update={"data": data}))


def _check_tasks(cohorts: Sequence[Cohort]) -> None:
    first = cohorts[0]
    for cohort in cohorts:
        cohort.require_labels()
        if not cohort.task.agrees_with(first.task):
            raise InputError(
                f"Cohort {first.name} is for {first.task.name} and {cohort.name} for "
                f"{cohort.task.name}. Import both with the same --task."
            )


def _events(cohort: Cohort) -> int:
    return Windows(cohort.timeline, cohort.task.horizon).events


def _with_events(cohorts: Sequence[Cohort], split: str) -> list[Cohort]:
    parts = [part for cohort in cohorts if (part := cohort.split(split)).timeline.stays]
    if not any(map(_events, parts)):
        raise InputError(f"The {split} stays have no event to learn from. Use a larger cohort.")
    return parts


def _describe(model: Model, cohort: Cohort, device: str) -> Data:
    parts = {split: cohort.split(split) for split in SPLITS}
    test = parts["test"].select(np.flatnonzero(~model.has_seen(parts["test"])))
    return Data(
        source=cohort.description.source,
        command=f"{cohort.description.command} --out {shlex.quote(cohort.name)}",
        stays={split: part.timeline.stays for split, part in parts.items()},
        events={split: _events(part) for split, part in parts.items()},
        test=report(model.forecast(test, device), model.policy) if test.timeline.stays else None,
    )


def _command(cohorts: Sequence[Cohort], settings: Settings) -> str:
    """The command that trains this model again. Every setting is spelled out."""
    words = ["dsa", "train", *(cohort.name for cohort in cohorts)]
    for name, value in settings:
        words += [f"--{name.replace('_', '-')}", str(value)]
    return shlex.join([*words, "--out", f"my-{cohorts[0].task.name}"])
