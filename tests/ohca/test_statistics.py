import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from scipy.special import expit
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import average_precision_score, roc_auc_score

from dsa_core.ohca.baseline import baseline_table
from dsa_core.ohca.design import Imputer
from dsa_core.ohca.evaluation import score_minute
from dsa_core.ohca.metrics import Ranking, calibration_slope, wilson
from dsa_core.ohca.patients import Patients
from dsa_core.ohca.regression import Projection, Regression, fit_regression
from dsa_core.ohca.search import one_at_a_time
from dsa_core.support.progress import silent


@pytest.mark.slow
@given(st.lists(st.tuples(st.integers(0, 8), st.booleans()), max_size=40))
def test_areas_agree_with_scikit_learn_ties_and_all(pairs):
    scores, happened = map(np.array, zip(*pairs, (3, True), (4, False), strict=True))
    ranking = Ranking.of(scores / 8, happened)
    assert ranking.auroc() == pytest.approx(roc_auc_score(happened, scores))
    assert ranking.auprc() == pytest.approx(average_precision_score(happened, scores))


@pytest.mark.slow
def test_intervals_agree_with_a_plain_bootstrap():
    rng = np.random.default_rng(0)
    scores = rng.random(400)
    happened = rng.random(400) < scores**3
    found = score_minute(0, scores, happened, curves=True)
    samples = rng.integers(400, size=(600, 400))
    for area, measure in ((found.auroc, roc_auc_score), (found.auprc, average_precision_score)):
        plain = np.percentile([measure(happened[s], scores[s]) for s in samples], [2.5, 97.5])
        assert [area.low, area.high] == pytest.approx(plain, abs=0.015)
    assert (found.true_positives[-1], found.false_positives[-1]) == (
        happened.sum(),
        (~happened).sum(),
    )


@pytest.mark.parametrize("positives", [0, 1, 4])
def test_no_area_stands_on_a_handful_of_patients(positives):
    found = score_minute(5, np.linspace(0.3, 0.1, 50), np.arange(50) < positives, curves=True)
    assert (found.auroc, found.auprc, found.mean_prediction) == (None, None, 0.2)


@pytest.mark.parametrize(("count", "patients"), [(0, 7), (4, 776), (9, 9)])
def test_a_rates_interval_agrees_with_scipy(count, patients):
    expected = stats.binomtest(count, patients).proportion_ci(method="wilson")
    assert wilson(count / patients, patients)[1:] == pytest.approx(expected, abs=1e-4)


def test_the_calibration_slope_agrees_with_scikit_learn():
    rng = np.random.default_rng(0)
    odds, weights = rng.normal(-2, 1, 2000), rng.uniform(1, 2, 2000)
    happened = rng.random(2000) < expit(0.6 * odds)
    expected = LogisticRegression(C=1e9, tol=1e-9).fit(odds[:, None], happened, weights).coef_[0, 0]
    slope, low, high = calibration_slope(expit(odds), happened, weights)
    assert slope == pytest.approx(expected, abs=1e-4)
    assert low < 0.6 < high < 1
    assert calibration_slope(expit(odds), odds > -1, weights) is None


def test_the_baseline_table_against_a_worked_example():
    first = Patients(4, {"age": np.array([50.0, 60, 70, 80]), "sex": np.array([0.0, 0, 1, 1])})
    second = Patients(
        5, {"age": np.array([40.0, 45, 50, 55, 60]), "sex": np.array([0.0, 0, 0, 0, 1])}
    )
    age, sex, male, _ = baseline_table(first, second)
    assert (age.training, age.test, male.test) == ("65.0 (12.9)", "50.0 (7.9)", "4 (80.0%)")
    assert age.smd == pytest.approx(15 / np.sqrt((500 / 3 + 62.5) / 2))
    assert age.p == pytest.approx(2 * stats.t.sf(15 / np.sqrt(500 / 12 + 12.5), 4.7494), rel=1e-3)
    assert sex.smd == pytest.approx(0.3 / np.sqrt((0.25 + 0.16) / 2))
    assert sex.p == pytest.approx(stats.chi2_contingency([[2, 2], [4, 1]]).pvalue)


def test_the_search_fixes_one_parameter_before_the_next():
    def judge(shape):
        leaves = min(shape.num_leaves, 2**shape.max_depth)
        return (
            -abs(shape.max_depth - 9) - abs(leaves - 300) / 1e4 - abs(shape.min_data_in_leaf - 700)
        )

    best, aurocs = one_at_a_time(judge, "", silent)
    assert (best.max_depth, best.num_leaves, best.min_data_in_leaf) == (9, 300, 700)
    assert [len(values) for values in aurocs.values()] == [10, 9, 10]


def test_a_blank_is_filled_as_least_squares_would():
    rng = np.random.default_rng(0)
    columns = rng.normal(size=(200_000, 3)) @ rng.normal(size=(3, 3)) + 5
    centred = columns - columns.mean(axis=0)
    slopes = np.linalg.lstsq(centred[:, :2], centred[:, 2])[0]
    asked = np.array([[*columns[0, :2], np.nan], [np.nan] * 3, columns[1]])
    expected = [[*centred[0, :2], centred[0, :2] @ slopes], [0, 0, 0], centred[1]]
    np.testing.assert_allclose(Imputer.fit(columns, rng).centred(asked), expected, atol=0.03)


@pytest.mark.parametrize("drifts", [1, 3])
def test_a_regression_is_linear_in_its_weights_and_a_projection_finds_them(drifts):
    rng, size = np.random.default_rng(0), 61 + 3 * (1 + drifts)
    root, x, drift = (
        rng.normal(size=(size, size)),
        rng.normal(size=(40, 3)),
        rng.random((61, drifts)),
    )
    regression = Regression(drift.squeeze(), rng.normal(size=size), root @ root.T)
    for patient, minute in ((0, 0), (1, 42)):
        row = np.append(np.eye(61)[minute], np.outer([1, *drift[minute]], x[patient]))
        assert regression.log_odds(x)[patient, minute] == pytest.approx(row @ regression.weights)
        assert regression.variance(x)[patient, minute] == pytest.approx(row @ root @ root.T @ row)
    found = Projection(x, rng.random((40, 61)), drift)(regression.log_odds(x))
    np.testing.assert_allclose(found, regression.weights, atol=1e-3)


def test_one_effect_may_grow_with_the_minute_while_another_fades():
    rng = np.random.default_rng(0)
    x = rng.choice([-0.5, 0.5], (20_000, 2))
    alive = rng.random(len(x)) < expit(-1.5 + x @ [0.3, 1.5])
    # By Bayes' rule, survivors' odds at minute t move by the two hazards' difference times t.
    hazard = np.where(alive, 0.06 + x @ [-0.04, 0.04], 0.03)
    in_cpr = rng.exponential(1 / hazard)[:, None] > np.arange(61)
    odds = fit_regression(x, ["age", "sex"], in_cpr, alive).log_odds(np.vstack([[0, 0], np.eye(2)]))
    np.testing.assert_allclose(
        (odds[1:] - odds[0])[:, [0, 30]], [[0.3, 1.5], [1.5, 0.3]], atol=0.25
    )
