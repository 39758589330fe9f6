"""Arguments that the ICU commands share."""

from typing import Annotated

import typer

ModelName = Annotated[str, typer.Argument(metavar="MODEL", help="A folder or a known name.")]
CohortName = Annotated[str, typer.Argument(metavar="COHORT", help="A folder or a known name.")]
Device = Annotated[
    str, typer.Option(help="auto (CUDA if there is one, or the CPU), cuda, mps or cpu.")
]
Destination = Annotated[
    str, typer.Option(help="A folder's path, or a bare name to keep it where the app lists it.")
]
Preset = Annotated[str, typer.Option(help="Settings to start from: default, small or paper.")]
