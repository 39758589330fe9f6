from dataclasses import replace

import numpy as np
import pytest
import torch
from scipy.stats import norm

from dsa_core import Settings
from dsa_core.data.tasks import choose_task
from dsa_core.models.predictors.network.batches import Batch
from dsa_core.models.predictors.network.losses import objective_loss
from dsa_core.models.predictors.network.targets import Targets, observed_horizons
from dsa_core.timeline import NEVER, Events, Timeline

H = 6
TASK = choose_task("circulatory").model_copy(update={"step_hours": 0.5, "horizon_hours": 3})


def lookup(distance, observed=H, outputs=H, **settings):
    target, weight = Targets(Settings(**settings), TASK, outputs)(
        torch.tensor(distance), torch.tensor(observed)
    )
    return target.numpy(), weight.numpy()


@pytest.mark.parametrize("lengthscale", [2, 10, 50])
@pytest.mark.parametrize("distance", [1, 3, 6, 7, 9, 40])
def test_survtls_is_a_normal_cut_at_half_steps(distance, lengthscale):
    target, weight = lookup(distance, lengthscale=lengthscale)
    risk = norm.cdf(np.arange(1, H + 1) + 0.5, distance, distance / lengthscale)
    np.testing.assert_allclose(target * weight, np.diff(risk, prepend=0), atol=1e-6)
    np.testing.assert_allclose(weight, 1 - np.r_[0, risk[:-1]], atol=1e-6)


@pytest.mark.parametrize("distance", [1, 4, 6, 7, NEVER])
def test_survtls_becomes_the_likelihood_without_smoothing(distance):
    (smooth, smooth_weight), (hard, hard_weight) = (
        lookup(distance, lengthscale=1e4),
        lookup(distance, objective="survival"),
    )
    np.testing.assert_allclose(smooth_weight, hard_weight, atol=1e-6)
    np.testing.assert_allclose(smooth * smooth_weight, hard, atol=1e-6)


def test_the_loss_is_the_negative_log_likelihood_even_at_extreme_logits():
    hazard = torch.tensor([0.1, 0.2, 0.3, 0.4, 0.5, 0.6])
    targets = Targets(Settings(objective="survival"), TASK, H)

    def loss(logits, distance, observed):
        batch = Batch(None, *map(torch.tensor, (1.0, distance, observed)), None, None, None)
        return float(objective_loss(logits, batch, targets))

    assert loss(hazard.logit(), 3, H) == pytest.approx(-np.log(0.9 * 0.8 * 0.3))
    assert loss(hazard.logit(), NEVER, 2) == pytest.approx(-np.log(0.9 * 0.8))
    assert loss(torch.full((H,), -500.0), 2, H) == pytest.approx(500)


def test_recurrent_events_censoring_and_discharge():
    lengths = np.array([8, 4, 3])
    flags = np.array([0, 0, 1, 1, 0, 0, 1, 0] + [0] * 7, bool)
    timeline = Timeline.plain(lengths, 1.0, Events.from_flags(flags, lengths))
    timeline = replace(timeline, censored=np.array([False, True, False]))
    assert timeline.distance[[0, 1, 4, 5, 7, 8]].tolist() == [2, 1, 2, 1, NEVER, NEVER]

    def observed(**settings):
        return "".join(map(str, observed_horizons(timeline, 2, Settings(**settings)).clip(max=9)))

    assert observed() == "99009909" + "3210" + "999"
    assert observed(censor_discharge=True) == "99009900" + "3210" + "210"
    assert observed(objective="eep") == "99009909" + "3200" + "999"


def test_single_score_targets():
    distance = [1, 6, 7, 11, 12, NEVER]
    assert lookup(distance, outputs=1, objective="eep")[0].ravel().tolist() == [1, 1, 0, 0, 0, 0]
    hours = np.minimum(distance, 12) / 2
    target, weight = lookup(distance, outputs=1, objective="tls", tls_gamma=0.2)
    expected = (np.exp(-0.2 * hours) - np.exp(-0.2 * 6)) / (1 - np.exp(-0.2 * 6))
    np.testing.assert_allclose(target.ravel(), expected, atol=1e-7)
    assert (weight == 1).all()


def test_the_first_bias_is_the_hazard_in_the_training_data():
    targets = Targets(Settings(objective="survival"), TASK, H)
    bias = targets.initial_bias(torch.tensor([1, 2, 2, NEVER, 1]), torch.tensor([NEVER] * 4 + [0]))
    np.testing.assert_allclose(bias.sigmoid(), [1 / 4, 2 / 3, 0, 0, 0, 0], atol=2e-6)
    assert bias.isfinite().all()
