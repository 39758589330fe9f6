"""A table that has been read, and its cells as text or numbers."""

import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import ArrayLike, NDArray

from dsa_core.support.errors import InputError
from dsa_core.tables.problems import Question

_MISSING = ["", "na", "n/a", "#n/a", "nan", "null", "none", "\\n"]
_NUMBER = r"[+-]?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][+-]?[0-9]+)?"
_THOUSANDS = r"[+-]?[1-9]\d{0,2}[,.]\d{3}"
# Unlike a comma or a point, a space or an apostrophe between digits has one reading.
_GROUPED = r"[<>+-]? ?[1-9]\d{0,2}(?:[ '’]\d{3})+(?:\D|$)"
_READING = (
    r"^(?:[(\[]?(?:hh?|ll?|high|low|crit)[)\]]?\s+)?(?:[<>]=?|[≤≥*!↑↓])?\s*"
    r"(?P<value>[+-]?[.,]?[0-9][0-9.,]*(?:e[+-]?[0-9]+)?)"
    r"(?:\s*/\s*(?P<second>[0-9][0-9.,]*)(?:\s*[(/]\s*(?P<third>[0-9]+)\)?)?)?\s*(?P<suffix>.*)$"
)
_TRUTHS = {"yes": "1", "true": "1", "no": "0", "false": "0"}
# What a spreadsheet would run as a formula. Such text is written behind an apostrophe.
FORMULA = r"'*[=+\-@\t\r]"


def column_key(name: object) -> str:
    """A header without its case, spacing and punctuation.

    >>> column_key(" Stay ID ")
    'stay_id'
    """
    return re.sub(r"[\W_]+", "_", unicodedata.normalize("NFKC", str(name)).casefold()).strip("_")


def keyed_headers(path: Path, names: Sequence[str]) -> dict[str, str]:
    """By `column_key`: the header of each column that has one."""
    keys = [column_key(name) for name in names]
    if twice := [key for key in keys if key and keys.count(key) > 1]:
        raise InputError(f"{path} has two columns named {twice[0]}. Rename or remove one.")
    return {key: name.strip() for key, name in zip(keys, names, strict=True) if key}


def first_places(codes: NDArray[np.integer]) -> NDArray[np.intp]:
    """Where each code first stands, given codes that are numbered in that order."""
    return np.flatnonzero(np.diff(np.maximum.accumulate(codes), prepend=-1))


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

    def refuse(
        self, bad: "NDArray[np.bool_] | pd.Series", column: str, cause: str, *answer: Any
    ) -> None:
        """Raise for the first row where `bad` holds, naming the file, row, cell and `cause`.

        With an `answer`, which is the further arguments of a `Question`, it raises that.
        """
        if np.any(bad):
            position = int(np.argmax(bad))
            cell = self.frame[column].iloc[position]
            shown = "" if pd.isna(cell) or not str(cell).strip() else f" {str(cell)[:40]!r}"
            text = f"{self.path}, row {self.frame.index[position]}: {column}{shown} {cause}"
            text += "" if cause.endswith("?") else "."
            raise Question(text, *answer) if answer else InputError(text)

    def rows(self, which: ArrayLike) -> Self:
        """Some of its rows, by position or by flags."""
        return replace(self, frame=self.frame.iloc[np.asarray(which)])

    def without_blank_rows(self) -> Self:
        blank = self.frame
        for name in blank.columns:
            cells = blank[name]
            blank = blank[cells.isna() | (cells.dtype == "str" and cells.str.strip() == "")]
        return replace(self, frame=self.frame.drop(index=blank.index)) if len(blank) else self

    def distinct(self, column: str) -> tuple[NDArray[np.int32], Self]:
        """By row, a code; and by code, the cell, in the row where it first stands.

        Exports repeat their cells, so parsing each once is much of their speed.
        """
        codes = pd.factorize(self.frame[column], use_na_sentinel=False)[0].astype(np.int32)
        return codes, replace(self, frame=self.frame[[column]].iloc[first_places(codes)])

    def readings(self, column: str) -> pd.DataFrame:
        """Cells as measurements. "<0.5" is 0.5, and "yes" is 1.

        Returns:
            By row: the cell's `text` in lower case ("" if missing), its `value`, the `second` and
            `third` numbers of 120/80 (93), and the `suffix` that follows them, such as a unit.
        """
        text = self._typed(column).str.lower()
        parts = text.replace(_TRUTHS).str.extract(_READING).astype("str")
        found = pd.DataFrame({"text": text.fillna(""), "suffix": parts["suffix"].fillna("")})
        for part in ("value", "second", "third"):
            readable = parts[part].str.replace(r"(\d),(\d)", r"\1\2", regex=True)
            digits = parts[part].where(readable.str.fullmatch(_NUMBER))
            numeric = self.frame[column].dtype.kind in "fiu"
            values = _cast(digits if numeric else self._with_points(column, digits))
            found[part] = np.where(np.isinf(values), np.nan, values)
        return found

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
        if (grouped := text.str.match(_GROUPED)).any():
            text = text.mask(grouped, text.str.replace(r"[ '’](\d{3})", r"\1", regex=True))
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
