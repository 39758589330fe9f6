"""Find a policy on some stays, and judge it on others: a test set, or each fold in turn."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from dsa_core.alarms.bootstrap import estimates
from dsa_core.alarms.counts import Counts, Unit
from dsa_core.alarms.forecast import Forecast
from dsa_core.alarms.limits import Limits
from dsa_core.alarms.origin import Origin, Sample
from dsa_core.alarms.policy import Policy
from dsa_core.alarms.scoring import Windows
from dsa_core.alarms.search import Search, search
from dsa_core.data.cohort import Cohort
from dsa_core.models.forecast_cache import cached_forecast
from dsa_core.models.model import Model
from dsa_core.reporting import evidence
from dsa_core.support.errors import InputError
from dsa_core.support.progress import Progress, silent
from dsa_core.timeline import Flags, Ints
from dsa_core.workbench.columns import Columns
from dsa_core.workbench.filters import check_size, matching
from dsa_core.workbench.folds import FOLDS, folds_of
from dsa_core.workbench.review import Review, searched_stays, unseen_among

# The searched and the test stays each need as many. With fewer, a recall is uncertain by over 20
# points. Where the training split is unseen too, folds would judge on several times as many events
# as the test split has, so it must have more to be preferred.
_LEAST_EVENTS, _LEAST_BESIDE_UNSEEN = 20, 100


@dataclass(frozen=True, eq=False)
class Tuning:
    """What `tune_policy` found."""

    origin: Origin
    search: Search
    # The metrics on the searched stays, which the search flatters.
    tuned: dict[str, Any]
    # Those on the test stays or, where there are too few events to split, those of the folds.
    test: dict[str, Any] | None
    cross_validated: dict[str, Any] | None
    # The test stays, or without a split the searched ones.
    judged: Review
    # The same for the policy with the fewest alarms that catches nearly as many events.
    leaner: "Tuning | None" = None

    @property
    def policy(self) -> Policy:
        """The best policy, with its origin and its model."""
        return self.judged.model.tie(self.search.policy).model_copy(update={"origin": self.origin})

    def as_dict(self) -> dict[str, Any]:
        """What `dsa tune --json` prints."""
        limits = self.origin.limits
        return self._figures() | {
            "limits": limits.given(),
            "where": self.origin.where,
            "met": self.search.met,
            "verdict": evidence.verdict(self.origin),
            "basis": evidence.basis(self.origin),
            "unit": self.origin.unit.model_dump(),
            "objective": limits.objective,
            "settings_tried": len(self.search.tried),
            "leaner": self.leaner and self.leaner._figures(),
            "notes": self.judged.caveats,
        }

    def _figures(self) -> dict[str, Any]:
        broken, folds = self.origin.limits.broken, self.cross_validated
        return {
            "policy": self.policy.settings(),
            "met_on_test": self.test and not broken(self.test),
            "met_cross_validated": folds and not broken(folds),
            "validation": self.test and self.tuned,
            "test": self.test,
            "cross_validated": folds,
            "unsplit": None if self.test else self.tuned,
        }


def tune_policy(
    model: Model,
    cohort: Cohort,
    limits: Limits,
    unit: Unit | None = None,
    *,
    silence: float | None = None,
    where: Sequence[str] = (),
    device: str = "auto",
    progress: Progress = silent,
    known: Review | None = None,
) -> Tuning:
    """The best policy under the limits, and its metrics on stays that the search did not read.

    It searches the validation stays and those that the model never saw, and keeps the test stays
    back. With too few events for that, it searches them all, and is cross-validated by patient.

    Args:
        model: Whose scores the policy is for.
        cohort: All of its splits.
        limits: What the unit asks of the policy.
        unit: The ward that a limit on alarms per shift is about.
        silence: Hours of silencing to keep. By default that is searched too.
        where: Filters that the stays must pass, as for `Review.filtered`.
        device: Where the model runs.
        progress: Told what is being done.
        known: A review of this model and cohort, on whose stays the model need not run again.
    """
    whole, unit = model.adapt(cohort), unit or Unit()
    whole.require_labels()
    known = known and (known.unfiltered or known)
    passing = matching(Columns(whole), where) if where else np.ones(whole.timeline.stays, bool)
    events = Windows(whole.timeline, whole.task.horizon).events_by_stay * passing
    unseen = unseen_among(passing, model.unseen(whole), model, whole)
    split = whole.stays["split"].to_numpy()
    test = (split == "test") & unseen
    least = _LEAST_BESIDE_UNSEEN if events[unseen & (split == "train")].any() else _LEAST_EVENTS
    tested = min(events[searched_stays(split, unseen, True)].sum(), events[test].sum()) >= least
    if not events[stays := searched_stays(split, unseen, tested)].any():
        raise InputError(
            f"Cohort {cohort.name} has no event to tune on outside the model's training stays."
        )

    def review_of(chosen: Flags, name: str) -> Review:
        places = np.flatnonzero(chosen & passing)
        part = whole.select(places)
        check_size(part.patients(), where)
        if known and np.isin(places, known.places).all():
            forecast = known.forecast.select(np.searchsorted(known.places, places))
        else:
            forecast = cached_forecast(model, part, device, progress)
        return Review(model, whole, part, name, device, forecast, where=tuple(where))

    def find(forecast: Forecast, report: Progress) -> Search:
        return search(forecast, limits, unit, silence, report)

    searched = review_of(stays, "all")
    found = find(searched.forecast, progress)
    judged = review_of(test, "test") if tested else searched
    folds = None if tested else folds_of(searched)
    by_fold = [] if folds is None else _search_each_fold(searched, folds, find, progress)

    def tuning(leaner: bool) -> Tuning:
        policy, *others = (
            each.leaner or each.policy if leaner else each.policy for each in (found, *by_fold)
        )
        tuned = searched.figures(policy, unit)
        on_test = judged.figures(policy, unit) if tested else None
        crossed = None if folds is None else _out_of_fold(searched, folds, others, unseen, unit)
        origin = Origin(
            settings=policy.settings(),
            cohort=cohort.name,
            digest=searched.digest,
            where=tuple(where),
            limits=limits,
            unit=unit,
            leaner=leaner,
            met=found.met,
            searched=Sample.of(tuned),
            test=Sample.of(on_test) if on_test else None,
            cross_validated=Sample.of(crossed) if crossed else None,
        )
        return Tuning(origin, replace(found, policy=policy), tuned, on_test, crossed, judged)

    return replace(tuning(False), leaner=tuning(True) if found.leaner else None)


def _search_each_fold(
    review: Review, folds: Ints, find: Callable[[Forecast, Progress], Search], progress: Progress
) -> list[Search]:
    """By fold: what the search finds on the others."""

    def without(fold: int) -> Search:
        others = review.forecast.select(np.flatnonzero(folds != fold))
        return find(others, lambda *_: progress("Cross-validating the search", fold / FOLDS))

    return [without(fold) for fold in range(FOLDS)]


def _out_of_fold(
    review: Review, folds: Ints, policies: Sequence[Policy], unseen: Flags, unit: Unit
) -> dict[str, Any]:
    """Each stay under its own fold's policy. Those that the model saw count only if need be."""
    each = [review.counts(policy) for policy in policies]
    arrays = (np.choose(folds, by_fold) for by_fold in zip(*map(Counts.arrays, each), strict=True))
    counts, kept = Counts(each[0].step_hours, *arrays), unseen[review.places]
    if not counts.events[kept].any():
        kept[:] = True
    return estimates([counts.select(kept)], review.patients[kept], unit)[0]
