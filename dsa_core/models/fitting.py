"""From cohorts to a finished model: train, tune on validation stays, and score test stays last."""

import shlex
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from dsa_core.alarms.forecast import Forecast
from dsa_core.alarms.policy import Policy
from dsa_core.alarms.report import report
from dsa_core.alarms.scoring import Windows
from dsa_core.alarms.search import default_policy
from dsa_core.alarms.utility import best_threshold
from dsa_core.data.cohort import Cohort
from dsa_core.data.splits import SPLITS
from dsa_core.models.calibration import calibration, logit_shift
from dsa_core.models.card import Base, Card, Data
from dsa_core.models.features import Encoder, measured_per_day
from dsa_core.models.membership import Membership
from dsa_core.models.model import Model
from dsa_core.models.predictor import PREDICTORS, LossReport, Training, unreported
from dsa_core.models.settings import Settings, as_options, fine_tuning, settings_for
from dsa_core.support.errors import InputError
from dsa_core.support.progress import Progress, silent
from dsa_core.timeline import Timeline

_CALIBRATION_CELLS = 300_000_000


def fit(
    cohorts: Sequence[Cohort],
    settings: Settings | None = None,
    *,
    base: Model | None = None,
    device: str = "auto",
    progress: Progress = silent,
    on_loss: LossReport = unreported,
) -> Model:
    """Train a model, calibrate it, tune its policy on validation stays, and score the test stays.

    Args:
        cohorts: Of one task, with their splits.
        settings: By default the task's, or those for fine-tuning the `base`.
        base: A model to fine-tune a copy of.
        device: "auto", "cuda", "mps" or "cpu".
        progress: Told what is being done.
        on_loss: Told each member's validation losses as they come.
    """
    if base:
        cohorts = [base.adapt(cohort) for cohort in cohorts]
        learned, wanted = base.card.task, cohorts[0].task
        if not learned.same_event(wanted) and (wanted.rule_only or wanted.name != learned.name):
            raise InputError(f"Model {base.name} learned another event. Train a new one instead.")
    settings = settings or (
        fine_tuning(base.card.settings) if base else settings_for(cohorts[0].task)
    )
    model = fit_predictor(cohorts, settings, device, progress, base, on_loss)
    if model.card.gives_risk:
        progress("Calibrating", None)
        predictor, shift = model.predictor.shifted(
            lambda: logit_shift(_joined_forecast(model, _calibration_stays(cohorts), device))
        )
        model = replace(model.with_card(logit_shift=shift), predictor=predictor)
    progress("Tuning the alarm policy", None)
    validation = validation_forecast(model, cohorts, device)
    model = replace(model, policy=model.tie(default_policy(validation)))
    if model.card.task.utility:
        model = model.with_card(utility_threshold=best_threshold(validation))
    progress("Scoring the test stays", None)
    return model.with_card(data=tuple(_describe(model, cohort, device) for cohort in cohorts))


def fit_predictor(
    cohorts: Sequence[Cohort],
    settings: Settings,
    device: str,
    progress: Progress,
    base: Model | None = None,
    on_loss: LossReport = unreported,
) -> Model:
    """The first step of `fit`: a model that has no policy and no test metrics yet."""
    _check_tasks(cohorts)
    kind = PREDICTORS.named(settings.predictor)
    trained_on = kind.device_name(device)
    progress("Preparing the stays", None)
    training, validation = _with_events(cohorts, "train"), _with_events(cohorts, "validation")
    encoder = base.predictor.encoder if base else Encoder.fit(training, settings.detailed_inputs)
    given = Training(encoder, training, validation, settings, device, progress, on_loss)
    predictor, histories = kind.train(given, base.predictor if base else None)
    card = Card(
        task=encoder.task,
        variables=encoder.variables,
        per_day={} if encoder.scaled else measured_per_day(training, encoder.variables),
        scaled=encoder.scaled,
        output=predictor.output,
        base=base and Base(name=base.name, simulated=base.card.simulated),
        settings=settings,
        trained_on=trained_on,
        validation_loss=tuple(tuple(round(loss, 6) for loss in losses) for losses in histories),
        command=_command(cohorts, settings, base),
    )
    membership = Membership.of(training + validation, *([base.membership] if base else []))
    return Model(encoder.task.name, card, Policy(), predictor, membership)


def validation_forecast(model: Model, cohorts: Sequence[Cohort], device: str) -> Forecast:
    return _joined_forecast(model, _with_events(cohorts, "validation"), device)


def _calibration_stays(cohorts: Sequence[Cohort]) -> list[Cohort]:
    """Validation stays alone have too few events to fix a rate, so training stays join them."""
    cells = sum(cohort.timeline.steps * cohort.task.horizon for cohort in cohorts)
    every, parts = 1 + cells // _CALIBRATION_CELLS, []
    for cohort in cohorts:
        if len(stays := np.flatnonzero(cohort.stays["split"] != "test")[::every]):
            parts.append(cohort.select(stays))
    return parts


def _joined_forecast(model: Model, cohorts: Sequence[Cohort], device: str) -> Forecast:
    parts = [model.forecast(cohort, device) for cohort in cohorts]
    timeline = Timeline.joined([part.timeline for part in parts])
    return Forecast(
        np.hstack([part.risk for part in parts]),
        timeline,
        parts[0].horizon,
        output=model.card.output,
    )


def _check_tasks(cohorts: Sequence[Cohort]) -> None:
    first = cohorts[0]
    for cohort in cohorts:
        cohort.require_labels()
        if not cohort.task.agrees_with(first.task):
            raise InputError(
                f"Cohort {first.name} is for {first.task.name} and {cohort.name} for "
                f"{cohort.task.name}. Import both with the same --task."
            )
        if cohort.description.scaled != first.description.scaled:
            raise InputError(
                "Scaled benchmark features and measurements cannot be mixed. Leave one out."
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
    test = cohort.select(
        np.flatnonzero((cohort.stays["split"] == "test") & ~model.has_seen(cohort))
    )
    forecast = model.forecast(test, device) if test.timeline.stays else None
    return Data(
        source=cohort.description.source,
        command=f"{cohort.description.command} --out {shlex.quote(cohort.name)}",
        simulated=cohort.description.simulated,
        stays={split: part.timeline.stays for split, part in parts.items()},
        events={split: _events(part) for split, part in parts.items()},
        test=forecast and report(forecast, model.policy, model.card.utility_threshold),
        calibration=calibration(forecast) if forecast and model.card.gives_risk else None,
    )


def _command(cohorts: Sequence[Cohort], settings: Settings, base: Model | None) -> str:
    """The command that trains this model again. Every setting that it used is spelled out."""
    words = ["dsa", "train", *(cohort.name for cohort in cohorts)]
    words += ["--from", base.name] if base else []
    read = PREDICTORS[settings.predictor].reads
    words += as_options(settings.model_dump(include=read and {"predictor", *read}))
    return shlex.join([*words, "--out", f"my-{cohorts[0].task.name}"])
