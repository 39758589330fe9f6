import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from scipy.special import expit

from dsa_core.ohca.assessment import assess
from dsa_core.ohca.card import Interval, Scores
from dsa_core.ohca.encoding import masked, without_unknown_histories
from dsa_core.ohca.evaluation import count_cohort
from dsa_core.ohca.model import Model
from dsa_core.ohca.patients import Patients, code
from dsa_core.ohca.reading import patient_from
from dsa_core.ohca.registry import Registry
from dsa_core.ohca.schema import HISTORIES, OUTCOMES, PREDICTORS
from dsa_core.ohca.settings import Settings, TreeShape
from dsa_core.ohca.simulator import simulate, true_probabilities
from dsa_core.ohca.store import MODELS, read_evaluation
from dsa_core.ohca.tacom import Learner
from dsa_core.ohca.training import train
from dsa_core.ohca.trees import log_odds
from dsa_core.support.errors import InputError
from dsa_core.ui.arrest_models.charts import roc_curve


@pytest.fixture(scope="module")
def unseen(cohort):
    return cohort.take(slice(0, 3000))


def test_each_minute_and_outcome_has_a_lightgbm_that_never_sees_duration(shipped, paper):
    for model, predictors in ((shipped, 19), (paper, 21)):
        assert set(model.tacom.trees) == {(o, minute) for o in OUTCOMES for minute in range(61)}
        for trees in model.tacom.trees.values():
            seen = {name.split(".")[0] for name in trees.feature_name()} - {"share_not_entered"}
            assert len(seen) == predictors
            assert seen <= {field.name for field in PREDICTORS}


@pytest.mark.slow
def test_a_minute_learns_only_from_those_whose_cpr_lasted_longer():
    patients = simulate(1000, seed=0)
    patients = patients.replace(cpr_minutes=np.ceil(patients["cpr_minutes"]))
    learner = Learner.of_registry(patients, Settings(independent=True))
    trees = learner.minute_model("survival", 5, TreeShape(min_data_in_leaf=5000))
    found = trees.predict(learner.encoding.encode(Patients(1, {})))
    assert found == pytest.approx(
        patients.has("survival", "yes")[patients["cpr_minutes"] > 5].mean()
    )


@pytest.mark.slow
def test_pooling_lowers_the_error_and_halves_the_jumps(shipped, paper, unseen):
    evaluation = read_evaluation(MODELS.find("ohca"), shipped.card)
    truth, in_cpr = true_probabilities(unseen), unseen.in_cpr()
    pooled, alone = shipped.tacom.predict(unseen), paper.tacom.predict(unseen)
    for outcome in OUTCOMES:
        learned, independent = (
            evaluation.comparisons[f"{kind} minutes"][outcome].truth_error.mean_absolute
            for kind in ("Pooled", "Independent")
        )
        assert learned < independent
        error = np.abs(pooled[outcome] - truth[outcome])[in_cpr].mean()
        assert error <= np.abs(alone[outcome] - truth[outcome])[in_cpr].mean() / 2
        bends = [np.abs(np.diff(curves[outcome], 2)).mean() for curves in (pooled, alone)]
        assert bends[0] < bends[1] / 2


def test_a_good_outcome_never_exceeds_survival_and_the_band_holds_the_curve(shipped, paper, unseen):
    names = [field.name for field in PREDICTORS]
    forms = masked(unseen.take(slice(0, 400)), names, np.random.default_rng(0))
    for model in (shipped, paper):
        chances = model.tacom.predict(forms)
        low, high = model.tacom.band(forms, chances)
        for curves in (chances, low, high):
            assert (curves["good_outcome"] <= curves["survival"]).all()
        for o in OUTCOMES:
            assert (np.diff([0 * low[o], low[o], chances[o], high[o]], axis=0) >= 0).all()


@pytest.mark.slow
def test_a_blank_form_gives_each_minutes_rate(shipped, cohort):
    blank, in_cpr = shipped.tacom.predict(patient_from({})), cohort.in_cpr()
    assert blank["survival"][0, :31] == pytest.approx(
        shipped.card.training.rate("survival")[:31], rel=0.1
    )
    good = np.mean(true_probabilities(cohort)["good_outcome"], axis=0, where=in_cpr)
    assert blank["good_outcome"][0, :31] == pytest.approx(good[:31], rel=0.1)


@pytest.mark.parametrize(
    "entries",
    [{"prehospital_rhythm": "shockable"}, {"witnessed": "no"}, {"ed_rhythm": "pea", "sex": "male"}],
)
def test_a_half_filled_form_gives_the_average_of_those_it_describes(shipped, cohort, entries):
    alike = cohort.take(np.all([cohort.has(*entry) for entry in entries.items()], axis=0))
    found = shipped.tacom.predict(patient_from(entries), [0])["survival"][0, 0]
    assert found == pytest.approx(true_probabilities(alike)["survival"][:, 0].mean(), rel=0.15)


def test_only_the_papers_model_is_moved_by_what_is_recorded_afterwards(shipped, paper):
    entries = {"age": 60, "witnessed": "yes"}
    later = {"ed_shock": "yes", "first_shock_place": "ed"} | {f.name: "unknown" for f in HISTORIES}

    def moved(model):
        before, after = (model.tacom.predict(patient_from(e)) for e in (entries, entries | later))
        return np.abs(after["survival"] / before["survival"] - 1).max()

    assert moved(shipped) == 0
    assert moved(paper) > 0.1


