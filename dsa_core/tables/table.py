"""A table that has been read, and its cells as text or numbers."""

import re
import unicodedata
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from dsa_core.support.errors import InputError

_MISSING = ["", "na", "n/a", "#n/a", "nan", "null", "none", "\\n"]
_NUMBER = r"[+-]?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][+-]?[0-9]+)?"
_THOUSANDS = r"[+-]?[1-9]\d{0,2}[,.]\d{3}"
_TRUTHS = {"yes": "1", "true": "1", "no": "0", "false": "0"}
# What a spreadsheet would run as a formula. Such text is written behind an apostrophe.
FORMULA = r"'*[=+\-@\t\r]"


def column_key(name: object) -> str:
    """A header without its case, spacing and punctuation.

    >>> column_key(" Stay ID ")
    'stay_id'
    """
    return re.sub(r"[\W_]+", "_", unicodedata.normalize("NFKC", str(name)).casefold()).strip("_")


@dataclass(frozen=True)
class Table:
    """Columns are named by `column_key`, and the index holds the file's own row numbers."""

    path: Path
    frame: pd.DataFrame
    # True where the file's form (semicolons) shows that a comma is the decimal mark.
    decimal_comma: bool = False
    # By column: its header as the file spells it.
    headers: dict[str, str] = field(default_factory=dict)

    def __len__(self) -> int:
        return len(self.frame)

    def __contains__(self, column: str) -> bool:
        return column in self.frame.columns

    def require(self, *columns: str) -> None:
        if absent := [column for column in columns if column not in self]:
            raise InputError(
                f"{self.path} has no column {', '.join(absent)}. "
                f"Its columns are: {', '.join(self.frame.columns[:20])}."
            )

    def refuse(self, bad: "NDArray[np.bool_] | pd.Series", column: str, cause: str) -> None:
        """Raise for the first row where `bad` holds, naming the file, row, cell and `cause`."""
        if np.any(bad):
            position = int(np.argmax(bad))
            cell = self.frame[column].iloc[position]
            shown = "" if pd.isna(cell) or not str(cell).strip() else f" {str(cell)[:40]!r}"
            row = self.frame.index[position]
            raise InputError(
                f"{self.path}, row {row}: {column}{shown} "
                f"{cause}{'' if cause.endswith('?') else '.'}"
            )

    def distinct(self, column: str) -> tuple[NDArray[np.int32], "Table"]:
        """By row, a code; and by code, the cell, in the row where it first stands.

        Exports repeat their cells, so parsing each once is much of their speed.
        """
        if column not in self._distinct:
            codes = pd.factorize(self.frame[column], use_na_sentinel=False)[0].astype(np.int32)
            first = np.flatnonzero(np.diff(np.maximum.accumulate(codes), prepend=-1))
            self._distinct[column] = codes, replace(self, frame=self.frame[[column]].iloc[first])
        return self._distinct[column]

    @cached_property
    def _distinct(self) -> dict[str, tuple[NDArray[np.int32], "Table"]]:
        return {}

    def readings(self, column: str) -> tuple[NDArray[np.float64], NDArray[np.bool_]]:
        """Cells as measurements, and which are unreadable. "<0.5" is 0.5, and "yes" is 1."""
        if self.frame[column].dtype.kind in "fiub":
            values = self.frame[column].to_numpy(np.float64, na_value=np.nan)
            return np.where(np.isinf(values), np.nan, values), np.isinf(values)
        text = self._typed(column).str.lower().str.replace(r"^(?:[<>]=?|[≤≥])\s*", "", regex=True)
        text = text.replace(_TRUTHS)
        unreadable = text.notna() & ~text.str.replace(
            r"(\d),(\d)", r"\1\2", regex=True
        ).str.fullmatch(_NUMBER)
        values = _cast(self._with_points(column, text.mask(unreadable)))
        return np.where(np.isinf(values), np.nan, values), unreadable.to_numpy() | np.isinf(values)

    def text(self, column: str, *, required: bool = True) -> pd.Series:
        """Cells as trimmed text, with "" for an empty one."""
        cells = self.frame[column]
        if cells.dtype.kind == "f":
            cells = cells.astype("str").str.removesuffix(".0")
        text = cells.astype("str").fillna("").str.strip()
        text = text.mask(text.str.match(f"'{FORMULA}"), text.str.slice(1))
        if required:
            self.refuse(text == "", column, "is empty")
        return text

    def numbers(self, column: str, *, required: bool = True) -> NDArray[np.float64]:
        """Cells as finite numbers, with NaN for an empty one."""
        cells = self.frame[column]
        if cells.dtype.kind in "fiub":
            values = cells.to_numpy(np.float64, na_value=np.nan)
        elif self.decimal_comma:
            values = _cast(self._with_points(column, self._typed(column)))
        else:
            try:
                values = _cast(cells)
            except pa.ArrowException:
                values = _cast(self._with_points(column, self._typed(column)))
        self.refuse(np.isinf(values), column, "is not a finite number")
        if required:
            self.refuse(np.isnan(values), column, "is missing: give a number")
        return values

    def _typed(self, column: str) -> pd.Series:
        """Cells in plain characters, with NaN for the usual ways to write "missing"."""
        text = self.text(column, required=False).str.normalize("NFKC").str.replace("−", "-")
        return text.mask(text.str.lower().isin(_MISSING))

    def _with_points(self, column: str, text: pd.Series) -> pd.Series:
        """Numbers as people type them, respelled as a program would write them."""
        comma, point = (text.str.contains(mark, regex=False) for mark in ",.")
        # Such as 1,200 in a file of decimal points, or 1.200 in a file of decimal commas.
        foreign = point if self.decimal_comma else comma
        if text[foreign].str.fullmatch(_THOUSANDS).all():
            cause = "may have a decimal or a thousands mark. Write it so that it has one reading"
            self.refuse(foreign, column, cause)
        if comma.any():
            self.refuse(
                comma & bool(point.any()),
                column,
                "has a comma, in a column with decimal points. Use one decimal mark and no "
                "thousands separator",
            )
            text = text.str.replace(",", ".")
        self.refuse(text.notna() & ~text.str.fullmatch(_NUMBER), column, "is not a number")
        return text


def _cast(text: pd.Series) -> NDArray[np.float64]:
    cells = pa.array(text.astype("str"), pa.large_string())
    return pc.cast(cells, pa.float64()).to_numpy(zero_copy_only=False)
