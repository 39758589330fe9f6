"""Find a policy on validation stays, and only then judge it on test stays."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from dsa_core.alarms.counts import Unit
from dsa_core.alarms.limits import Limits
from dsa_core.alarms.policy import Policy
from dsa_core.alarms.scoring import Windows
from dsa_core.alarms.search import Search, search
from dsa_core.data.cohort import Cohort
from dsa_core.models.model import Model
from dsa_core.reporting.metrics import limits_in_words, reached_in_words
from dsa_core.support.errors import InputError
from dsa_core.support.numerals import counted
from dsa_core.support.progress import Progress, silent
from dsa_core.workbench.review import Review

# Validation and test stays each need as many. With fewer, a recall is uncertain by over 20 points.
LEAST_EVENTS = 20


@dataclass(frozen=True, eq=False)
class Tuning:
    limits: Limits
    unit: Unit
    search: Search
    # The patients that were searched, and the figures on them, which the search flatters.
    patients: NDArray[np.uint64]
    tuned: dict[str, Any]
    # Those on the test stays, or None where there are too few events to split.
    test: dict[str, Any] | None
    # The test stays, or without a split the searched ones.
    judged: Review
    # How the policy was chosen, and what its figures are worth.
    basis: str

    @property
    def policy(self) -> Policy:
        return self.search.policy

    def flattery(self, review: Review, policy: Policy) -> str:
        """A warning if this search set the policy's threshold on some of the review's stays."""
        choice = self.search.tried.get(policy.replace(threshold=None))
        if not choice or choice.threshold != policy.threshold:
            return ""
        if not (searched := int(np.isin(review.patients, self.patients).sum())):
            return ""
        return f"The policy was tuned on {searched:,} of them, so this is not a test result."

    def verdict(self) -> str:
        """Whether the limits are met, on the searched stays and then on the test stays."""
        if not self.limits.given():
            return "No limit was set: this has the best Alarm/Event AuPRC, at its best F1."
        asked = limits_in_words(self.limits.given())
        if not self.search.met:
            nearest = reached_in_words(self.limits.given(), self.tuned)
            return (
                f"The limit cannot be met: no policy was found that catches an event with {asked}. "
                f"This is the nearest, with {nearest}."
            )
        best = "the most true alarms" if self.limits.min_recall else "the most events caught"
        verdict = f"Of those tried, this policy has {best} with {asked}."
        if self.test and (broken := self.limits.broken(self.test)):
            verdict += f" On the test stays it misses, with {reached_in_words(broken, self.test)}."
        return verdict

    def as_dict(self) -> dict[str, Any]:
        """What `dsa tune --json` prints."""
        return {
            "policy": self.policy.settings(),
            "limits": self.limits.given(),
            "met": self.search.met,
            "met_on_test": self.test and not self.limits.broken(self.test),
            "verdict": self.verdict(),
            "basis": self.basis,
            "unit": self.unit.model_dump(),
            "objective": self.limits.objective,
            "settings_tried": len(self.search.tried),
            "validation": self.test and self.tuned,
            "test": self.test,
            "unsplit": None if self.test else self.tuned,
            "notes": self.judged.caveats,
        }


class Tuner:
    """Searches of one cohort. The model runs on each split once, and never on `known` stays."""

    def __init__(
        self, model: Model, cohort: Cohort, device: str = "auto", known: Review | None = None
    ) -> None:
        self.model, self.whole, self.device, self._known = model, model.adapt(cohort), device, known
        self.whole.require_labels()
        self._events = Windows(self.whole.timeline, self.whole.task.horizon).events_by_stay
        self._reviews: dict[str, Review] = {}
        unseen, split = ~model.has_seen(self.whole), self.whole.stays["split"].to_numpy()
        validation = split == "validation"
        self._stays = {
            "validation": validation,
            "test": (split == "test") & unseen,
            "all": validation | unseen,
        }
        if not self._count("all"):
            raise InputError(
                f"Cohort {cohort.name} has no event to tune on outside the model's training stays."
            )

    def tune(
        self, limits: Limits, unit: Unit, silence: float | None, progress: Progress = silent
    ) -> Tuning:
        enough = min(self._count("validation"), self._count("test")) >= LEAST_EVENTS
        searched = self._review("validation" if enough else "all", progress)
        found = search(searched.forecast, limits, unit, silence, progress)
        tuned = searched.figures(found.policy, unit)
        if not enough:
            basis = (
                f"Too few events to split: {self._count('validation')} in the validation and "
                f"{self._count('test')} in the test stays, and each needs {LEAST_EVENTS}. The "
                f"policy was tuned and measured on the same {self._size('all', 'stay')}, so its "
                "figures flatter it and are not a test result."
            )
            return Tuning(limits, unit, found, searched.patients, tuned, None, searched, basis)
        judged = self._review("test", progress)
        basis = (
            f"Searched on {self._size('validation', 'validation stay')}, then measured on "
            f"{self._size('test', 'test stay')} that played no part in the search."
        )
        tested = judged.figures(found.policy, unit)
        return Tuning(limits, unit, found, searched.patients, tuned, tested, judged, basis)

    def _count(self, split: str) -> int:
        return int(self._events[self._stays[split]].sum())

    def _size(self, split: str, noun: str) -> str:
        return f"{counted(self._stays[split].sum(), noun)} ({counted(self._count(split), 'event')})"

    def _review(self, split: str, progress: Progress) -> Review:
        if split not in self._reviews:
            stays, known = self.whole.select(np.flatnonzero(self._stays[split])), self._known
            ids = pd.Index(known.cohort.stays["stay_id"] if known else [])
            place = ids.get_indexer(pd.Index(stays.stays["stay_id"]))
            forecast = (
                known.forecast.select(place)
                if known and place.min() >= 0
                else self.model.forecast(stays, self.device, progress)
            )
            self._reviews[split] = Review(
                self.model, self.whole, stays, split, self.device, forecast
            )
        return self._reviews[split]


def tune_policy(
    model: Model,
    cohort: Cohort,
    limits: Limits,
    unit: Unit | None = None,
    *,
    silence: float | None = None,
    device: str = "auto",
    progress: Progress = silent,
) -> Tuning:
    """The best policy under the limits. Silencing is searched too, unless it is given."""
    return Tuner(model, cohort, device).tune(limits, unit or Unit(), silence, progress)
