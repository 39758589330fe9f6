"""`dsa simulate`: data to try the product on, where no open data exists."""

from pathlib import Path
from typing import Annotated

import typer

from dsa_core.cli.terminal import Overwrite, Seed, note, progress_bar
from dsa_core.support.errors import InputError

_ICU_STAYS = 3000
_OHCA = "Cardiac arrest only"


def simulate(
    task: Annotated[
        str, typer.Argument(help="circulatory-5min, ventilation-5min, decompensation or ohca.")
    ],
    out: Annotated[
        str, typer.Option(help="A cohort's folder or bare name. For ohca, a .csv or .parquet file.")
    ],
    stays: Annotated[
        int | None,
        typer.Option(
            min=1, max=2_000_000, help="By default 3,000, or for ohca the published 49,669."
        ),
    ] = None,
    seed: Seed = 0,
    excluded: Annotated[
        float,
        typer.Option(
            min=0,
            max=1,
            help="The share of records that the paper would exclude.",
            rich_help_panel=_OHCA,
        ),
    ] = 0,
    truth: Annotated[
        Path | None,
        typer.Option(
            help="Also write each patient's true probabilities here.", rich_help_panel=_OHCA
        ),
    ] = None,
    overwrite: Overwrite = False,
) -> None:
    """Write a simulated ICU cohort or cardiac arrest registry."""
    if task == "ohca":
        from dsa_core.ohca import published
        from dsa_core.ohca.simulated_files import write_simulation

        count = stays or published.PATIENTS
        write_simulation(
            Path(out), count, seed, excluded=excluded, truth=truth, overwrite=overwrite
        )
        note(f"Wrote {count:,} simulated patients to {out}. Next: dsa ohca train {out} --out MODEL")
    elif excluded or truth:
        raise InputError("--excluded and --truth are for the task ohca. Leave them out.")
    else:
        _simulate_icu(task, out, stays or _ICU_STAYS, seed, overwrite)


def _simulate_icu(task: str, out: str, stays: int, seed: int, overwrite: bool) -> None:
    from dsa_core.data.simulator import simulate_cohort
    from dsa_core.support.stores import COHORTS

    folder = COHORTS.destination(out, overwrite)
    with progress_bar() as progress:
        progress("Simulating", None)
        cohort = simulate_cohort(task, stays, seed)
        cohort.save(folder, overwrite, progress)
    steps, events = cohort.timeline.steps, len(cohort.timeline.events.stay)
    note(f"Wrote {stays:,} simulated stays ({steps:,} steps, {events:,} events) to {folder}")
