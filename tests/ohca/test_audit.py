import numpy as np
import pytest
from sklearn.metrics import brier_score_loss, roc_auc_score

from dsa_core.ohca import audit_report
from dsa_core.ohca.audit import adapt, audit
from dsa_core.ohca.model import Model
from dsa_core.ohca.patients import code
from dsa_core.ohca.reading import patient_from
from dsa_core.ohca.registry import Registry
from dsa_core.ohca.rules import check_rules
from dsa_core.ohca.schema import OUTCOMES
from dsa_core.ohca.simulator import simulate
from dsa_core.ohca.store import MODELS, read_evaluation


def registry_of(patients):
    return Registry.from_records("ours.csv", patients, keep_incomplete=True)


@pytest.fixture(scope="module")
def small():
    """400 patients, of whom five are children."""
    patients = simulate(400, seed=3)
    return patients.replace(age=np.where(np.arange(400) < 5, 7, patients["age"]))


@pytest.fixture(scope="module")
def audited(shipped, small):
    return audit(shipped, registry_of(small))


@pytest.mark.parametrize("minute", [0, 6])
def test_the_scores_agree_with_scikit_learn(shipped, small, audited, minute):
    scored = small.take((small["age"] >= 18) & (small["cpr_minutes"] > minute))
    chances, alive = (
        shipped.tacom.predict(scored, [minute])["survival"][:, 0],
        scored.has("survival", "yes"),
    )
    row = audited.minutes[minute]
    assert (row.patients, row.survivors) == (len(scored), alive.sum())
    assert row.survival.auroc.value == pytest.approx(roc_auc_score(alive, chances), abs=1e-6)
    assert row.survival.brier == pytest.approx(brier_score_loss(alive, chances))
    assert row.survival.predicted_over_observed.value == pytest.approx(chances.sum() / alive.sum())
    assert sum(group.patients for group in row.survival.risk_groups) == len(scored)


@pytest.mark.slow
def test_the_rules_are_counted_as_the_form_judges_each_patient(small, audited):
    statuses = np.array([[f.status for f in check_rules(small.take([row]))] for row in range(400)])
    for rule, own in zip(audited.rules, statuses.T, strict=True):
        assert rule.met == np.sum(own == "met")
        assert rule.survivors == small.has("survival", "yes")[own == "met"].sum()
        assert rule.cannot_be_judged == np.sum(own == "cannot be judged")
    assert audited.rules[0].met > 50
    assert audited.rules[0].does_not_apply == 5


def test_the_flow_adds_up(audited):
    assert [step.patients for step in audited.flow[-3:]] == [400, -5, 395]
    for depth in range(3):
        boxes = [box for box in audited.utstein if box.depth == depth]
        assert sum(box.patients for box in boxes) == 400
        assert sum(box.survivors for box in boxes) == audited.utstein[0].survivors


@pytest.mark.parametrize("outcome", ["yes", "no"])
@pytest.mark.parametrize("count", [1, 12])
def test_a_handful_of_patients_get_answers_and_hardly_move_the_model(shipped, count, outcome):
    patients = simulate(count, seed=0).replace(
        survival=np.full(count, code("survival", outcome)),
        good_outcome=np.full(count, np.nan),
        cpr_minutes=np.full(count, 3.0),
    )
    found = audit(shipped, registry_of(patients))
    assert (found.minutes[0].survival.auroc, found.minutes[0].survival.reliable) == (None, False)
    assert (found.minutes[0].good_outcome is None) == (outcome == "yes")
    assert audit_report.tables(found)
    adapted, result = adapt(shipped, registry_of(patients))
    assert audit_report.adaptation_tables(result)
    before, after = (m.tacom.predict(patient_from({}), [0])["survival"] for m in (shipped, adapted))
    assert (after > before) == (outcome == "yes")
    assert after > 0.7 * before


@pytest.mark.slow
def test_calibration_finds_a_registry_where_half_as_many_survive(shipped, tmp_path):
    def halved(seed):
        patients = simulate(3000, seed)
        dies = np.random.default_rng(seed).random(3000) < 0.5
        return patients.replace(**{o: np.where(dies, code(o, "no"), patients[o]) for o in OUTCOMES})

    adapted, result = adapt(shipped, registry_of(halved(1)))
    before, after = result.before[0].survival, result.cross_fitted[0].survival
    assert before.predicted_over_observed.low > 1.5
    assert after.predicted_over_observed.value == pytest.approx(1, abs=0.12)
    assert after.brier < before.brier
    adapted.save(tmp_path / "ours", read_evaluation(MODELS.find("ohca"), shipped.card))
    opened, fresh = Model.load(tmp_path / "ours"), halved(2)
    chances = opened.tacom.predict(fresh, [0])
    assert chances["survival"].mean() == pytest.approx(fresh.has("survival", "yes").mean(), rel=0.2)
    assert (chances["good_outcome"] <= chances["survival"]).all()
    assert adapt(opened, registry_of(halved(1)))[1].adaptation == result.adaptation


def test_cross_fitting_scores_a_patient_without_their_own_outcome(shipped):
    """A lone survivor's fold is calibrated on deaths alone, so cross-fitting must look worse."""
    patients = simulate(10, seed=0).replace(cpr_minutes=np.full(10, 30.0))
    outcome = np.where(np.arange(10) == 0, code("survival", "yes"), code("survival", "no"))
    registry = registry_of(patients.replace(survival=outcome, good_outcome=outcome))
    adapted, result = adapt(shipped, registry)
    fitted = audit(adapted, registry).minutes[0].survival.brier
    assert result.cross_fitted[0].survival.brier > fitted
