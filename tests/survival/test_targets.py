from dataclasses import replace

import numpy as np
import pytest
import torch
from scipy.stats import norm

from dsa_core import Settings
from dsa_core.survival.examples import Batch
from dsa_core.survival.targets import Targets, initial_bias, observed_horizons
from dsa_core.survival.training import hazard_loss
from dsa_core.timeline import NEVER, Events, Timeline

H = 6


def lookup(distance, observed=H, **settings):
    target, weight = Targets(Settings(**settings), H)(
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
    targets = Targets(Settings(objective="survival"), H)

    def loss(logits, distance, observed):
        return float(
            hazard_loss(
                logits, Batch(None, torch.tensor(distance), torch.tensor(observed), None), targets
            )
        )

    assert loss(hazard.logit(), 3, H) == pytest.approx(-np.log(0.9 * 0.8 * 0.3))
    assert loss(hazard.logit(), NEVER, 2) == pytest.approx(-np.log(0.9 * 0.8))
    assert loss(torch.full((H,), -500.0), 2, H) == pytest.approx(500)


def test_recurrent_events_censoring_and_discharge():
    lengths = np.array([8, 4, 3])
    flags = np.array([0, 0, 1, 1, 0, 0, 1, 0] + [0] * 7, bool)
    timeline = Timeline.plain(lengths, 1.0, Events.from_flags(flags, lengths))
    timeline = replace(timeline, censored=np.array([False, True, False]))
    assert timeline.distance[[0, 1, 4, 5, 7, 8]].tolist() == [2, 1, 2, 1, NEVER, NEVER]
    assert observed_horizons(timeline, 2).tolist() == [2, 2, 0, 0, 2, 2, 0, 2, 2, 2, 1, 0, 2, 2, 2]


def test_the_first_bias_is_the_hazard_in_the_training_data():
    target, weight = lookup([1, 2, 2, NEVER], [H] * 4, objective="survival")
    bias = initial_bias(torch.tensor(target), torch.tensor(weight))
    np.testing.assert_allclose(bias.sigmoid(), [1 / 4, 2 / 3, 0, 0, 0, 0], atol=2e-6)
    assert bias.isfinite().all()
