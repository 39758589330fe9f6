import sqlite3
from contextlib import closing

import numpy as np
import pandas as pd
import pytest

import dsa_core

NOW = pd.Timestamp("2026-03-10 12:00")


@pytest.fixture(scope="session")
def model():
    return dsa_core.Model.load("circulatory")


def current_patients(count=12):
    """Stays and values of patients who are all still there. The data of P03 stopped 9 h ago."""
    rng, rows = np.random.default_rng(0), []
    stays = pd.DataFrame(
        {
            "stay_id": [f"P{n:02d}" for n in range(1, count + 1)],
            "admission": [NOW - pd.Timedelta(hours=20 + 3 * n) for n in range(count)],
            "discharge": "",
            "bed": [f"Bed {n}" for n in range(count, 0, -1)],
        }
    )
    for stay, admitted in zip(stays["stay_id"], stays["admission"], strict=True):
        last = NOW - pd.Timedelta(hours=9 * (stay == "P03"))
        for hour, time in enumerate(pd.date_range(admitted, last, freq="h")):
            rows.append((stay, time, "MAP", rng.integers(68, 95)))
            rows.append((stay, time, "Heart rate", rng.integers(60, 120)))
            if hour % 6 == 1:
                rows.append((stay, time, "Lactate", round(rng.uniform(0.8, 3), 1)))
    return stays, pd.DataFrame(rows, columns=["stay_id", "time", "variable", "value"])


def exported(folder, stays, values):
    folder.mkdir(parents=True, exist_ok=True)
    stays.to_csv(folder / "stays.csv", index=False)
    values.to_csv(folder / "values.csv", index=False)
    return folder


def imported(folder, stays, values, **options):
    return dsa_core.import_cohort(
        "table", [exported(folder, stays, values)], "circulatory", **options
    )


def logged(log):
    """A log's rows, read as a user would."""
    with closing(sqlite3.connect(log / "log.sqlite")) as db:
        rows = pd.read_sql_query("SELECT * FROM rows ORDER BY stay_id, step", db)
    return rows.assign(hazards=[np.frombuffer(blob, "<f4") for blob in rows["hazards"]])


def same_rows(rows, others):
    """Whenever they were logged."""
    frames = [each.drop(columns=["hazards", "logged_at", "delay_hours"]) for each in (rows, others)]
    pd.testing.assert_frame_equal(*(each.reset_index(drop=True) for each in frames), atol=1e-6)
    np.testing.assert_allclose(np.stack(rows["hazards"]), np.stack(others["hazards"]), atol=1e-6)
