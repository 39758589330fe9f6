"""Columns of times as hours: timestamps, a spreadsheet's day numbers, or elapsed time."""

import re
from collections import Counter
from collections.abc import Iterable
from contextlib import suppress
from typing import Literal, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
from numpy.typing import NDArray

from dsa_core.tables.dates import DateOrder, date_seconds, day_seconds, halves, plain
from dsa_core.tables.table import Table

TimeUnit = Literal["hours", "minutes", "seconds", "days"]
Seconds = NDArray[np.float64]

_HOURS_IN = {"hours": 1, "minutes": 1 / 60, "seconds": 1 / 3600, "days": 24}
# What a header says of the unit. eICU's offsets are minutes.
_UNIT_WORDS = {
    "hours": r"(^|_)(h|hrs?|hours?|stunden|iculos)(_|$)",
    "minutes": r"(offset|(?<!ad)mins?|minutes?|minuten)$|(^|_)(mins?|minutes?)_",
    "seconds": r"(_s|secs?|seconds?)$|(^|_)(secs?|seconds?)_",
    "days": r"days?$|(^|_)days?_",
}
_NUMBER = r"[-−+]?(?:\d{0,11}[.,]\d*|\d{1,11}|\d{13})(?:e[-+]?\d+)?"
_ELAPSED = r"\d+:[0-5]\d(?::[0-5]\d(?:\.\d+)?)?"
# A spreadsheet numbers its days from 1900. These are the years 1954 to 2209.
_DAY_NUMBERS, _DAY_NUMBER_OF_1970 = (20_000, 113_000), 25_569
# Unix time from 1989 on. In any unit, such a number is too large for a time since admission.
_UNIX_SECONDS = 6e8, 1e10
# Databases write a time before 1901 or after 2900 where there is none.
_REAL_SECONDS = -69 * 365.25 * 86_400, 930 * 365.25 * 86_400


class Times(NamedTuple):
    """Hours, with NaN for an empty cell: since 1970 if `stamped`, and otherwise as given."""

    hours: NDArray[np.floating]
    stamped: bool


