"""Filters on the stays, written as `unit=MICU`, `comfort_care!=yes` or `age>=65`."""

import operator
import re
from collections.abc import Sequence
from contextlib import suppress
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd

from dsa_core.support.errors import InputError
from dsa_core.support.numerals import readings
from dsa_core.timeline import Flags
from dsa_core.workbench.columns import LEAST_PATIENTS, Columns, heading

_ORDERS = {">=": operator.ge, "<=": operator.le, ">": operator.gt, "<": operator.lt}
_WORDS = {
    "=": "is",
    "!=": "is not",
    ">=": "is at least",
    "<=": "is at most",
    ">": "is over",
    "<": "is under",
}
_DATE_WORDS = _WORDS | {">=": "from", "<=": "up to", ">": "after", "<": "before"}
_FILTER = re.compile(r"\s*([^=!<>]+?)\s*(==?|!=|>=|<=|>|<)\s*(\S.*?)\s*", re.DOTALL)
_DATE = re.compile(r"\d{4}-\d\d-\d\d")


class Filter(NamedTuple):
    column: str
    relation: str
    value: str

    @classmethod
    def parse(cls, text: str) -> Self:
        """
        >>> Filter.parse("unit = Medical ICU")
        Filter(column='unit', relation='=', value='Medical ICU')
        """
        if not (found := _FILTER.fullmatch(text)):
            raise InputError(
                f"The filter “{text}” cannot be read. Write it as unit=MICU, unit!=MICU or age>=65."
            )
        return cls(found[1], found[2].replace("==", "="), found[3])

    def in_words(self) -> str:
        words = _DATE_WORDS if _DATE.fullmatch(self.value) else _WORDS
        return f"{heading(self.column)} {words[self.relation]} {self.value}"

    def holds(self, columns: Columns) -> Flags:
        """By stay. One with no entry passes only `!=`, or `=Not recorded`."""
        name = columns.named(self.column)
        if self.relation in _ORDERS:
            values, limit = self._compared(columns.quantities(name))
            return _ORDERS[self.relation](values, limit).to_numpy()
        labels = columns.labels(name)
        equal = (labels.categories.str.lower() == self.value.lower())[labels.codes]
        if not (equal.any() or self.value in labels.categories):
            with suppress(InputError):
                equal = operator.eq(*self._compared(columns.quantities(name))).to_numpy()
            # A misspelt exclusion would otherwise exclude nobody, and say that it had.
            if not equal.any():
                sizes = labels.value_counts().nlargest(8)
                common = ", ".join(sizes.index[sizes >= LEAST_PATIENTS]) or "none"
                raise InputError(f"No stay's {name} is {self.value}. Common values: {common}.")
        return equal if self.relation == "=" else ~equal

    def _compared(self, values: pd.Series | None) -> tuple[pd.Series, Any]:
        if values is None:
            raise InputError(f"{self.column} holds text, which is neither over nor under a value.")
        if values.dtype.kind == "M":
            day = pd.to_datetime(self.value, format="%Y-%m-%d", errors="coerce")
            if pd.isna(day):
                raise InputError(f"{self.column} holds dates. Give one such as 2025-01-31.")
            return values.dt.tz_localize(None).dt.normalize(), day
        if len(numbers := readings(self.value)) != 1:
            raise InputError(f"{self.column} holds numbers, and “{self.value}” is not plainly one.")
        return values, numbers[0]


def matching(columns: Columns, where: Sequence[str]) -> Flags:
    """By stay: whether it passes every filter. Of several `=` on one column, any one will do."""
    passes: dict[object, Flags] = {}
    for each in map(Filter.parse, where):
        key = columns.named(each.column) if each.relation == "=" else each
        passes[key] = each.holds(columns) | passes.get(key, False)
    return np.all([np.ones(len(columns.labels("site")), bool), *passes.values()], axis=0)


def check_size(patients: np.ndarray, where: Sequence[str]) -> None:
    """Refuse filters that leave so few `patients` that figures would be about individuals."""
    if where and len(np.unique(patients)) < LEAST_PATIENTS:
        raise InputError(
            f"Under {LEAST_PATIENTS} of these patients pass the filter "
            f"({filters_in_words(where)}), and so small a group stays hidden."
        )


def filters_in_words(where: Sequence[str]) -> str:
    """
    >>> filters_in_words(["unit=MICU", "age>=65", "unit=SICU"])
    'Unit is MICU or SICU; Age is at least 65'
    """
    parts: dict[object, str] = {}
    for each in map(Filter.parse, where):
        key = heading(each.column).lower() if each.relation == "=" else each
        parts[key] = f"{parts[key]} or {each.value}" if key in parts else each.in_words()
    return "; ".join(parts.values())
