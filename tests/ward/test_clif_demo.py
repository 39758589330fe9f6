"""On the CLIF demo, the same data gives the same hazards and alarms hour by hour as at once."""

import numpy as np
import pandas as pd
import pytest

import dsa_core
from dsa_core import Policy, Review, Watcher
from dsa_core.data.mapping import Mapping
from tests.ward.conftest import logged, same_rows

START, HOUR, HOURS = pd.Timestamp("2030-05-01", tz="UTC"), pd.Timedelta(hours=1), 18
# By table: the columns that say when a row became known.
KNOWN = {
    "hospitalization": ["entered"],
    "adt": ["in_dttm"],
    "vitals": ["recorded_dttm"],
    "labs": ["lab_collect_dttm", "lab_result_dttm"],
    "patient_assessments": ["recorded_dttm"],
    "respiratory_support": ["recorded_dttm"],
    "medication_admin_continuous": ["admin_dttm"],
}


def on_one_calendar(folder):
    """The demo's dates are shifted for each patient. Here all reach the ICU within six hours."""
    tables = {name: pd.read_parquet(folder / f"clif_{name}.parquet") for name in KNOWN}
    icu = tables["adt"][tables["adt"]["location_category"].str.lower() == "icu"]
    arrival = icu.groupby("hospitalization_id")["in_dttm"].min()
    minutes = np.random.default_rng(0).integers(0, 360, len(arrival))
    shift = START + pd.to_timedelta(minutes, "min") - arrival
    for name, table in tables.items():
        table = tables[name] = table[table["hospitalization_id"].isin(shift.index)].copy()
        for column in table.select_dtypes("datetimetz"):
            table[column] += table["hospitalization_id"].map(shift)
    # Some patients are in a bed before their admission is entered.
    stays, first = tables["hospitalization"], tables["adt"].groupby("hospitalization_id")["in_dttm"]
    stays["entered"] = stays["hospitalization_id"].map(first.min())
    return tables


def export(tables, folder, at):
    """The tables as they stood at a time."""
    folder.mkdir(exist_ok=True)
    for name, table in tables.items():
        rows = table[table[KNOWN[name]].max(axis="columns") <= at]
        ends = {
            c: rows[c].where(rows[c] <= at) for c in ("out_dttm", "discharge_dttm") if c in rows
        }
        rows.assign(**ends).to_parquet(folder / f"clif_{name}.parquet")


@pytest.mark.slow
def test_hour_by_hour_equals_at_once(test_data, model, tmp_path):
    tables, feed = on_one_calendar(test_data / "data/clif_demo/2.1"), tmp_path / "feed"
    end, zone = START + HOURS * HOUR, Mapping(timezone="UTC")
    export(tables, tmp_path / "whole", end + 1000 * HOUR)
    review = Review.open(
        model, dsa_core.import_cohort("clif", [tmp_path / "whole"], "circulatory"), "all"
    )
    shape = Policy(gamma=0.3, h_max=12, silence=3)
    policy = shape.replace(threshold=float(np.quantile(review.forecast.scores(shape), 0.8)))

    for hour in range(1, HOURS + 1):
        export(tables, feed, at := START + hour * HOUR)
        with Watcher(model, feed, tmp_path / "hourly", policy, mapping=zone) as watcher:
            watcher.step(at.isoformat(), rest_seconds=0)
            assert not watcher.troubles()
    with Watcher(model, tmp_path / "whole", tmp_path / "once", policy, mapping=zone) as watcher:
        watcher.step(end.isoformat(), rest_seconds=0)
    rows = logged(tmp_path / "hourly")
    same_rows(rows, logged(tmp_path / "once"))

    # And both are what an import gives, which also knows what came later.
    timeline = review.cohort.timeline
    stay = pd.Index(review.cohort.stays["stay_id"]).get_indexer(rows["stay_id"])
    steps = timeline.starts[stay] + rows["step"].to_numpy()
    hazards = model.predict(review.cohort)[steps]
    np.testing.assert_allclose(np.stack(rows["hazards"]), hazards, atol=1e-6)
    alarms = dsa_core.alarms_frame(review, policy).set_index(["stay_id", "time"]).index
    sounded = pd.MultiIndex.from_frame(rows[["stay_id", "hours"]]).isin(alarms)
    # Only hindsight shows that a lull lay within an event. An alarm there starts a silence too.
    lull = pd.Series(timeline.in_event[steps] & (rows["alarm"] == 1))
    affected = lull.groupby(rows["stay_id"]).transform(lambda own: own.cummax())
    assert (rows["alarm"] == sounded)[~affected].all()
    assert len(rows) > 1500
    assert sounded[~affected].sum() > 100
