import json

import numpy as np
import pandas as pd
import pytest

from dsa_core.ohca.reading import patient_from, read_cases
from dsa_core.ohca.registry import Split, read_registry, training_split
from dsa_core.ohca.schema import CHOICES, PREDICTORS, plain_key
from dsa_core.support.errors import InputError
from tests.ohca.conftest import SAMPLES

HEADER = "year,cpr_minutes,survival,good_outcome,age,cause,prehospital_rosc"


def registry(tmp_path, text, column_map=None, **options):
    (tmp_path / "registry.csv").write_text(text)
    (tmp_path / "map.json").write_text(json.dumps(column_map or {}))
    return read_registry(tmp_path / "registry.csv", tmp_path / "map.json", **options)


def test_there_are_21_predictors_and_no_spelling_means_two_levels():
    assert len(PREDICTORS) == 21
    for field in CHOICES.values():
        for position, (level, (label, more)) in enumerate(field.known.items()):
            for spelling in filter(None, [level, label, *more.split("|")]):
                assert field.codes[plain_key(spelling)] == position, (field.name, spelling)


@pytest.mark.parametrize(
    ("name", "spelling", "level"),
    [
        ("prehospital_rhythm", "VF", "shockable"),
        ("prehospital_rhythm", " ventricular  FIBRILLATION", "shockable"),
        ("prehospital_rhythm", 3011011, "shockable"),
        ("prehospital_rhythm", "Unknown Unshockable Rhythm", "non_shockable"),
        ("ed_rhythm", 9901035.0, "pea"),
        ("witnessed", True, "yes"),
        ("witnessed", "Unwitnessed", "no"),
        ("witnessed", "7701003", "unknown"),
        ("sex", "9906001", "female"),
        ("first_shock_place", "None", "none"),
        ("sex", "9919003", "male"),
        ("sex", "9906005", "unknown"),
        ("cause", "Cardiac (Presumed)", "cardiac"),
        ("cause", "7701005", "unknown"),
        ("ed_rhythm", "9901069", "unknown"),
        ("ed_rhythm", "Ventricular Tachycardia (Pulseless)", "shockable"),
        ("prehospital_cpr", "3003001, 3003005", "yes"),
        ("ed_rhythm", "9901005|9901003", "asystole"),
        ("ed_rhythm", "9901003|9901067", "unknown"),
        ("witnessed", "Witnessed by Family Member|Witnessed by Bystander", "yes"),
    ],
)
def test_usual_spellings(name, spelling, level):
    assert patient_from({name: spelling}).has(name, level)[0]


@pytest.mark.parametrize(
    ("entries", "message"),
    [
        ({"ed_rhythm": "9901073"}, r"ed_rhythm '9901073' is not one of shockable \(VF.*asystole"),
        ({"witnessed": 2}, "is not one of yes"),
        ({"witnessed": -1}, "is not one of yes"),
        ({"witnessed": "?"}, "is not one of yes"),
        ({"witnessed": ["yes"]}, "is not one of yes"),
        ({"ed_rhythm": "9901003|9901073"}, "is not one of shockable"),
        ({"age": 1500, "age_unit": "months"}, "from 0 to 120"),
        ({"minutes_to_ed": "1,200"}, "from 0 to 720"),
        ({"age": 540}, "from 0 to 120"),
        ({"age": True}, "from 0 to 120"),
        ({"age": 10**400}, "from 0 to 120"),
        ({"witnesed": "yes"}, "Did you mean witnessed"),
        ({"sex": "m", "gender": "f"}, "sex twice"),
    ],
)
def test_a_bad_entry_is_refused(entries, message):
    with pytest.raises(InputError, match=message):
        patient_from(entries)


def test_exclusions_are_counted_once_each_in_the_papers_order(tmp_path):
    rows = """
2017,10,yes,yes,50,cardiac,no
2017,10,no,,60,cardiac,no
2017,0,no,no,,trauma,yes
2017,0,yes,no,50,cardiac,yes
2017,0,no,no,50,cardiac,no
2017,10,no,no,,cardiac,no
2017,10,unknown,no,50,cardiac,no
2017,10,yes,,50,cardiac,no"""
    found = registry(tmp_path, HEADER + rows)
    assert [step.patients for step in found.flow] == [8, -1, -1, -1, -2, 3]
    assert found.patients["age"].tolist() == [50, 60, 50]
    assert "without a neurological outcome: 1." in found.remarks()[-1]
    assert not found.simulated
    assert len(registry(tmp_path, HEADER + rows, keep_incomplete=True).patients) == 4


def test_a_column_map_renames_recodes_and_converts(tmp_path):
    text = (
        "YEAR;DUR;ALIVE;CPC;AGE;age_modifier;SEEN\n2017;600;2;2;6;Months;2\n2018;90;1;;70,5;Years;1"
    )
    column_map = {
        "cpr_minutes": {"column": "DUR", "unit": "seconds"},
        "survival": {"column": "ALIVE", "levels": {"1": "no", "2": "yes"}},
        "witnessed": {"column": "SEEN", "levels": {"1": "no", "2": "yes"}},
    }
    patients = registry(tmp_path, text, column_map).patients
    assert patients["cpr_minutes"].tolist() == [10, 1.5]
    assert patients["age"].tolist() == [0.5, 70.5]
    assert patients.in_cpr().sum(axis=1).tolist() == [10, 2]
    for name in ("survival", "good_outcome", "witnessed"):
        assert patients.has(name, "yes").tolist() == [True, False]


