import numpy as np
import pandas as pd
import pytest

from dsa_core import InputError, import_cohort
from dsa_core.data.mapping import Mapping

ADMITTED = pd.Timestamp("2150-03-01 10:30")


def write_meds(folder, rows):
    folder.mkdir(parents=True, exist_ok=True)
    frame = pd.DataFrame(rows, columns=["subject_id", "time", "code", "numeric_value"])
    frame["time"] = ADMITTED + pd.to_timedelta(frame["time"], "h")
    frame.to_parquet(folder / "0.parquet")
    return folder


def test_stays_units_and_times(tmp_path):
    write_meds(
        tmp_path,
        [
            (7, None, "GENDER//F", None),
            (7, -60.5 * 8766, "MEDS_BIRTH", None),
            (7, -5, "LAB//50813//mmol/L", 9),
            (7, 0, "ICU_ADMISSION//Trauma SICU (TSICU)", None),
            (7, 0.5, "LAB//223761//°F", 98.6),
            (7, 1.5, "LAB//223835//UNK", 40),
            (7, 1.5, "LAB//223762//°C", 38),
            *[(7, 1, f"LAB//{item}//UNK", 4) for item in (220739, 223900, 223901)],
            (7, 2, "LAB//220739//UNK", 1),
            (7, 2, "ICU_DISCHARGE//Trauma SICU (TSICU)", None),
            (7, 2.5, "LAB//220045//bpm", 120),
            (7, 100, "ICU_ADMISSION//Medical Intensive Care Unit (MICU)", None),
            (7, 101, "LAB//220045//bpm", 80),
        ],
    )
    cohort, nan = import_cohort("meds", [tmp_path], "circulatory"), np.nan
    assert cohort.stays["stay_id"].tolist() == ["7-1", "7-2"]
    assert cohort.stays["split"].nunique() == 1
    assert cohort.timeline.censored.tolist() == [False, True]
    expected = {
        "temperature": [nan, 37, 38, nan, nan],
        "fio2": [nan, nan, 0.4, nan, nan],
        "gcs": [nan, 12, 9, nan, nan],
        "heart_rate": [nan, nan, nan, nan, 80],
        "age": [60, nan, nan, 60, nan],
        "male": [0, nan, nan, 0, nan],
        "surgical_icu": [1, nan, nan, 0, nan],
    }
    assert cohort.values.keys() == expected.keys()
    for name, values in expected.items():
        np.testing.assert_allclose(cohort.values[name], values, rtol=1e-6)
    assert cohort.description.report.set_aside["values outside an ICU stay"] == 2


def test_a_mistyped_year_is_refused(tmp_path):
    write_meds(
        tmp_path, [(1, 0, "ICU_ADMISSION//MICU", None), (1, 876_000, "ICU_DISCHARGE//MICU", None)]
    )
    with pytest.raises(InputError, match="Stay 1-1 lasts 36,500 days"):
        import_cohort("meds", [tmp_path], "circulatory")


def test_data_without_icu_stays_is_refused(tmp_path):
    with pytest.raises(InputError, match="no ICU_ADMISSION"):
        import_cohort("meds", [write_meds(tmp_path, [(1, 0, "HR", 80)])], "circulatory")


STAY = [(1, 0, "ICU_ADMISSION//MICU", None), (1, 4, "ICU_DISCHARGE//MICU", None)]


@pytest.mark.parametrize(
    ("lab", "charted", "infusion"),
    [
        ("LAB", "LAB", "INFUSION_{}//221906"),
        ("LAB//RESULT", "ICU_CHART", "INFUSION//{}//221906//mg"),
    ],
)
def test_each_spelling_of_mimics_codes(tmp_path, lab, charted, infusion):
    rows = [
        (1, 1, "LAB//SPECIMEN_COLLECTED//50813//STAT", None),
        (1, 2, f"{lab}//50813//mmol/L", 4),
        (1, 2, f"{charted}//220052//mmHg", 55),
        (1, 0.5, infusion.format("END"), 3),
        (1, 1, infusion.format("START"), 0.1),
        (1, 3, infusion.format("END"), 3),
        (1, -1, "RACE//ASIAN", None),
    ]
    cohort = import_cohort("meds", [write_meds(tmp_path, STAY + rows)], "circulatory")
    assert cohort.timeline.events.onset.tolist() == [2]
    np.testing.assert_equal(cohort.values["vasopressor"], [0, 1, np.nan, 0, np.nan])
    assert cohort.stays[["unit", "race", "admitted"]].to_numpy().tolist() == [
        ["MICU", "ASIAN", ADMITTED]
    ]


def test_only_the_shards_under_data_are_read_and_they_need_no_numbers(tmp_path):
    root = tmp_path / "data/set"
    write_meds(root / "data/train", [(1, 1, "LAB//220045//bpm", 80)])
    write_meds(root / "convert_to_MEDS_events", [(1, 2, "LAB//220045//bpm", 99)])
    file = write_meds(root / "data/tuning", STAY) / "0.parquet"
    pd.read_parquet(file).drop(columns="numeric_value").to_parquet(file)
    (root / "metadata").mkdir()
    (root / "metadata/dataset.json").write_text("{}")
    for given in (tmp_path, root, root / "data"):
        rates = import_cohort("meds", [given], "circulatory").values["heart_rate"]
        np.testing.assert_equal(rates[1:3], [80, np.nan])


def test_a_code_map_without_admissions_takes_whole_records(tmp_path):
    rows = [
        (1, None, "SEX//female", None),
        (1, 0, "CREA//umol/L", 88.42),
        (1, 1, "CREA//mg/dL", 2),
        (1, 2, "CREA//urine", 30),
        (1, 2, "CVP", 8),
        (1, 5, "ARREST", None),
    ]
    names = {
        "SEX": "sex",
        "CREA": "creat",
        "CREA//urine": "ignore",
        "CVP": "cvp",
        "ARREST": "event",
    }
    cohort = import_cohort(
        "meds", [write_meds(tmp_path, rows)], "arrest", mapping=Mapping(names=names)
    )
    nan = np.nan
    expected = {"creatinine": [1, 2, nan], "male": [0, nan, nan], "cvp": [nan, nan, 8]}
    np.testing.assert_equal(dict(cohort.values), expected)
    assert cohort.timeline.events.onset.tolist() == [5]
