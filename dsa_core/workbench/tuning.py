"""Find a policy on validation stays, and only then judge it on test stays."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from dsa_core.alarms.counts import Unit
from dsa_core.alarms.limits import Limits
from dsa_core.alarms.origin import Origin, Sample
from dsa_core.alarms.policy import Policy
from dsa_core.alarms.scoring import Windows
from dsa_core.alarms.search import Search, search
from dsa_core.data.cohort import Cohort
from dsa_core.models.model import Model
from dsa_core.reporting import evidence
from dsa_core.support.errors import InputError
from dsa_core.support.progress import Progress, silent
from dsa_core.timeline import Flags
from dsa_core.workbench.review import Review, searched_stays


@dataclass(frozen=True, eq=False)
class Tuning:
    """What `tune_policy` found."""

    origin: Origin
    search: Search
    # The metrics on the searched stays, which the search flatters.
    tuned: dict[str, Any]
    # Those on the test stays, or None where there are too few events to split.
    test: dict[str, Any] | None
    # The test stays, or without a split the searched ones.
    judged: Review

    @property
    def policy(self) -> Policy:
        """The best policy, with its origin and its model."""
        return self.judged.model.tie(self.search.policy).model_copy(update={"origin": self.origin})

    def as_dict(self) -> dict[str, Any]:
        """What `dsa tune --json` prints."""
        limits = self.origin.limits
        return {
            "policy": self.policy.settings(),
            "limits": limits.given(),
            "met": self.search.met,
            "met_on_test": self.test and not limits.broken(self.test),
            "verdict": evidence.verdict(self.origin),
            "basis": evidence.basis(self.origin),
            "unit": self.origin.unit.model_dump(),
            "objective": limits.objective,
            "settings_tried": len(self.search.tried),
            "validation": self.test and self.tuned,
            "test": self.test,
            "unsplit": None if self.test else self.tuned,
            "notes": self.judged.caveats,
        }


def tune_policy(
    model: Model,
    cohort: Cohort,
    limits: Limits,
    unit: Unit | None = None,
    *,
    silence: float | None = None,
    device: str = "auto",
    progress: Progress = silent,
    known: Review | None = None,
) -> Tuning:
    """The best policy under the limits, from validation stays, and its metrics on test stays.

    Args:
        model: Whose scores the policy is for.
        cohort: All of its splits.
        limits: What the unit asks of the policy.
        unit: The ward that a limit on alarms per shift is about.
        silence: Hours of silencing to keep. By default that is searched too.
        device: Where the model runs.
        progress: Told what is being done.
        known: A review of this model and cohort, on whose stays the model need not run again.
    """
    whole, unit = model.adapt(cohort), unit or Unit()
    whole.require_labels()
    events = Windows(whole.timeline, whole.task.horizon).events_by_stay
    seen, split = model.has_seen(whole), whole.stays["split"].to_numpy()
    test = (split == "test") & ~seen
    split_events = int(events[split == "validation"].sum()), int(events[test].sum())
    tested = min(split_events) >= evidence.LEAST_EVENTS_TO_SPLIT
    if not events[stays := searched_stays(split, seen, tested)].any():
        raise InputError(
            f"Cohort {cohort.name} has no event to tune on outside the model's training stays."
        )

    def review_of(chosen: Flags, name: str) -> Review:
        places = np.flatnonzero(chosen)
        part = whole.select(places)
        if known and np.isin(places, known.places).all():
            forecast = known.forecast.select(np.searchsorted(known.places, places))
        else:
            forecast = model.forecast(part, device, progress)
        return Review(model, whole, part, name, device, forecast)

    searched = review_of(stays, "validation" if tested else "all")
    found = search(searched.forecast, limits, unit, silence, progress)
    judged = review_of(test, "test") if tested else searched
    tuned = searched.figures(found.policy, unit)
    on_test = judged.figures(found.policy, unit) if tested else None
    origin = Origin(
        settings=found.policy.settings(),
        cohort=cohort.name,
        digest=searched.digest,
        limits=limits,
        unit=unit,
        met=found.met,
        searched=Sample.of(tuned),
        test=Sample.of(on_test) if on_test else None,
        split_events=split_events,
    )
    return Tuning(origin, found, tuned, on_test, judged)
