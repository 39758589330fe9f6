from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from dsa_core import Forecast, InputError, Policy
from dsa_core.alarms import _kernels as kernels
from dsa_core.alarms.search import default_policy
from dsa_core.curves import hazard_of, pmf_of, priority, risk_of


def random_forecast(seed=0):
    """Hazards that rise in the three steps before each event."""
    rng = np.random.default_rng(seed)
    in_event = rng.random(6000) < 0.02
    soon = sum(np.roll(in_event, -k) for k in (1, 2, 3))
    hazard = rng.beta(1, 40, (6000, 6)) * (1 + soon[:, None] * [3, 2, 1, 0, 0, 0]) / 4
    return Forecast.from_arrays(hazard, in_event, [60] * 100, 1)


def test_silence_and_its_clearing_by_an_onset():
    in_event = [0, 0, 0, 0, 0, 0, 1, 0, 0]
    forecast = Forecast.from_arrays(np.full((9, 2), 0.5), in_event, [9], 1)
    true, false, silenced = kernels.TRUE_ALARM, kernels.FALSE_ALARM, kernels.SILENCED
    state = forecast.alarms(Policy(threshold=0.75, silence=4)).state
    assert state.tolist() == [
        false,
        silenced,
        silenced,
        silenced,
        true,
        silenced,
        0,
        false,
        silenced,
    ]


def test_five_minute_steps_do_not_gain_a_step_of_silence_from_rounding():
    assert [Policy(silence=hours).silence_steps(5 / 60) for hours in (0, 0.25, 7, 7.01)] == [
        1,
        3,
        84,
        85,
    ]


def test_curves_agree_with_their_definitions():
    hazard = np.random.default_rng(0).random((200, 9)) / 2
    survival, risk = np.cumprod(1 - hazard, axis=1), risk_of(hazard)
    np.testing.assert_allclose(risk.T, 1 - survival)
    np.testing.assert_allclose(pmf_of(risk).T, survival / (1 - hazard) * hazard, rtol=1e-6)
    np.testing.assert_allclose(hazard_of(risk).T, hazard, rtol=1e-6)


def test_tiny_hazards_do_not_underflow():
    risk = risk_of(np.full((1, 3), 1e-30, np.float32))
    np.testing.assert_allclose(risk[:, 0], [1e-30, 2e-30, 3e-30], rtol=1e-6)


@pytest.mark.parametrize("concave", [False, True])
def test_priority_is_continuous_at_gamma_zero_and_finite_at_extremes(concave):
    hours = np.arange(0.0, 13)
    np.testing.assert_allclose(priority(hours, 1e-12, 12, concave), 1 - hours / 12, atol=1e-9)
    assert np.isfinite(priority(hours, 100, 10_000, concave)).all()


def test_a_selection_is_judged_as_if_it_stood_alone():
    forecast, policy = random_forecast(), Policy(threshold=0.01, gamma=0.5, silence=3)
    whole, chosen = forecast.alarms(policy), np.array([70, 3, 41])
    part = forecast.select(chosen).alarms(policy)
    assert part.caught.tolist() == whole.caught[chosen].tolist()
    assert part.alarms.tolist() == whole.alarms[chosen].tolist()


def test_visitors_with_different_policies_do_not_disturb_each_other():
    policies = [Policy(gamma=i % 7 / 4, h_max=9, silence=i % 3 * 2) for i in range(200)]
    forecast, alone = random_forecast(), random_forecast()
    with ThreadPoolExecutor(8) as pool:
        areas = list(pool.map(lambda policy: forecast.curve(policy).auprc, policies))
    assert areas == [alone.curve(policy).auprc for policy in policies]


def test_tuning_prefers_imminent_risk_where_it_tells_more_and_finds_the_best_f1():
    forecast = random_forecast()
    tuned = default_policy(forecast)
    assert forecast.curve(tuned).auprc > forecast.curve(Policy()).auprc

    def f1(threshold):
        metrics = forecast.metrics(tuned.replace(threshold=threshold))
        return 2 / (1 / metrics.event_recall + 1 / metrics.alarm_precision) if metrics.caught else 0

    assert f1(tuned.threshold) == pytest.approx(max(map(f1, forecast.scores(tuned))))


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"hazard": [0.1, 0.2]}, "steps × horizons"),
        ({"hazard": [[0.1], [np.nan]]}, "row 1"),
        ({"hazard": [[1.5], [0.1]]}, "row 0"),
        ({"in_event": [0]}, "in_event must have 2"),
        ({"stay_lengths": [3]}, "add up to 3"),
        ({"stay_lengths": [2, 0]}, "at least 1"),
        ({"step_hours": 0}, "above 0"),
    ],
)
def test_bad_arrays_are_refused(change, message):
    good = {"hazard": [[0.1], [0.2]], "in_event": [0, 1], "stay_lengths": [2], "step_hours": 1}
    with pytest.raises(InputError, match=message):
        Forecast.from_arrays(**good | change)


def test_a_priority_that_silences_everything_is_refused():
    with pytest.raises(InputError, match="more than one step"):
        random_forecast().metrics(Policy(threshold=0.1, gamma=1, h_max=1))


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("horizons", [27, 100, 144])
def test_skipping_horizons_never_changes_a_score(horizons, dtype):
    rng = np.random.default_rng(horizons)
    hazard = (rng.random((9000, horizons)) / 500).astype(dtype)
    # In a few steps the risk jumps at one horizon, which a skipped run could hide.
    hazard[rng.integers(9000, size=12), rng.integers(horizons, size=12)] = 0.9
    forecast = Forecast.from_arrays(hazard, np.zeros(9000), [9000], 5 / 60)
    for gamma in (0, 0.1, 0.7, 3):
        for h_max, concave in [(3, False), (12, True), (48, False)]:
            policy = Policy(gamma=gamma, h_max=h_max, concave=concave)
            expected = (forecast.weights(policy)[:, None] * forecast.risk).max(axis=0)
            np.testing.assert_array_equal(forecast.scores(policy), expected)


@pytest.mark.parametrize("shape", [{}, {"gamma": 0.5, "h_max": 4}, {"gamma": 2, "silence": 3}])
def test_small_forecasts_give_the_same_without_the_compiled_loops(shape, monkeypatch):
    def results():
        forecast, policy = random_forecast(), Policy(threshold=0.01, **shape)
        curve = forecast.full_curve(policy)
        return forecast.scores(policy).tolist(), curve.alarms.tolist(), curve.caught.tolist()

    with_loops = results()
    monkeypatch.undo()
    assert results() == with_loops
