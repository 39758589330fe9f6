"""The row of pickers: which models and cohorts there are, and which of them fit each other."""

from collections.abc import Callable
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

from dsa_core.data.cohort import Description
from dsa_core.data.tasks import known_tasks
from dsa_core.models.card import Card
from dsa_core.models.matching import cohorts_for, incompatibility
from dsa_core.support.errors import InputError
from dsa_core.support.stores import COHORTS, MODELS, SCORE
from dsa_core.timeline import SAME_TIME_HOURS
from dsa_core.ui.icu.messages import State
from dsa_core.ui.icu.reviews import USUAL_COHORT, USUAL_MODEL, Version, version_of
from dsa_core.ui.uploads import uploads

if TYPE_CHECKING:
    from dsa_core.workbench.review import Review

Read = TypeVar("Read", Card, Description)

SPLITS = {
    "unseen": "Unseen stays",
    "all": "All stays",
    "train": "Training split",
    "validation": "Validation split",
    "test": "Test split",
}


def settle_picks(state: State, notices: list[str]) -> dict[str, dict[str, str]]:
    """Make the state name a model and a cohort that fit, and return each picker's choices.

    Whatever in the state was about another model or cohort is cleared.
    """
    described = COHORTS.described(lambda folder: _read(Description.of, version_of(folder)))
    described |= {name: cohort.description for name, cohort in uploads().items()}
    cards = MODELS.described(lambda folder: _read(Card.of, version_of(folder)))
    # By model: the cohorts that it runs on, and whether each has its events.
    fits = {SCORE: {name: True for name, each in described.items() if each.own_score}}
    fits |= {name: cohorts_for(card, described) for name, card in cards.items()}
    special = {SCORE, *(name for name, card in cards.items() if card.task.only_format)}
    models = [name for name in (SCORE, *MODELS.known()) if name not in special or fits[name]]
    cohorts = [*uploads(), *COHORTS.known()]
    if not (models and cohorts):
        raise InputError("No model or cohort was found. Install the app again to restore its own.")

    before = state.accepted
    for_cohort = state.model is None or (
        state.model == before.model and state.cohort != before.cohort
    )
    model = _present("model", state.model, models, USUAL_MODEL, notices)
    cohort = _present("cohort", state.cohort, cohorts, USUAL_COHORT, notices)
    if state.model and state.model != model:
        state.policy = None
    if before.cohort not in (None, cohort):
        state.event = ""
    if state.event and state.event not in known_tasks():
        notices.append(f"There is no event {state.event} here. Showing the usual one.")
        state.event = ""
    # A damaged one stays picked, so that its error is shown.
    if model in fits and cohort in described:
        fit, task = fits[model].get(cohort), described[cohort].task.name
        others = [name for name in models if fits.get(name, {}).get(cohort)]
        # Those that can be judged against the cohort's event, whichever they learned.
        running = [name for name in cards if not incompatibility(cards[name], described[cohort])]
        if not (runs := model in running):
            others = others or sorted(running, key=lambda name: name != USUAL_MODEL)
        # Simulated stays are made for one event, so a newly picked model takes its own.
        moves = described[cohort].simulated and before.model not in (None, model)
        stays = runs and (state.event or not moves)
        if for_cohort and others and (fit is None or (not fit and SCORE in others)):
            own = [name for name in others if name == SCORE or cards[name].task.name == task]
            best = (own or others)[0]
            if state.model:
                notices.append(f"The model {model} does not fit {cohort}. Showing {best}.")
            model = best
        elif fit is None and fits[model] and not (for_cohort or stays):
            best = max(fits[model], key=lambda name: (fits[model][name], name == USUAL_COHORT))
            if state.cohort:
                notices.append(f"The model {model} does not fit {cohort}. Showing {best}.")
            cohort = best

    if before.model not in (None, model):
        state.policy = state.lock = state.pinned = state.search = state.signals = None
        before = before.model_copy(update={"policy": None})
    if (before.cohort or state.cohort) not in (None, cohort):
        state.event = ""
        state.stay = state.hours = state.edit = state.search = None
        state.where, state.rules, state.rivals = [], [], []
        before = before.model_copy(update={"where": []})
    state.model, state.cohort = model, cohort
    state.accepted = before.model_copy(update={"model": model, "cohort": cohort})
    state.split = _present("split", state.split, list(SPLITS), "unseen", notices)
    names = {"model": models, "cohort": cohorts}
    return {pick: {name: name for name in names[pick]} for pick in names} | {"split": SPLITS}


def event_choices(state: State, review: "Review | None") -> dict[str, str]:
    """The events that the open cohort has, or that a rule can find in it."""
    usual = review.whole.task.name if review and not state.event else None
    names = [
        name
        for name, task in known_tasks().items()
        if review
        and review.whole.serves(task)
        and abs(task.step_hours - review.whole.task.step_hours) < SAME_TIME_HOURS
        and not task.only_format
    ]
    first = {"": f"Usual: {usual}" if usual else "Usual"}
    return first | {name: name for name in [*names, state.event] if name}


def _present(
    noun: str, wanted: str | None, choices: list[str], usual: str, notices: list[str]
) -> str:
    chosen = next(name for name in (wanted, usual, *choices) if name and name in choices)
    if wanted and wanted != chosen:
        notices.append(f"There is no {noun} {wanted} here. Showing {chosen}.")
    return chosen


@lru_cache(256)
def _read(read: Callable[[Path], Read], version: Version) -> Read:
    return read(version[0])
