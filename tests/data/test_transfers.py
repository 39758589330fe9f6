import numpy as np
import pandas as pd

from dsa_core.data.transfers import icu_stays


def test_stays_are_the_runs_of_hours_spent_in_an_icu():
    random = np.random.default_rng(0)
    start = random.integers(0, 60, 300)
    rows = pd.DataFrame(
        {
            "encounter": random.integers(0, 20, 300).astype(str),
            "start": start,
            "end": start + random.integers(1, 8, 300),
            "icu": random.random(300) < 0.6,
        }
    )
    expected = []
    for encounter, own in rows[rows["icu"]].groupby("encounter"):
        hours = {hour for row in own.itertuples() for hour in range(row.start, row.end)}
        starts = sorted(hour for hour in hours if hour - 1 not in hours)
        ends = sorted(hour + 1 for hour in hours if hour + 1 not in hours)
        expected += [
            [f"{encounter}-{n}", *run] for n, run in enumerate(zip(starts, ends, strict=True), 1)
        ]
    assert icu_stays(rows)[["stay_id", "start", "end"]].to_numpy().tolist() == expected


def test_a_row_without_an_end_lasts_until_the_next_or_is_still_open():
    day = pd.Timestamp("2030-01-01") + pd.to_timedelta([0, 1, 2, 3], "D")
    rows = pd.DataFrame(
        {
            "encounter": "A",
            "start": day,
            "end": [pd.NaT, day[2], day[3], pd.NaT],
            "icu": [True, False, True, True],
            "bed": ["1", "2", "3", "4"],
        }
    )
    stays = icu_stays(rows)
    assert stays["end"].tolist() == [day[1], pd.NaT]
    assert stays["bed"].tolist() == ["1", "3"]
