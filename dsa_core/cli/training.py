"""`dsa train`."""

from typing import Annotated, Any

import typer

from dsa_core.cli.options import Destination, Device, Preset
from dsa_core.cli.terminal import AsJson, Overwrite, Seed, print_json, progress_bar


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
        str | None, typer.Option(help="network (the default), trees, blend, or one from a plug-in.")
    ] = None,
    public_data: Annotated[
        bool, typer.Option("--public-data", help="List its training stays beside its folder.")
    ] = False,
    base: Annotated[
        str | None, typer.Option("--from", metavar="MODEL", help="Fine-tune a copy of this model.")
    ] = None,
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
    distilling: Annotated[float | None, _setting("Weight of agreeing with LightGBM.")] = None,
    quiet_stays: Annotated[
        float | None, _setting("Event-free stays an epoch, for each with one. 0: all.")
    ] = None,
    optimiser: Annotated[str | None, _setting("muon or adamw.")] = None,
    learning_rate: Annotated[float | None, _setting("The optimiser's step size.")] = None,
    weight_decay: Annotated[float | None, _setting("The optimiser's weight decay.")] = None,
    batch_steps: Annotated[int | None, _setting("Time steps in a batch.")] = None,
    batch_stays: Annotated[int | None, _setting("Stays in a batch, in place of steps.")] = None,
    gradient_clip: Annotated[float | None, _setting("The largest gradient norm.")] = None,
    averaging: Annotated[float | None, _setting("Epochs over which weights are averaged.")] = None,
    mixed_precision: Annotated[bool | None, _setting("Train in 16 bits.")] = None,
) -> None:
    """Train a model, tune its alarm policy on validation stays, and score it on test stays."""
    from dsa_core.cli.evaluating import print_report
    from dsa_core.data.cohort import Cohort
    from dsa_core.models.fitting import fit
    from dsa_core.models.membership import membership_file
    from dsa_core.models.model import Model
    from dsa_core.models.settings import Settings, fine_tuning, settings_for
    from dsa_core.support.stores import MODELS
    from dsa_core.support.writing import check_free

    folder = MODELS.destination(out, overwrite)
    if not public_data:
        check_free(membership_file(""), overwrite)
    loaded = [Cohort.load(name) for name in cohorts]
    given = {name: context.params.get(name) for name in Settings.model_fields}
    start = Model.load(base) if base else None
    settings = (
        fine_tuning(start.card.settings, **given)
        if start
        else settings_for(loaded[0].task, preset, **given)
    )
    with progress_bar() as progress:
        model = fit(loaded, settings, base=start, device=device, progress=progress)
    model.save(folder, overwrite, public_data)
    if as_json:
        print_json(
            {"model": str(folder), "policy": model.policy.settings()} | model.card.model_dump()
        )
        return
    for data in model.card.data:
        if data.test:
            typer.echo(f"Test stays of {data.source}")
            print_report(data.test, model.card.task.horizon_hours)
    typer.echo(f"Trained on {model.card.trained_on}. Saved to {folder}")
