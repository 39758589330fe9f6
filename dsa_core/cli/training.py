"""`dsa train`."""

from typing import Annotated, Any

import typer

from dsa_core.cli.options import Destination, Device, Preset
from dsa_core.cli.terminal import AsJson, Overwrite, Seed, print_json, progress_bar

HoldOut = Annotated[
    list[str] | None,
    typer.Option(metavar="COHORT", help="Keep its stays out of training, as a test."),
]
PublicData = Annotated[
    bool, typer.Option("--public-data", help="List its training stays beside its folder.")
]


def _setting(text: str) -> Any:
    return typer.Option(help=text, rich_help_panel="Network and training")


def train(
    context: typer.Context,
    cohorts: Annotated[list[str], typer.Argument(metavar="COHORT...", help="Cohorts of one task.")],
    out: Destination,
    objective: Annotated[
        str | None, typer.Option(help="survtls (the default), survival, eep, tls or lightgbm.")
    ] = None,
    predictor: Annotated[
        str | None, typer.Option(help="network, trees, blend, or one from a plug-in.")
    ] = None,
    base: Annotated[
        str | None,
        typer.Option("--from", metavar="MODEL", help="Fine-tune a copy of this, or of pretrained."),
    ] = None,
    teachers: Annotated[
        list[str] | None, typer.Option("--teacher", metavar="MODEL", help="Distil this model.")
    ] = None,
    hold_out: HoldOut = None,
    public_data: PublicData = False,
    preset: Preset = "default",
    device: Device = "auto",
    seed: Seed = 0,
    overwrite: Overwrite = False,
    as_json: AsJson = False,
    epochs: Annotated[int | None, _setting("The most passes over the training stays.")] = None,
    patience: Annotated[int | None, _setting("Epochs without gain before stopping.")] = None,
    members: Annotated[int | None, _setting("Networks whose hazards are averaged.")] = None,
    cell: Annotated[str | None, _setting("The recurrent layers: lstm or gru.")] = None,
    hidden: Annotated[int | None, _setting("Units in each layer.")] = None,
    layers: Annotated[int | None, _setting("Recurrent layers.")] = None,
    detailed_inputs: Annotated[bool | None, _setting("Finer inputs on time and rule.")] = None,
    lengthscale: Annotated[float | None, _setting("survTLS's l: more is less smoothing.")] = None,
    tls_gamma: Annotated[float | None, _setting("TLS's decay per hour.")] = None,
    truncation: Annotated[
        str | None, _setting("Hazards trained: horizon, longest, or hours.")
    ] = None,
    bias_init: Annotated[bool | None, _setting("Start each output at its mean target.")] = None,
    censor_discharge: Annotated[bool | None, _setting("Treat every stay as cut off.")] = None,
    plain: Annotated[bool | None, _setting("Linear embedding, GRU, no shared logit.")] = None,
    rule_slots: Annotated[bool | None, _setting("Read the rule as in pretraining.")] = None,
    blending: Annotated[float | None, _setting("The weight of the trees in a blend.")] = None,
    dropout: Annotated[float | None, _setting("Dropout around the recurrent layers.")] = None,
    variable_dropout: Annotated[float | None, _setting("Chance to hide a variable.")] = None,
    l1: Annotated[float | None, _setting("L1 penalty on the embedding.")] = None,
    forecasting: Annotated[float | None, _setting("Weight of the forecasting loss.")] = None,
    related_events: Annotated[float | None, _setting("Weight of states like the event.")] = None,
    distilling: Annotated[float | None, _setting("Weight of the teachers, or of LightGBM.")] = None,
    quiet_stays: Annotated[
        float | None, _setting("Event-free stays an epoch, for each with one. 0: all.")
    ] = None,
    optimiser: Annotated[str | None, _setting("muon or adamw.")] = None,
    learning_rate: Annotated[float | None, _setting("The optimiser's step size.")] = None,
    rate_growth: Annotated[float | None, _setting("Its factor after each epoch.")] = None,
    weight_decay: Annotated[float | None, _setting("The optimiser's weight decay.")] = None,
    batch_steps: Annotated[int | None, _setting("Time steps in a batch.")] = None,
    batch_stays: Annotated[int | None, _setting("Stays in a batch, in place of steps.")] = None,
    gradient_clip: Annotated[float | None, _setting("The largest gradient norm.")] = None,
    averaging: Annotated[float | None, _setting("Epochs over which weights are averaged.")] = None,
    mixed_precision: Annotated[bool | None, _setting("Train in 16 bits.")] = None,
) -> None:
    """Train a model, tune its alarm policy on validation stays, and score it on test stays.

    Hourly measurements start from the pretrained network, and cross-validation chooses how far to
    retrain it and blend it with trees. A preset or any setting trains a new network instead.
    """
    from dsa_core.cli.evaluating import print_report
    from dsa_core.data.cohort import Cohort
    from dsa_core.models.fitting import fit
    from dsa_core.models.membership import membership_file
    from dsa_core.models.model import Model
    from dsa_core.models.settings import Settings
    from dsa_core.models.starts import default_start, open_start, settings_from
    from dsa_core.reporting.cards import method_in_words
    from dsa_core.support.stores import MODELS
    from dsa_core.support.writing import check_free

    folder = MODELS.destination(out, overwrite)
    if not public_data:
        check_free(membership_file(""), overwrite)
    loaded = [Cohort.load(name) for name in cohorts]
    given = {name: context.params.get(name) for name in Settings.model_fields}
    described = preset != "default" or any(v is not None for k, v in given.items() if k != "seed")
    start = open_start(base, loaded[0]) if base else None if described else default_start(loaded)
    settings = settings_from(start, loaded[0].task, preset, **given)
    others: dict[str, Any] = {
        "teachers": list(map(Model.load, teachers or ())),
        "hold_out": list(map(Cohort.load, hold_out or ())),
    }
    with progress_bar() as progress:
        model = fit(loaded, settings, base=start, device=device, progress=progress, **others)
    model.save(folder, overwrite, public_data)
    if as_json:
        print_json(
            {"model": str(folder), "policy": model.policy.settings()} | model.card.model_dump()
        )
        return
    card = model.card
    reports = [("Cross-validated, on the training and validation stays", card.cross_validated)]
    for data in card.data:
        reports.append((f"Test stays of {data.source}, before fine-tuning", data.base_test))
        reports.append((f"Test stays of {data.source}", data.test))
    for title, report in reports:
        if report:
            typer.echo(title)
            print_report(report, card.task.horizon_hours)
    typer.echo(f"{method_in_words(card)} Trained on {card.trained_on}. Saved to {folder}")


