import shutil

import numpy as np
import pandas as pd
import pytest

from dsa_core import Cohort, InputError, import_cohort
from tests.data.examples import at, write

NAN = np.nan


@pytest.fixture
def folder(tmp_path):
    """One stay of 10 h."""
    ids = {"subject_id": [1], "hadm_id": 2, "stay_id": 3}
    write(tmp_path, "icustays.csv", **ids, intime=at(0), outtime=at(10), first_careunit="CVICU")
    return tmp_path


def values(folder, name, task="ventilation"):
    return import_cohort("mimic-iv", [folder], task).values[name]


def chart(folder, name, *rows):
    hours, item, number, text = zip(*rows, strict=True)
    columns = {"itemid": item, "valuenum": number, "value": text}
    write(folder, name, stay_id=3, charttime=at(list(hours)), **columns)


def test_the_coma_scale_follows_mimic_code(folder):
    eyes, verbal, motor = 220739, 223900, 223901
    chart(
        folder,
        "chartevents.csv",
        *[(0, item, 3, "") for item in (eyes, verbal, motor)],
        (1, eyes, 1, ""),  # The other parts are carried forward.
        (2, verbal, 1, "No Response-ETT"),
        (3, motor, 2, ""),  # The tube is still there.
        (4, verbal, 1, "No Response"),  # The parts before are carried forward.
        (10, eyes, 2, ""),  # They are too old.
    )
    expected = [9, 7, 15, 15, 4 + 1 + 2, NAN, NAN, NAN, NAN, NAN, 2 + 5 + 6]
    np.testing.assert_equal(values(folder, "gcs", "sepsis"), expected)


def test_urine_is_summed_less_the_irrigant(folder):
    rows = [(1, 226559, 50), (1, 226564, 50), (2, 227488, 3000), (2, 227489, 3200), (3, 226588, 9)]
    chart(folder, "outputevents.csv", *[(*row, row[2]) for row in rows])
    np.testing.assert_equal(values(folder, "urine", "sepsis")[:4], [NAN, 100, 200, NAN])


def test_units_and_the_last_possible_value_of_a_step(folder):
    rows = [(0, 223761, 98.6), (1, 223762, 99), (0, 223835, 40), (1, 223835, 0.5)]
    rows += [(0.2, 220045, 70), (0.5, 220045, 80), (0.9, 220045, 0)]
    rows += [(1, 220181, 90), (1, 220052, 60)]
    chart(folder, "chartevents.csv", *[(*row, "") for row in rows])
    cohort = import_cohort("mimic-iv", [folder], "sepsis")
    expected = {"temperature": [37, NAN], "fio2": [0.4, 0.5], "heart_rate": [NAN, 80]}
    for name, first in (expected | {"map": [NAN, 60], "surgical_icu": [1, NAN]}).items():
        np.testing.assert_allclose(cohort.values[name][:2], first, rtol=1e-6)
    report = cohort.description.report
    assert (report.used, report.impossible) == (8, {"temperature": 1, "heart_rate": 1})


def test_infusions_join_and_a_push_is_none(folder):
    write(
        folder,
        "inputevents.csv",
        stay_id=3,
        starttime=at([-1, 1.5, 1, 6, 8, 5]),
        endtime=at([1.5, 3, 2, 6 + 1 / 60, 20, 7]),
        itemid=[221906, 221906, 222315, 221749, 221289, 225158],
        rate=[0.1, 0.2, 2, NAN, 0.1, 100],
    )
    expected = [1, NAN, NAN, 0, NAN, NAN, NAN, NAN, 1, NAN, NAN]
    np.testing.assert_equal(values(folder, "vasopressor", "sepsis"), expected)


