"""The rule editor's answers, for the Events tab and for the import page."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace

from dsa_core.data.cohort import Cohort, labels_for
from dsa_core.data.rules import MERGE_HOURS, RuleError
from dsa_core.data.rules.parsing import name_as_text
from dsa_core.data.tasks import Task, built_in_tasks, choose_task, known_tasks, task_from_rule
from dsa_core.data.tasks.saving import save_task
from dsa_core.data.variables import label_of, unit_of
from dsa_core.support.errors import USER_ERRORS, InputError, error_text
from dsa_core.support.numerals import readings
from dsa_core.support.stores import COHORTS, SCORE
from dsa_core.ui.icu.jobs import Job
from dsa_core.ui.icu.reviews import version_of
from dsa_core.ui.live import live_view
from dsa_core.ui.rule_editor import findings
from dsa_core.ui.rule_editor.messages import Answer, Definition, Done, Press, Request, Start
from dsa_core.ui.uploads import UNSAVED, uploads
from dsa_core.ui.visitor import kept


@dataclass
class _Work:
    """What Python has done for one visitor."""

    opening: Job = field(default_factory=Job)
    pressed: tuple[Press, Done] | None = None


def show_editor() -> None:
    """The editor on any cohort, which can then be saved with the rule's event."""
    live_view("rule_editor", Request, _on_any_cohort)


def show_import_editor(cohort: Cohort | None, use: Callable[[Task], None]) -> None:
    """The editor on the stays that an import has read so far. Its button calls `use`."""

    def answer(request: Request) -> Answer:
        return _answered(request, _blank(importing=True), cohort, use)

    live_view("rule_editor", Request, answer)


def _blank(importing: bool) -> Answer:
    return {
        "importing": importing,
        "cohorts": [],
        "cohort": None,
        "starts": [_start(task) for task in known_tasks().values() if not task.only_format],
        "variables": [],
        "simulated": False,
    }


def _start(task: Task) -> Start:
    return {"definition": _typed(task).model_dump(), "own": task.name not in built_in_tasks()}


def _typed(task: Task) -> Definition:
    name, horizon = task.name, f"{task.horizon_hours:g}"
    if not (rule := task.rule):
        return Definition(name=name, horizon=horizon)
    merge, first = f"{rule.merge_hours:g}", rule.first_only
    return Definition(name=name, rule=rule.text, merge=merge, firstOnly=first, horizon=horizon)


def _known(typed: Definition) -> Task | None:
    """A known task that was left as it is. It keeps what the editor does not show."""
    task = known_tasks().get(typed.name)
    same = task and _typed(task).model_copy(update={"horizon": typed.horizon}) == typed
    return task if same else None


def _work() -> _Work:
    return kept("rule editor work", _Work)


def forget_opened() -> None:
    """After a deletion, so that no copy of the cohort lingers in memory."""
    _work().opening = Job()


def _on_any_cohort(request: Request) -> Answer:
    answer = _blank(importing=False)
    names = list(dict.fromkeys([*uploads(), *COHORTS.own_known(), *COHORTS.known()]))
    name = next((each for each in (request.cohort, *names) if each in names), None)
    answer["cohorts"], answer["cohort"] = names, name
    if not name or name in uploads():
        return _answered(request, answer, uploads().get(name or ""))
    folder = COHORTS.folder_of(name)
    opened = _work().opening.run(version_of(folder), lambda _: Cohort.load(folder))
    if "working" in opened:
        answer["working"] = {"doing": "Opening the cohort", "done": None}
    elif "problem" in opened:
        answer["problem"] = opened["problem"]
    else:
        return _answered(request, answer, opened["result"])
    return answer


def _answered(
    request: Request,
    answer: Answer,
    cohort: Cohort | None,
    use: Callable[[Task], None] | None = None,
) -> Answer:
    if press := request.press:
        answer["done"] = _once(press, answer, cohort, use)
    if cohort and not cohort.description.scaled:
        answer["simulated"] = cohort.description.simulated
        answer["variables"] = [
            (name_as_text(name), ", ".join(filter(None, [label_of(name), unit_of(name)])))
            for name in cohort.values
            if name != SCORE
        ]
    if not (request.definition.rule.strip() or _known(request.definition)):
        return answer
    try:
        task = _task(request.definition, cohort, answer["importing"])
        answer["words"] = task.rule.words if task.rule else task.definition
        if cohort:
            changed = cohort.with_event(task)
            answer["tiles"] = findings.tiles(changed)
            answer["example"] = findings.example(changed, request.example)
    except RuleError as error:
        text, start, end = error.text, error.start, error.end
        parts = text[:start], text[start:end], text[end:]
        answer["mistake"] = {"problem": error.problem, "parts": parts}
    except InputError as error:
        answer["problem"] = str(error)
    return answer


def _task(typed: Definition, cohort: Cohort | None, importing: bool) -> Task:
    grid = cohort.task.model_dump(include={"step_hours", "horizon_hours"}) if cohort else {}
    if not importing:
        grid["horizon_hours"] = _hours(typed.horizon, "Horizon")
    if known := _known(typed):
        if known.rule and cohort and _brings_events(cohort, known):
            known = known.model_copy(update={"rule_only": True})
        return choose_task(known, **grid)
    return task_from_rule(
        typed.name.strip() or "this event",
        typed.rule,
        list(cohort.values) if cohort else None,
        merge_hours=MERGE_HOURS if typed.firstOnly else _hours(typed.merge, "Merge episodes"),
        first_only=typed.firstOnly,
        **grid,
    )


def _brings_events(cohort: Cohort, task: Task) -> bool:
    """Whether the source's own events would take the place of the rule that the editor shows."""
    given = not cohort.task.rule and task.same_event(cohort.task)
    return given or bool(labels_for(task, cohort.source_labels))


def _hours(text: str, label: str) -> float:
    if len(found := readings(text)) != 1 or not 0 <= found[0] <= 720:
        raise InputError(f"{label}: type a number of hours, up to 720.")
    return found[0]


def _once(
    press: Press, answer: Answer, cohort: Cohort | None, use: Callable[[Task], None] | None
) -> Done:
    work = _work()
    if work.pressed and work.pressed[0] == press:
        return work.pressed[1]
    done: Done = {"text": "", "failed": False}
    try:
        if not press.definition.name.strip():
            raise InputError("Give the event a name first.")
        if press.cohort != answer["cohort"]:
            raise InputError("Nothing was saved, since the cohort has changed. Press again.")
        task = _task(press.definition, cohort, answer["importing"])
        if press.button in ("task", "replace"):
            save_task(task, overwrite=press.button == "replace")
            answer["starts"] = _blank(answer["importing"])["starts"]
            done["text"] = f"Saved. Imports and the ICU pages now offer the event {task.name}."
        elif use:
            use(task)
            done["used"] = True
        elif cohort:
            name = _keep(cohort.with_event(task), press.saveAs.strip(), press.cohort in uploads())
            answer["cohorts"].append(name)
            done |= {"text": f"The cohort {name} has the event {task.name}.", "cohort": name}
    except USER_ERRORS as error:
        done = {"text": error_text(error), "failed": True}
    work.pressed = press, done
    return done


def _keep(cohort: Cohort, name: str, unsaved: bool) -> str:
    """Stays that their visitor has not saved remain with that visitor."""
    folder = COHORTS.own_folder(name)
    if folder.exists() or name + UNSAVED in uploads():
        raise InputError(f"There is already a cohort {name}. Type another name.")
    if unsaved:
        uploads()[name + UNSAVED] = replace(cohort, name=name)
        return name + UNSAVED
    cohort.save(folder)
    return name
