"""Which cohorts a model runs on. Cards and descriptions settle it, so no stay or weight is read."""

from collections.abc import Mapping

from dsa_core.data.cohort import Description
from dsa_core.data.tasks import Task
from dsa_core.data.variables import label_of
from dsa_core.models.card import Card
from dsa_core.support.stores import SCORE
from dsa_core.timeline import SAME_TIME_HOURS


def incompatibility(card: Card, description: Description, model: str = "", cohort: str = "") -> str:
    """Why the model cannot run on the cohort, or nothing if it can. The last two are names."""
    task, other = card.task, description.task
    if task.only_format not in (None, other.only_format):
        return f"Model {model} does not fit cohort {cohort}. {task.restriction}"
    if card.settings.predictor == SCORE and not description.own_score:
        return f"Model {model} reads somebody's score, and cohort {cohort} brings none."
    if abs(task.step_hours - other.step_hours) > SAME_TIME_HOURS:
        return (
            f"Model {model} takes steps of {task.step_hours:g} h, and cohort {cohort} has steps "
            f"of {other.step_hours:g} h. Choose one made with --task {task.name}."
        )
    if description.scaled != card.scaled:
        return (
            f"Of model {model} and cohort {cohort}, one has a benchmark's scaled features and the "
            "other measurements. Train a model on this cohort with dsa train."
        )
    return ""


def brings_own_task(card: Card, description: Description) -> bool:
    """Whether the cohort is put under the model's task. If not, the cohort's event is judged."""
    name = card.task.name
    if name == description.task.name:
        return False
    if description.event_chosen:
        return name in description.other_tasks
    # Real stays whose source has no label for the model's event can still be replayed.
    replay = not (name in description.labels or description.simulated or description.scaled)
    return replay or name in description.other_tasks


def other_event_note(card: Card, task: Task) -> str:
    """What to say where a model is judged against the event of a task that it did not learn."""
    own = card.task
    if own.same_event(task):
        return ""
    if own.name == task.name:
        return f"The model learned another definition of {own.event}. {own.definition}".strip()
    note = (
        f"The model learned another event: {_named(own)}. It is judged here against "
        f"{_named(task)} within {own.horizon_hours:g} h, and its output is no risk of that."
    )
    if hidden := [label_of(name) for name in task.hidden_inputs if name in card.variables]:
        return f"{note} It reads inputs that may give that event away: {', '.join(hidden)}."
    return note


def _named(task: Task) -> str:
    return task.event if task.event == task.name else f"{task.event} ({task.name})"


def cohorts_for(card: Card, described: Mapping[str, Description]) -> dict[str, bool]:
    """The cohorts that the model runs on for its own event, and whether each has those events."""
    found = {}
    for name, each in described.items():
        if incompatibility(card, each):
            continue
        if brings_own_task(card, each):
            found[name] = card.task.name in each.labels
        elif card.task.name == each.task.name or card.task.same_event(each.task):
            found[name] = each.task.name in each.labels
    return found
