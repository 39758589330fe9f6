"""`dsa ohca`: train, judge, adapt and ask the cardiac arrest models."""

from dataclasses import replace
from pathlib import Path
from typing import Annotated

import typer

from dsa_core.cli.terminal import AsJson, Overwrite, Seed, note, print_json, progress_bar
from dsa_core.support.errors import InputError

app = typer.Typer(
    help="Out-of-hospital cardiac arrest: the odds by minute of CPR.", no_args_is_help=True
)

Columns = Annotated[
    Path | None, typer.Option(help="A JSON column map, for a table with other names or codes.")
]
RegistryFile = Annotated[Path, typer.Argument(help="A CSV, Excel or Parquet file.")]
Out = Annotated[str, typer.Option(help="A folder, or a bare name for the app to list.")]
Compare = Annotated[
    bool, typer.Option("--compare", help="Also score the paper's other models (minutes).")
]
_MODEL_HELP = "A model folder or a known name."


@app.command()
def train(
    registry: RegistryFile,
    out: Out,
    columns: Columns = None,
    independent: Annotated[
        bool, typer.Option("--independent", help="Train each minute alone, as the paper does.")
    ] = False,
    all_predictors: Annotated[
        bool,
        typer.Option(
            "--all-predictors", help="Use the paper's 21, though some are recorded after the fact."
        ),
    ] = False,
    search: Annotated[bool, typer.Option(help="Run the paper's grid search first.")] = True,
    compare: Compare = False,
    keep_incomplete: Annotated[
        bool, typer.Option("--keep-incomplete", help="Keep patients who lack a predictor.")
    ] = False,
    test_year: Annotated[
        int | None, typer.Option(help="Test on this year and later. Default: the last year.")
    ] = None,
    publish_counts: Annotated[
        bool,
        typer.Option(
            "--publish-counts",
            help="Keep exact counts, however small, in the model's folder. For simulated patients.",
        ),
    ] = False,
    seed: Seed = 0,
    overwrite: Overwrite = False,
    as_json: AsJson = False,
) -> None:
    """Train the 122 minute models on a registry, and score them on its last year."""
    from dsa_core.cli import ohca_printing as printing
    from dsa_core.ohca.registry import read_registry
    from dsa_core.ohca.settings import Settings
    from dsa_core.ohca.store import MODELS

    folder = MODELS.destination(out, overwrite)
    included = read_registry(registry, columns, keep_incomplete)
    for remark in included.remarks():
        note(remark)

    from dsa_core.ohca import training

    settings = Settings(
        independent=independent, all_predictors=all_predictors, search=search, seed=seed
    )
    with progress_bar() as progress:
        model, evaluation = training.train(
            included, settings, test_year=test_year, compare=compare, progress=progress
        )
    if publish_counts:
        model = replace(model, card=model.card.model_copy(update={"counts": "published"}))
    model.save(folder, evaluation, overwrite)
    printing.print_model(model.card, evaluation, None, as_json)
    note(f"Saved to {folder}. Next: dsa ohca predict PATIENT.json --model {out}")


@app.command()
def evaluate(
    model: Annotated[str, typer.Argument(help=_MODEL_HELP)],
    registry: RegistryFile,
    columns: Columns = None,
    as_json: AsJson = False,
) -> None:
    """Judge a model and the published stopping rules on a registry of any size."""
    from dsa_core.cli import ohca_printing as printing
    from dsa_core.ohca.registry import read_registry

    included = read_registry(registry, columns, keep_incomplete=True)

    from dsa_core.ohca.audit import audit
    from dsa_core.ohca.model import Model

    loaded = Model.load(model)
    with progress_bar() as progress:
        found = audit(loaded, included, progress)
    printing.print_audit(found, as_json)


@app.command()
def calibrate(
    model: Annotated[str, typer.Argument(help=_MODEL_HELP)],
    registry: RegistryFile,
    out: Out,
    columns: Columns = None,
    seed: Seed = 0,
    overwrite: Overwrite = False,
    as_json: AsJson = False,
) -> None:
    """Adapt a model to a registry of any size, and report the cross-fitted gain."""
    from dsa_core.cli import ohca_printing as printing
    from dsa_core.ohca.audit import adapt
    from dsa_core.ohca.model import Model
    from dsa_core.ohca.registry import read_registry
    from dsa_core.ohca.store import MODELS, read_evaluation

    folder = MODELS.destination(out, overwrite)
    included, loaded = read_registry(registry, columns, keep_incomplete=True), Model.load(model)
    for remark in included.remarks():
        note(remark)
    with progress_bar() as progress:
        adapted, found = adapt(loaded, included, seed, progress)
    adapted.save(folder, read_evaluation(MODELS.find(model), loaded.card), overwrite)
    printing.print_adaptation(found, as_json)
    note(f"Saved to {folder}. Next: dsa ohca predict PATIENT.json --model {out}")


