"""What is known of each stay, such as its unit or its patient's age, and the groups that follow."""

from collections.abc import Iterator
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd

from dsa_core.data.cohort import Cohort
from dsa_core.support.errors import InputError
from dsa_core.timeline import Flags

# A group of fewer patients is never named, and one of fewer patients or events has no figures.
LEAST_PATIENTS = LEAST_EVENTS = 10
NOT_RECORDED, SMALL_GROUPS = "Not recorded", "Small groups together"
_AGES = {"Under 45": -np.inf, "45 to 64": 45, "65 to 79": 65, "80 and over": 80}
# A column with more distinct numbers is cut at its quartiles, unless the numbers are names.
_MOST_NUMBERS = 12
_NAMES = ("id", "site", "unit", "ward", "bed", "code")


class Columns:
    """A cohort's columns by stay: sex, age, site and whatever else came with it, but no id."""

    def __init__(self, cohort: Cohort) -> None:
        def recorded(variable: str) -> pd.Series:
            if variable not in cohort.values or cohort.description.scaled:
                return pd.Series(np.nan, cohort.stays.index)
            highest = np.fmax.reduceat(cohort.values[variable], cohort.timeline.starts)
            return pd.Series(highest, cohort.stays.index)

        own = cohort.stays.drop(columns=["stay_id", "patient_id", "split"])
        sex = recorded("male").round().map({0: "Female", 1: "Male"})
        self._columns = {"sex": sex, "age": recorded("age")}
        for name, column in own.items():
            if name not in self._columns or self._columns[str(name)].isna().all():
                self._columns[str(name)] = column
        self._labels: dict[str, pd.Categorical] = {}
        self.names = list(self._columns)

    def named(self, name: str) -> str:
        """A column's own name, from one that may differ in case or in spaces."""
        spelled = {heading(each).lower(): each for each in self.names}
        if not (found := name if name in self.names else spelled.get(heading(name).lower())):
            raise InputError(
                f"The stays have no column {name}. Choose one of: {', '.join(self.names)}."
            )
        return found

    def quantities(self, name: str) -> pd.Series | None:
        """The column as dates or numbers, if that is what all of its entries are."""
        column = self._columns[name]
        if column.dtype.kind in "Mb":
            return column if column.dtype.kind == "M" else None
        written = column.mask(column.eq(""))
        numbers = pd.to_numeric(written, errors="coerce").astype(float)
        return numbers if numbers.count() == written.count() else None

    def labels(self, name: str) -> pd.Categorical:
        """By stay: its group. Ages go by band, dates by year, and other numbers by quartile."""
        if name not in self._labels:
            found = self._grouped(name)
            if NOT_RECORDED not in found.categories:
                found = found.add_categories([NOT_RECORDED])
            self._labels[name] = found.fillna(NOT_RECORDED)
        return self._labels[name]

    def groups(
        self, name: str, stays: np.ndarray, patients: np.ndarray
    ) -> Iterator[tuple[str, Flags]]:
        """Each group among some `stays` with its members. Those too small to name come as one.

        Args:
            name: The column.
            stays: Their numbers in the cohort.
            patients: By chosen stay, its patient.
        """
        labels = self.labels(name)
        codes = labels.codes[stays]
        pairs = pd.DataFrame({"code": codes, "patient": patients}).drop_duplicates()
        sizes = np.bincount(pairs["code"], minlength=len(labels.categories))
        # A band's name says nothing of any one patient, and nor does this one.
        named = (sizes >= LEAST_PATIENTS) | labels.categories.isin([*_AGES, NOT_RECORDED])
        for code in np.flatnonzero(named & (sizes > 0)).tolist():
            yield labels.categories[code], codes == code
        if (small := ~named[codes]).any():
            yield SMALL_GROUPS, small

    def _grouped(self, name: str) -> "pd.Categorical[Any]":
        column, numbers = self._columns[name], self.quantities(name)
        if column.dtype.kind == "M":
            return pd.Categorical(column.dt.strftime("%Y"))
        if column.dtype.kind == "b":
            return pd.Categorical(column.map({True: "yes", False: "no"}))
        if numbers is not None and name == "age":
            return _banded(numbers, _AGES)
        measure = not name.lower().endswith(_NAMES)
        if numbers is not None and measure and numbers.nunique() > _MOST_NUMBERS:
            return _banded(numbers, _quartile_bands(numbers))
        text = column.astype("str").str.strip()
        if column.dtype.kind == "f":
            text = text.str.removesuffix(".0")
        return pd.Categorical(text.mask(text == ""))


def heading(name: str) -> str:
    """
    >>> heading("comfort_care"), heading("APACHE")
    ('Comfort care', 'APACHE')
    """
    words = name.strip().replace("_", " ")
    return words[:1].upper() + words[1:]


def _banded(numbers: pd.Series, starts: dict[str, float]) -> pd.Categorical:
    edges = [*starts.values(), np.inf]
    return pd.Categorical(pd.cut(numbers, edges, right=False, labels=list(starts)))


def _quartile_bands(numbers: pd.Series) -> dict[str, float]:
    """Edges are rounded, so that none is one patient's own value."""
    edges = sorted({float(f"{edge:.2g}") for edge in numbers.quantile([0.25, 0.5, 0.75])})
    between = {f"{low:g} to under {high:g}": low for low, high in pairwise(edges)}
    return {f"Under {edges[0]:g}": -np.inf, **between, f"{edges[-1]:g} and over": edges[-1]}