class Clock:
    """Reads all of an export's time columns, which must agree on the order of day and month.

    Args:
        columns: The tables and columns that settle that order.
        unit: Of plain numbers, whatever their header says.
        date_order: The order, if the user gives it.
        timezone: Of timestamps that state none.
        more: Further rows, which are read only while the order is unclear.
    """

    def __init__(
        self,
        columns: Iterable[tuple[Table, str]],
        unit: TimeUnit | None = None,
        date_order: DateOrder | None = None,
        timezone: str | None = None,
        more: Iterable[tuple[Table, str]] = (),
    ) -> None:
        self._unit, self._timezone, self._counts = unit, timezone, Counter[str]()
        self._order = date_order or _evident_order(columns, more)
        # The first row whose time states no zone, as its own table, and the column.
        self._zoneless: tuple[Table, str] | None = None

    def times(self, table: Table, column: str, time_of_day: str | None = None) -> Times:
        """A column's times. With `time_of_day`, it holds dates, and that column the rest."""
        cells = table.frame[column]
        if cells.dtype.kind == "m":
            return Times(cells.dt.total_seconds().to_numpy() / 3600, False)
        # The first cell says what the column holds, and any that differs is then named.
        first = _first(cells)
        if time_of_day:
            wall, east = self._joined(table, column, time_of_day)
        elif re.fullmatch(_NUMBER, first) or not first:
            numbers = _numbers(table, column)
            if self._unit or (stamps := _numbered_dates(numbers, column)) is None:
                return Times(numbers * _HOURS_IN[self._unit or unit_in(column) or "hours"], False)
            wall, east = stamps
        elif re.fullmatch(_ELAPSED, first):
            return Times(_elapsed(table, column), False)
        else:
            wall, east = self._stamps(table, column, dates_alone=False)
        return Times(self._instants(table, column, wall, east) / 3600, True)

    def calendar(self, hours: NDArray[np.floating]) -> pd.DatetimeIndex:
        """Stamped hours as the wall's clock showed them, or in UTC if no zone is known."""
        moments = pd.to_datetime(np.round(3600 * hours), unit="s", utc=True)
        return moments.tz_convert(self._timezone or "UTC").tz_localize(None).as_unit("us")

    def notes(self) -> list[str]:
        if self._zoneless and not self._timezone:
            return [
                "The times have no zone, so clocks are taken not to change. If they do, give "
                "the time zone."
            ]
        if twice := self._counts["unclear"]:
            return [f"{twice:,} times fall in a clock change, and take the later reading."]
        return []

    def _stamps(self, table: Table, column: str, dates_alone: bool) -> tuple[Seconds, Seconds]:
        """By row: the seconds since 1970 on the wall's clock, and its seconds east of UTC."""
        cells = table.frame[column]
        if (dates_alone or ":" in _first(cells)) and (standard := _standard_stamps(cells)):
            return standard
        dates, times = halves(cells)
        days, other = (date_seconds(dates.texts, order) for order in ("dmy", "mdy"))
        seconds, east = day_seconds(times.texts)
        dated, timed = (dates.texts != "").to_numpy(), (times.texts != "").to_numpy()
        if not self._order:
            cause = "may have the day or the month first. Which is it?"
            unclear = np.abs(days - other) > 0
            table.refuse(unclear[dates.codes], column, cause, "--date-order", "dmy or mdy")
        days = other if self._order == "mdy" else days
        numeric = dates.texts.str.fullmatch(r"\d+\W\d+\W\d+").to_numpy()
        unread = (dated & ~numeric & np.isnan(days))[dates.codes]
        unread |= (timed & np.isnan(seconds))[times.codes]
        table.refuse(unread, column, "is not a date and time, as in 2024-03-31 14:05")
        cause = "is no real date. Check it, and the date order"
        table.refuse((dated & np.isnan(days))[dates.codes], column, cause)
        if not (timed.any() or dates_alone):
            table.refuse(
                _real(days)[dates.codes], column, "has no time of day. Export the time too"
            )
        return days[dates.codes] + np.nan_to_num(seconds)[times.codes], east[times.codes]

    def _joined(self, table: Table, column: str, time_of_day: str) -> tuple[Seconds, Seconds]:
        if re.fullmatch(r"\d{5,6}(?:[.,]0*)?", _first(table.frame[column])):
            days = 86_400 * (_numbers(table, column) - _DAY_NUMBER_OF_1970)
        else:
            days = self._stamps(table, column, dates_alone=True)[0] // 86_400 * 86_400
        codes, cells = table.distinct(time_of_day)
        text = plain(cells.frame[time_of_day])
        if text.str.fullmatch(r"0[.,]\d+|0|").all():
            seconds = _whole(86_400 * cells.numbers(time_of_day, required=False))
            east = np.full(len(text), np.nan)
        else:
            # A spreadsheet drops the zeros before 0805.
            digits = int(text.str.len().to_numpy().max(initial=0))
            padded = text.str.zfill(digits + digits % 2) + ("00" if digits <= 2 else "")
            seconds, east = day_seconds(text.mask(text.str.isdecimal(), padded))
        cells.refuse((text != "") & np.isnan(seconds), time_of_day, "is no time of day")
        return days + seconds[codes], east[codes]

    def _instants(self, table: Table, column: str, wall: Seconds, east: Seconds) -> Seconds:
        wall = np.where(_real(wall), wall, np.nan)
        local = np.isnan(east) & ~np.isnan(wall)
        self._counts["zoned"] += int(np.sum(~local & ~np.isnan(wall)))
        if local.any() and not self._zoneless:
            self._zoneless = table.rows([int(local.argmax())]), column
        if self._timezone:
            wall[local] -= self._offsets(wall[local])
        elif self._zoneless and self._counts["zoned"]:
            cause = "has no time zone, though other times do. Which zone is it in?"
            row, name = self._zoneless
            row.refuse(np.ones(1, bool), name, cause, "--timezone", "ZONE")
        return wall - np.nan_to_num(east)

    def _offsets(self, wall: Seconds) -> Seconds:
        """Seconds east of UTC. A time that occurs twice, or never, takes its later reading."""
        local = pd.to_datetime(wall.astype(np.int64), unit="s")
        unclear = local.tz_localize(self._timezone, "NaT", "NaT").isna()
        self._counts["unclear"] += int(np.sum(unclear))
        zoned = local.tz_localize(self._timezone, np.zeros(len(local), bool), pd.Timedelta(hours=1))
        return (local - zoned.tz_convert(None)).total_seconds().to_numpy()


