"""`dsa import`."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from dsa_core.cli.options import Destination
from dsa_core.cli.terminal import AsJson, Overwrite, note, print_json, print_table, progress_bar
from dsa_core.support.errors import InputError, checking

if TYPE_CHECKING:
    from dsa_core.data.mapping import Mapping


def _own(text: str, *names: str, metavar: str | None = None) -> Any:
    return typer.Option(*names, help=text, metavar=metavar, rich_help_panel="Your own tables")


def import_(
    source_format: Annotated[
        str,
        typer.Argument(
            metavar="FORMAT",
            help="table, scores, yaib, meds, physionet2019, physionet2012 or hirid-benchmark.",
        ),
    ],
    paths: Annotated[
        list[Path], typer.Argument(metavar="PATH...", help="Files, folders or archives.")
    ],
    task: Annotated[
        list[str],
        typer.Option(
            help=(
                "circulatory, sepsis, ventilation, circulatory-5min, ventilation-5min, "
                "decompensation, or with an events table a name of your own. Repeat it to "
                "add circulatory or ventilation."
            )
        ),
    ],
    out: Destination,
    step: Annotated[
        float | None, typer.Option(help="Hours between steps, if not the task's.")
    ] = None,
    horizon: Annotated[float | None, typer.Option(help="Hours ahead, if not the task's.")] = None,
    overwrite: Overwrite = False,
    as_json: AsJson = False,
    stays: Annotated[Path | None, _own("A table of admissions and discharges.")] = None,
    events: Annotated[Path | None, _own("A table of events.")] = None,
    mapping: Annotated[
        str | None,
        _own("A mapping file, or a cohort whose mapping to reuse.", "--mapping", "--code-map"),
    ] = None,
    names: Annotated[
        list[str] | None, _own("A role, a variable, or ignore.", "--map", metavar="NAME=MEANING")
    ] = None,
    units: Annotated[
        list[str] | None, _own("Where the file states none.", "--unit", metavar="NAME=UNIT")
    ] = None,
    date_order: Annotated[str | None, _own("dmy or mdy.")] = None,
    timezone: Annotated[str | None, _own("Of times that state none, as in Europe/Zurich.")] = None,
    time_unit: Annotated[
        str | None, _own("Of plain numbers: hours, minutes, seconds or days.")
    ] = None,
    event: Annotated[str | None, _own("Which kind to take from the events table.")] = None,
    hold: Annotated[
        float | None, _own("Hours that a score stands. By default the horizon.")
    ] = None,
    source: Annotated[
        str | None, _own("The hospital's name, to tell its patient ids from others'.")
    ] = None,
    score_name: Annotated[
        str | None, _own("The score's name, so that a policy for it fits later extracts too.")
    ] = None,
    yes: Annotated[bool, _own("Do not ask to confirm the matches.", "--yes")] = False,
) -> None:
    """Turn ICU records, or somebody's scores, into a cohort."""
    from dsa_core.data.importing import open_source, read_cohort
    from dsa_core.data.mapping import Mapping
    from dsa_core.data.variables import label_of
    from dsa_core.reporting.imports import counts_in_words, import_report
    from dsa_core.support.stores import COHORTS

    folder = COHORTS.destination(out, overwrite)
    said = {"date_order": date_order, "timezone": timezone, "time_unit": time_unit, "event": event}
    with checking("Option"):
        given = Mapping.model_validate(said | {"names": _pairs(names), "units": _pairs(units)})
    given = Mapping.load(mapping).under(given) if mapping else given
    options = {"stays": stays, "events": events, "source": source, "score_name": score_name}
    opened = open_source(source_format, paths, mapping=given, hold_hours=hold, **options)
    with progress_bar() as progress:
        progress("Reading the files", None)
        matches = opened.matches
    if matches:
        _confirm(matches, ask=sys.stdin.isatty() and not (yes or as_json or mapping))
    with progress_bar() as progress:
        cohort = read_cohort(opened, task, step, horizon, progress)
        cohort.save(folder, overwrite, progress)

    report = import_report(cohort)
    if as_json:
        print_json({"cohort": str(folder)} | report | {"mapping": matches and matches.model_dump()})
        return
    print_table((label, f"{count:>12}") for label, count in counts_in_words(report).items())
    if coverage := [f"{label_of(name)} {share:.0%}" for name, share in report["coverage"].items()]:
        typer.echo(f"Stays with each variable: {', '.join(coverage)}.")
    typer.echo("\n".join([*report["notes"], f"Saved to {folder}"]))


def _pairs(given: list[str] | None) -> dict[str, str]:
    if wrong := [pair for pair in given or [] if "=" not in pair]:
        raise InputError(f"{wrong[0]!r} has no equals sign. Write it as NAME=VALUE.")
    return {name: value for name, _, value in (pair.rpartition("=") for pair in given or [])}


def _confirm(matches: "Mapping", ask: bool) -> None:
    from dsa_core.data.mapping import IGNORE

    left_out = [name for name, meaning in matches.names.items() if meaning == IGNORE]
    note("\n".join(f"  {name} → {to}" for name, to in matches.names.items() if to != IGNORE))
    if left_out:
        note(
            f"  Left out: {', '.join(left_out[:30])}"
            + f" and {len(left_out) - 30} more" * (len(left_out) > 30)
        )
    if ask and not typer.confirm("Are these right?", default=True, err=True):
        raise InputError("Nothing was imported. Correct a match with --map NAME=MEANING.")
