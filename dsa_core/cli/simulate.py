"""`dsa simulate`: data to try the product on, where no open data exists."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from dsa_core.cli.terminal import Overwrite, Seed, note


class Task(StrEnum):
    OHCA = "ohca"


def simulate(
    task: Annotated[Task, typer.Argument(help="ohca: a registry of out-of-hospital arrests.")],
    out: Annotated[Path, typer.Option(help="The file to write, ending in .csv or .parquet.")],
    stays: Annotated[
        int | None,
        typer.Option(min=1, max=2_000_000, help="How many. Default: the published 49,669."),
    ] = None,
    seed: Seed = 0,
    excluded: Annotated[
        float, typer.Option(min=0, max=1, help="The share of records that the paper would exclude.")
    ] = 0,
    truth: Annotated[
        Path | None, typer.Option(help="Also write each patient's true probabilities here.")
    ] = None,
    overwrite: Overwrite = False,
) -> None:
    """Write a simulated data set."""
    from dsa_core.ohca import published
    from dsa_core.ohca.simulated_files import write_simulation

    count = stays or published.PATIENTS
    write_simulation(out, count, seed, excluded=excluded, truth=truth, overwrite=overwrite)
    note(f"Wrote {count:,} simulated patients to {out}. Next: dsa ohca train {out} --out MODEL")
