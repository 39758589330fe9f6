"""`dsa study`."""

import shlex
from typing import Annotated

import typer

from dsa_core.cli.options import CohortName, Device, Preset
from dsa_core.cli.terminal import AsJson, note, print_json, print_section, progress_bar

# The options that decide a study's figures.
_RECORDED = ("seeds", "preset", "epochs", "hidden", "train_stays", "only")


def study(
    context: typer.Context,
    cohort: CohortName,
    seeds: Annotated[int, typer.Option(min=1, max=1000, help="Runs of each variant.")] = 10,
    out: Annotated[
        str | None, typer.Option(help="A folder or a bare name. By default COHORT-study.")
    ] = None,
    preset: Preset = "small",
    epochs: Annotated[int | None, typer.Option(help="The most epochs of a run.")] = None,
    hidden: Annotated[int | None, typer.Option(help="Units in each layer.")] = None,
    train_stays: Annotated[int | None, typer.Option(min=1, help="Train on a subsample.")] = None,
    only: Annotated[
        str | None, typer.Option(help="Some variants, as in eep,survival,survtls.")
    ] = None,
    device: Device = "auto",
    jobs: Annotated[int | None, typer.Option(min=1, help="Runs at a time.")] = None,
    scheduler: Annotated[
        str | None,
        typer.Option(metavar="ADDRESS", help="Send the runs, and the cohort, to a Dask cluster."),
    ] = None,
    overwrite: Annotated[
        bool, typer.Option("--overwrite", help="Start again, not resume.")
    ] = False,
    as_json: AsJson = False,
) -> None:
    """Rerun the DSA paper's experiments on a cohort. The same command resumes them."""
    from dsa_core.data.cohort import Cohort
    from dsa_core.models.settings import as_options, settings_for
    from dsa_core.study import summary
    from dsa_core.study.results import STUDIES, VARIANTS
    from dsa_core.study.running import run_study
    from dsa_core.support.writing import check_free

    stays = Cohort.load(cohort)
    folder = STUDIES.place(out or f"{stays.name}-study")
    check_free(folder / STUDIES.marker, overwrite=True)
    words = as_options({name: context.params[name] for name in _RECORDED})
    making = f"{stays.description.command} --out {shlex.quote(stays.name)}"
    with progress_bar() as progress:
        result = run_study(
            stays,
            folder,
            settings_for(stays.task, preset, epochs=epochs, hidden=hidden),
            seeds=seeds,
            variants=[name.strip() for name in only.split(",")] if only else tuple(VARIANTS),
            train_stays=train_stays,
            device=device,
            jobs=jobs,
            scheduler=scheduler,
            overwrite=overwrite,
            command=f"{making}\n{shlex.join(['dsa', 'study', stays.name, *words])}",
            progress=progress,
        )
    note(f"Saved to {folder}. The app's Models page draws the figures of studies with a bare name.")
    if as_json:
        print_json(summary.as_data(result))
        return
    typer.echo(summary.in_words(result))
    for table in summary.tables(result).values():
        print_section(table.title, table.text())
