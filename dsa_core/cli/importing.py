"""`dsa import`."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from dsa_core.cli.events import FirstOnly, MergeHours, RuleText, episode_options
from dsa_core.cli.options import Destination
from dsa_core.cli.table_options import mapping_of, problems_on_lines, table_option
from dsa_core.cli.terminal import AsJson, Overwrite, note, print_json, print_table, progress_bar
from dsa_core.data.settings import SETTINGS
from dsa_core.support.errors import InputError

if TYPE_CHECKING:
    from dsa_core.data.mapping import Mapping


def _own(field: str, *other_names: str, metavar: str | None = None) -> Any:
    return table_option(field, "Your own tables", *other_names, metavar=metavar)


def _list_formats(wanted: bool) -> None:
    if wanted:
        from dsa_core.data.source import SOURCES

        print_table(
            (name, each.help, " ".join(SETTINGS[field].option for field in each.takes))
            for name, each in SOURCES.items()
        )
        raise typer.Exit


def import_(
    context: typer.Context,
    source_format: Annotated[
        str,
        typer.Argument(
            metavar="FORMAT",
            help=(
                "table, scores, clif, eicu, mimic-iv, meds, yaib, physionet2019, physionet2012 "
                "or hirid-benchmark. --formats describes them."
            ),
        ),
    ],
    paths: Annotated[
        list[Path], typer.Argument(metavar="PATH...", help="Files, folders or archives.")
    ],
    task: Annotated[
        list[str],
        typer.Option(
            help=(
                "circulatory, circulatory-drugs, kidney, death, sepsis, ventilation, another that "
                "dsa tasks lists, a task file, or with --rule or an events table a name of your "
                "own. Repeat it to serve further tasks of the same step."
            )
        ),
    ],
    out: Destination,
    rule: RuleText = None,
    merge_hours: MergeHours = None,
    first_only: FirstOnly = False,
    step: Annotated[
        float | None, typer.Option(help="Hours between steps, if not the task's.")
    ] = None,
    horizon: Annotated[float | None, typer.Option(help="Hours ahead, if not the task's.")] = None,
    overwrite: Overwrite = False,
    as_json: AsJson = False,
    formats: Annotated[
        bool,
        typer.Option(
            "--formats",
            help="List every format, with its files and options.",
            callback=_list_formats,
            is_eager=True,
        ),
    ] = False,
    stays: Annotated[Path | None, _own("stays")] = None,
    transfers: Annotated[Path | None, _own("transfers")] = None,
    events: Annotated[Path | None, _own("events")] = None,
    tables: Annotated[list[str] | None, _own("tables", metavar="FILE=KIND")] = None,
    mapping: Annotated[str | None, _own("mapping", "--code-map")] = None,
    names: Annotated[list[str] | None, _own("names", metavar="NAME=MEANING")] = None,
    units: Annotated[list[str] | None, _own("units", metavar="NAME=UNIT")] = None,
    only: Annotated[list[str] | None, _own("only", metavar="COLUMN=VALUE")] = None,
    date_order: Annotated[str | None, _own("date_order")] = None,
    timezone: Annotated[str | None, _own("timezone")] = None,
    time_unit: Annotated[str | None, _own("time_unit")] = None,
    event: Annotated[str | None, _own("event")] = None,
    hold_hours: Annotated[float | None, _own("hold_hours")] = None,
    source: Annotated[str | None, _own("source")] = None,
    score_name: Annotated[str | None, _own("score_name")] = None,
    force: Annotated[bool, _own("force")] = False,
    yes: Annotated[
        bool,
        typer.Option(
            "--yes", help="Do not ask to confirm the matches.", rich_help_panel="Your own tables"
        ),
    ] = False,
) -> None:
    """Turn ICU records, or somebody's scores, into a cohort."""
    from dsa_core.data.importing import open_source, own_variables, read_cohort
    from dsa_core.data.source import Options
    from dsa_core.data.tasks import Task, task_from_rule
    from dsa_core.data.variables import label_of
    from dsa_core.reporting.imports import counts_in_words, import_report
    from dsa_core.support.stores import COHORTS

    folder = COHORTS.destination(out, overwrite)
    episodes = episode_options(rule, merge_hours, first_only)
    if rule is not None:
        # Most mistakes show before any file is read.
        task_from_rule(task[0], rule, None)
    options = {name: context.params[name] for name in Options.model_fields}
    opened = open_source(source_format, paths, **options | {"mapping": mapping_of(context.params)})
    with progress_bar() as progress:
        progress("Reading the files", None)
        opened.progress = progress
        matches, layouts = opened.matches, opened.layouts
    tasks = list[str | Task](task)
    if rule is not None:
        tasks[0] = task_from_rule(task[0], rule, own_variables(opened), **episodes)
    for layout in layouts:
        note(f"{layout.title}: {layout.kind or 'kind not known'}")
    if matches:
        _confirm(matches, ask=sys.stdin.isatty() and not (yes or as_json or mapping))
    with progress_bar() as progress, problems_on_lines():
        cohort = read_cohort(opened, tasks, step, horizon, progress)
        cohort.save(folder, overwrite, progress)

    report = import_report(cohort)
    if as_json:
        print_json({"cohort": str(folder)} | report | {"mapping": matches and matches.model_dump()})
    else:
        typer.echo(f"Event: {cohort.task.event}. {cohort.task.definition}")
        print_table((label, f"{count:>12}") for label, count in counts_in_words(report).items())
        coverage = [f"{label_of(name)} {share:.0%}" for name, share in report["coverage"].items()]
        if coverage:
            typer.echo(f"Stays with each variable: {', '.join(coverage)}.")
        notes = [text for text in report["notes"] if text != report["warning"]]
        typer.echo("\n".join([*notes, f"Saved to {folder}"]))
    if report["warning"]:
        typer.secho(f"Warning: {report['warning']}", fg="yellow", bold=True, err=as_json)


def _confirm(matches: "Mapping", ask: bool) -> None:
    from dsa_core.data.mapping import IGNORE

    left_out = [name for name, meaning in matches.names.items() if meaning == IGNORE]
    note("\n".join(f"  {name} → {to}" for name, to in matches.names.items() if to != IGNORE))
    if left_out:
        more = f" and {len(left_out) - 30} more" if left_out[30:] else ""
        note(f"  Left out: {', '.join(left_out[:30])}{more}")
    if ask and not typer.confirm("Are these right?", default=True, err=True):
        raise InputError("Nothing was imported. Correct a match with --map NAME=MEANING.")
