"""Which stays a model was trained or tuned on, and which of a cohort's stays are among them.

Ids alone do not settle that: one export can be imported under two names, and two hospitals can use
the same ids. So each stay also has a fingerprint of its values.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np
import safetensors.numpy
from numpy.typing import NDArray

from dsa_core.data.cohort import Cohort
from dsa_core.data.splits import digests
from dsa_core.timeline import Flags, ranges

Digests = NDArray[np.uint64]

# A fingerprint is made of this many heart rates, without repeats, from the start of a stay.
_VARIABLE, _VALUES = "heart_rate", 12
_WEIGHTS = digests(map(str, range(_VALUES)))


def _none() -> Digests:
    return np.zeros(0, np.uint64)


class Overlap(NamedTuple):
    """By stay of a cohort."""

    # Whether its patient counts as one that the model was trained or tuned on.
    seen: Flags
    # Whether that rests on the patient's id alone.
    by_id: Flags
    # Whether it has such a patient's id, and the values show that the ids are another hospital's.
    namesake: Flags


@dataclass(frozen=True, eq=False)
class Membership:
    """It tells who was in a training set, so a user's own stays never go into a model's folder."""

    # Digests of the source with each patient's id. Formats 1 and 2 stored only these.
    seen: Digests = field(default_factory=_none)
    # By stay: the fingerprints of those that have one, and digests of all ids.
    fingerprints: Digests = field(default_factory=_none)
    stays: Digests = field(default_factory=_none)
    # False if the model learned from further stays that are not known here.
    complete: bool = True
    # Those of `seen` that only served to recalibrate it.
    recalibrated: Digests = field(default_factory=_none)

    @classmethod
    def of(cls, cohorts: Sequence[Cohort], earlier: "Membership | None" = None) -> Self:
        """The stays of those cohorts, and those of an `earlier` training."""
        earlier = earlier or cls()
        seen, marks, ids = [earlier.seen], [earlier.fingerprints], [earlier.stays]
        for cohort in cohorts:
            own = fingerprints(cohort)
            seen.append(cohort.patients())
            marks.append(own[own > 0])
            ids.append(digests(cohort.stays["stay_id"].tolist()))
        joined = np.unique(np.concatenate(seen)), np.concatenate(marks), np.concatenate(ids)
        return cls(*joined, earlier.complete)

    def overlap(self, cohort: Cohort) -> Overlap:
        """A stay's values decide. Ids count as far as the cohort's other stays bear them out."""
        patients = cohort.patients()
        same_patient = np.isin(patients, self.seen)
        if not len(self.fingerprints):
            return Overlap(same_patient, same_patient, np.zeros_like(same_patient))
        marks = fingerprints(cohort)
        matched = np.isin(marks, self.fingerprints)
        same_id = np.isin(digests(cohort.stays["stay_id"].tolist()), self.stays)
        checked = matched[same_id & (marks > 0)]
        refuted = len(checked) > 0 and not checked.any()
        confirmed = 2 * checked.sum() > len(checked)
        named = np.zeros_like(matched) if refuted else same_patient | (same_id & confirmed)
        by_values = np.isin(patients, patients[matched])
        seen = by_values | np.isin(patients, patients[named])
        return Overlap(seen, seen & ~by_values, same_patient & ~seen)

    def save(self, file: Path) -> None:
        arrays = {name: np.atleast_1d(value) for name, value in vars(self).items()}
        file.write_bytes(safetensors.numpy.save(arrays))

    @classmethod
    def load(cls, file: Path) -> Self:
        arrays = safetensors.numpy.load(file.read_bytes())
        return cls(complete=arrays.pop("complete")[0], **arrays)


def fingerprints(cohort: Cohort) -> Digests:
    """By stay: a hash of its first heart rates, whatever its id and source, or 0 with too few."""
    timeline, name = cohort.timeline, _VARIABLE
    if cohort.description.scaled:
        name = next((each for each in cohort.values if each.lower() in ("hr", "heart rate")), "")
    marks = np.zeros(timeline.stays, np.uint64)
    if name not in cohort.values:
        return marks
    column = cohort.values[name]
    steps = np.flatnonzero(~np.isnan(column))
    stay = np.searchsorted(timeline.starts, steps, side="right") - 1
    rates = np.rint(100 * column[steps].astype(float)).astype(np.int64)
    new = (np.diff(rates, prepend=0) != 0) | (np.diff(stay, prepend=-1) != 0)
    counts = np.bincount(stay[new], minlength=timeline.stays)
    long = np.flatnonzero(counts >= _VALUES)
    first = rates[new][ranges((np.cumsum(counts) - counts)[long], np.full(len(long), _VALUES))]
    marks[long] = first.astype(np.uint64).reshape(-1, _VALUES) @ _WEIGHTS
    return marks