@app.command()
def fit(
    groups: Annotated[Path, typer.Argument(help="A table of patients and survivors by group.")],
    out: Out,
    source: Annotated[
        str, typer.Option(help="Whose patients they are, as the pages will say it.")
    ] = "Korea, 2013 to 2017",
    folds: Annotated[
        int, typer.Option(min=0, max=20, help="Fits that each hold some groups out. 0 skips them.")
    ] = 6,
    compare: Compare = False,
    seed: Seed = 0,
    overwrite: Overwrite = False,
    as_json: AsJson = False,
) -> None:
    """Fit a model to real group counts, as the default one was. This takes minutes."""
    from dsa_core.cli import ohca_printing as printing
    from dsa_core.ohca.groups import read_groups
    from dsa_core.ohca.reference import fit_reference
    from dsa_core.ohca.store import MODELS

    if folds == 1:
        raise InputError("One fold would hold out every group. Give --folds 0, or 2 or more.")
    folder, counts = MODELS.destination(out, overwrite), read_groups(groups)
    with progress_bar() as progress:
        model, evaluation = fit_reference(
            counts, source, folds=folds, compare=compare, seed=seed, progress=progress
        )
    model.save(folder, evaluation, overwrite)
    printing.print_model(model.card, evaluation, model.evidence, as_json)
    note(f"Saved to {folder}.")


@app.command()
def show(
    model: Annotated[str, typer.Argument(help=_MODEL_HELP)] = "ohca",
    baseline: Annotated[bool, typer.Option("--baseline", help="Add the baseline table.")] = False,
    as_json: AsJson = False,
) -> None:
    """Print a model's card and its scores."""
    from dsa_core.cli import ohca_printing as printing
    from dsa_core.ohca.store import MODELS, read_card, read_evaluation, read_evidence

    folder = MODELS.find(model)
    card = read_card(folder)
    evaluation, evidence = read_evaluation(folder, card), read_evidence(folder, card)
    printing.print_model(card, evaluation, evidence, as_json, baseline)


@app.command()
def predict(
    patients: Annotated[
        Path, typer.Argument(help="One patient as JSON, or a CSV, Excel or Parquet table.")
    ],
    model: Annotated[str, typer.Option(help=_MODEL_HELP)] = "ohca",
    minute: Annotated[int, typer.Option(min=0, max=60, help="The minute to read out.")] = 0,
    columns: Columns = None,
    out: Annotated[
        Path | None, typer.Option(help="Write every minute's odds to this .csv or .parquet file.")
    ] = None,
    overwrite: Overwrite = False,
    as_json: AsJson = False,
) -> None:
    """Give the chance of survival and of a good outcome if still in CPR, by minute."""
    from dsa_core.cli import ohca_printing as printing
    from dsa_core.ohca.assessment import assess, assess_table
    from dsa_core.ohca.model import Model
    from dsa_core.ohca.reading import read_cases
    from dsa_core.tables import check_table_path, write_table

    if out:
        check_table_path(out, overwrite)
        if out.resolve() == patients.resolve():
            raise InputError(f"{out} holds the patients. Write the odds to another file.")
    cases = read_cases(patients, columns)
    if cases.unread_columns:
        note(f"Columns that are not fields, and were not used: {', '.join(cases.unread_columns)}.")
    loaded = Model.load(model)
    if cases.single and not out:
        assessment = assess(loaded, cases.patients, minute)
        if as_json:
            print_json(assessment.model_dump(mode="json"))
        else:
            printing.print_assessment(assessment)
        return
    with progress_bar() as progress:
        table = cases.labels.join(assess_table(loaded, cases.patients, progress))
    if out:
        write_table(table, out, overwrite)
        note(f"Wrote the odds of {len(table):,} patients to {out}.")
    printing.print_cases(loaded.card, table, minute, as_json, listed=not out)
