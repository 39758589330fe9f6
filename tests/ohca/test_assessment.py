from itertools import product

import numpy as np
import pytest

from dsa_core.ohca.assessment import assess
from dsa_core.ohca.reading import patient_from
from dsa_core.ohca.rules import check_rules
from dsa_core.ohca.simulator import simulate
from dsa_core.ohca.wording import peers_sentence

UNSEEN = {"witnessed": "no", "prehospital_rhythm": "asystole", "prehospital_shock": "no"}
ECPR = {"age": 75, "prehospital_rhythm": "VF", "three_shocks": "yes", "fits_cpr_device": "yes"}


def statuses(entries):
    return {finding.rule: finding.status for finding in check_rules(patient_from(entries))}


@pytest.mark.parametrize(
    ("entries", "rule", "status"),
    [
        (UNSEEN, "BLS (universal)", "met"),
        (UNSEEN, "ALS", "cannot be judged"),
        (UNSEEN | {"bystander_cpr": "no"}, "ALS", "met"),
        (UNSEEN | {"witnessed": "yes"}, "BLS (universal)", "cannot be judged"),
        (UNSEEN | {"witnessed": "yes", "ems_witnessed": "no"}, "BLS (universal)", "met"),
        (UNSEEN | {"witnessed": "yes", "ems_witnessed": "no"}, "Goto", "not met"),
        (UNSEEN | {"witnessed": "yes", "ems_witnessed": "yes"}, "Goto", "cannot be judged"),
        (UNSEEN | {"ems_witnessed": "yes"}, "BLS (universal)", "not met"),
        (UNSEEN | {"witnessed": "unknown"}, "Goto", "cannot be judged"),
        (UNSEEN | {"prehospital_rosc": "yes"}, "Goto", "not met"),
        (UNSEEN | {"prehospital_rhythm": "non-shockable"}, "Goto", "met"),
        (UNSEEN | {"prehospital_rhythm": "non-shockable"}, "KoCARC model 1", "cannot be judged"),
        (UNSEEN | {"ems_cpr_over_20": "yes"}, "Modified Goto", "met"),
        (UNSEEN | {"ed_rhythm": "PEA"}, "SOS-KANTO", "not met"),
        (UNSEEN | {"ed_rhythm": "asystole"}, "KoCARC model 2", "met"),
        (ECPR | {"minutes_to_ed": 29}, "ARREST trial (ECPR)", "met"),
        (ECPR | {"minutes_to_ed": 40}, "ARREST trial (ECPR)", "cannot be judged"),
        (ECPR | {"age": 76}, "ARREST trial (ECPR)", "not met"),
        (ECPR | {"minutes_to_ed": 20, "transfer_under_30": "no"}, "ARREST trial (ECPR)", "not met"),
        (ECPR | {"minutes_to_ed": 20, "prehospital_rosc": "yes"}, "ARREST trial (ECPR)", "not met"),
        (ECPR | {"minutes_to_ed": 20, "cause": "trauma"}, "ARREST trial (ECPR)", "does not apply"),
        (UNSEEN | {"witnessed": "Witnessed by Bystander"}, "BLS (universal)", "met"),
        (UNSEEN | {"witnessed": "Witnessed by 911 Responder"}, "BLS (universal)", "not met"),
        (UNSEEN | {"prehospital_shock": "3007001"}, "BLS (universal)", "cannot be judged"),
        (UNSEEN | {"prehospital_shock": "3007003"}, "BLS (universal)", "cannot be judged"),
        ({"witnessed": "no", "eArrest.07": "No"}, "BLS (universal)", "cannot be judged"),
    ],
)
def test_rules_against_worked_cases(entries, rule, status):
    assert statuses(entries)[rule] == status


@pytest.mark.parametrize(
    ("entries", "reason"),
    [
        ({"age": 0.5}, "to children"),
        ({"age": 17.9}, "to children"),
        ({"cause": "trauma"}, "after trauma"),
    ],
)
def test_no_stopping_rule_applies_to_a_child_or_after_trauma(entries, reason):
    *stopping, _ = check_rules(patient_from(UNSEEN | entries))
    assert [(f.status, f.reason) for f in stopping] == [
        ("does not apply", f"It does not apply {reason}.")
    ] * 7


