from itertools import product

import numpy as np
import pytest

from dsa_core.ohca import report
from dsa_core.ohca.assessment import assess
from dsa_core.ohca.reading import patient_from
from dsa_core.ohca.rules import check_rules
from dsa_core.ohca.simulator import simulate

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
    ],
)
def test_rules_against_worked_cases(entries, rule, status):
    assert statuses(entries)[rule] == status


def test_a_rule_that_is_judged_stays_so_whatever_else_is_entered():
    assert set(statuses({}).values()) == {"cannot be judged"}
    names = ("witnessed", "prehospital_shock", "bystander_cpr", "ems_cpr_over_20")
    for answers in product((None, "yes", "no"), repeat=len(names)):
        entries = dict(zip(names, answers, strict=True), prehospital_rhythm="asystole")
        judged = {item for item in statuses(entries).items() if item[1] != "cannot be judged"}
        for rest in ("yes", "no"):
            assert judged <= statuses({k: v or rest for k, v in entries.items()}).items()


@pytest.mark.parametrize("entries", [{"cause": "trauma"}, {"prehospital_rosc": True}])
def test_the_excluded_get_no_odds(shipped, entries):
    found = assess(shipped, patient_from(entries | {"age": 40}))
    assert "no odds" in found.excluded[0]
    assert (found.survival, found.good_outcome, found.similar, found.drivers) == (
        None,
        None,
        None,
        [],
    )


def test_contradictions_and_misfits_are_named(shipped):
    entries = {"age": 9, "cause": "overdose", "bystander_cpr": "yes", "prehospital_cpr": "no"}
    found = assess(shipped, patient_from(entries))
    assert found.contradictions == [
        "“Bystander CPR: Yes” and “Any CPR before hospital: No” contradict each other."
    ]
    assert found.cautions[:2] == ["The odds do not fit children.", "The odds do not fit poisoning."]


def test_drivers_point_the_right_way_and_a_lone_one_explains_all(shipped):
    found = assess(shipped, patient_from({"age": 90, "ed_rhythm": "VF"}), 10)
    ratios = {driver.field: driver.odds_ratio["survival"] for driver in found.drivers}
    assert ratios["ed_rhythm"] > 1.5 > 0.7 > ratios["age"]
    lone, blank = (assess(shipped, patient_from(entries), 10) for entries in ({"age": 90}, {}))
    odds = [each.survival[10] / (1 - each.survival[10]) for each in (lone, blank)]
    assert lone.drivers[0].odds_ratio["survival"] == pytest.approx(odds[0] / odds[1])


def test_similar_patients_are_counted_as_a_filter_would(shipped):
    patients = simulate(49_669, seed=0)
    rows = (patients["year"] < 2018) & (patients["cpr_minutes"] > 12)
    rows &= patients.has("witnessed", "yes") & np.isin(patients["age"], range(60, 70))
    found = assess(shipped, patient_from({"age": 60, "witnessed": "yes", "sex": "f"}), 12).similar
    assert found.matched_on == ["Witnessed: Yes", "Age: 60 to 69"]
    assert found.patients == rows.sum()
    assert found.positives["survival"] == patients.has("survival", "yes")[rows].sum()


def test_a_small_group_is_not_shown(shipped):
    entries = {"age": 90, "prehospital_rhythm": "PEA", "ed_rhythm": "VF", "witnessed": "no"}
    found = assess(shipped, patient_from(entries), 60).similar
    assert (found.patients, found.positives) == (None, None)


def test_the_card_shows_the_simulators_calibration_as_such(shipped):
    table = report.calibration(shipped.card)
    assert "not validation" in table.title
    assert [row[-1].split()[0] for row in table.lines()] == ["within"] * 18