@pytest.mark.parametrize(
    ("row", "column_map", "message"),
    [
        ("2017,10,no,no,50,heart,no", {}, "row 2: cause 'heart' is not one of cardiac .*trauma"),
        ("2017,1800,no,no,50,cardiac,no", {}, "row 2: cpr_minutes '1800'.*seconds"),
        ("2017,10,no,yes,50,cardiac,no", {}, "row 2: a good outcome .* died"),
        ("17,10,no,no,50,cardiac,no", {}, "row 2: the year"),
        ("2017,10,no,no,50,cardiac,no", {"sex": "SEX"}, "has no column sex"),
        ("2017,10,no,no,50,cardiac,no", {"sex": {"levels": {"1": "mle"}}}, "map.json: sex 'mle'"),
        ("2017,10,no,no,50,cardiac,no", {"age": {"unit": "hours"}}, "not a duration"),
    ],
)
def test_a_bad_registry_is_refused_with_its_row(tmp_path, row, column_map, message):
    with pytest.raises(InputError, match=message):
        registry(tmp_path, f"{HEADER}\n{row}", column_map)


def test_a_missing_column_is_named_beside_the_unread_ones(tmp_path):
    with pytest.raises(InputError, match=r"no column for cpr_minutes.*recognised: dur"):
        registry(tmp_path, "year,dur,survival,good_outcome,age\n2017,1,no,no,50")


def test_too_few_survivors_are_refused(tmp_path):
    found = registry(tmp_path, HEADER + "\n2017,10,no,no,50,cardiac,no" * 50)
    with pytest.raises(InputError, match=r"0 survivors and 40 deaths.*Calibrate"):
        training_split(found, 0, None)


def test_the_last_year_is_held_out(cohort):
    split = Split.by_year(cohort, seed=0)
    assert (len(split.earlier), len(split.later)) == (39_602, 10_067)
    assert (split.earlier_label, split.later_label) == ("2013–2017", "2018")


@pytest.mark.parametrize(
    ("years", "label"), [([2016, 2017, 2018], "2018–2081"), ([2018], "a random fifth of 2018–2081")]
)
def test_a_mistyped_year_is_named_and_is_not_the_test_set(tmp_path, years, label):
    rows = [f"\n{year},10,no,no,50,cardiac,no" for year in [*years * 200, 2081]]
    found = registry(tmp_path, HEADER + "".join(rows))
    assert Split.by_year(found.patients, seed=0).later_label == label
    assert "may be mistyped: 2081." in found.remarks()[-1]


def test_an_empty_column_is_named_and_excludes_nobody(tmp_path):
    found = registry(tmp_path, HEADER + "\n2017,10,no,no,50,,no" * 3 + "\n2017,10,no,no,,,no")
    assert len(found.patients) == 3
    assert "is empty, which count as not entered: cause." in found.remarks()[1]
    assert found.remarks()[2] == "Empty cells that exclude a record: age 1."


def test_a_decimal_comma_is_read():
    assert patient_from({"age": "54,5"})["age"] == [54.5]


@pytest.mark.parametrize(
    ("age", "unit", "years"),
    [
        ("200", "Days", 200 / 365.25),
        ("6", "2516007", 0.5),
        ("90", "2516005", 90 / 60 / 24 / 365.25),
        ("54", "2516009", 54),
        ("54", "7701003", 54),
        ("7701003", "7701003", np.nan),
        ("Not Recorded", "", np.nan),
    ],
)
def test_an_age_is_read_in_its_unit_from_a_file_and_from_entries(tmp_path, age, unit, years):
    text = f"cpr_minutes,survival,age,age_unit\n10,no,{age},{unit}\n10,no,70,years"
    filed = registry(tmp_path, text, keep_incomplete=True).patients["age"][0]
    entered = patient_from({"age": age, "age_unit": unit})["age"][0]
    assert [filed, entered] == pytest.approx([years] * 2, abs=1e-9, nan_ok=True)


def test_a_nemsis_export_is_read_by_its_own_names_and_codes(tmp_path):
    rhythms = [*range(9901001, 9901072, 2), 9901030, 9901058]
    rows = [f"\n10,no,{rhythm},36,2516003,9919001,3007001,3004003" for rhythm in rhythms]
    header = (
        "cpr_minutes,survival,eArrest.17,ePatient.15,ePatient.16,ePatient.25,eArrest.07,eArrest.04"
    )
    patients = registry(tmp_path, header + "".join(rows)).patients
    shockable = np.compress(patients.has("ed_rhythm", "shockable"), rhythms)
    assert shockable.tolist() == [9901061, 9901065, 9901067, 9901071]
    assert patients["age"] == pytest.approx(1.5 / 365.25)
    for entry in {"sex": "female", "prehospital_shock": "unknown", "ems_witnessed": "no"}.items():
        assert patients.has(*entry).all()


def test_excel_and_parquet_read_as_the_csv_does(tmp_path):
    frame = pd.read_csv(SAMPLES / "patients.csv")
    frame.to_excel(tmp_path / "patients.xlsx", index=False, startrow=2)
    frame.to_parquet(tmp_path / "patients.parquet")
    expected = read_cases(SAMPLES / "patients.csv", SAMPLES / "column-map.json").patients
    assert expected["minutes_to_ed"].tolist() == [22, 38, 27.5, 25]
    for name in ("patients.xlsx", "patients.parquet"):
        found = read_cases(tmp_path / name, SAMPLES / "column-map.json").patients
        np.testing.assert_equal(found.columns, expected.columns)
