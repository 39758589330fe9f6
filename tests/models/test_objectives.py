from dataclasses import replace

import numpy as np
import pytest
import torch

from dsa_core import Cohort, InputError, Model, Settings, fit
from dsa_core.models.features import Encoder
from dsa_core.models.predictors.network.architecture import Network
from dsa_core.models.predictors.network.dataset import Dataset
from dsa_core.models.predictors.network.optimisation import Trainer
from dsa_core.models.settings import fine_tuning, settings_for


@pytest.fixture(scope="module")
def sample():
    return Cohort.load("mimic-iv-demo")


@pytest.mark.slow
@pytest.mark.parametrize(
    ("settings", "outputs"),
    [
        ({"objective": "eep"}, 1),
        ({"objective": "tls"}, 1),
        ({"objective": "lightgbm"}, 1),
        ({"distilling": 1, "quiet_stays": 1}, 12),
        ({"objective": "survival", "truncation": "longest"}, 12),
        ({"objective": "survival", "truncation": 30, "censor_discharge": True}, 12),
        ({"plain": True, "batch_stays": 4, "averaging": 0, "mixed_precision": True}, 12),
    ],
)
def test_each_objective_learns_and_is_stored_whole(sample, tmp_path, settings, outputs):
    model = fit(
        [sample], Settings(hidden=16, epochs=3, learning_rate=0.01, **settings), device="cpu"
    )
    model.save(tmp_path / "m")
    predicted = Model.load(tmp_path / "m").predict(sample, "cpu")
    assert predicted.shape == (sample.timeline.steps, outputs)
    np.testing.assert_array_equal(predicted, model.predict(sample, "cpu"))
    assert model.card.data[0].test["step_auprc"] > 0.3
    assert outputs > 1 or model.policy.gamma is None


def test_a_truncation_inside_the_horizon_is_refused(sample):
    with pytest.raises(InputError, match="must reach the horizon"):
        fit([sample], Settings(truncation=6))


def test_the_paper_preset_is_the_papers_network(sample):
    settings = settings_for(sample.task, "paper")
    network, gru_layer = Network(231, 144, settings), 6 * 256 * 257
    assert sum(w.numel() for w in network.parameters()) == 232 * 256 + 2 * gru_layer + 257 * 144
    assert (settings.l1, settings.batch_stays, settings.gradient_clip, settings.patience) == (
        10,
        64,
        0.1,
        10,
    )


def hold_at_most(monkeypatch, steps):
    """Make the CPU behave as a GPU with little memory."""
    states = Network.states

    def limited(network, features):
        if features.shape[0] * features.shape[1] > steps:
            raise torch.OutOfMemoryError
        return states(network, features)

    monkeypatch.setattr(Network, "states", limited)


@pytest.mark.slow
def test_running_out_of_memory_splits_a_batch_and_changes_nothing(sample, monkeypatch):
    settings = Settings(hidden=8, dropout=0, variable_dropout=0)
    dataset = Dataset([sample], Encoder.fit([sample]), settings, torch.device("cpu"))

    def results():
        torch.manual_seed(0)
        trainer = Trainer(dataset, settings)
        trainer.update(np.flatnonzero(dataset.lengths)[:40])
        gradient = torch.cat([weight.grad.ravel() for weight in trainer.weights])
        return gradient, Model.load("circulatory").predict(sample.select(np.arange(40)), "cpu")

    roomy = results()
    hold_at_most(monkeypatch, 600)
    for tight, expected in zip(results(), roomy, strict=True):
        np.testing.assert_allclose(tight, expected, atol=1e-5)
    hold_at_most(monkeypatch, 10)
    with pytest.raises(InputError, match="--device cpu"):
        results()


@pytest.mark.slow
def test_fine_tuning_starts_from_its_base_and_remembers_its_patients(sample):
    first = sample.select(np.flatnonzero(sample.patients() % 4))
    base = fit([first], Settings(hidden=16, members=2, epochs=1), device="cpu")
    before = base.predict(sample, "cpu")
    tuned = fit(
        [sample],
        fine_tuning(base.card.settings, epochs=1, learning_rate=1e-9),
        base=base,
        device="cpu",
    )
    np.testing.assert_allclose(tuned.predict(sample, "cpu"), before, atol=1e-4)
    assert set(base.membership.seen) < set(tuned.membership.seen)
    assert "--from circulatory" in tuned.card.command

    moved = fit([sample], fine_tuning(base.card.settings, epochs=1), base=base, device="cpu")
    assert any(after < start for start, after in moved.card.validation_loss)
    np.testing.assert_array_equal(base.predict(sample, "cpu"), before)
    with pytest.raises(InputError, match="keeps the model's hidden"):
        fine_tuning(base.card.settings, hidden=8)


@pytest.mark.slow
def test_trees_are_fine_tuned_by_growing_more(sample):
    base = Model.load("circulatory-lightgbm")
    tuned = fit([sample], base=base)
    assert len(tuned.predictor.forest.leaves) > len(base.predictor.forest.leaves)


@pytest.mark.slow
def test_a_variable_outside_the_vocabulary_is_learned_from(sample):
    telltale = np.minimum(sample.timeline.distance, 20).astype(np.float32)
    cohort = replace(sample, values=sample.values | {"telltale": telltale})
    assert fit([cohort], Settings(objective="lightgbm")).card.data[0].test["step_auprc"] > 0.99
