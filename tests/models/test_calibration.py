import numpy as np
import pytest
from scipy.special import expit

from dsa_core import Forecast
from dsa_core.models.calibration import calibration, logit_shift


def forecast_off_by(shift, stays=200_000):
    """Stays of one step, whose onsets are drawn from known hazards."""
    rng = np.random.default_rng(0)
    logits = rng.normal(-3, 1, (stays, 1)) + np.linspace(0, -1, 4)
    struck = rng.random(logits.shape) < expit(logits)
    onset = np.where(struck.any(axis=1), struck.argmax(axis=1) + 1, 0)
    return Forecast.from_arrays(
        expit(logits + shift), np.zeros(stays), np.ones(stays), 0.5, onset_after_end=onset
    )


def test_true_hazards_are_calibrated_at_every_horizon_and_risk():
    result = calibration(forecast_off_by(0))
    assert result.hours == (0.5, 1, 1.5, 2)
    np.testing.assert_allclose(result.predicted, result.observed, rtol=0.04)
    np.testing.assert_allclose(*np.transpose(result.groups), atol=0.04)


def test_a_known_offset_is_found_unless_events_are_few():
    assert logit_shift(forecast_off_by(-0.7)) == pytest.approx(0.7, abs=0.04)
    assert logit_shift(forecast_off_by(-0.7, stays=200)) == 0
