"""Counts of training patients by their key entries. No patient's row is kept."""

from dataclasses import dataclass
from itertools import pairwise
from typing import Self

import numpy as np
from numpy.typing import NDArray

from dsa_core.ohca.patients import Floats, Patients
from dsa_core.ohca.schema import MINUTES, OUTCOMES

# Stored models depend on this order, on these edges and on the order of the fields' levels.
_EDGES = {"age": (45, 60, 70, 80), "minutes_to_ed": (20, 30, 45)}
MATCHED_ON = ("prehospital_rhythm", "ed_rhythm", "witnessed", *_EDGES)


@dataclass(frozen=True)
class Similar:
    groups: NDArray[np.int8]
    # Groups × (in CPR, then each outcome) × minutes.
    counts: NDArray[np.integer]

    @classmethod
    def fit(cls, patients: Patients) -> Self:
        groups, member = np.unique(_groups(patients), axis=0, return_inverse=True)
        kinds = np.column_stack(
            [np.ones(len(patients), bool), *(patients.has(o, "yes") for o in OUTCOMES)]
        )
        counts = np.zeros((len(groups), kinds.shape[1], len(MINUTES)), np.int32)
        np.add.at(counts, member, (kinds[:, :, None] & patients.in_cpr()[:, None]).astype(np.int32))
        return cls(groups, counts.astype(np.min_scalar_type(counts.max())))

    def matching(self, patient: Patients) -> tuple[NDArray[np.int64], list[str]]:
        """The counts of those who share the patient's key entries, and which fields those are."""
        own = _groups(patient)[0]
        used = (own >= 0) & (self.groups >= 0).any(axis=0)
        alike = (self.groups[:, used] == own[used]).all(axis=1)
        return self.counts[alike].sum(axis=0), np.array(MATCHED_ON)[used].tolist()


def band_of(name: str, value: float) -> str | None:
    """The name of the band that a number falls in, or None for a field without bands.

    >>> band_of("age", 60), band_of("age", 44), band_of("age", 80), band_of("sex", 0)
    ('60 to 69', 'under 45', '80 or more', None)
    """
    if name not in _EDGES:
        return None
    edges = _EDGES[name]
    names = [f"{low} to {high - 1}" for low, high in pairwise(edges)]
    return [f"under {edges[0]}", *names, f"{edges[-1]} or more"][np.digitize(value, edges)]


def _groups(patients: Patients) -> NDArray[np.int8]:
    def group(name: str, values: Floats) -> Floats:
        return np.where(
            np.isnan(values), -1, np.digitize(values, _EDGES[name]) if name in _EDGES else values
        )

    return np.column_stack([group(name, patients[name]) for name in MATCHED_ON]).astype(np.int8)
