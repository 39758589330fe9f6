import numpy as np
import pandas as pd
import pytest

from dsa_core import InputError, import_cohort

ADMITTED = pd.Timestamp("2150-03-01 10:30")


def write_meds(folder, rows):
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
        "gcs": [nan, 12, nan, nan, nan],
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
