import numpy as np
import pandas as pd
import pytest

from dsa_core import import_cohort
from tests.data.examples import write

NAN = np.nan
ID = {"patientunitstayid": 5}


@pytest.fixture
def folder(tmp_path):
    """One stay of 40 h."""
    ended = {"unitdischargeoffset": 2400, "unitdischargestatus": "Alive"}
    write(tmp_path, "patient.csv", **ID, **ended, uniquepid=["002-1"], age="> 89", unittype="SICU")
    return tmp_path


def minutes(*hours):
    return 60 * np.array(hours)


def test_vitals_labs_and_urine(folder):
    monitor = {"sao2": [95, 93, NAN], "systemicmean": [NAN, 60, NAN], "cvp": 8}
    write(folder, "vitalPeriodic.csv", **ID, observationoffset=[55, 60, 120], **monitor)
    write(folder, "vitalAperiodic.csv", **ID, observationoffset=[60, 120], noninvasivemean=80)
    write(
        folder,
        "nurseCharting.csv",
        **ID,
        nursingchartoffset=minutes(0, 1, 1, 1, 2, 2),
        nursingchartcelltypevallabel=[
            *("Glasgow coma score", "Score (Glasgow Coma Scale)", "Temperature"),
            *("Temperature", "Glasgow coma score", "Pain Present"),
        ],
        nursingchartcelltypevalname=[
            *("GCS Total", "Value", "Temperature (F)"),
            *("Temperature Location", "GCS Total", "Value"),
        ],
        nursingchartvalue=["14", "9", "100.4", "Oral", "Unable to score due to medication", "1"],
    )
    write(
        folder,
        "lab.csv",
        **ID,
        labresultoffset=0,
        labresultrevisedoffset=[90, NAN, 10],
        labname=["lactate", "ionized calcium", "urinary creatinine"],
        labresult=[3, 4.008, 30],
    )
    paths = ["Output (ml)|Urine", "Output (ml)|Urine Count", "Intake (ml)|P.O."]
    cells = {
        "cellpath": [f"flowsheet|I&O|{path}" for path in paths],
        "cellvaluenumeric": [70, 2, 9],
    }
    write(folder, "intakeOutput.csv", **ID, intakeoutputoffset=60, **cells)
    expected = {
        "spo2": [NAN, 93, NAN],
        "map": [NAN, 60, 80],
        "gcs": [14, 9, NAN],
        "temperature": [NAN, 38, NAN],
        "lactate": [NAN, NAN, 3],
        "ionised_calcium": [1, NAN, NAN],
        "urine": [NAN, 70, NAN],
        "age": [90, NAN, NAN],
        "surgical_icu": [1, NAN, NAN],
    }
    values = import_cohort("eicu", [folder], "circulatory").values
    assert values.keys() == expected.keys()
    for name, first in expected.items():
        np.testing.assert_allclose(values[name][:3], first, rtol=1e-6)


def test_states_end_when_that_is_charted_or_their_signs_stop(folder):
    write(
        folder,
        "infusionDrug.csv",
        **ID,
        infusionoffset=minutes(1, 2, 10, 20, 25),
        drugname=[
            *("Norepinephrine (mcg/min)", "Norepinephrine (ml/hr)", "Levophed ()"),
            *("Volume (ml) Phenylephrine ()", "Epidural (ml/hr)"),
        ],
        drugrate=["4", "0", "7.5", "30", "8"],
    )
    write(
        folder,
        "respiratoryCharting.csv",
        **ID,
        respchartoffset=minutes(1, 1, 5),
        respchartvaluelabel=["PEEP", "FiO2", "O2 Device"],
        respchartvalue=["5", "60%", "Nasal cannula"],
    )
    treatments = [
        "pulmonary|ventilation and oxygenation|mechanical ventilation" + kind
        for kind in ("|non-invasive ventilation", "|assist controlled")
    ]
    write(folder, "treatment.csv", **ID, treatmentoffset=minutes(7, 9), treatmentstring=treatments)
    cohort = import_cohort("eicu", [folder], "ventilation")
    pressor, ventilated = (
        np.flatnonzero(cohort.timeline.latest(cohort.values[name])[0] == 1).tolist()
        for name in ("vasopressor", "ventilated")
    )
    assert pressor == [1, 10, 11, 12]
    assert ventilated == [*range(1, 5), *range(9, 33)]
    assert cohort.values["fio2"][1] == pytest.approx(0.6)


def test_the_demo_with_yaibs_vitals_and_labs(test_data):
    demo, hourly = test_data / "data/eicu_demo", test_data / "data/yaib_demo/los/eicu_demo"
    cohort = import_cohort("eicu", [demo, hourly], "decompensation")
    assert (cohort.timeline.stays, cohort.stays["patient_id"].nunique()) == (2520, 1841)
    events = cohort.timeline.events
    assert len(events.stay) == 126
    np.testing.assert_array_equal(events.onset, cohort.timeline.lengths[events.stay] - 1)
    rates = pd.read_parquet(hourly / "dyn.parquet").query("stay_id == 141765")["hr"]
    stay = cohort.select(np.flatnonzero(cohort.stays["stay_id"] == "141765"))
    np.testing.assert_allclose(stay.values["heart_rate"][1:-1], rates[:-1])
