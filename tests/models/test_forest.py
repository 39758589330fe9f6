import lightgbm
import numpy as np
import pytest

from dsa_core import Cohort, Model
from dsa_core.models.predictors._forest import Forest
from dsa_core.models.predictors.trees import trailing_features


def grown(rows, labels, **parameters):
    quiet = {"objective": "binary", "verbose": -1, "num_threads": 1}
    return lightgbm.train(quiet | parameters, lightgbm.Dataset(rows, labels), 12)


@pytest.mark.parametrize("parameters", [{"num_leaves": 2}, {"num_leaves": 90}, {"min_data": 5000}])
def test_it_gives_lightgbms_bits_on_thresholds_and_on_missing_values(parameters):
    rng = np.random.default_rng(0)
    rows = rng.normal(size=(3000, 6)).round(1).astype(np.float32)
    labels = rng.random(3000) < 1 / (1 + np.exp(rows[:, 0] * rows[:, 1] + rows[:, 3] - rows[:, 4]))
    # Only the first three columns lack values in training, and the gaps of one are telling.
    rows[:, :3][rng.random((3000, 3)) < 0.2] = np.nan
    rows[labels & (rng.random(3000) < 0.3), 2] = np.nan
    booster = grown(rows, labels, **parameters)
    forest = Forest.parse(booster.model_to_string())
    edges = forest.threshold[np.abs(forest.threshold) > 1e-30]
    awkward = np.r_[edges, np.nextafter(edges, np.inf), [0, np.nan, np.inf, -np.inf] * 5]
    asked = np.r_[rows, rng.choice(awkward, (1500, 6))].astype(np.float32)
    np.testing.assert_array_equal(forest.raw_score(asked), booster.predict(asked, raw_score=True))


@pytest.mark.slow
def test_shipped_trees_give_lightgbms_bits_on_real_stays():
    trees = Model.load("circulatory-lightgbm").predictor
    rows = trailing_features(trees.encoder, Cohort.load("mimic-iv-demo"))
    expected = lightgbm.Booster(model_str=trees.text).predict(rows, raw_score=True)
    np.testing.assert_array_equal(trees.forest.raw_score(rows), expected)


TREE = """
max_feature_idx=1
num_leaves=3
split_feature=0 1
threshold=0.5 2
decision_type=2 10
left_child=1 -1
right_child=-2 -3
leaf_value=10 20 30
"""


def test_a_worked_example():
    rows = np.array([[1, 0], [0.5, 2], [0, 3], [np.nan, np.nan]], np.float32)
    assert Forest.parse(TREE).raw_score(rows).tolist() == [20, 10, 30, 10]


@pytest.mark.parametrize(
    "change",
    [("=0 1", "=0 2"), ("-2 -3", "-2 -4"), ("=1 -1", "=1 0"), (" 30", ""), ("=2 10", "=1 10")],
)
def test_trees_that_point_outside_themselves_or_split_by_category_are_refused(change):
    with pytest.raises(ValueError, match="trees"):
        Forest.parse(TREE.replace(*change))
