"""Which stays a model was trained or tuned on, and which of a cohort's stays are among them.

Ids alone do not settle that: one export can be imported under two names, and two hospitals can use
the same ids. So each stay also has a fingerprint of its values.
"""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple, Self
from uuid import uuid4

import numpy as np
import safetensors.numpy
from numpy.typing import NDArray

from dsa_core.data.cohort import Cohort
from dsa_core.data.splits import digests
from dsa_core.support.stores import MODELS, ROOT, home
from dsa_core.support.writing import writing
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
    def of(cls, cohorts: Sequence[Cohort], *earlier: "Membership") -> Self:
        """The stays of those cohorts, and those of `earlier` trainings."""
        parts = [(each.seen, each.fingerprints, each.stays) for each in earlier or [Membership()]]
        for cohort in cohorts:
            marks, ids = fingerprints(cohort), digests(cohort.stays["stay_id"].tolist())
            parts.append((cohort.patients(), marks[marks > 0], ids))
        seen, marks, ids = (np.unique(np.concatenate(each)) for each in zip(*parts, strict=True))
        return cls(seen, marks, ids, all(each.complete for each in earlier))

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

    def store(self, folder: Path, key: str = "", public: bool = False) -> str:
        """Write the list for the model in `folder`, and return the key that finds it.

        Args:
            folder: The model's.
            key: That of an earlier save, which a copy of the model shares.
            public: Whether the stays are open data. The list then lies beside the folder, where
                models of the same stays share it. Otherwise it is in `DSA_HOME`, in private.
        """
        content = safetensors.numpy.save({k: np.atleast_1d(v) for k, v in vars(self).items()})
        key = hashlib.sha256(content).hexdigest()[:16] if public else key or uuid4().hex
        if len(self.seen):
            file = membership_file(key, folder.parent if public else None)
            with writing(file, overwrite=True, private=not public) as draft:
                draft.write_bytes(content)
        return key

    @classmethod
    def find(cls, folder: Path, key: str) -> Self:
        """The list of the model in `folder`. If it is not here, its stays are not known."""
        for parent in (home(), folder.parent, ROOT / MODELS.shipped):
            if (file := membership_file(key, parent)).is_file():
                arrays = safetensors.numpy.load(file.read_bytes())
                return cls(complete=bool(arrays.pop("complete")[0]), **arrays)
        return cls(complete=False)


def membership_file(key: str, parent: Path | None = None) -> Path:
    """Where a model's stays are listed, by the key on its card. By default, in `DSA_HOME`."""
    return (parent or home()) / "membership" / f"{key}.safetensors"


def apart_from_tests(cohorts: Sequence[Cohort], hold_out: Sequence[Cohort] = ()) -> list[Cohort]:
    """The cohorts without those training and validation patients who are tested under another id.

    That is in a test split of one of them, or anywhere in the cohorts to `hold_out`.
    """
    marks = [fingerprints(cohort) for cohort in cohorts]
    tests = [(cohort.stays["split"] == "test").to_numpy() for cohort in cohorts]
    held = np.concatenate([*map(np.compress, tests, marks), *map(fingerprints, hold_out)])
    kept = []
    for cohort, own, test in zip(cohorts, marks, tests, strict=True):
        patients = cohort.patients()
        copies = ~test & np.isin(patients, patients[~test & np.isin(own, held[held > 0])])
        kept.append(cohort.select(np.flatnonzero(~copies)) if copies.any() else cohort)
    return kept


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
