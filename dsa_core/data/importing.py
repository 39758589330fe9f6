"""From a source's files to a `Cohort`."""

import shlex
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

from dsa_core.data.cohort import Cohort
from dsa_core.data.mapping import IGNORE
from dsa_core.data.settings import SETTINGS
from dsa_core.data.source import SOURCES, Options, Source
from dsa_core.data.tasks import Task, built_in_tasks, choose_task, task_from_rule
from dsa_core.data.variables import find_variable, label_of
from dsa_core.support.errors import InputError, checking
from dsa_core.support.progress import Progress, silent
from dsa_core.tables.problems import Question

# How the ids of the simulated stays in the templates begin.
_TEMPLATE_IDS = "SIM-"


def import_cohort(
    source_format: str,
    paths: Sequence[str | Path],
    task: str | Task | Sequence[str | Task],
    progress: Progress = silent,
    *,
    step_hours: float | None = None,
    horizon_hours: float | None = None,
    rule: str | None = None,
    **options: Any,
) -> Cohort:
    """Read files as a cohort, as `dsa import` does.

    Args:
        source_format: A format's name, such as "table".
        paths: Files, folders or archives.
        task: A known task, a task file or, with a rule or an events table, any name. Of several,
            the first is the cohort's, and it serves the others too.
        progress: Told what is being done.
        step_hours: Another step than the task's.
        horizon_hours: Another horizon than the task's.
        rule: The text of a rule that finds the first task's events.
        options: The fields of `Options`, such as `events` or `mapping`.
    """
    source = open_source(source_format, paths, **options)
    tasks = [task] if isinstance(task, str | Task) else list(task)
    if rule is not None:
        name = tasks[0] if isinstance(tasks[0], str) else tasks[0].name
        tasks[0] = task_from_rule(name, rule, own_variables(source))
    return read_cohort(source, tasks, step_hours, horizon_hours, progress)


def open_source(source_format: str, paths: Sequence[str | Path], **options: Any) -> Source:
    """The first half of `import_cohort`, after which the source's `matches` can be confirmed."""
    kind = SOURCES.named(source_format)
    with checking("Option"):
        given = Options(**options)
    if foreign := [option for name, option in _given(given).items() if name not in kind.takes]:
        raise InputError(f"The format {kind.name} takes no {foreign[0]}. Leave it out.")
    return kind([Path(path) for path in paths], given)


def own_variables(source: Source) -> list[str]:
    """The names outside the vocabulary that a rule may use for these files."""
    meanings = (source.matches or source.options.mapping).names.values()
    return [name for name in meanings if name != IGNORE and not find_variable(name)]


def read_cohort(
    source: Source,
    names: Sequence[str | Task],
    step_hours: float | None = None,
    horizon_hours: float | None = None,
    progress: Progress = silent,
) -> Cohort:
    """The second half of `import_cohort`."""
    progress("Reading the files", None)
    source.progress = progress
    first, *rest = dict.fromkeys(names)
    task = source.task(first, step_hours, horizon_hours)
    if task.only_format and (task.only_format != source.name or task != choose_task(first)):
        raise InputError(task.restriction)
    if task.rule_only and source.options.events:
        raise InputError("A rule and an events table both give the events. Leave one out.")
    others = [choose_task(name) for name in rest]
    for other in others:
        if other.only_format or other.step_hours != task.step_hours:
            raise InputError(f"The task {other.name} cannot follow {task.name}. Import it apart.")

    words = ["dsa", "import", source.name, "PATH"]
    words += [word for each in (task, *others) for word in each.as_options()]
    shown: dict[str, object] = {"--step": step_hours, "--horizon": horizon_hours}
    for name, option in _given(source.options).items():
        value = getattr(source.options, name)
        # The user's paths are not stored.
        shown[option] = value if isinstance(value, str | float | bool) else name.upper()
    words += [str(w) for pair in shown.items() if pair[1] for w in pair if w is not True]

    matches = source.matches
    cohort = source.cohort([task, *others], shlex.join(words))
    if task.rule and not cohort.labelled:
        needed = " and ".join(map(label_of, cohort.lacks(task) or task.rule.variables))
        text = f"The task {task.name} needs {needed}, or else an events table."
        if matches:
            raise Question(f"{text} Which names are they?", "--map", "NAME=VARIABLE")
        raise InputError(text)
    for other in others:
        if not other.rule and other.name not in cohort.description.labels:
            raise InputError(f"The files carry no {other.event} label. Leave {other.name} out.")
    simulated = simulated_ids(cohort.stays["stay_id"])
    chosen = cohort.labelled and (task.rule_only or task.name not in built_in_tasks())
    return cohort.described(mapping=matches, simulated=simulated, event_chosen=chosen)


def simulated_ids(ids: Iterable[str]) -> bool:
    """Whether these are stays of the templates, or of the simulated feed."""
    return all(each.startswith(_TEMPLATE_IDS) for each in ids)


def _given(options: Options) -> dict[str, str]:
    """By field that is not at its default: its option."""
    usual = Options()
    return {name: SETTINGS[name].option for name, value in options if value != getattr(usual, name)}