def test_even_a_blatant_leak_through_unknown_histories_is_not_learned(cohort):
    """Here a history is known for survivors alone, and diabetes is a matter of chance."""
    alive = cohort.has("survival", "yes")
    diabetes = np.random.default_rng(0).integers(2, size=len(cohort))
    leaky = cohort.replace(diabetes=np.where(alive, diabetes, code("diabetes", "unknown")))
    filled = without_unknown_histories(leaky, np.random.default_rng(0))
    assert filled.has("diabetes", "yes", "no").all()
    np.testing.assert_array_equal(filled["diabetes"][alive], diabetes[alive])
    for level in ("yes", "no"):
        assert alive[filled.has("diabetes", level)].mean() == pytest.approx(alive.mean(), rel=0.1)


def test_a_minute_is_reliable_from_20_positive_outcomes(shipped):
    counts = [20, 19] + [0] * 59
    cohort = shipped.card.training.model_copy(update={"positives": {"survival": counts}})
    assert cohort.reliable("survival")[:2] == [True, False]


@pytest.mark.slow
def test_an_awkward_registry_trains_compares_and_survives_a_round_trip(tmp_path):
    """One year, two predictors, no CPR past minute 25 and no good outcome at all."""
    full = simulate(700, seed=2)
    columns = {name: full[name] for name in ("age", "witnessed", "survival")}
    columns["year"], columns["cpr_minutes"] = np.full(700, 2020.0), full["cpr_minutes"].clip(0, 25)
    columns["good_outcome"] = np.full(700, code("good_outcome", "no"))
    registry = Registry.from_records("own.csv", Patients(700, columns))
    model, evaluation = train(registry, Settings(search=False), compare=True)
    model.save(tmp_path / "model", evaluation)
    chances = Model.load(tmp_path / "model").tacom.predict(full)
    np.testing.assert_equal(chances, model.tacom.predict(full))
    assert np.isfinite(list(chances.values())).all()
    assert (chances["survival"][:, 24:] == chances["survival"][:, [24]]).all()
    assert model.card.test.label == "a random fifth of 2020"
    assert not any(model.card.training.reliable("good_outcome"))
    assert evaluation.model["survival"].minutes[-1].minute == 24
    conventional = evaluation.comparisons["Duration as a feature"]["survival"].at(0)
    assert conventional.mean_prediction > 1.5 * model.card.test.rate("survival")[0]


@pytest.mark.slow
def test_the_test_year_has_no_say_in_the_model():
    patients = simulate(1500, seed=4)
    survival = np.where(patients["year"] == 2018, patients["survival"][::-1], patients["survival"])
    first, second = (
        train(Registry.from_records("", records), Settings())[0]
        for records in (patients, patients.replace(survival=survival))
    )
    assert first.card.search["survival"].validation == "2017"
    assert first.card.search == second.card.search
    np.testing.assert_equal(first.tacom.predict(patients), second.tacom.predict(patients))


@pytest.mark.parametrize("name", ["trees.zip", "arrays.safetensors", "evidence.json", "tacom.json"])
def test_a_damaged_model_is_refused(tmp_path, name):
    folder = shutil.copytree(MODELS.find("ohca"), tmp_path / "copy")
    (folder / name).write_bytes((folder / name).read_bytes()[:500])
    with pytest.raises(InputError, match=f"{name}.*Copy the model again"):
        Model.load(folder)


@pytest.mark.slow
def test_survivors_without_a_grade_lower_neither_outcome():
    patients = simulate(3000, seed=5)
    lost = patients.has("survival", "yes") & (np.arange(3000) % 2 == 0)
    patchy = patients.replace(good_outcome=np.where(lost, np.nan, patients["good_outcome"]))
    learner = Learner.of_registry(Registry.from_records("", patchy).patients, Settings())
    blank = patient_from({})
    for outcome, tolerance in {"survival": 0.03, "good_outcome": 0.2}.items():
        added = log_odds(
            learner.minute_model(outcome, 0, TreeShape()), learner.encoding.encode(blank)
        )
        found = expit(learner.base.starts(blank)[outcome][0, 0] + added)
        rate = pytest.approx(patients.has(outcome, "yes").mean(), rel=tolerance)
        assert found == rate
        assert count_cohort(patchy, "").rate(outcome)[0] == rate


def test_an_area_on_few_patients_is_withheld_or_flagged_on_the_page_too(paper):
    scores = read_evaluation(MODELS.find("ohca-paper"), paper.card).model["survival"]
    perfect = [row.model_copy(update={"auroc": Interval.of(1, 1, 1)}) for row in scores.minutes]
    positives = {"survival": [20, 19, *[1] * 59]}
    card = paper.card.model_copy(
        update={"test": paper.card.test.model_copy(update={"positives": positives})}
    )
    details = [
        roc_curve(card, Scores(minutes=perfect), "survival", minute)["detail"]
        for minute in range(3)
    ]
    assert [("1.000" in text, "unreliable" in text) for text in details] == [
        (True, False),
        (True, True),
        (False, False),
    ]


def test_a_released_model_opens_whole_even_after_it_is_saved_again(tmp_path):
    folder = Path(__file__).parents[1] / "released" / "format-1" / "arrest"
    expected, model = json.loads(folder.with_suffix(".json").read_text()), Model.load(folder)
    evaluation = read_evaluation(folder, model.card)
    model.save(tmp_path / "again", evaluation)
    for each in (model, Model.load(tmp_path / "again")):
        found = assess(each, patient_from({"age": 64, "witnessed": "yes"}), 10)
        assert found.survival[::15] == pytest.approx(expected["survival"])
        assert found.high["good_outcome"][::15] == pytest.approx(expected["high"])
        assert assess(each, patient_from({"age": 64})).survival[::15] == pytest.approx(
            expected["age_only"]
        )
        assert found.similar.model_dump().items() >= expected["similar"].items()
        assert each.card.training == model.card.training
    assert read_evaluation(tmp_path / "again", each.card) == evaluation
