"""A `Review`: one model's forecast for the chosen stays of one cohort."""

import hashlib
import threading
from collections.abc import Callable, Hashable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any, Self, TypeVar
from uuid import uuid4

import numpy as np
import pandas as pd
from cachetools import LRUCache
from numpy.typing import NDArray

from dsa_core.alarms.bootstrap import Resamples, estimates
from dsa_core.alarms.counts import Counts, Unit
from dsa_core.alarms.forecast import Forecast
from dsa_core.alarms.policy import Policy
from dsa_core.data.cohort import Cohort
from dsa_core.models.forecast_cache import cached_forecast
from dsa_core.models.membership import Overlap
from dsa_core.models.model import Model, open_model
from dsa_core.reporting.evidence import stays_in_words
from dsa_core.support.errors import InputError
from dsa_core.support.progress import Progress, silent
from dsa_core.timeline import SAME_TIME_HOURS, Flags, Ints
from dsa_core.workbench.columns import Columns
from dsa_core.workbench.filters import check_size, filters_in_words, matching
from dsa_core.workbench.shift import InputShift, Rates, calibration_shift, input_shifts, shift_notes

Result = TypeVar("Result")
_RESULTS_KEPT = 48


@dataclass(frozen=True, eq=False)
class Review:
    """One model's forecast for the chosen stays of one cohort. Visitors can share it."""

    model: Model
    # The cohort under the model's task, and the chosen stays of it.
    whole: Cohort
    cohort: Cohort
    split: str
    device: str
    forecast: Forecast
    token: str = field(default_factory=lambda: uuid4().hex)
    # The filters that the chosen stays have passed, and the review that they were applied to.
    where: tuple[str, ...] = ()
    unfiltered: "Review | None" = None

    @classmethod
    def open(
        cls,
        model: Model | str | Path,
        cohort: Cohort | str | Path,
        split: str = "unseen",
        device: str = "auto",
        progress: Progress = silent,
    ) -> Self:
        """Run a model on some stays of a cohort.

        Args:
            model: Or its folder or known name. "score" is the cohort's own score.
            cohort: Or its folder or known name.
            split: As for `Model.stays_of`.
            device: "auto", "cuda", "mps" or "cpu".
            progress: Told what is being done.
        """
        progress("Opening the cohort", None)
        cohort = cohort if isinstance(cohort, Cohort) else Cohort.load(cohort)
        model = open_model(model, cohort)
        whole = model.adapt(cohort)
        stays = model.stays_of(whole, split)
        forecast = cached_forecast(model, stays, device, progress)
        return cls(model, whole, stays, split, device, forecast)

    def filtered(self, *where: str) -> "Review":
        """The review of those stays that pass some filters, which replace any earlier ones.

        Args:
            where: Such as "unit=MICU", "comfort_care!=yes", "age>=65" or "admitted<2025-07-01".
                A stay must pass all, except that any one `=` on a column will do.
        """
        source = self.unfiltered or self
        if not where:
            return source
        kept = np.flatnonzero((passing := source.passing(where))[source.places])
        if not len(kept) and passing.any():
            raise InputError(
                f"The filter ({filters_in_words(where)}) keeps none of the {source.split} stays. "
                "Choose all stays to see those that it keeps."
            )
        check_size(source.patients[kept], where)
        return replace(
            source,
            cohort=source.cohort.select(kept),
            forecast=source.forecast.select(kept),
            token=hashlib.sha256(repr((source.token, where)).encode()).hexdigest(),
            where=where,
            unfiltered=source,
        )

    def passing(self, where: Sequence[str]) -> Flags:
        """By stay of the whole cohort: whether it passes those filters."""
        return matching(self.columns, where) if where else np.ones(self.whole.timeline.stays, bool)

    @cached_property
    def unseen(self) -> Flags:
        """By stay of the whole cohort, as `Model.unseen`."""
        return self.unfiltered.unseen if self.unfiltered else self.model.unseen(self.whole)

    @cached_property
    def columns(self) -> Columns:
        """Of the whole cohort."""
        return self.unfiltered.columns if self.unfiltered else Columns(self.whole)

    @cached_property
    def patients(self) -> NDArray[np.uint64]:
        return self.unfiltered.patients[self.kept] if self.unfiltered else self.cohort.patients()

    @cached_property
    def resamples(self) -> Resamples:
        """A filter keeps its share of the same draws, so that it agrees with its group's row."""
        source = self.unfiltered
        return source.resamples.select(self.kept) if source else Resamples.of(self.patients)

    @cached_property
    def kept(self) -> Ints:
        """By chosen stay: its number before the filters."""
        return np.searchsorted((self.unfiltered or self).places, self.places)

    @cached_property
    def places(self) -> Ints:
        """By chosen stay: its number in the whole cohort."""
        return pd.Index(self.whole.stays["stay_id"]).get_indexer(
            pd.Index(self.cohort.stays["stay_id"])
        )

    @cached_property
    def overlap(self) -> Overlap:
        """Of the whole cohort with the model's training."""
        source = self.unfiltered
        return source.overlap if source else self.model.membership.overlap(self.whole)

    @cached_property
    def which_stays(self) -> str:
        chosen = Overlap(*(flags[self.places] for flags in self.overlap))
        text = stays_in_words(
            self.split, self.whole.timeline.stays, chosen, self.model.membership.complete
        )
        return f"Filter: {filters_in_words(self.where)}. {text}" if self.where else text

    def searched(self, policy: Policy) -> Flags | None:
        """By chosen stay: whether the search that found the policy read it. None if unknown."""
        if not (origin := policy.origin) or origin.digest != self.digest:
            return None

        def find() -> Flags:
            split = self.whole.stays["split"].to_numpy()
            passing = self.passing(origin.where)
            unseen = unseen_among(passing, self.unseen, self.model, self.whole)
            return (searched_stays(split, unseen, bool(origin.test)) & passing)[self.places]

        # The same stays may have been imported again without a column that the search filtered on.
        with suppress(InputError):
            return self.remembered(("searched", bool(origin.test), origin.where), find)
        return None

    def tuning_note(self, policy: Policy) -> str:
        """How the search that found the policy bears on the metrics of these stays."""
        if not policy.origin:
            return ""
        if (searched := self.searched(policy)) is None:
            return (
                f"The policy was tuned on other data, {policy.origin.cohort}. If that shares stays "
                "with these, this is not a test result."
            )
        if not searched.any():
            return ""
        return f"The policy was tuned on {searched.sum():,} of them, so this is not a test result."

    def notes(self, policy: Policy) -> list[str]:
        """What a reader of the policy's metrics on these stays should know."""
        return [f"{self.which_stays} {self.tuning_note(policy)}".strip(), *self.caveats]

    @cached_property
    def digest(self) -> str:
        return self.unfiltered.digest if self.unfiltered else self.whole.stays_digest()

    @property
    def simulated(self) -> bool:
        return self.model.card.simulated or self.cohort.description.simulated

    @property
    def other_event(self) -> bool:
        """Whether the model learned another event, and not just another definition of this one."""
        learned, judged = self.model.card.task, self.cohort.task
        return learned.name != judged.name and not learned.same_event(judged)

    @property
    def caveats(self) -> list[str]:
        return self.model.caveats(self.cohort)

    @cached_property
    def shifts(self) -> list[InputShift]:
        return input_shifts(self.model, self.cohort)

    @cached_property
    def calibration(self) -> Rates:
        return calibration_shift(self.model, self.forecast)

    @property
    def differences(self) -> list[str]:
        """How these stays differ from the model's training."""
        return shift_notes(self.shifts, self.calibration)

    def remembered(self, key: Hashable, work: Callable[[], Result]) -> Result:
        """The result of some work on this review, which is kept for the next who asks for it."""
        kept, lock = self._results
        with lock:
            if key in kept:
                return kept[key]
        result = work()
        with lock:
            return kept.setdefault(key, result)

    @cached_property
    def _results(self) -> tuple[LRUCache, threading.Lock]:
        return LRUCache(_RESULTS_KEPT), threading.Lock()

    def counts(self, policy: Policy) -> Counts:
        self.cohort.require_labels()
        return self.forecast.counts(policy)

    def figures(self, policy: Policy, unit: Unit | None = None) -> dict[str, Any]:
        """A policy's counts, rates and workload, with `intervals` from resampling patients.

        Args:
            policy: With a threshold.
            unit: The ward whose workload is reported. By default 20 beds at 85% occupancy.
        """
        return estimates([self.counts(policy)], self.resamples, unit or Unit())[0]

    def moment(self, stay_id: str, hours: float) -> tuple[int, int]:
        """A stay's number, and its last row at or before that hour."""
        timeline = self.cohort.timeline
        if not len(found := np.flatnonzero(self.cohort.stays["stay_id"] == stay_id)):
            raise InputError(f"There is no stay {stay_id} among these stays of {self.cohort.name}.")
        stay = int(found[0])
        times = timeline.hours_at(stay, np.arange(timeline.lengths[stay]))
        if not times[0] - SAME_TIME_HOURS <= hours < times[-1] + timeline.step_hours:
            raise InputError(f"Stay {stay_id} runs from hour {times[0]:g} to {times[-1]:g}.")
        return stay, int(np.searchsorted(times, hours + SAME_TIME_HOURS)) - 1

    @classmethod
    def of_stay(cls, model: str, cohort: str, stay_id: str, device: str = "auto") -> Self:
        """Run a model on one stay only."""
        stays = Cohort.load(cohort)
        loaded = open_model(model, stays)
        whole = loaded.adapt(stays)
        if not len(found := np.flatnonzero(whole.stays["stay_id"] == stay_id)):
            raise InputError(f"There is no stay {stay_id} in cohort {whole.name}.")
        stay = whole.select(found)
        return cls(loaded, whole, stay, "all", device, loaded.forecast(stay, device))


def unseen_among(passing: Flags, unseen: Flags, model: Model, whole: Cohort) -> Flags:
    """The `unseen` stays or, if none passes a filter, those that only recalibrated the model."""
    if (unseen & passing).any():
        return unseen
    return np.isin(whole.patients(), model.membership.recalibrated)


def searched_stays(split: np.ndarray, unseen: Flags, tested: bool) -> Flags:
    """The stays that a search reads: validation and unseen ones, but for any kept for a test."""
    return (split == "validation") | (unseen & ~((split == "test") & tested))
