"""The cells of a standard format's tables, whose spelling its schema fixes."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from dsa_core.tables import Table
from dsa_core.timeline import Floats

HOUR, DAY = 3600, 86_400


def seconds(table: Table, column: str) -> Floats:
    """ISO times as seconds since 1970, with NaN for an empty cell. A zone's offset is applied."""
    cells = table.frame[column]
    if cells.dtype.kind != "M":
        text = cells.astype("str")
        try:
            cells = pa.array(text).cast(pa.timestamp("us")).to_pandas()
        except pa.ArrowInvalid:
            text = text.str.strip().mask(lambda trimmed: trimmed == "")
            cells = pd.to_datetime(text, format="ISO8601", utc=True, errors="coerce")
            cause = "is no time such as 2030-01-31 14:00:00. Write it so"
            table.refuse(text.notna() & cells.isna(), column, cause)
    elapsed = cells.to_numpy("datetime64[us]") - np.datetime64(0, "us")
    return np.asarray(elapsed / np.timedelta64(1, "s"), np.float64)


def calendar(since: "Floats | pd.Series", zone: str | None = None) -> pd.DatetimeIndex:
    """The reverse of `seconds`: times without a zone, on the clock of `zone` or else UTC."""
    times = pd.DatetimeIndex(pd.to_datetime(np.round(since), unit="s", utc=True))
    return times.tz_convert(zone or "UTC").tz_localize(None).as_unit("us")


def text_of(table: Table, column: str, *, required: bool = True) -> pd.Series:
    """Cells as trimmed text. An id that a program wrote as a decimal, such as 17.0, is whole."""
    return table.text(column, required=required).str.replace(r"^(\d+)\.0+$", r"\1", regex=True)


def texts(table: Table, column: str) -> pd.Categorical:
    """As `text_of`, for many rows. Each cell of a column that the table lacks is empty."""
    if column not in table:
        return pd.Categorical.from_codes(
            np.zeros(len(table), np.int8), pd.Index([""], dtype=object)
        )
    codes, cells = table.distinct(column)
    same, distinct = pd.factorize(text_of(cells, column, required=False))
    return pd.Categorical.from_codes(same[codes], pd.Index(distinct, dtype="str"))


def each(cells: pd.Categorical, read: Callable[[str], Any], dtype: type = bool) -> Any:
    """`read` of every cell as an array, with one call for each distinct text."""
    return np.array([read(text) for text in cells.categories], dtype)[cells.codes]


def number(text: str) -> float:
    """A number in a column of free text, or NaN.

    >>> number("60%"), number("OFF"), number("inf")
    (60.0, nan, nan)
    """
    try:
        value = float(text.removesuffix("%"))
    except ValueError:
        return np.nan
    return value if np.isfinite(value) else np.nan


def details(table: Table, columns: Sequence[str]) -> pd.DataFrame:
    """Those of the `columns` that the table has, as text, with NaN for an empty cell."""
    found = {name: text_of(table, name, required=False) for name in columns if name in table}
    return pd.DataFrame(found, table.frame.index).replace("", np.nan).reset_index(drop=True)