def unit_in(column: str) -> str | None:
    """The unit of time that a column's key states.

    >>> unit_in("time_min"), unit_in("hours_since_admission"), unit_in("time")
    ('minutes', 'hours', None)
    """
    return next((unit for unit, words in _UNIT_WORDS.items() if re.search(words, column)), None)


def _real(seconds: Seconds) -> NDArray[np.bool_]:
    return (seconds > _REAL_SECONDS[0]) & (seconds < _REAL_SECONDS[1])


def _first(cells: pd.Series) -> str:
    filled = cells.iloc[np.flatnonzero(cells.notna())[:1000]]
    text = plain(filled.head(1))
    text = text if (text != "").all() else plain(cells.drop_duplicates())
    return next(iter(text[text != ""]), "").removesuffix(".0")


def _numbers(table: Table, column: str) -> NDArray[np.float64]:
    if table.frame[column].dtype.kind in "fiu":
        return table.numbers(column, required=False)
    codes, cells = table.distinct(column)
    filled = (plain(cells.frame[column]) != "").to_numpy()
    numbers = np.full(len(cells), np.nan)
    numbers[filled] = cells.rows(filled).numbers(column)
    return numbers[codes]


def _numbered_dates(numbers: NDArray[np.float64], column: str) -> tuple[Seconds, Seconds] | None:
    """A spreadsheet's day numbers or Unix time, as `Clock._stamps` gives times. Otherwise None."""
    if not len(known := numbers[~np.isnan(numbers)]):
        return None
    least, unit = np.quantile(known, 0.01, method="higher"), unit_in(column)
    if unit in (None, "days") and _DAY_NUMBERS[0] < least < _DAY_NUMBERS[1]:
        return _whole(86_400 * (numbers - _DAY_NUMBER_OF_1970)), np.full(len(numbers), np.nan)
    for per_second in (1, 1000):
        if _UNIX_SECONDS[0] < least / per_second < _UNIX_SECONDS[1]:
            return numbers / per_second, np.zeros(len(numbers))
    return None


def _whole(seconds: Seconds) -> Seconds:
    """Undo the rounding of fractions of a day. With four decimals, they are off by up to 4.3 s."""
    minutes = 60 * np.round(seconds / 60)
    return np.round(seconds) if np.any(np.abs(minutes - seconds) > 4.5) else minutes


def _elapsed(table: Table, column: str) -> NDArray[np.float64]:
    codes, cells = table.distinct(column)
    text = plain(cells.frame[column])
    cause = "is not hours and minutes like the first"
    cells.refuse((text != "") & ~text.str.fullmatch(_ELAPSED), column, cause)
    spans = pd.to_timedelta(text.mask(text.str.count(":") == 1, text + ":00").mask(text == ""))
    return (spans.dt.total_seconds().to_numpy() / 3600)[codes]


def _standard_stamps(cells: pd.Series) -> tuple[Seconds, Seconds] | None:
    """ISO 8601, by far the most usual form, which Arrow reads fifty times as fast. Else None."""
    array = pa.table({"cells": cells})["cells"]
    zoned = getattr(array.type, "tz", None)
    for zone in ["UTC"] if zoned else [None, "UTC"]:
        with suppress(pa.ArrowException):
            # A cast that fails takes as long as one that succeeds, so a few cells are tried first.
            for part in (array[:100], array):
                micros = part.cast(pa.timestamp("us", zone)).cast(pa.int64())
            seconds = micros.cast(pa.float64(), safe=False).to_numpy() / 1e6
            return seconds, np.full(len(cells), 0.0 if zone else np.nan)
    return None


def _evident_order(
    columns: Iterable[tuple[Table, str]], more: Iterable[tuple[Table, str]]
) -> DateOrder | None:
    """Whether the day or the month is first. Any date that can be read one way only settles it."""
    unclear = False
    for group in (columns, more):
        for table, column in group:
            cells = table.frame[column]
            if not re.match(r"\d\d?\W\d\d?\W+\d", _first(cells)):
                continue
            dates = halves(cells)[0].texts
            day_first, month_first = (date_seconds(dates, order) for order in ("dmy", "mdy"))
            if (np.isnan(month_first) & ~np.isnan(day_first)).any():
                return "dmy"
            if (np.isnan(day_first) & ~np.isnan(month_first)).any():
                return "mdy"
            unclear |= bool((np.abs(day_first - month_first) > 0).any())
        if not unclear:
            break
    return None
