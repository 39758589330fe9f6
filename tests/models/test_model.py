import json
import shutil
from dataclasses import replace

import numpy as np
import pytest

from dsa_core import Cohort, InputError, Model, Policy, Settings, fit
from dsa_core.support.stores import MODELS

SMALL = Settings(hidden=16, epochs=2)


@pytest.fixture(scope="module")
def sample():
    return Cohort.load("mimic-iv-demo")


@pytest.fixture(scope="module")
def model(sample):
    return fit([sample], SMALL, device="cpu")


@pytest.mark.slow
@pytest.mark.parametrize("name", ["circulatory", "sepsis", "ventilation", "circulatory-lightgbm"])
def test_nothing_at_a_step_depends_on_later_steps_or_other_stays(sample, name):
    shipped, rng = Model.load(name), np.random.default_rng(0)
    later = sample.timeline.hours() > sample.timeline.by_step(rng.integers(0, 40, 140))
    values = {
        key: np.where(later, rng.permutation(cells), cells) for key, cells in sample.values.items()
    }
    before, after = (
        shipped.predict(each, "cpu") for each in (sample, replace(sample, values=values))
    )
    np.testing.assert_array_equal(before[~later], after[~later])
    assert not np.allclose(before[later], after[later])
    alone = shipped.predict(sample.select(np.array([17])), "cpu")
    np.testing.assert_allclose(alone, before[sample.timeline.span(17)], atol=1e-5)


@pytest.mark.slow
def test_training_is_seeded_and_blind_to_the_test_stays(sample, model):
    in_test = sample.timeline.by_step((sample.stays["split"] == "test").to_numpy())
    values = {key: np.where(in_test, cells * 3, cells) for key, cells in sample.values.items()}
    again = fit([replace(sample, values=values)], SMALL, device="cpu")
    np.testing.assert_array_equal(again.predict(sample), model.predict(sample))
    assert again.policy == model.policy
    other = fit([sample], SMALL.model_copy(update={"seed": 1}), device="cpu")
    assert not np.allclose(other.predict(sample), model.predict(sample))


@pytest.mark.slow
def test_training_learns_and_stops_early(sample):
    settings = Settings(objective="survival", hidden=16, learning_rate=0.02, patience=1)
    trained = fit([sample], settings, device="cpu")
    (losses,) = trained.card.validation_loss
    assert len(losses) == np.argmin(losses) + 2 < settings.epochs
    forecast = trained.forecast(trained.stays_of(sample))
    by_chance = len(forecast.windows.steps) / forecast.windows.scored.sum()
    assert forecast.metrics(Policy(threshold=0.1)).step_auprc > 3 * by_chance


def test_a_saved_model_is_the_same_model_and_knows_its_patients(sample, model, tmp_path):
    model.save(tmp_path / "m")
    loaded = Model.load(tmp_path / "m")
    np.testing.assert_array_equal(loaded.predict(sample), model.predict(sample))
    assert loaded.policy == model.policy
    assert loaded.stays_of(sample).stays["split"].tolist() == ["test"] * 12


def test_a_lacking_variable_is_never_measured_and_is_named(sample, model):
    without = replace(sample, values={k: v for k, v in sample.values.items() if k != "lactate"})
    blank = replace(sample, values=sample.values | {"lactate": sample.values["lactate"] * np.nan})
    np.testing.assert_array_equal(model.predict(without), model.predict(blank))
    assert "Lactate" in model.caveats(without)[0]


def test_a_cohort_that_does_not_fit_is_refused(sample, model):
    description = sample.description.model_copy(
        update={"task": sample.task.model_copy(update={"step_hours": 0.5})}
    )
    with pytest.raises(InputError, match=r"steps of 0.5 h.*--task circulatory"):
        model.predict(replace(sample, description=description))


def edit_card(file, **changes):
    file.write_text(json.dumps(json.loads(file.read_text()) | changes))


@pytest.mark.parametrize(
    ("file", "harm", "message"),
    [
        (
            "weights.safetensors",
            lambda file: file.write_bytes(file.read_bytes()[:-9] + bytes(9)),
            "damaged",
        ),
        ("weights.safetensors", lambda file: file.unlink(), "missing"),
        ("policy.json", lambda file: file.unlink(), "No such file"),
        ("card.json", lambda file: file.write_text("[]"), "card.json"),
        ("card.json", lambda file: edit_card(file, variables=["map"]), "does not fit"),
        ("card.json", lambda file: edit_card(file, format_version=9), "Upgrade"),
    ],
)
def test_a_damaged_model_is_refused(tmp_path, file, harm, message):
    folder = shutil.copytree(MODELS.find("circulatory"), tmp_path / "m")
    harm(folder / file)
    with pytest.raises(InputError, match=message):
        Model.load(folder)


@pytest.mark.slow
@pytest.mark.parametrize(("name", "floor"), [("circulatory", 0.5), ("sepsis", 0.05)])
def test_a_shipped_model_does_what_its_card_says(request, name, floor):
    shipped = Model.load(name)
    unseen = shipped.stays_of(request.getfixturevalue(f"{name}_2019"), "test")
    metrics, claimed = (
        shipped.forecast(unseen, "cpu").metrics(shipped.policy),
        shipped.card.data[0].test,
    )
    assert (metrics.stays, metrics.events) == (claimed["stays"], claimed["events"])
    assert metrics.event_auprc == pytest.approx(claimed["event_auprc"], abs=1e-3)
    assert metrics.event_auprc >= floor


def test_the_challenges_model_reports_the_utility_on_its_card(dsa, test_data, tmp_path):
    source, cohort = test_data / "data/physionet2019", tmp_path / "challenge"
    dsa("import", "physionet2019", source, "--task", "sepsis-challenge", "--out", cohort)
    result = dsa.json("evaluate", "sepsis-challenge", cohort)
    claimed = Model.load("sepsis-challenge").card.data[0].test
    for name in ("events", "event_auprc", "utility", "utility_threshold"):
        assert result[name] == pytest.approx(claimed[name], abs=1e-3)
    # A utility above 0.46 would suggest a leak.
    assert 0.38 < result["utility"] < 0.46
