from datetime import UTC, datetime, timedelta
from pathlib import Path
from zoneinfo import ZoneInfo

import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from dsa_core import InputError
from dsa_core.tables import Table
from dsa_core.tables.times import Clock


def read(*cells, column="time", **settings):
    table = Table(Path("a.csv"), pd.DataFrame({column: cells}, range(2, len(cells) + 2)))
    return Clock([(table, column)], **settings).times(table, column).hours.tolist()


@pytest.mark.slow
@pytest.mark.parametrize(
    "spelling",
    [
        "%Y-%m-%d %H:%M",
        "%Y-%m-%dT%H:%M:%S.%fZ",
        "%Y/%m/%d %H:%M:%S",
        "%Y%m%dT%H%M%S",
        "%d.%m.%Y %H:%M",
        "%d/%m/%y %H:%M",
        "%m/%d/%Y %I:%M %p",
        "%d-%b-%Y %H:%M",
        "%d%b%Y %H:%M:%S",
        "%a, %d %B %Y %H:%M:%S GMT",
        "%B %d, %Y at %I:%M%p",
    ],
)
@settings(max_examples=5)
@given(st.lists(st.datetimes(datetime(2000, 1, 1), datetime(2068, 1, 1)), max_size=3))
@pytest.mark.filterwarnings("error")
def test_spellings_of_a_time(spelling, moments):
    moments = [datetime(2024, 3, 31, 0, 5), *(m.replace(second=0, microsecond=0) for m in moments)]
    expected = [moment.replace(tzinfo=UTC).timestamp() / 3600 for moment in moments]
    assert read(*(moment.strftime(spelling) for moment in moments)) == pytest.approx(
        expected, abs=1e-6
    )


@pytest.mark.parametrize("night", [datetime(2024, 3, 30, 22), datetime(2024, 10, 26, 22)])
def test_a_clock_change_gives_true_elapsed_time(night):
    zone, hours = ZoneInfo("Europe/Zurich"), [0, 1, 4, 9]
    local = [(night.replace(tzinfo=UTC) + timedelta(hours=h)).astimezone(zone) for h in hours]
    for times in (
        read(*(moment.isoformat() for moment in local)),
        read(*map(pd.Timestamp, local)),
        read(*(f"{moment:%d.%m.%Y %H:%M}" for moment in local), timezone=zone.key),
    ):
        assert [time - times[0] for time in times] == pytest.approx(hours)


def test_an_hour_that_occurs_twice_is_never_read_early():
    first, twice = read("2024-10-27 01:00", "2024-10-27 02:30", timezone="Europe/Zurich")
    assert twice - first == 2.5


def test_elapsed_times():
    assert (
        read("90", "-30", column="observationoffset")
        == read("90", "-30", unit="minutes")
        == [1.5, -0.5]
    )
    assert read("01:30", "47:15:00") == read("1,5", "47,25") == [1.5, 47.25]
    assert read(pd.Timedelta(minutes=90)) == [1.5]


def test_day_and_month_are_settled_by_any_date_or_else_asked():
    unclear = "01/02/2024 10:00", "02/02/2024 10:00"
    with pytest.raises(InputError, match=r"row 2: .*day or the month first.*--date-order"):
        read(*unclear)
    assert read(*unclear, "13/02/2024 10:00")[:2] == read(*unclear, date_order="dmy")
    first, second = read(*unclear, date_order="mdy")
    assert second - first == 31 * 24


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        (["2024-02-30 10:00"], "row 2: .*no real date"),
        (["13/01/2024 10:00", "01/13/2024 10:00"], "row 3: .*no real date"),
        (["2024-01-01 10:00", "noon"], "row 3: time 'noon' is not a date"),
        (["1.5", "2024-01-01 10:00"], "row 3: .*is not a number"),
        (["2024-01-01", "2024-01-02"], "no time of day"),
        (["2024-01-01 10:00Z", "2024-01-01 11:00"], "row 3: .*no time zone"),
    ],
)
def test_a_fault_is_named(cells, message):
    with pytest.raises(InputError, match=message):
        read(*cells)
