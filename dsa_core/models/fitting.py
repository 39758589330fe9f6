"""From cohorts to a finished model: train, tune on validation stays, and score test stays last."""

import shlex
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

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
from dsa_core.models.card import CROSS_VALIDATED, SPLIT_RULE, Base, Card, Data
from dsa_core.models.features import Encoder, measured_per_day
from dsa_core.models.membership import Membership, apart_from_tests
from dsa_core.models.model import Model
from dsa_core.models.predictor import PREDICTORS, LossReport, Training, unreported
from dsa_core.models.pretraining.pretrained import Pretrained
from dsa_core.models.pretraining.transfer import Fold, transfer
from dsa_core.models.settings import Settings, as_options
from dsa_core.models.starts import Start, default_start, settings_from
from dsa_core.support.errors import InputError
from dsa_core.support.progress import Progress, silent
from dsa_core.support.stores import MODELS, ROOT
from dsa_core.timeline import Timeline

_CALIBRATION_CELLS = 300_000_000


def fit(
    cohorts: Sequence[Cohort],
    settings: Settings | None = None,
    *,
    base: Start = None,
    teachers: Sequence[Model] = (),
    hold_out: Sequence[Cohort] = (),
    device: str = "auto",
    progress: Progress = silent,
    on_loss: LossReport = unreported,
) -> Model:
    """Train a model, calibrate it, tune its policy on validation stays, and score the test stays.

    Args:
        cohorts: Of one task, with their splits.
        settings: By default those for fine-tuning the `base`, or else the task's.
        base: A model to fine-tune a copy of, or a pretrained network. Without it and `settings`,
            hourly measurements start from the shipped pretrained network.
        teachers: Models of the same event, whose mean risk the setting `distilling` pulls towards.
        hold_out: Cohorts to test it on too. It learns from none of their stays, under any id.
        device: "auto", "cuda", "mps" or "cpu".
        progress: Told what is being done.
        on_loss: Told each member's validation losses as they come.
    """
    if isinstance(base, Model):
        cohorts = [base.adapt(cohort) for cohort in cohorts]
    base = base or (None if settings else default_start(cohorts))
    settings = settings or settings_from(base, cohorts[0].task)
    cohorts = apart_from_tests(cohorts, hold_out)
    model, folds = fit_predictor(cohorts, settings, device, progress, base, on_loss, teachers)
    if model.card.gives_risk:
        progress("Calibrating", None)
        stays = folds if len(folds) > 1 else [Fold(model.predictor, _calibration_stays(cohorts))]
        predictor, shift = model.predictor.shifted(
            lambda: logit_shift(joined_forecast(model, stays, device))
        )
        model = replace(model.with_card(logit_shift=shift), predictor=predictor)
        folds = [Fold(each.shifted(lambda: shift)[0], stays) for each, stays in folds]
    progress("Tuning the alarm policy", None)
    validation = joined_forecast(model, folds, device)
    model = replace(model, policy=model.tie(default_policy(validation)))
    if model.card.task.utility:
        model = model.with_card(utility_threshold=best_threshold(validation))
    if len(folds) > 1:
        held = [cohort for fold in folds for cohort in fold.stays]
        model = model.with_card(cross_validated=_report(model, validation, held))
    progress("Scoring the test stays", None)
    return model.with_card(
        data=(
            *(_describe(model, base, cohort, device) for cohort in cohorts),
            *_external_tests(model, base, hold_out, device),
        ),
        command=_command(cohorts, settings, base, teachers, hold_out),
    )


def fit_predictor(
    cohorts: Sequence[Cohort],
    settings: Settings,
    device: str,
    progress: Progress,
    base: Start = None,
    on_loss: LossReport = unreported,
    teachers: Sequence[Model] = (),
) -> tuple[Model, list[Fold]]:
    """The first step of `fit`: a model without a policy or metrics, and the stays to tune it on."""
    _check_tasks(cohorts, [each for each in (base, *teachers) if isinstance(each, Model)])
    _check_teachers(teachers, settings)
    kind = PREDICTORS.named(settings.predictor)
    trained_on = kind.device_name(device)
    progress("Preparing the stays", None)
    training, validation = _split(cohorts, "train"), _split(cohorts, "validation")
    _require_events(training, "train")
    encoder = (
        base.predictor.encoder
        if isinstance(base, Model)
        else Encoder.fit(training, settings.detailed_inputs, settings.rule_slots)
    )
    taught_by = [teacher.predictor for teacher in teachers]
    given = Training(encoder, training, validation, settings, device, progress, on_loss, taught_by)
    if isinstance(base, Pretrained):
        predictor, losses, folds = transfer(base, given)
        histories = [losses]
    else:
        _require_events(validation, "validation")
        predictor, histories = kind.train(given, base.predictor if base else None)
        folds = [Fold(predictor, validation)]
    card = Card(
        task=encoder.task,
        variables=encoder.variables,
        per_day={} if encoder.scaled else measured_per_day(training, encoder.variables),
        scaled=encoder.scaled,
        output=predictor.output,
        base=_base(base) if base else None,
        teachers=tuple(map(_base, teachers)),
        split=CROSS_VALIDATED if len(folds) > 1 else SPLIT_RULE,
        settings=predictor.settings,
        trained_on=trained_on,
        validation_loss=tuple(tuple(round(loss, 6) for loss in losses) for losses in histories),
    )
    earlier = [each.membership for each in (base, *teachers) if each]
    membership = Membership.of(training + validation, *earlier)
    return Model(encoder.task.name, card, Policy(), predictor, membership), folds


