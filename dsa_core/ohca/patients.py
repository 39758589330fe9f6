"""Patients in memory: one array for each field, with NaN for "not entered"."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from dsa_core.ohca.schema import CHOICES, MINUTES, Outcome

Floats = NDArray[np.float64]
Flags = NDArray[np.bool_]
Indices = NDArray[np.intp]


@dataclass(frozen=True)
class Patients:
    """A choice is held as the position of its level. An absent field is not entered for anyone."""

    count: int
    columns: Mapping[str, Floats]

    def __len__(self) -> int:
        return self.count

    def __contains__(self, name: str) -> bool:
        return name in self.columns

    def __getitem__(self, name: str) -> Floats:
        return self.columns[name] if name in self else np.full(self.count, np.nan)

    def has(self, name: str, *levels: str) -> Flags:
        """Who has one of `levels`."""
        return np.any([self[name] == code(name, level) for level in levels], axis=0)

    def entered(self) -> list[str]:
        """The fields that have a value for anyone."""
        return [name for name, values in self.columns.items() if not np.isnan(values).all()]

    def take(self, rows: Flags | Indices | slice) -> Self:
        count = len(np.empty(self.count, bool)[rows])
        return type(self)(count, {name: values[rows] for name, values in self.columns.items()})

    def replace(self, **columns: Floats) -> Self:
        return type(self)(self.count, {**self.columns, **columns})

    def blanked(self, names: Iterable[str], where: Flags) -> Self:
        """A copy in which `where[i, j]` turns patient i's j-th named field to not entered."""
        pairs = zip(names, where.T, strict=True)
        return self.replace(**{name: np.where(gone, np.nan, self[name]) for name, gone in pairs})

    @classmethod
    def joined(cls, groups: Sequence[Self]) -> Self:
        names = dict.fromkeys(name for group in groups for name in group.columns)
        columns = {name: np.concatenate([group[name] for group in groups]) for name in names}
        return cls(sum(map(len, groups)), columns)

    def ungraded(self) -> Flags:
        """Survivors whose neurological outcome is not recorded."""
        return self.has("survival", "yes") & ~self.has("good_outcome", "yes", "no")

    def weights(self, outcome: Outcome) -> Floats:
        """What each patient counts for. For a good outcome, graded survivors stand in for the rest.

        Leaving the ungraded out would keep all of the dead, and so lower the rate.
        """
        alive, ungraded = self.has("survival", "yes"), self.ungraded()
        if outcome == "survival" or not ungraded.any():
            return np.ones(self.count)
        if not (graded := alive & ~ungraded).any():
            return np.zeros(self.count)
        return np.where(alive, graded * alive.sum() / graded.sum(), 1)

    def in_cpr(self) -> Flags:
        """The paper's time-adaptive cohorts: whose CPR lasted longer than each minute."""
        return self["cpr_minutes"][:, None] > MINUTES


def code(name: str, level: str) -> float:
    return float(CHOICES[name].levels.index(level))
