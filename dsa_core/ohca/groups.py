"""Real patients, counted by group and minute: the evidence behind the default model."""

from collections.abc import Sequence
from math import floor
from pathlib import Path

import numpy as np
import pydantic

from dsa_core.ohca.patients import Flags, Patients
from dsa_core.ohca.schema import UNKNOWN
from dsa_core.support.errors import InputError
from dsa_core.support.storage import Frozen
from dsa_core.tables import Table, read_table

LAST_MINUTE = 30
NUMBERS = ("age", "minutes_to_ed")
_RHYTHMS = {
    "shockable": ("shockable",),
    "pea": ("pea",),
    "asystole": ("asystole",),
    "other": (UNKNOWN, "non_shockable"),
}
# The levels that the counts tell apart, and the levels of a registry that each stands for.
LEVELS: dict[str, dict[str, tuple[str, ...]]] = {
    "prehospital_rhythm": _RHYTHMS,
    "ed_rhythm": _RHYTHMS,
    "witnessed": {level: (level,) for level in ("yes", "no", UNKNOWN)},
    "sex": {level: (level,) for level in ("male", "female")},
    "place": {"public": ("public",), "other": ("private", UNKNOWN)},
}
_RHYTHM_WORDS = {
    "shockable": "a shockable rhythm",
    "pea": "PEA",
    "asystole": "asystole",
    "other": "an unclassified rhythm",
}
_WITNESS_WORDS = {"yes": "witnessed", "no": "unwitnessed", UNKNOWN: "of unknown witness"}


class Group(Frozen):
    """Patients who were still in CPR at `minute`. A field that is not named may have any value."""

    minute: int
    # Over the first, and up to and including the second. None is no bound.
    bounds: dict[str, tuple[float | None, float | None]] = pydantic.Field(default_factory=dict)
    levels: dict[str, list[str]] = pydantic.Field(default_factory=dict)
    patients: int
    survivors: int | None = None
    exact: bool = True

    @property
    def kind(self) -> str:
        """A key for the group's bounds and levels, which is the same at every minute."""
        return self.model_dump_json(include={"bounds", "levels"})

    @property
    def rate(self) -> float:
        return np.nan if self.survivors is None else self.survivors / self.patients

    def within(self, name: str, values: np.ndarray) -> Flags:
        """Which values of a number lie within this group's bounds."""
        over, to = self.bounds.get(name, (None, None))
        return (values > (-np.inf if over is None else over)) & (
            values <= (np.inf if to is None else to)
        )

    def members(self, patients: Patients) -> Flags:
        """Which patients are known to meet the bounds and levels. The minute is not checked."""
        inside = np.ones(len(patients), bool)
        for name in self.bounds:
            inside &= self.within(name, patients[name])
        for name, levels in self.levels.items():
            inside &= patients.has(name, *(own for level in levels for own in LEVELS[name][level]))
        return inside

    def traits(self) -> list[str]:
        """What the members have in common, as phrases that follow "patients".

        >>> Group(minute=0, bounds={"age": (53.5, None)}, levels={"ed_rhythm": ["shockable"]},
        ...       patients=100).traits()
        ['aged 54 or more', 'with a shockable rhythm in the ED']
        """
        said = []
        if "age" in self.bounds:
            said.append(f"aged {_span(*self.bounds['age'])}")
        for name, where in {
            "prehospital_rhythm": "before hospital",
            "ed_rhythm": "in the ED",
        }.items():
            if levels := self.levels.get(name):
                absent = [level for level in _RHYTHMS if level not in levels]
                word, named = ("without", absent) if len(absent) == 1 else ("with", levels)
                said.append(f"{word} {' or '.join(_RHYTHM_WORDS[each] for each in named)} {where}")
        if "minutes_to_ed" in self.bounds:
            said.append(f"with {_span(*self.bounds['minutes_to_ed'], ' min')} from call to ED")
        if levels := self.levels.get("witnessed"):
            said.append(" or ".join(_WITNESS_WORDS[level] for level in levels))
        others = (name for name in ("sex", "place") if name in self.levels)
        return said + [f"{name} {' or '.join(self.levels[name])}" for name in others]


def _span(over: float | None, to: float | None, unit: str = "") -> str:
    if over is None:
        return f"up to {floor(to or 0)}{unit}"
    first = floor(over) + 1
    return f"{first}{unit} or more" if to is None else f"{first} to {floor(to)}{unit}"


def closest(groups: Sequence[Group], patient: Patients, minute: int) -> Group | None:
    """The narrowest group that holds the patient at `minute`, or at the last counted minute.

    Each entry that a group shares with the patient counts as much as halving its size.
    """
    at = min(minute, LAST_MINUTE)
    holding = (group for group in groups if group.minute == at and group.members(patient)[0])
    return min(holding, key=lambda g: g.patients / 2 ** len([*g.bounds, *g.levels]), default=None)


def read_groups(path: Path) -> list[Group]:
    """Read a table of counts, as docs/cardiac-arrest-models.md describes it."""
    edges = [f"{name}_{side}" for name in NUMBERS for side in ("over", "to")]
    columns = ["minute", *edges, *LEVELS, "patients", "survivors", "exact"]
    table = read_table(path, columns)
    table.require(*columns)
    minute, patients = table.numbers("minute"), table.numbers("patients")
    survivors = table.numbers("survivors", required=False)
    table.refuse(~np.isin(minute, range(LAST_MINUTE + 1)), "minute", "is not one of 0 to 30")
    table.refuse((patients < 1) | (patients % 1 > 0), "patients", "is not a whole number above 0")
    wrong = (survivors < 0) | (survivors > patients) | (survivors % 1 > 0)
    table.refuse(wrong, "survivors", "is not a whole number from 0 to the group's patients")
    bounds = {
        edge: [None if np.isnan(x) else x for x in table.numbers(edge, required=False)]
        for edge in edges
    }
    levels = {name: _levels(table, name) for name in LEVELS}
    exact = (table.text("exact", required=False).str.lower() != "no").tolist()
    groups = [
        Group(
            minute=minute[row],
            bounds={
                name: pair
                for name in NUMBERS
                if (pair := (bounds[f"{name}_over"][row], bounds[f"{name}_to"][row]))
                != (None, None)
            },
            levels={name: cells[row] for name, cells in levels.items() if cells[row]},
            patients=patients[row],
            survivors=None if np.isnan(survivors[row]) else survivors[row],
            exact=exact[row],
        )
        for row in range(len(table))
    ]
    if absent := set(range(LAST_MINUTE + 1)) - set(totals(groups)):
        raise InputError(
            f"{path} has no row for all patients at minute {min(absent)}, with their survivors. "
            f"Add one for each minute from 0 to {LAST_MINUTE}."
        )
    return groups


def totals(groups: Sequence[Group]) -> dict[int, Group]:
    """By minute: the group of everyone."""
    return {g.minute: g for g in groups if not (g.bounds or g.levels or g.survivors is None)}


def _levels(table: Table, name: str) -> list[list[str]]:
    text = table.text(name, required=False).str.lower()
    cells = [[level.strip() for level in cell.split("|")] if cell else [] for cell in text]
    unknown = np.array([not set(cell) <= set(LEVELS[name]) for cell in cells])
    table.refuse(unknown, name, f"is not made of {', '.join(LEVELS[name])}, joined by |")
    return cells
