"""The workbench's tables in the terminal."""

from typing import TYPE_CHECKING

import typer

from dsa_core.cli.terminal import print_table

if TYPE_CHECKING:
    from dsa_core.workbench.tables import Table


def print_section(title: str, table: "Table") -> None:
    """Wide tables put each interval under its figure."""
    gap = "\n" if len(table.header) > 3 else "  "
    typer.secho(f"\n{title}", bold=True)
    full = [row for row in table.rows if len(row) == len(table.header)]
    if full:
        print_table(([gap.join(filter(None, cell)) for cell in row] for row in full), table.header)
    for text in [
        f"{row[0][0]}. {row[-1][1]}" for row in table.rows if row not in full
    ] + table.notes:
        typer.echo(text)