@pytest.mark.slow
def test_a_rule_that_is_judged_stays_so_whatever_else_is_entered():
    assert set(statuses({}).values()) == {"cannot be judged"}
    names = ("witnessed", "prehospital_shock", "bystander_cpr", "ems_cpr_over_20")
    for answers in product((None, "yes", "no"), repeat=len(names)):
        entries = dict(zip(names, answers, strict=True), prehospital_rhythm="asystole")
        judged = {item for item in statuses(entries).items() if item[1] != "cannot be judged"}
        for rest in ("yes", "no"):
            assert judged <= statuses({k: v or rest for k, v in entries.items()}).items()


@pytest.mark.parametrize(
    "entries", [{"cause": "trauma"}, {"prehospital_rosc": True}, {"age": 6}, {"age": 115}]
)
def test_the_excluded_get_no_odds(shipped, entries):
    found = assess(shipped, patient_from({"age": 40} | entries))
    assert "no odds" in found.excluded[0]
    assert (found.survival, found.good_outcome, found.similar, found.drivers) == (
        None,
        None,
        None,
        [],
    )


def test_contradictions_and_misfits_are_named(shipped):
    entries = {"age": 18, "cause": "overdose", "bystander_cpr": "yes", "prehospital_cpr": "no"}
    found = assess(shipped, patient_from(entries))
    assert found.contradictions == [
        "“Bystander CPR: Yes” and “Any CPR before hospital: No” contradict each other."
    ]
    assert found.cautions[0] == "The odds do not fit poisoning."


def test_drivers_point_the_right_way_and_a_lone_one_explains_all(shipped):
    found = assess(shipped, patient_from({"age": 90, "ed_rhythm": "VF"}), 10)
    ratios = {driver.field: driver.odds_ratio["survival"] for driver in found.drivers}
    assert ratios["ed_rhythm"] > 1.5 > 0.7 > ratios["age"]
    lone, blank = (assess(shipped, patient_from(entries), 10) for entries in ({"age": 90}, {}))
    odds = [each.survival[10] / (1 - each.survival[10]) for each in (lone, blank)]
    assert lone.drivers[0].odds_ratio["survival"] == pytest.approx(odds[0] / odds[1])


@pytest.mark.slow
def test_similar_patients_are_counted_as_a_filter_would(paper):
    patients = simulate(49_669, seed=0)
    rows = (patients["year"] < 2018) & (patients["cpr_minutes"] > 12)
    rows &= patients.has("witnessed", "yes") & np.isin(patients["age"], range(60, 70))
    found = assess(paper, patient_from({"age": 60, "witnessed": "yes", "sex": "f"}), 12).similar
    assert found.matched_on == ["Witnessed: Yes", "Age: 60 to 69"]
    assert found.patients == rows.sum()
    assert found.positives["survival"] == patients.has("survival", "yes")[rows].sum()


def test_a_small_group_is_not_shown(paper):
    entries = {"age": 90, "prehospital_rhythm": "PEA", "ed_rhythm": "VF", "witnessed": "no"}
    found = assess(paper, patient_from(entries), 60).similar
    assert (found.patients, found.positives) == (None, None)


@pytest.mark.parametrize(
    ("entries", "minute", "sentence"),
    [
        (
            {"ed_rhythm": "VF"},
            20,
            "of 1,437 patients with a shockable rhythm in the ED who were still in CPR at minute "
            "20, 116 survived.",
        ),
        ({"prehospital_rhythm": "VF"}, 20, "at minute 20, about 165 survived."),
        (
            {"age": 60.6, "ed_rhythm": "PEA"},
            20,
            "of 18,650 patients aged 61 or more, without a shock",
        ),
        ({}, 45, "last real count: of 17,571 patients who were still in CPR at minute 30, 294"),
    ],
)
def test_the_closest_real_group_is_named(shipped, entries, minute, sentence):
    assert sentence in peers_sentence(
        assess(shipped, patient_from(entries), minute).similar, minute
    )


def test_each_figure_says_what_it_rests_on(shipped, paper):
    def basis(model, minute, **entries):
        return assess(model, patient_from(entries), minute).basis

    assert [each.kind for each in basis(shipped, 30).values()] == ["groups", "assumed"]
    assert basis(shipped, 31)["survival"].kind == "assumed"
    assert basis(shipped, 0, age=50)["survival"].detail == ""
    assert basis(shipped, 0, place="public")["survival"].detail == "Assumed: the effect of place."
    assert basis(paper, 0)["survival"].kind == "simulated"