def joined_forecast(model: Model, folds: Sequence[Fold], device: str) -> Forecast:
    """Of each fold's stays under its predictor, end to end."""
    parts = [
        replace(model, predictor=predictor).forecast(cohort, device)
        for predictor, cohorts in folds
        for cohort in cohorts
    ]
    timeline = Timeline.joined([part.timeline for part in parts])
    risk = np.hstack([part.risk for part in parts])
    return Forecast(risk, timeline, parts[0].horizon, output=model.card.output)


def _calibration_stays(cohorts: Sequence[Cohort]) -> list[Cohort]:
    """Validation stays alone have too few events to fix a rate, so training stays join them."""
    cells = sum(cohort.timeline.steps * cohort.task.horizon for cohort in cohorts)
    every, parts = 1 + cells // _CALIBRATION_CELLS, []
    for cohort in cohorts:
        if len(stays := np.flatnonzero(cohort.stays["split"] != "test")[::every]):
            parts.append(cohort.select(stays))
    return parts


def _check_tasks(cohorts: Sequence[Cohort], models: Sequence[Model]) -> None:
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
    for model in models:
        learned, wanted = model.card.task, first.task
        if not learned.same_event(wanted) and (wanted.rule_only or wanted.name != learned.name):
            raise InputError(
                f"Model {model.name} learned another event than that of cohort {first.name}. "
                "Start from the pretrained network, which serves any event."
            )


def _check_teachers(teachers: Sequence[Model], settings: Settings) -> None:
    if teachers and not settings.distilling:
        raise InputError("A teacher needs a weight. Give --distilling, such as 1.")
    outputs = {teacher.predictor.output for teacher in teachers}
    if len(outputs) > 1 or "score" in outputs:
        raise InputError("Teachers must all give hazards, or all a risk. Leave one out.")


def _events(cohort: Cohort) -> int:
    return Windows(cohort.timeline, cohort.task.horizon).events


def _split(cohorts: Sequence[Cohort], split: str) -> list[Cohort]:
    return [part for cohort in cohorts if (part := cohort.split(split)).timeline.stays]


def _require_events(parts: Sequence[Cohort], split: str) -> None:
    if not any(map(_events, parts)):
        raise InputError(f"The {split} stays have no event to learn from. Use a larger cohort.")


def _report(model: Model, forecast: Forecast, stays: Sequence[Cohort]) -> dict[str, Any]:
    patients = np.concatenate([cohort.patients() for cohort in stays])
    return report(forecast, model.policy, model.card.utility_threshold, patients)


def _describe(model: Model, base: Start, cohort: Cohort, device: str) -> Data:
    parts = {split: cohort.split(split) for split in SPLITS}
    data = Data(
        source=cohort.description.source,
        command=f"{cohort.description.command} --out {shlex.quote(cohort.name)}",
        simulated=cohort.description.simulated,
        stays={split: part.timeline.stays for split, part in parts.items()},
        events={split: _events(part) for split, part in parts.items()},
        test=None,
    )
    test = cohort.select(
        np.flatnonzero((cohort.stays["split"] == "test") & ~model.has_seen(cohort))
    )
    if not test.timeline.stays:
        return data
    forecast = model.forecast(test, device)
    found: dict[str, Any] = {"test": _report(model, forecast, [test])}
    if model.card.gives_risk:
        found["calibration"] = calibration(forecast)
    if isinstance(base, Model):
        found["base_test"] = _report(base, base.forecast(test, device), [test])
    return data.model_copy(update=found)


def _external_tests(
    model: Model, base: Start, hold_out: Sequence[Cohort], device: str
) -> Iterator[Data]:
    """Each real cohort that was held out and has the event, with all of its stays as a test."""
    task = model.card.task
    for cohort in hold_out:
        if cohort.task.step_hours != task.step_hours or cohort.description.simulated:
            continue
        if (test := cohort.under(task)).labelled:
            test = replace(test, stays=test.stays.assign(split="test"))
            yield _describe(model, base, test, device).model_copy(update={"command": ""})


def _base(start: Model | Pretrained) -> Base:
    """With the commands that make it, unless it is shipped."""
    if (ROOT / MODELS.shipped / start.name).is_dir():
        return Base(name=start.name, simulated=start.simulated)
    commands = (
        start.card.commands if isinstance(start, Model) else "\n".join(start.description.commands)
    )
    named = f"{commands.rpartition(' --out ')[0]} --out {shlex.quote(start.name)}"
    return Base(name=start.name, simulated=start.simulated, commands=named)


def _command(
    cohorts: Sequence[Cohort],
    settings: Settings,
    base: Start,
    teachers: Sequence[Model],
    hold_out: Sequence[Cohort],
) -> str:
    """The command that trains this model again. Every setting that it used is spelled out."""
    words = ["dsa", "train", *(cohort.name for cohort in cohorts)]
    words += ["--from", base.name] if base else []
    words += [word for each in teachers for word in ("--teacher", each.name)]
    words += [word for each in hold_out for word in ("--hold-out", each.name)]
    read = PREDICTORS[settings.predictor].reads
    words += as_options(settings.model_dump(include=read and {"predictor", *read}))
    return shlex.join([*words, "--out", f"my-{cohorts[0].task.name}"])
