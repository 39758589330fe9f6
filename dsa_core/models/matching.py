"""Which cohorts a model runs on. Cards and descriptions settle it, so no stay or weight is read."""

from collections.abc import Mapping

from dsa_core.data.cohort import Description
from dsa_core.models.card import Card
from dsa_core.timeline import SAME_TIME_HOURS


def incompatibility(card: Card, description: Description, model: str = "", cohort: str = "") -> str:
    """Why the model cannot run on the cohort, or nothing if it can. The last two are names."""
    task, other = card.task, description.task
    if task.only_format not in (None, other.only_format):
        return f"Model {model} does not fit cohort {cohort}. {task.restriction}"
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
    # Real stays whose source has no label for this event can still be replayed.
    replay = not (task.name in description.labels or description.simulated or description.scaled)
    if replay or task.name in (other.name, *description.other_tasks):
        return ""
    return (
        f"Model {model} is for the task {task.name}, and cohort {cohort} is for {other.name}. "
        f"Choose a cohort made with --task {task.name}."
    )


def cohorts_for(card: Card, described: Mapping[str, Description]) -> dict[str, bool]:
    """The cohorts that the model runs on, and whether each has its events."""
    return {
        name: card.task.name in description.labels
        for name, description in described.items()
        if not incompatibility(card, description)
    }
