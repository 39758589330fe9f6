"""Dates and times of day, read by pandas from lists of explicit formats.

A timestamp is cut into its date and its time of day. Each half has few distinct cells however long
the column is, so only those are parsed.
"""

from collections.abc import Iterable
from typing import Literal, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

DateOrder = Literal["dmy", "mdy"]
Shape = Literal["timestamp", "date", "time of day"]

# In these formats, one space stands for any separator.
_PLAIN_DATES = (
    *("%Y %m %d", "%Y%m%d", "%Y %b %d"),
    *(
        f"{weekday}{day_and_month} {year}"
        for weekday in ("", "%a ", "%A ")
        for day_and_month in ("%d %b", "%d %B", "%b %d", "%B %d")
        for year in ("%Y", "%y")
    ),
    *("%d%b%Y", "%d%b%y"),
)
_ORDERED_DATES = {"dmy": ("%d %m %Y", "%d %m %y"), "mdy": ("%m %d %Y", "%m %d %y")}
_TIMES = (
    *("%H %M", "%H %M %S", "%H %M %S %f", "%H%M", "%H%M%S", "%Hh%M"),
    *("%I %M%p", "%I %M %S%p", "%I %M %S %f%p"),
)
_MISSING = ["na", "n/a", "#n/a", "nan", "nat", "null", "none", "-", "\\n", "0000-00-00"]
_HALVES = r"(?is)^(?P<date>.*?)(?:(?:[t:,\s\p{Zs}]+|,? at )(?P<time>(?:\d\d?[:.h]\d\d|\d{6}).*))?$"
_ZONE = r"^(.*?) *(z|(?:utc|gmt)? *[+-]\d\d?:?(?:\d\d)?|utc|gmt)?$"
_TIME_OF_DAY = r"\d\d?[:h]\d\d(?:[:.][\d.]+)? *(?:[ap]\.?m\.?)?"
_MIDNIGHT = r"0?0:00(?::00(?:\.0+)?)?|"
# A spreadsheet keeps a time of day as one on its day 0 or 1.
_DAY_ZERO = r"^(?:1899-12-3[01]|1900-01-01|1970-01-01)[ t]"


class Half(NamedTuple):
    """The dates or the times of day of a column."""

    # By row: which of the distinct `texts` it has.
    codes: NDArray[np.int32]
    texts: pd.Series


def plain(cells: pd.Series) -> pd.Series:
    """Cells in lower case, with "" for every spelling of a missing time."""
    text = cells.astype("str").fillna("").str.normalize("NFKC").str.strip().str.lower()
    return text.mask(text.isin(_MISSING), "")


def halves(cells: pd.Series) -> tuple[Half, Half]:
    text = pa.table({"cells": cells.astype("str")})["cells"].fill_null("").combine_chunks()
    text = pc.replace_substring_regex(pc.utf8_trim_whitespace(text), r"^(\d{8})(\d{6})$", r"\1 \2")
    coded = (part.dictionary_encode() for part in pc.extract_regex(text, _HALVES).flatten())
    dates, times = (Half(c.indices.to_numpy(), plain(c.dictionary.to_pandas())) for c in coded)
    return dates, times


def _parsed(text: pd.Series, formats: Iterable[str]) -> NDArray[np.float64]:
    """Seconds since 1970 under the first format that fits each cell, or NaN."""
    text = text.str.replace(r"[-/.,:\s]+", " ", regex=True).str.strip()
    seconds = np.full(len(text), np.nan)
    for each in formats:
        if not (left := np.isnan(seconds) & (text != "").to_numpy()).any():
            break
        found = pd.to_datetime(text[left], format=each, errors="coerce").dt.as_unit("ms")
        seconds[left] = (found - pd.Timestamp(0).as_unit("ms")).dt.total_seconds()
    return seconds


def date_seconds(text: pd.Series, order: DateOrder) -> NDArray[np.float64]:
    """Each date's midnight in seconds since 1970, or NaN if it is no date.

    >>> (date_seconds(pd.Series(["02.01.1970", "3 jan 1970", "30.02.1970"]), "dmy") / 3600).tolist()
    [24.0, 48.0, nan]
    """
    text = text.str.replace(r"(\d)(?:st|nd|rd|th)\b", r"\1", regex=True)
    return _parsed(text, (*_ORDERED_DATES[order], *_PLAIN_DATES))


def day_seconds(text: pd.Series) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """Each time's seconds since midnight, and its seconds east of UTC. Either may be NaN.

    >>> seconds, east = day_seconds(pd.Series(["1:00 pm", "00:01+02:00", "24:00"]))
    >>> seconds.tolist(), east.tolist()
    ([46800.0, 60.0, 86400.0], [nan, 7200.0, nan])
    """
    parts = text.str.replace(_DAY_ZERO, "", regex=True).str.extract(_ZONE).astype("str")
    clock = parts[0].str.replace(r" *([ap])\.?m?\.?$", r"\1m", regex=True)
    seconds = _parsed(clock, _TIMES) % 86_400
    seconds[clock.str.fullmatch(r"24:?00(:00)?").to_numpy()] = 86_400
    zone = parts[1].str.extract(r"([+-])(\d\d?):?(\d\d)?$")
    east = 3600 * zone[1].astype(float) + 60 * zone[2].astype(float).fillna(0)
    east = east.mask(zone[0] == "-", -east).mask(parts[1].notna() & east.isna(), 0)
    return seconds, np.asarray(east, np.float64)


def shape_of(cells: pd.Series) -> Shape | None:
    """What most of a column's first cells are, if they are dates or times.

    >>> [shape_of(pd.Series([cell])) for cell in ("14.03.2025", "8:05", "2025-03-14 08:05", "8")]
    ['date', 'time of day', 'timestamp', None]
    """
    text = plain(cells.dropna().head(5000).drop_duplicates().head(200))
    text = text[text != ""]
    if text.str.fullmatch(r"-?\d*[.,]?\d+").all():
        return None
    if text.str.fullmatch(r"\d{4}-\d\d-\d\d[ t]\d\d:\d\d.*").all():
        return "date" if text.str.slice(11).str.fullmatch(_MIDNIGHT).all() else "timestamp"
    if text.str.replace(_DAY_ZERO, "", regex=True).str.fullmatch(_TIME_OF_DAY).mean() > 0.5:
        return "time of day"
    if not text.str.contains(r"\d[-/. ]?\w+[-/., ]+\d|\d[a-z]{3}\d|\d{8}t").mean() > 0.5:
        return None
    dates, times = halves(text)
    readable = np.fmax(date_seconds(dates.texts, "dmy"), date_seconds(dates.texts, "mdy"))
    if np.isnan(readable[dates.codes]).mean() >= 0.5:
        return None
    return "date" if times.texts.str.fullmatch(_MIDNIGHT).all() else "timestamp"
