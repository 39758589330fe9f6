"""A ward's clock: times as hours, as people write them, and as shifts."""

import math
import re
from dataclasses import dataclass

import numpy as np
import pandas as pd

from dsa_core.alarms.counts import SHIFT_HOURS
from dsa_core.support.errors import InputError
from dsa_core.support.numerals import readings
from dsa_core.timeline import LONGEST_STAY_HOURS, SAME_TIME_HOURS, Floats

DAY_SHIFT_FROM = 7
_HOUR, _START = pd.Timedelta(hours=1), pd.Timestamp(0, unit="s", tz="UTC")
_DATED = re.compile(r"\s*\d{4}-\d\d-\d\d")
_DAY_AND_TIME = re.compile(r"\s*day (\d{1,6}),? (\d\d?):(\d\d)\s*", re.IGNORECASE)
_MOST_HOURS = 100 * LONGEST_STAY_HOURS


def is_date(text: str) -> bool:
    return bool(_DATED.match(text))


@dataclass(frozen=True)
class Clock:
    """Ward time is hours since 1970 in UTC, so a change of the clocks does not touch it.

    Without a `zone` there is no calendar, and hour 0 is the midnight that begins day 1.

    >>> zurich = Clock("Europe/Zurich")
    >>> zurich.parse("2026-10-25 04:00") - zurich.parse("2026-10-25 01:00")
    4.0
    >>> Clock().text(26.5), Clock().parse("Day 2, 02:30"), Clock().shift(26.5)
    ('Day 2, 02:30', 26.5, (19.0, 31.0))
    """

    zone: str | None = None

    def hours_of(self, wall: "pd.Series | pd.DatetimeIndex") -> Floats:
        """Times on the wall's clock. One that occurs twice, or never, takes its later reading."""
        times = pd.DatetimeIndex(wall)
        if times.tz is None:
            times = times.tz_localize(self.zone or "UTC", np.zeros(len(times), bool), _HOUR)
        return np.asarray((times - _START) / _HOUR, np.float64)

    def wall(self, hours: Floats) -> pd.DatetimeIndex:
        """The reverse of `hours_of`."""
        return self._zoned(hours).tz_localize(None)

    def parse(self, text: str, first: float | None = None) -> float:
        """A time that the user gave. On a calendar, plain hours count from `first` if given."""
        number = readings(text)
        hours = number[0] if len(number) == 1 and abs(number[0]) < _MOST_HOURS else None
        if not self.zone:
            if named := _DAY_AND_TIME.fullmatch(text):
                return 24 * (int(named[1]) - 1) + int(named[2]) + int(named[3]) / 60
            if hours is None:
                raise InputError(
                    f"These stays have no calendar, and “{text}” is no number of hours. Write it "
                    "as 26.5, or as “Day 2, 02:30”."
                )
            return hours
        if hours is not None and first is not None:
            return first + hours
        time = pd.to_datetime(text.strip(), format="ISO8601", errors="coerce")
        if not is_date(text) or pd.isna(time) or not 1900 < time.year < 2262:
            raise InputError(f"“{text}” is no date and time. Write it as 2026-01-31 14:00.")
        return float(self.hours_of(pd.DatetimeIndex([time]))[0])

    def text(self, hours: float) -> str:
        if self.zone:
            return f"{self._zoned(np.array([hours]))[0]:%Y-%m-%d %H:%M}"
        day, minutes = divmod(math.floor(60 * (hours + SAME_TIME_HOURS)), 24 * 60)
        return f"Day {day + 1}, {minutes // 60:02d}:{minutes % 60:02d}"

    def exact(self, hours: float) -> str | float:
        """For files and links: ISO 8601 with its offset, or else the hours."""
        return self.all_exact(np.array([hours]))[0]

    def all_exact(self, hours: Floats) -> list[str] | list[float]:
        if not self.zone:
            return np.round(hours, 6).tolist()
        return [time.isoformat() for time in self._zoned(hours).to_pydatetime()]

    def shift(self, hours: float) -> tuple[float, float]:
        """When the shift that holds a time begins and ends. Shifts change at 07:00 and 19:00."""
        length, offset = pd.Timedelta(hours=SHIFT_HOURS), DAY_SHIFT_FROM * _HOUR
        begin = (self.wall(np.array([hours]))[0] - offset).floor(length) + offset
        first, last = self.hours_of(pd.DatetimeIndex([begin, begin + length]))
        return float(first), float(last)

    def _zoned(self, hours: Floats) -> pd.DatetimeIndex:
        times = pd.to_datetime(np.round(3600 * np.asarray(hours)), unit="s", utc=True)
        return times.tz_convert(self.zone or "UTC").as_unit("us")
