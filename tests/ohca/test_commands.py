import pandas as pd
import pytest

from dsa_core.ohca.assessment import assess
from dsa_core.ohca.reading import patient_from, read_cases
from tests.ohca.conftest import SAMPLES

TABLE = (SAMPLES / "patients.csv", "--columns", SAMPLES / "column-map.json")


@pytest.mark.slow
def test_simulate_train_and_predict(dsa, tmp_path):
    registry, model = tmp_path / "registry.csv", tmp_path / "model"
    dsa("simulate", "ohca", "--stays", 1500, "--seed", 1, "--excluded", 0.1, "--out", registry)
    printed = dsa("ohca", "train", registry, "--out", model, "--no-search").stdout
    traumas = (pd.read_csv(registry)["cause"] == "trauma").sum()
    assert f"Excluded: trauma −{traumas}" in " ".join(printed.split())
    assert "simulated patients" in printed
    found = dsa.json("ohca", "predict", SAMPLES / "patient-shockable.json", "--model", model)
    assert len(found["survival"]) == len(found["good_outcome"]) == 61
    assert found["reliable"]["survival"][0]
    assert not found["reliable"]["survival"][60]
    assert "already exists" in dsa.error("ohca", "train", registry, "--out", model)


def test_a_patient_is_read_out_in_frequencies(dsa, shipped):
    path = SAMPLES / "patient-shockable.json"
    chance = assess(shipped, read_cases(path).patients).survival[12]
    printed = dsa("ohca", "predict", path, "--minute", 12).stdout
    assert f"12 {round(1000 * chance)} in 1,000" in " ".join(printed.split())
    assert "not validated on individual patients" in printed


def test_a_table_gets_the_figures_of_its_patients(dsa, shipped, tmp_path):
    entries = {"age": 67, "sex": "male", "minutes_to_ed": 27.5, "prehospital_rhythm": "pea"}
    expected = assess(shipped, patient_from(entries | {"witnessed": "yes"}))
    dsa("ohca", "predict", *TABLE, "--out", tmp_path / "odds.csv")
    table = pd.read_csv(tmp_path / "odds.csv", index_col="patient_id")
    assert table.loc["example-3", "survival_0":"survival_60"].tolist() == pytest.approx(
        expected.survival
    )
    assert table.loc["example-4", "survival_0":].isna().all()
    assert "Trauma" in table.loc["example-4", "remarks"]
    patients = dsa.json("ohca", "predict", *TABLE)["patients"]
    assert patients[2]["good_outcome"] == pytest.approx(expected.good_outcome)
    assert patients[3]["survival"] is None


def test_show_prints_the_card(dsa):
    printed = dsa("ohca", "show", "--baseline").stdout
    for text in ("not validation", "Random forest", "SMD", "39,602", "Held out from the fit"):
        assert text in printed


@pytest.mark.slow
def test_a_small_registry_is_judged_and_calibrated_to(dsa, tmp_path):
    registry, model = tmp_path / "small.csv", tmp_path / "model"
    pd.read_csv(SAMPLES / "registry.csv").head(400).drop(columns="year").to_csv(
        registry, index=False
    )
    found = dsa.json("ohca", "evaluate", "ohca", registry)
    assert found["minutes"][0]["patients"] == found["flow"][-1]["patients"]
    assert found["rules"][0].keys() >= {"name", "met", "survivors"}
    assert "cross-fitted" in dsa("ohca", "calibrate", "ohca", registry, "--out", model).stdout
    printed = dsa("ohca", "evaluate", model, registry).stdout
    for text in ("Utstein", "SOS-KANTO", "Calibrated to about 370 simulated patients"):
        assert text in " ".join(printed.split())


def test_a_bad_patient_file_gets_one_line(dsa, tmp_path):
    (tmp_path / "patient.json").write_text('{"ed_rhythm": "sinus"}')
    line = dsa.error("ohca", "predict", tmp_path / "patient.json")
    assert "patient.json: ed_rhythm 'sinus' is not one of shockable" in line