@pytest.mark.parametrize(
    ("discharged", "died", "onsets"),
    [(9, 7.5, [8]), (10, 30, [10]), (10, 40, []), (15, 15, []), (10, -10.5, [10])],
    ids=["in the unit", "recorded late", "days later", "on the ward", "a date alone"],
)
def test_deaths(folder, discharged, died, onsets):
    times = {"admittime": at(-3), "dischtime": at(discharged), "deathtime": at(died)}
    write(folder, "admissions.csv", hadm_id=[2], **times)
    cohort = import_cohort("mimic-iv", [folder], "decompensation")
    assert cohort.timeline.events.onset.tolist() == onsets


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        ({"charttime": "3/1/50 11:00"}, "row 3: charttime '3/1/50 11:00' is no time"),
        ({"valuenum": "high"}, "row 3: valuenum 'high' is not a number"),
    ],
)
def test_a_bad_cell_is_named(folder, cells, message):
    columns = {"stay_id": 3, "charttime": at(1), "itemid": [1, 220045], "valuenum": 80}
    write(folder, "chartevents.csv.gz", **columns | cells)
    with pytest.raises(InputError, match=f"chartevents.csv.gz, {message}"):
        import_cohort("mimic-iv", [folder], "sepsis")


@pytest.mark.slow
def test_the_demo_agrees_with_its_meds_copy(test_data, tmp_path):
    shutil.copytree(
        test_data / "data/mimic4_demo", tmp_path / "demo", copy_function=shutil.copyfile
    )
    rows = pd.read_parquet(test_data / "data/mimic4_demo_meds/data")
    rows["itemid"] = rows["code"].str.extract(r"^(?:LAB|SUBJECT_FLUID_OUTPUT)//(22\d{4})")[0]
    rows = rows.dropna(subset="itemid")
    columns = {"icustay_id": "stay_id", "time": "charttime", "numeric_value": "valuenum"}
    rows = rows.rename(columns=columns)
    charted = rows["code"].str.startswith("LAB")
    write(tmp_path, "chartevents.parquet", **rows[charted][["itemid", *columns.values()]])
    output = rows[~charted][["itemid", *columns.values()]].rename(columns={"valuenum": "value"})
    write(tmp_path, "outputevents.parquet", **output)

    cohort = import_cohort("mimic-iv", [tmp_path], "decompensation")
    sample = Cohort.load("mimic-iv-demo")
    assert cohort.stays["stay_id"].tolist() == sample.stays["stay_id"].tolist()
    for name in ("gcs", "urine", "vasopressor", "ventilated", "age", "hours_before_icu"):
        np.testing.assert_allclose(cohort.values[name], sample.values[name], rtol=1e-6)
    # MEDS gives hour 0 a few more values, which were charted under the stay before.
    later = cohort.timeline.hours() > 0
    for name in ("heart_rate", "map", "temperature"):
        np.testing.assert_allclose(
            cohort.values[name][later], sample.values[name][later], rtol=1e-6
        )
    np.testing.assert_equal(cohort.source_labels["death"], sample.source_labels["death"])
    assert len(cohort.timeline.events.stay) == 12

    # An independent reading of the infusions, step by step.
    infusions = pd.read_csv(tmp_path / "demo/icu/inputevents.csv.gz", parse_dates=[4, 5])
    items = pd.read_csv(tmp_path / "demo/icu/d_items.csv.gz")
    drugs = items["label"].str.contains("(?i)ephrine|dopamine|dobutamine|vasopressin|milrinone")
    infusions = infusions[
        infusions["itemid"].isin(items["itemid"][drugs]) & (infusions["rate"] > 0)
    ]
    timeline = cohort.timeline
    steps = cohort.stays.loc[timeline.by_step(np.arange(timeline.stays)), ["stay_id", "admitted"]]
    steps = steps.assign(step=range(len(steps)), stay_id=steps["stay_id"].astype(int))
    steps["time"] = steps["admitted"] + pd.to_timedelta(timeline.hours(), "h")
    running = steps.merge(infusions).query("starttime <= time < endtime")["step"]
    differs = (timeline.latest(cohort.values["vasopressor"])[0] == 1) != steps["step"].isin(running)
    # A stay's last step lies after its end.
    assert not np.delete(differs, timeline.starts + timeline.lengths - 1).any()


def test_ids_may_be_written_as_decimals_but_must_match(folder):
    row = {"charttime": at([1]), "itemid": 220045.0, "valuenum": 80}
    write(folder, "chartevents.csv", stay_id=3.0, **row)
    assert values(folder, "heart_rate", "sepsis")[1] == 80
    write(folder, "chartevents.csv", stay_id=4, **row)
    with pytest.raises(InputError, match=r"chartevents\.csv: none of its stay ids"):
        values(folder, "heart_rate", "sepsis")
