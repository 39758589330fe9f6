import numpy as np
import pandas as pd
import pytest

from dsa_core import InputError, import_cohort
from dsa_core.data.mapping import Mapping
from dsa_core.data.source import SOURCES, Options
from dsa_core.data.tasks import choose_task
from tests.data.examples import at, write

NAN = np.nan
ID = {"hospitalization_id": "H"}


def admit(folder, *places, left=100, disposition="Home", died=NAN):
    """One hospitalization. Each place is its category, start and end."""
    category, start, end = map(list, zip(*places, strict=True))
    times = {"in_dttm": at(start).tz_localize("UTC"), "out_dttm": at(end).tz_localize("UTC")}
    write(folder, "clif_adt.csv", **ID, **times, location_category=category, room_id=7, bed_id="b")
    times = {"admission_dttm": at(-2), "discharge_dttm": at(left)}
    write(
        folder,
        "clif_hospitalization.csv",
        **ID,
        **times,
        patient_id=["P"],
        discharge_category=disposition,
    )
    write(folder, "clif_patient.csv", patient_id="P", sex_category="Male", death_dttm=at([died]))


def test_stays_beds_and_the_local_clock(tmp_path):
    places = ("ed", -2, 0), ("ICU", 0, 2), ("icu", 2, 4), ("ward", 4, 30), ("icu", 30, NAN)
    admit(tmp_path, *places, left=NAN)
    vitals = {"vital_category": "map", "vital_value": [60, 90, 70, 75]}
    sites = {"meas_site_name": ["arterial", "NIBP cuff", "", ""]}
    write(tmp_path, "clif_vitals.csv", **ID, recorded_dttm=at([3, 3, 9, 32]), **vitals, **sites)
    cohort = import_cohort("clif", [tmp_path], "sepsis", mapping=Mapping(timezone="Etc/GMT+5"))
    assert cohort.stays["stay_id"].tolist() == ["H-1", "H-2"]
    assert cohort.stays["bed"].tolist() == ["7 b", "7 b"]
    assert cohort.stays["admitted"].tolist() == [at(-5), at(25)]
    assert cohort.timeline.censored.tolist() == [False, True]
    np.testing.assert_equal(cohort.values["map"], [NAN, NAN, NAN, 60, NAN, NAN, NAN, 75])
    np.testing.assert_equal(cohort.values["hours_before_icu"][[0, 5]], [2, 32])
    with pytest.raises(InputError, match="needs no mapping"):
        import_cohort("clif", [tmp_path], "sepsis", mapping=Mapping(names={"map": "sbp"}))


def test_labs_enter_when_known_in_their_unit_and_only_of_blood(tmp_path):
    admit(tmp_path, ("icu", 0, 4))
    write(
        tmp_path,
        "clif_labs.parquet",
        **ID,
        lab_collect_dttm=at(0),
        lab_result_dttm=at([2, 1, 3, 2, 2, 2]),
        lab_category=[*["creatinine"] * 3, "calcium_ionized", "ph_arterial", "lactate"],
        lab_value_numeric=[1.5, 30, 176.84, 4.008, 7.3, 5],
        reference_unit=["mg/dl", "mg/dl", "umol/L", None, "(no units)", "furlongs"],
        lab_specimen_category=["plasma_blood", "urine", *[None] * 4],
    )
    cohort = import_cohort("clif", [tmp_path], "sepsis")
    np.testing.assert_allclose(cohort.values["creatinine"], [NAN, NAN, 1.5, 2, NAN])
    np.testing.assert_allclose([cohort.values[n][2] for n in ("ionised_calcium", "ph")], [1, 7.3])
    assert (
        cohort.description.report.set_aside["values of Lactate in the unknown unit furlongs"] == 1
    )


def test_states_and_urine(tmp_path):
    admit(tmp_path, ("icu", 0, 8))
    write(
        tmp_path,
        "clif_medication_admin_continuous.csv",
        **ID,
        admin_dttm=at([1, 2, 3, 3, 4, 5, 6]),
        med_category=[
            "dopamine",
            "vasopressin",
            *["dopamine"] * 2,
            "vasopressin",
            "dopamine",
            "tpn",
        ],
        mar_action_category=["start", "start", "start", "stop", "stop", "dose_change", "start"],
        med_dose=[5, 2, 4, 0, 2, 0, 9],
    )
    devices = {"device_category": ["IMV", None, "High Flow NC", "imv"]}
    write(
        tmp_path, "clif_respiratory_support.csv", **ID, recorded_dttm=at([-3, 1, 2, 7]), **devices
    )
    output = {"output_group": ["urine", "gi"], "output_volume": [80, 300]}
    write(tmp_path, "clif_output.csv", **ID, recorded_dttm=at(1), **output)
    cohort = import_cohort("clif", [tmp_path], "ventilation")
    pressor, ventilated = (
        cohort.timeline.latest(cohort.values[name])[0] for name in ("vasopressor", "ventilated")
    )
    assert pressor.tolist() == [0, 1, 1, 1, 1, 0, 0, 0, 0]
    assert ventilated.tolist() == [1, 1, 0, 0, 0, 0, 0, 1, 1]
    assert np.nansum(cohort.values["urine"]) == 80


@pytest.mark.parametrize(
    ("later", "outcome", "onsets"),
    [
        ([], {"left": 10, "died": 7}, [7]),
        ([], {"left": 11, "died": 33}, [10]),
        ([], {"left": 10}, [10]),
        ([("ward", 10, 12)], {"left": 12, "died": 12}, []),
        ([], {"left": 10, "died": 5, "disposition": "Hospice"}, []),
    ],
    ids=["in the unit", "recorded late", "untimed", "on the ward", "later that date"],
)
def test_deaths(tmp_path, later, outcome, onsets):
    admit(tmp_path, ("icu", 0, 10), *later, **{"disposition": "Expired"} | outcome)
    cohort = import_cohort("clif", [tmp_path], "decompensation")
    assert cohort.timeline.events.onset.tolist() == onsets


def test_both_versions_of_the_demo(test_data):
    folders = [test_data / "data/clif_demo" / version for version in ("2.1", "3.0")]
    stays = SOURCES["clif"](folders[:1], Options()).read(choose_task("circulatory")).stays
    assert (len(stays), round(stays["end"].sum())) == (145, 12_832)
    old, new = (import_cohort("clif", [folder], "decompensation") for folder in folders)
    assert old.values_digest() == new.values_digest()
    assert old.stays_digest() == new.stays_digest()

    places = pd.read_parquet(folders[0] / "clif_adt.parquet").sort_values("in_dttm")
    last = places.groupby("hospitalization_id")["location_category"].last()
    ended = pd.read_parquet(folders[0] / "clif_hospitalization.parquet")
    dead = ended["hospitalization_id"][ended["discharge_category"] == "Expired"]
    found = old.stays["stay_id"][old.timeline.events.stay].str.partition("-")[0]
    assert sorted(found) == sorted(name for name in dead if last[name] == "icu")
