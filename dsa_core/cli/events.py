"""`dsa event` and `dsa tasks`, and the options that choose an event."""

from typing import TYPE_CHECKING, Annotated, Any

import typer

from dsa_core.cli.options import CohortName
from dsa_core.cli.terminal import AsJson, Overwrite, note, print_json, print_table, progress_bar
from dsa_core.support.errors import InputError

if TYPE_CHECKING:
    from dsa_core.data.cohort import Cohort

_COUNTS = {
    "stays": "Stays",
    "stays_with_events": "Stays with events",
    "events": "Events",
    "counted_events": "Counted events",
}


def _option(text: str, *names: str) -> Any:
    return typer.Option(*names, help=text, rich_help_panel="Event")


OtherTask = Annotated[
    str | None, _option("Judge against this task's event, whichever the model learned.", "--task")
]
RuleText = Annotated[
    str | None, _option('A rule that finds the events, such as "spo2 < 90 for 2 h".', "--rule")
]
MergeHours = Annotated[
    float | None, _option("The rule's episodes at most this far apart are one. By default 2.")
]
FirstOnly = Annotated[
    bool, _option("Only a stay's first episode is an event, to the stay's end.", "--first-only")
]


def event(
    cohort: CohortName,
    task: Annotated[str, typer.Option(help="A task, a task file, or with --rule a new name.")],
    rule: RuleText = None,
    merge_hours: MergeHours = None,
    first_only: FirstOnly = False,
    horizon: Annotated[float | None, typer.Option(help="Hours ahead, if not the task's.")] = None,
    out: Annotated[
        str | None, typer.Option(help="Save the stays with this event: a folder, or a bare name.")
    ] = None,
    overwrite: Overwrite = False,
    as_json: AsJson = False,
) -> None:
    """Find another event in a stored cohort, without a new import."""
    from dsa_core.data.cohort import Cohort
    from dsa_core.reporting.imports import import_report
    from dsa_core.support.stores import COHORTS

    folder = COHORTS.destination(out, overwrite) if out else None
    episodes = episode_options(rule, merge_hours, first_only)
    changed = Cohort.load(cohort).with_event(task, rule, horizon_hours=horizon, **episodes)
    if folder:
        with progress_bar() as progress:
            changed.save(folder, overwrite, progress)
    report, definition = import_report(changed), changed.task.definition
    counts = {name: report[name] for name in _COUNTS}
    if as_json:
        print_json({"cohort": folder and str(folder), "definition": definition} | counts)
    else:
        typer.echo(f"Event: {changed.task.event}. {definition}")
        print_table((label, f"{counts[name]:>9,}") for name, label in _COUNTS.items())
        typer.echo(f"Saved to {folder}" if folder else "Nothing was saved. Add --out to keep it.")
    if report["warning"]:
        note(f"Warning: {report['warning']}")


def tasks(as_json: AsJson = False) -> None:
    """Show the tasks that can be given by name, and their rules."""
    from dsa_core.data.rules.wording import span_in_words
    from dsa_core.data.tasks import known_tasks

    known = known_tasks().values()
    if as_json:
        shown = {"name", "event", "definition", "step_hours", "horizon_hours"}
        print_json([t.model_dump(include=shown) | {"rule": t.rule and t.rule.text} for t in known])
        return
    rows = []
    for task in known:
        grid = map(span_in_words, (task.step_hours, task.horizon_hours))
        rows.append((task.name, *grid, task.rule.text if task.rule else "the source's label"))
    print_table(rows, header=("Task", "Step", "Horizon", "Events"))


def episode_options(
    rule: str | None, merge_hours: float | None, first_only: bool
) -> dict[str, Any]:
    """The options that were given, as arguments of `task_from_rule`."""
    if rule is None and (first_only or merge_hours is not None):
        raise InputError("--merge-hours and --first-only apply to a --rule. Give one.")
    return {"first_only": first_only} | (
        {} if merge_hours is None else {"merge_hours": merge_hours}
    )


def open_cohort(name: str, task: str | None, rule: str | None) -> "Cohort":
    """A stored cohort, with the event that `--task` and `--rule` ask for."""
    from dsa_core.data.cohort import Cohort

    cohort = Cohort.load(name)
    if task is None and rule is None:
        return cohort
    return cohort.with_event(task or "the rule's event", rule)
