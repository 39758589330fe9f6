"""What commands share: common options, progress bars and printing."""

import json
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Annotated

import typer

from dsa_core.reporting.text_table import TextTable
from dsa_core.support.progress import Progress

AsJson = Annotated[bool, typer.Option("--json", help="Print the result as JSON.")]
Overwrite = Annotated[bool, typer.Option("--overwrite", help="Replace what is at --out.")]
Seed = Annotated[
    int, typer.Option(min=0, max=2**31 - 1, help="The same seed gives the same result.")
]


@contextmanager
def progress_bar() -> Iterator[Progress]:
    """A bar on standard error. In a log file, each new stage is a line instead."""
    from rich import progress
    from rich.console import Console

    console = Console(stderr=True)
    columns = (
        progress.TextColumn("{task.description}", markup=False),
        progress.BarColumn(),
        progress.TaskProgressColumn(),
        progress.TimeElapsedColumn(),
    )
    hidden = not console.is_terminal
    with progress.Progress(*columns, console=console, transient=True, disable=hidden) as bar:
        task = bar.add_task("", total=None)

        def report(doing: str, done: float | None) -> None:
            if hidden and doing != bar.tasks[0].description:
                note(doing)
            bar.tasks[0].total = None if done is None else 1
            bar.update(task, description=doing, completed=done or 0)

        yield report


def note(text: str) -> None:
    """Tell the user something beside the result, so that JSON output stays clean."""
    typer.echo(text, err=True)


def print_json(content: object) -> None:
    typer.echo(json.dumps(content, indent=2, allow_nan=False))


def print_table(rows: Iterable[Sequence[str]], header: Sequence[str] = ()) -> None:
    from rich.console import Console
    from rich.table import Table

    table = Table(*header, box=None, show_header=bool(header), pad_edge=False)
    for row in rows:
        table.add_row(*row)
    Console(markup=False, highlight=False, emoji=False).print(table)


def print_section(title: str, table: TextTable) -> None:
    """A table under a heading."""
    typer.secho(f"\n{title}", bold=True)
    print_text_table(table)


def print_text_table(table: TextTable) -> None:
    """A wide one has each interval under its value."""
    if lines := table.lines("\n" if len(table.header) > 3 else "  "):
        print_table(lines, table.header)
    for text in table.remarks():
        typer.echo(text)
