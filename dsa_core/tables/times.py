"""Columns of times: timestamps in their usual spellings, or elapsed time."""

from collections import Counter
from collections.abc import Iterable
from typing import Literal, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from dsa_core.tables.table import Table

DateOrder = Literal["dmy", "mdy"]
TimeUnit = Literal["hours", "minutes", "seconds", "days"]

_HOURS_IN = {"hours": 1, "minutes": 1 / 60, "seconds": 1 / 3600, "days": 24}
# What a header's last word says of the unit. eICU's offsets are minutes.
_UNIT_WORDS = {
    "minutes": "offset|min|mins|minutes?",
    "seconds": "_s|secs?|seconds?",
    "days": "days?",
}
_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_BLOCK = 500_000
_NUMBER = r"[-−+]?(?:\d{0,11}[.,]\d*|\d{1,11})(?:e[-+]?\d+)?"
_CUT = r"(?is)^(?P<date>.*?)(?:(?:[t,\s\p{Zs}]+|,? at )(?P<time>(?:\d\d?[:.h]\d\d|\d{6}).*))?$"
_DATE = (
    r"^(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? +)?"
    r"(?P<a>\d{4}|\d\d?|[a-z]{3,})[-/., ]*"
    r"(?P<b>\d\d?|[a-z]{3,})(?:st|nd|rd|th)?[-/., ]*(?P<c>\d{4}|\d\d?)$"
)
_TIME = (
    r"^(?P<hour>\d\d?)[:.h]?(?P<minute>\d\d)(?:[:.]?(?P<second>\d\d(?:\.\d+)?))?"
    r" *(?P<half>[ap])?(?:\.?m\.?)?"
    r" *(?P<utc>z|utc|gmt)? *(?:(?P<sign>[+-])(?P<east>\d\d?):?(?P<east_minutes>\d\d)?)?$"
)
_ELAPSED = r"^(?P<hour>\d+):(?P<minute>[0-5]\d)(?::(?P<second>[0-5]\d(?:\.\d+)?))?$"


class Times(NamedTuple):
    """Hours, with NaN for an empty cell: since 1970 if `stamped`, and otherwise as given."""

    hours: NDArray[np.floating]
    stamped: bool


class _Stamps(NamedTuple):
    """A column of timestamps, cut in two. Each half has few distinct cells, however long it is."""

    table: Table
    column: str
    # By row: which of the `dates` it has.
    codes: NDArray[np.int32]
    # By distinct date: `a`, `b` and `c` as they stand (NaN if empty), and any evident `order`.
    dates: pd.DataFrame
    # By row: seconds since midnight, and seconds east of UTC (NaN if not stated).
    seconds: NDArray[np.float64]
    offset: NDArray[np.float32]

    def refuse(self, bad_dates: "pd.Series | np.ndarray", cause: str) -> None:
        self.table.refuse(np.asarray(bad_dates)[self.codes], self.column, cause)


