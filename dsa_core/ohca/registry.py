"""A registry as the models need it: the paper's exclusions applied, and split by year."""

from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np

from dsa_core.ohca.patients import Flags, Patients, code
from dsa_core.ohca.reading import read_column_map, read_patients, unread_columns
from dsa_core.ohca.schema import CPC, PREDICTORS, REGISTRY_FIELDS, ROSC, in_sentence
from dsa_core.support.errors import InputError
from dsa_core.support.storage import Frozen
from dsa_core.tables import Table

_FEWEST_SURVIVORS = 20
_RANDOM_SHARE = 0.2
# A test set takes in earlier years until it holds this share of the patients.
_LEAST_TEST_SHARE = 0.05
_NEEDED = ("cpr_minutes", "survival")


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
    records: Patients
    unread_columns: tuple[str, ...] = ()
    keep_incomplete: bool = False

    @property
    def simulated(self) -> bool:
        return bool(self.records.has("simulated", "yes").any())

    @property
    def summary(self) -> str:
        return ", ".join(f"{in_sentence(step.label)} {abs(step.patients):,}" for step in self.flow)

    def remarks(self) -> list[str]:
        """Sentences about absent, empty and unread columns, odd years and ungraded survivors."""
        names, filled = [field.name for field in PREDICTORS], self.records.entered()
        blanks = {
            name: np.isnan(self.records[name]).sum()
            for name in _needed(self.records, self.keep_incomplete)
        }
        years, sizes = np.unique(self.patients["year"], return_counts=True)
        rare = years[(sizes < len(self.patients) / 100) & ~np.isnan(years)]
        lists = {
            "Predictors without a column, which count as not entered": [
                n for n in names if n not in self.records
            ],
            "Predictors whose column is empty, which count as not entered": [
                n for n in names if n in self.records and n not in filled
            ],
            "Columns that are not fields, and were not used": self.unread_columns,
            "Empty cells that exclude a record": [
                f"{n} {size:,}" for n, size in blanks.items() if size
            ],
            "Years with hardly any patients, which may be mistyped": [
                f"{year:.0f}" for year in rare
            ],
        }
        said = [f"{what}: {', '.join(items)}." for what, items in lists.items() if items]
        if ungraded := self.patients.ungraded().sum():
            said.append(
                f"Survivors without a neurological outcome: {ungraded:,}. They count for survival, "
                "and are taken to have done as well as the other survivors."
            )
        return said

    @classmethod
    def from_records(
        cls,
        name: str,
        records: Patients,
        keep_incomplete: bool = False,
        unread: tuple[str, ...] = (),
    ) -> Self:
        """Apply the paper's exclusions.

        Args:
            name: What the results call the registry.
            records: Every row of it.
            keep_incomplete: Whether to keep patients who lack a predictor or a year.
            unread: The file's columns that are no field.
        """
        needed = _needed(records, keep_incomplete)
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
        return cls(name, records.take(kept), tuple(flow), records, unread, keep_incomplete)


def _needed(records: Patients, keep_incomplete: bool) -> list[str]:
    """The fields that a patient must have. A column that is wholly empty excludes nobody."""
    wanted = [] if keep_incomplete else ["year", *(field.name for field in PREDICTORS)]
    return [*_NEEDED, *(name for name in records.entered() if name in wanted)]


def outside_the_cohort(patients: Patients) -> dict[str, Flags]:
    """The paper's exclusions that are known at the door."""
    return {
        "Trauma": patients.has("cause", "trauma"),
        ROSC.label: patients.has(ROSC.name, "yes"),
    }


def read_registry(
    path: Path, column_map: Path | None = None, keep_incomplete: bool = False
) -> Registry:
    """Read a table of arrests, and apply the paper's exclusions.

    Args:
        path: A CSV, Excel or Parquet file.
        column_map: A JSON file, for a table with other names or codes.
        keep_incomplete: Whether to keep patients who lack a predictor or a year.
    """
    sources = read_column_map(column_map)
    records, table = read_patients(path, REGISTRY_FIELDS, sources)
    records = _with_good_outcome(records, table)
    unread = tuple(unread_columns(table, sources))
    absent = [name for name in _NEEDED if name not in records]
    if not {field.name for field in PREDICTORS} & set(records.entered()):
        absent.append("any predictor")
    if absent:
        raise InputError(
            f"{path} has no column for {', '.join(absent)}. Add it, or name it in a column map. "
            f"Columns that were not recognised: {', '.join(unread[:30]) or 'none'}."
        )
    year = records["year"]
    _refuse(table, (year < 1900) | (year % 1 > 0), "the year must be a whole one, such as 2018")
    return Registry.from_records(path.name, records, keep_incomplete, unread)


def _with_good_outcome(records: Patients, table: Table) -> Patients:
    """Derive a good outcome from the CPC if it has no column. A death is a poor outcome."""
    yes, no = code("good_outcome", "yes"), code("good_outcome", "no")
    if "good_outcome" in records:
        good, poor = (records.has("good_outcome", level) for level in ("yes", "no"))
    elif CPC.name in records:
        good, poor = (records.has(CPC.name, level) for level in CPC.known)
    else:
        good = poor = np.zeros(len(records), bool)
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
        """Hold out the last year, and earlier ones too if it is nearly empty.

        Where that would be almost everyone, as with a single year, a random fifth is held out.
        """
        year, count = patients["year"], len(patients)
        if first_later is None:
            later = year >= np.quantile(np.nan_to_num(year), 1 - _LEAST_TEST_SHARE, method="lower")
            if not 0 < later.mean() <= 1 - _RANDOM_SHARE:
                later = np.random.default_rng(seed).permutation(count) < _RANDOM_SHARE * count
                labels = (f"four fifths of {_span(year)}", f"a random fifth of {_span(year)}")
                return cls(patients.take(~later), patients.take(later), *labels)
        else:
            later = year >= first_later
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
        raise InputError(
            f"{registry.name}: no patient is left after the exclusions ({registry.summary}). "
            "If predictors are missing, keep incomplete records."
        )
    split = Split.by_year(registry.patients, seed, test_year)
    survivors = int(split.earlier.has("survival", "yes").sum())
    deaths = len(split.earlier) - survivors
    if min(survivors, deaths) < _FEWEST_SURVIVORS:
        raise InputError(
            f"{registry.name} has {survivors} survivors and {deaths} deaths to train on "
            f"({split.earlier_label}). A new model needs at least {_FEWEST_SURVIVORS} of each. "
            "Calibrate a model to this registry instead, which works at any size."
        )
    if not split.earlier.weights("good_outcome").any():
        raise InputError(
            f"{registry.name} gives no survivor a good_outcome or a cpc. Add them, or calibrate a "
            "model to this registry instead."
        )
    return split


def _span(years: np.ndarray) -> str:
    if np.isnan(years).all():
        return "unknown years"
    first, last = np.nanmin(years), np.nanmax(years)
    return f"{first:.0f}" if first == last else f"{first:.0f}–{last:.0f}"