def pretrain(
    cohorts: Annotated[list[str], typer.Argument(metavar="COHORT...", help="Hourly cohorts.")],
    out: Destination,
    updates: Annotated[int, typer.Option(min=1, help="Batches to learn from.")] = 3000,
    never: Annotated[
        list[str] | None, typer.Option(metavar="RULE", help="Draw no rule of this one's form.")
    ] = None,
    hold_out: HoldOut = None,
    public_data: PublicData = False,
    device: Device = "auto",
    seed: Seed = 0,
    overwrite: Overwrite = False,
) -> None:
    """Pretrain a network on many rules at once, for dsa train --from."""
    from dsa_core.data.cohort import Cohort
    from dsa_core.models.pretraining import training
    from dsa_core.support.stores import PRETRAINED

    folder = PRETRAINED.destination(out, overwrite)
    loaded, held = list(map(Cohort.load, cohorts)), list(map(Cohort.load, hold_out or ()))
    with progress_bar() as progress:
        pretrained = training.pretrain(
            loaded,
            updates,
            never=never or (),
            hold_out=held,
            seed=seed,
            device=device,
            progress=progress,
        )
    pretrained.save(folder, overwrite, public_data)
    typer.echo(f"It read {pretrained.description.steps:,} steps. Saved to {folder}")
