"""A registry as the models need it: the paper's exclusions applied, and split by year."""

from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np

from dsa_core.ohca.patients import Flags, Patients, code
from dsa_core.ohca.reading import read_column_map, read_patients, unread_columns
from dsa_core.ohca.schema import COURSE, CPC, PREDICTORS, REGISTRY_FIELDS, ROSC
from dsa_core.support.errors import InputError
from dsa_core.support.storage import Frozen
from dsa_core.tables import Table

_FEWEST_SURVIVORS = 20
_RANDOM_SHARE = 0.2


class Step(Frozen):
    """One line of the flow of patients."""

    label: str
    patients: int


@dataclass(frozen=True)
class Registry:
    """The included patients, and how the records came down to them."""

    name: str
    patients: Patients
    flow: tuple[Step, ...]
    unread_columns: tuple[str, ...] = ()

    @property
    def simulated(self) -> bool:
        return bool(self.patients.has("simulated", "yes").any())

    def remarks(self) -> list[str]:
        """What the user may have meant to give the models, and did not."""
        absent = [field.name for field in PREDICTORS if field.name not in self.patients]
        lists = {
            "Predictors without a column, which the models will do without": absent,
            "Columns that are not fields, and were not used": self.unread_columns,
        }
        return [f"{what}: {', '.join(names)}." for what, names in lists.items() if names]

    @classmethod
    def from_records(
        cls,
        name: str,
        records: Patients,
        keep_incomplete: bool = False,
        unread: tuple[str, ...] = (),
    ) -> Self:
        needed = [field.name for field in COURSE]
        if not keep_incomplete:
            needed += [field.name for field in PREDICTORS if field.name in records]
        reasons = {
            **outside_the_cohort(records),
            "No CPR in the ED": (records["cpr_minutes"] == 0) | records.has("ed_cpr", "no"),
            "Missing values": np.isnan([records[name] for name in needed]).any(axis=0),
        }
        flow = [Step(label="Records", patients=len(records))]
        kept = np.ones(len(records), bool)
        for label, excluded in reasons.items():
            flow.append(Step(label=label, patients=-int(np.sum(kept & excluded))))
            kept &= ~excluded
        flow.append(Step(label="Included", patients=int(kept.sum())))
        return cls(name, records.take(kept), tuple(flow), unread)


def outside_the_cohort(patients: Patients) -> dict[str, Flags]:
    """The paper's exclusions that are known at the door."""
    return {
        "Trauma": patients.has("cause", "trauma"),
        ROSC.label: patients.has(ROSC.name, "yes"),
    }


def read_registry(
    path: Path, column_map: Path | None = None, keep_incomplete: bool = False
) -> Registry:
    sources = read_column_map(column_map)
    records, table = read_patients(path, REGISTRY_FIELDS, sources)
    records = _with_good_outcome(records, table)
    unread = tuple(unread_columns(table, sources))
    absent = [field.name for field in COURSE if field.name not in records]
    if not any(field.name in records for field in PREDICTORS):
        absent.append("any predictor")
    if absent:
        raise InputError(
            f"{path} has no column for {', '.join(absent)}. Add it, or name it in a column map "
            f"(--columns). Columns that were not recognised: {', '.join(unread[:30]) or 'none'}."
        )
    year = records["year"]
    _refuse(table, (year < 1900) | (year % 1 > 0), "the year must be a whole one, such as 2018")
    return Registry.from_records(path.name, records, keep_incomplete, unread)


def _with_good_outcome(records: Patients, table: Table) -> Patients:
    """Take a good outcome from the CPC if need be. Nobody records either one for the dead."""
    yes, no = code("good_outcome", "yes"), code("good_outcome", "no")
    if "good_outcome" in records:
        good, poor = (records.has("good_outcome", level) for level in ("yes", "no"))
    elif CPC.name in records:
        good, poor = (records.has(CPC.name, level) for level in CPC.known)
    else:
        return records
    died, lived = (records.has("survival", level) for level in ("no", "yes"))
    _refuse(table, good & died, "a good outcome is recorded for a patient who died")
    outcomes = {"good_outcome": np.select([good, poor | died], [yes, no], np.nan)}
    if "survival" in records:
        outcomes["survival"] = np.select([lived, died], [yes, no], np.nan)
    return records.replace(**outcomes)


def _refuse(table: Table, bad: Flags, cause: str) -> None:
    if bad.any():
        row = table.frame.index[int(np.argmax(bad))]
        raise InputError(f"{table.path}, row {row}: {cause}. Correct the row.")


@dataclass(frozen=True)
class Split:
    """Earlier patients to learn from, and later ones to score on."""

    earlier: Patients
    later: Patients
    earlier_label: str
    later_label: str

    @classmethod
    def by_year(cls, patients: Patients, seed: int, first_later: int | None = None) -> Self:
        """Hold out the last year. With a single year, hold out a random fifth."""
        year = patients["year"]
        if first_later is None and np.ptp(year) == 0:
            later = np.random.default_rng(seed).permutation(len(year)) < _RANDOM_SHARE * len(year)
            labels = (f"four fifths of {year[0]:.0f}", f"a random fifth of {year[0]:.0f}")
        else:
            later = year >= (year.max() if first_later is None else first_later)
            if later.all() or not later.any():
                raise InputError(
                    f"The test year {first_later} leaves nothing to train or to test on: "
                    f"the registry covers {_span(year)}."
                )
            labels = (_span(year[~later]), _span(year[later]))
        return cls(patients.take(~later), patients.take(later), *labels)


def training_split(registry: Registry, seed: int, test_year: int | None) -> Split:
    """The paper's split, provided that it leaves enough to learn from."""
    if not len(registry.patients):
        flow = ", ".join(f"{step.label.lower()} {abs(step.patients)}" for step in registry.flow)
        raise InputError(
            f"{registry.name}: no patient is left after the exclusions ({flow}). "
            "If predictors are missing, pass --keep-incomplete."
        )
    split = Split.by_year(registry.patients, seed, test_year)
    survivors = int(split.earlier.has("survival", "yes").sum())
    deaths = len(split.earlier) - survivors
    if min(survivors, deaths) < _FEWEST_SURVIVORS:
        raise InputError(
            f"{registry.name} has {survivors} survivors and {deaths} deaths to train on "
            f"({split.earlier_label}). Give it at least {_FEWEST_SURVIVORS} of each."
        )
    return split


def _span(years: np.ndarray) -> str:
    first, last = years.min(), years.max()
    return f"{first:.0f}" if first == last else f"{first:.0f}–{last:.0f}"