class Clock:
    """Reads all of an export's time columns, which must agree on the order of day and month."""

    def __init__(
        self,
        columns: Iterable[tuple[Table, str]],
        unit: TimeUnit | None = None,
        date_order: DateOrder | None = None,
        timezone: str | None = None,
    ) -> None:
        self._unit, self._timezone, self._counts = unit, timezone, Counter[str]()
        read = {(id(table), column): self._parse(table, column) for table, column in columns}
        stamps = [each for each in read.values() if isinstance(each, _Stamps)]
        self._day_first = _day_first(stamps, date_order)
        zoned = any(not np.isnan(each.offset).all() for each in stamps)
        for each in stamps:
            local = np.isnan(each.offset) & each.dates["a"].notna().to_numpy()[each.codes]
            self._counts["local"] += int(local.sum())
            if zoned and not timezone:
                cause = "has no time zone, though other times do. Give its zone (--timezone)"
                each.table.refuse(local, each.column, cause)
        self._times = {
            key: each if isinstance(each, Times) else Times(self._instants(each), True)
            for key, each in read.items()
        }

    def times(self, table: Table, column: str) -> Times:
        return self._times[id(table), column]

    def notes(self) -> list[str]:
        if self._counts["local"] and not self._timezone:
            return [
                "The times have no zone, so clocks are taken not to change. If they do, give "
                "the time zone."
            ]
        twice = self._counts["unclear"]
        return [f"{twice:,} times fall in a clock change, and take the later reading."] * bool(
            twice
        )

    def _parse(self, table: Table, column: str) -> Times | _Stamps:
        cells = table.frame[column]
        if cells.dtype.kind == "m":
            return Times(cells.dt.total_seconds().to_numpy() / 3600, False)
        # The first cell says what the column holds, and any that differs is then named.
        top = _plain(cells.dropna().head(1000))
        first = top[top != ""].head(1)
        if cells.dtype.kind in "fiu" or first.str.fullmatch(_NUMBER).all():
            codes, distinct = table.distinct(column)
            numbers = distinct.numbers(column, required=False)
            return Times(numbers[codes] * _HOURS_IN[self._unit or _unit_in(column)], False)
        if not first.str.fullmatch(_ELAPSED).all():
            return _stamps(table, column)
        codes, distinct = table.distinct(column)
        text = _plain(distinct.frame[column])
        parts = _groups(text, _ELAPSED).apply(_numbers)
        distinct.refuse(
            (text != "") & parts["hour"].isna(), column, "is not hours and minutes like the first"
        )
        return Times(_seconds(parts)[codes] / 3600, False)

    def _instants(self, stamps: _Stamps) -> NDArray[np.float64]:
        parts, order = stamps.dates, stamps.dates["order"]
        day_first = (order == "dmy") | ((order == "") & self._day_first)
        year = parts["c"].mask(order == "ymd", parts["a"])
        year = year.mask(year < 100, year + 2000)
        month = parts["a"].mask(day_first | (order == "ymd"), parts["b"])
        day = parts["b"].mask(day_first, parts["a"]).mask(order == "ymd", parts["c"])
        months = ((year - 1970) * 12 + month - 1).fillna(0).to_numpy(int).astype("datetime64[M]")
        dates = months + (day.fillna(1).to_numpy(int) - 1).astype("timedelta64[D]")
        wrong = (
            (dates.astype("datetime64[M]") != months)
            | (month < 1)
            | (month > 12)
            | (year < 1700)
            | (year > 2260)
        )
        stamps.refuse(wrong, "is no real date. Check it, and the date order")

        seconds = np.where(year.isna(), np.nan, 86_400 * dates.astype(np.int64))[stamps.codes]
        seconds += stamps.seconds
        if self._timezone:
            local = np.isnan(stamps.offset) & ~np.isnan(seconds)
            seconds[local] -= self._offsets(seconds[local])
        seconds -= np.nan_to_num(stamps.offset)
        return np.divide(seconds, 3600, out=seconds)

    def _offsets(self, wall: NDArray[np.float64]) -> NDArray[np.float64]:
        """Seconds east of UTC. A time that occurs twice, or never, takes its later reading."""
        local = pd.to_datetime(wall.astype(np.int64), unit="s")
        unclear = local.tz_localize(self._timezone, "NaT", "NaT").isna()
        self._counts["unclear"] += int(np.sum(unclear))
        zoned = local.tz_localize(self._timezone, np.zeros(len(local), bool), pd.Timedelta(hours=1))
        return (local - zoned.tz_convert(None)).total_seconds().to_numpy()


def _unit_in(column: str) -> str:
    header = pd.Series([column])
    found = (
        unit
        for unit, words in _UNIT_WORDS.items()
        if header.str.contains(f"(?:{words})$|^(?:{words})_").all()
    )
    return next(found, "hours")


def _groups(text: pd.Series, pattern: str) -> pd.DataFrame:
    matched = pc.extract_regex(pa.array(text), pattern)
    names = [field.name for field in matched.type]
    return pa.table(matched.flatten(), names).to_pandas().fillna("").set_axis(text.index)


def _numbers(text: pd.Series) -> pd.Series:
    """Digits as numbers, and a month's name as its number."""
    if (named := text.str.match("[a-z]")).any():
        months = {name: str(number) for number, name in enumerate(_MONTHS, 1)}
        text = text.mask(named, text[named].str[:3].map(months))
    return text.mask(text == "").astype("float64[pyarrow]").astype(float)


