"""A `Review`: one model's forecast for the chosen stays of one cohort."""

from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any, Self
from uuid import uuid4

import numpy as np
from numpy.typing import NDArray

from dsa_core.alarms.bootstrap import estimates
from dsa_core.alarms.counts import Counts, Unit
from dsa_core.alarms.forecast import Forecast
from dsa_core.alarms.policy import Policy
from dsa_core.data.cohort import Cohort
from dsa_core.models.model import Model
from dsa_core.models.predictors.score import open_model
from dsa_core.reporting.metrics import stays_in_words
from dsa_core.support.errors import InputError
from dsa_core.support.progress import Progress, silent
from dsa_core.timeline import SAME_TIME_HOURS
from dsa_core.workbench.shift import InputShift, Rates, calibration_shift, input_shifts, shift_notes


@dataclass(frozen=True, eq=False)
class Review:
    """Nothing in it changes, so visitors can share one."""

    model: Model
    # The cohort under the model's task, and the chosen stays of it.
    whole: Cohort
    cohort: Cohort
    split: str
    device: str
    forecast: Forecast
    token: str = field(default_factory=lambda: uuid4().hex)

    @classmethod
    def open(
        cls,
        model: Model | str | Path,
        cohort: Cohort | str | Path,
        split: str = "unseen",
        device: str = "auto",
        progress: Progress = silent,
    ) -> Self:
        """Run a model on a split of a cohort. Either may be a folder or a known name."""
        progress("Opening the cohort", None)
        cohort = cohort if isinstance(cohort, Cohort) else Cohort.load(cohort)
        model = open_model(model, cohort)
        whole = model.adapt(cohort)
        stays = model.stays_of(whole, split)
        return cls(model, whole, stays, split, device, model.forecast(stays, device, progress))

    @cached_property
    def patients(self) -> NDArray[np.uint64]:
        return self.cohort.patients()

    @cached_property
    def which_stays(self) -> str:
        seen = int(np.isin(self.patients, self.model.seen).sum())
        return stays_in_words(self.split, len(self.patients), self.whole.timeline.stays, seen)

    @property
    def simulated(self) -> bool:
        return self.model.card.simulated or self.cohort.description.simulated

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

    def tally(self, policy: Policy) -> Counts:
        self.cohort.require_labels()
        return Counts.by_stay(self.forecast.windows, self.forecast.alarms(policy))

    def figures(self, policy: Policy, unit: Unit | None = None) -> dict[str, Any]:
        """A policy's counts, rates and ward workload, with patient-level `intervals`."""
        return estimates([self.tally(policy)], self.patients, unit or Unit())[0]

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


def mismatch(policy: Policy, model: Model) -> str:
    """A warning if a saved policy's threshold is on another model's scale."""
    if policy.made_for in (None, model.name):
        return ""
    return (
        f"This policy was saved for the model {policy.made_for}. "
        f"Its threshold may mean something else for {model.name}."
    )
