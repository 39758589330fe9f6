import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score

from dsa_core.ohca.cautions import CONFLICTS
from dsa_core.ohca.registry import read_registry
from dsa_core.ohca.simulated_files import write_simulation
from dsa_core.ohca.simulator import simulate, true_probabilities


def test_the_patient_mix_is_the_published_one(cohort):
    found = [
        cohort.has("sex", "male").mean(),
        cohort["age"].mean(),
        *np.percentile(cohort["age"], [25, 75]),
        cohort.has("prehospital_rhythm", "shockable").mean(),
        cohort.has("ed_rhythm", "shockable")[cohort["cpr_minutes"] > 20].mean(),
    ]
    assert found == pytest.approx([0.645, 67, 57, 79, 0.102, 1437 / 28712], rel=0.07)


@pytest.mark.parametrize(
    ("minute", "patients", "survivors"),
    [(0, 39602, 2225), (10, 33886, 1046), (20, 28712, 500), (30, 17571, 294)],
)
def test_the_cohort_shrinks_as_published(cohort, minute, patients, survivors):
    rows = (cohort["year"] < 2018) & (cohort["cpr_minutes"] > minute)
    assert rows.sum() == pytest.approx(patients, rel=0.03)
    assert cohort.has("survival", "yes")[rows].mean() == pytest.approx(
        survivors / patients, rel=0.06
    )


@pytest.mark.slow
@pytest.mark.parametrize("outcome", ["survival", "good_outcome"])
def test_outcomes_happen_as_often_as_the_truth_says(cohort, outcome):
    truth, happened = true_probabilities(cohort)[outcome], cohort.has(outcome, "yes")
    for minute in (0, 7, 25, 40):
        rows = np.flatnonzero(cohort["cpr_minutes"] > minute)
        for group in np.array_split(rows[np.argsort(truth[rows, minute])], 8):
            expected = truth[group, minute].sum()
            assert abs(happened[group].sum() - expected) < 3.5 * np.sqrt(expected) + 1


def test_on_arrival_the_shipped_model_has_the_published_aurocs(cohort, shipped):
    test = cohort.take(cohort["year"] == 2018)
    chances = shipped.tacom.predict(test, [0])
    for outcome, target in {"survival": 0.8, "good_outcome": 0.91}.items():
        area = roc_auc_score(test.has(outcome, "yes"), chances[outcome][:, 0])
        assert area == pytest.approx(target, abs=0.03)


def test_no_record_contradicts_itself(cohort):
    assert not (cohort.has("good_outcome", "yes") & cohort.has("survival", "no")).any()
    assert not any(c.applies(cohort).any() for c in CONFLICTS if not c.possible)


@pytest.mark.parametrize("count", [1, 300])
@pytest.mark.parametrize("suffix", ["csv", "parquet"])
def test_a_written_registry_reads_back_as_the_same_patients(tmp_path, suffix, count):
    path, truth = tmp_path / f"registry.{suffix}", tmp_path / "truth.parquet"
    write_simulation(path, count, seed=3, truth=truth)
    registry, patients = read_registry(path), simulate(count, seed=3)
    assert registry.simulated
    for name, values in patients.columns.items():
        np.testing.assert_array_equal(registry.patients[name], values)
    written = pd.read_parquet(truth)["good_outcome_12"]
    np.testing.assert_allclose(written, true_probabilities(patients)["good_outcome"][:, 12])
