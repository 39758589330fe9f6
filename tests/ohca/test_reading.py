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
    ],
)
def test_usual_spellings(name, spelling, level):
    assert patient_from({name: spelling}).has(name, level)[0]


@pytest.mark.parametrize(
    ("entries", "message"),
    [
        ({"ed_rhythm": "9901069"}, r"ed_rhythm '9901069' is not one of shockable \(VF.*asystole"),
        ({"witnessed": 2}, "is not one of yes"),
        ({"witnessed": -1}, "is not one of yes"),
        ({"witnessed": "?"}, "is not one of yes"),
        ({"witnessed": ["yes"]}, "is not one of yes"),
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
    assert [step.patients for step in found.flow] == [8, -1, -1, -1, -3, 2]
    assert found.patients["age"].tolist() == [50, 60]
    assert not found.simulated
    assert len(registry(tmp_path, HEADER + rows, keep_incomplete=True).patients) == 3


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
    with pytest.raises(InputError, match="0 survivors and 40 deaths"):
        training_split(found, 0, None)


def test_the_last_year_is_held_out(cohort):
    split = Split.by_year(cohort, seed=0)
    assert (len(split.earlier), len(split.later)) == (39_602, 10_067)
    assert (split.earlier_label, split.later_label) == ("2013–2017", "2018")


def test_excel_and_parquet_read_as_the_csv_does(tmp_path):
    frame = pd.read_csv(SAMPLES / "patients.csv")
    frame.to_excel(tmp_path / "patients.xlsx", index=False, startrow=2)
    frame.to_parquet(tmp_path / "patients.parquet")
    expected = read_cases(SAMPLES / "patients.csv", SAMPLES / "column-map.json").patients
    assert expected["minutes_to_ed"].tolist() == [22, 38, 27.5, 25]
    for name in ("patients.xlsx", "patients.parquet"):
        found = read_cases(tmp_path / name, SAMPLES / "column-map.json").patients
        np.testing.assert_equal(found.columns, expected.columns)
