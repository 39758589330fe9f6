from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import dsa_core
from dsa_core import InputError, Policy

POLICY = Policy(threshold=0.02, gamma=0.5, h_max=12, silence=3)
MICU = "Medical Intensive Care Unit (MICU)"
SICU = "Surgical Intensive Care Unit (SICU)"


@pytest.fixture(scope="module")
def detailed(review):
    number = np.arange(len(review.cohort.stays))
    stays = review.cohort.stays.assign(
        comfort_care=number % 5 == 0,
        apache=np.where(number % 7 == 0, "", number.astype(str)),
        name=[f"Patient {patient}" for patient in review.cohort.stays["patient_id"]],
    )
    cohort = replace(review.cohort, stays=stays)
    return replace(review, whole=cohort, cohort=cohort)


@pytest.mark.parametrize(
    ("where", "query"),
    [
        ([f"unit={MICU.lower()}"], f"unit == '{MICU}'"),
        ([f"unit={MICU}", f"Unit = {SICU}"], f"unit in {[MICU, SICU]}"),
        (["comfort care!=yes", "age>=65"], "~comfort_care and age >= 65"),
        (["age=65 to 79", "sex=male"], "65 <= age < 80 and male == 1"),
        (["apache<50"], "score < 50"),
        (["apache=Not recorded"], "score != score"),
        (["admitted<=2143-03-22"], "admitted < '2143-03-23'"),
    ],
)
def test_a_filter_gives_the_figures_of_its_own_stays(detailed, where, query):
    cohort = detailed.cohort
    stays = cohort.stays.assign(
        **{name: cohort.values[name][cohort.timeline.starts] for name in ("age", "male")},
        score=pd.to_numeric(cohort.stays["apache"]),
    ).query(query)
    filtered = detailed.filtered("age<0.5e3").filtered(*where)
    assert filtered.cohort.stays["stay_id"].tolist() == stays["stay_id"].tolist()
    expected = detailed.forecast.select(stays.index.to_numpy()).metrics(POLICY)
    figures = filtered.figures(POLICY)
    assert (figures["caught"], figures["alarms"]) == (expected.caught, expected.alarms)
    assert filtered.filtered() is detailed


@pytest.mark.parametrize(
    ("where", "message"),
    [
        ("unit", "cannot be read"),
        ("stay_id=35009126", "no column stay_id"),
        ("unit!=MCU", "No stay's unit is MCU"),
        ("unit>3", "holds text"),
        ("age>old", "holds numbers"),
        ("admitted>May", "holds dates"),
        ("age>=150", "stays hidden"),
    ],
)
def test_a_filter_that_cannot_be_used_says_why(detailed, where, message):
    with pytest.raises(InputError, match=message):
        detailed.filtered(where)


def test_groups_from_any_column_add_up_and_name_no_patient(detailed):
    rows = dsa_core.subgroups(detailed, POLICY, by=["comfort_care", "apache", "name"])
    groups = {
        by: {r["group"]: r["figures"] for r in rows if r["by"] == by}
        for by in {r["by"] for r in rows}
    }
    assert (
        sum(each["events"] for each in groups["Comfort care"].values())
        == detailed.forecast.windows.events
    )
    assert len(groups["Apache"]) == 5
    assert list(groups["Name"]) == ["Small groups together"]