def _plain(cells: pd.Series) -> pd.Series:
    text = cells.astype("str").fillna("").str.normalize("NFKC").str.strip().str.lower()
    return text.mask(text.isin(["na", "n/a", "nan", "nat", "null", "none"]), "")


def _seconds(parts: pd.DataFrame) -> NDArray[np.float64]:
    return (3600 * parts["hour"] + 60 * parts["minute"] + parts["second"].fillna(0)).to_numpy()


def _stamps(table: Table, column: str) -> _Stamps:
    (date_codes, dates), (time_codes, times) = _halves(table.frame[column])
    groups = _groups(dates, _DATE)
    parts = groups.apply(_numbers)
    known = [parts["a"] > 31, groups["a"].str.match("[a-z]"), groups["b"].str.match("[a-z]")]
    unread = ((dates != "") & parts.isna().any(axis=1)).to_numpy()[date_codes]
    parts["order"] = np.select(known, ["ymd", "mdy", "dmy"], "")

    groups = _groups(times, _TIME)
    clock = groups[["hour", "minute", "second"]].apply(_numbers)
    real = (clock["hour"] <= 24) & (clock["minute"] < 60) & ~(clock["second"] >= 61)
    unread |= ((times != "") & ~real).to_numpy()[time_codes]
    table.refuse(unread, column, "is not a date and time, as in 2024-03-31 14:05")
    if not real.any():
        table.refuse(
            (dates != "").to_numpy()[date_codes], column, "has no time of day. Export the time too"
        )
    clock["hour"] = clock["hour"].mask(
        groups["half"] != "", clock["hour"] % 12 + 12 * (groups["half"] == "p")
    )
    east = 3600 * _numbers(groups["east"]) + 60 * _numbers(groups["east_minutes"]).fillna(0)
    east = east.mask(groups["sign"] == "-", -east).mask(east.isna() & (groups["utc"] != ""), 0)
    seconds, offset = np.nan_to_num(_seconds(clock)), east.to_numpy(np.float32)
    return _Stamps(table, column, date_codes, parts, seconds[time_codes], offset[time_codes])


def _halves(cells: pd.Series) -> list[tuple[NDArray[np.int32], pd.Series]]:
    """For the date and for the time of day: a code by row, and the text by code."""
    text = pa.table({"cells": cells})["cells"]
    blocks = (
        text[first : first + _BLOCK].cast(pa.large_string())
        for first in range(0, len(text), _BLOCK)
    )
    halves: tuple[list[pa.Array], list[pa.Array]] = [], []
    for block in blocks:
        whole = block.fill_null("").combine_chunks()
        # ISO dates, by far the most usual, are cut at their length, which is ten times as fast.
        if pc.all(pc.match_substring_regex(whole, r"^(\d{4}-\d\d-\d\d[T ]\d|$)")).as_py():
            cut = pc.utf8_slice_codeunits(whole, 0, 10), pc.utf8_slice_codeunits(whole, 11, 99)
        else:
            cut = pc.extract_regex(whole, _CUT).flatten()
        for half, part in zip(halves, cut, strict=True):
            half.append(part.dictionary_encode())
    joined = (pa.chunked_array(half).unify_dictionaries().combine_chunks() for half in halves)
    return [(each.indices.to_numpy(), _plain(each.dictionary.to_pandas())) for each in joined]


def _day_first(columns: list[_Stamps], given: DateOrder | None) -> bool:
    """Whether 01/02/2024 is in February. Any date that can be read one way only settles it."""
    if given:
        return given == "dmy"
    unsettled = [each.dates[each.dates["order"] == ""] for each in columns]
    day_first, month_first = (any((parts[side] > 12).any() for parts in unsettled) for side in "ab")
    if not day_first and not month_first:
        for each in columns:
            unclear = (each.dates["order"] == "") & ((each.dates["a"] - each.dates["b"]).abs() > 0)
            each.refuse(
                unclear,
                "may have the day or the month first. Which is it (--date-order dmy or mdy)?",
            )
    return day_first
