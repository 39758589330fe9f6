"""The search, the lock and the intervals, against brute force."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from scipy.stats import binomtest

from dsa_core import Forecast, InputError, Limits, Lock, Policy, Unit, search
from dsa_core.alarms import _kernels as kernels
from dsa_core.alarms.bootstrap import estimates
from dsa_core.alarms.counts import Counts
from dsa_core.alarms.search import shapes
from dsa_core.curves import score_of, survival_of
from tests.alarms import brute_force
from tests.alarms.test_against_brute_force import forecast_of

HORIZON = 4


def cohort(seed, count=10, levels=None):
    """Random stays whose hazard is a little higher before an event. `levels` makes ties."""
    rng, stays = np.random.default_rng(seed), []
    for _ in range(count):
        in_event = rng.random(rng.integers(3, 14)) < 0.15
        hazard = 0.3 * rng.random((len(in_event), HORIZON)) + 0.1 * np.roll(in_event, -1)[:, None]
        hazard = np.round(hazard * levels) / levels if levels else hazard
        stays.append(brute_force.Stay(hazard.tolist(), in_event.tolist()))
    return stays, forecast_of(stays, 1)


def every_point(stays, scores, silence):
    """The figures at each threshold that makes a difference, highest first."""
    days = sum(len(stay.scored()) for stay in stays) / 24
    events = len(brute_force.event_tops(stays, scores))
    levels = {score[t] for stay, score in zip(stays, scores, strict=True) for t in stay.scored()}
    for threshold in sorted(levels, reverse=True):
        found = brute_force.tally(stays, scores, 1, threshold, silence)
        leads = list(found["leads"].values())
        yield {
            "alarms": found["alarms"],
            "alarms_per_day": found["alarms"] / days,
            "alarm_precision": found["true_alarms"] / found["alarms"],
            "event_recall": len(leads) / events,
            "mean_lead_hours": np.mean(leads) if leads else 0,
        }


@pytest.mark.parametrize(
    ("limits", "meets", "objective"),
    [
        ({"max_alarms_per_day": 3}, lambda p: p["alarms_per_day"] <= 3, "event_recall"),
        ({"min_precision": 0.5}, lambda p: p["alarm_precision"] >= 0.5, "event_recall"),
        ({"min_recall": 0.7}, lambda p: p["event_recall"] >= 0.7, "alarm_precision"),
        (
            {"min_lead_hours": 2, "max_alarms_per_day": 9},
            lambda p: p["mean_lead_hours"] >= 2 and p["alarms_per_day"] <= 9,
            "event_recall",
        ),
    ],
)
def test_the_unsilenced_search_finds_the_optimum_and_each_cell_its_own(limits, meets, objective):
    stays, forecast = cohort(1, count=6)
    found = search(forecast, Limits(**limits), silence=0)
    assert found.met
    cells = {(c["gamma"], c["h_max"], c["concave"]): c for c in found.map()}
    best = []
    for shape in [*shapes(forecast)[::29], found.policy]:
        points = every_point(stays, brute_force.scores_of(stays, 1, shape), 0)
        top = max(((p[objective], -p["alarms"]) for p in points if meets(p)), default=(0, 0))
        cell = cells[shape.gamma, shape.h_max, shape.concave]
        assert (cell["merit"] if cell["met"] else 0) == pytest.approx(top[0])
        best.append(top)
    metrics = forecast.metrics(found.policy)
    assert (getattr(metrics, objective), -metrics.alarms) == max(best) == best[-1]


@pytest.mark.parametrize("seed", range(3))
def test_silencing_is_searched_and_its_threshold_is_the_best(seed):
    stays, forecast = cohort(seed)
    limits = Limits(max_alarms_per_day=4)
    found = search(forecast, limits)
    metrics = forecast.metrics(found.policy)
    scores = brute_force.scores_of(stays, 1, found.policy)
    points = every_point(stays, scores, found.policy.silence)
    assert metrics.alarms_per_day <= 4
    assert metrics.event_recall == max(
        p["event_recall"] for p in points if p["alarms_per_day"] <= 4
    )
    assert metrics.caught >= forecast.metrics(search(forecast, limits, silence=0).policy).caught
    assert len(found.map()) == len(shapes(forecast))


def test_a_limit_that_cannot_be_met_gives_the_nearest():
    stays, forecast = cohort(0)
    found = search(forecast, Limits(min_lead_hours=9))
    assert not found.met
    longest = max(
        point["mean_lead_hours"]
        for shape in [*shapes(forecast)[::97], found.policy]
        for point in every_point(stays, brute_force.scores_of(stays, 1, shape), shape.silence)
    )
    assert forecast.metrics(found.policy).mean_lead_hours == longest
    # Raising no alarm at all would meet this one, and be of no use.
    found = search(forecast, Limits(max_alarms_per_day=1e-6))
    assert not found.met
    assert (forecast.metrics(found.policy).alarms, forecast.metrics(found.policy).caught) == (1, 1)


def test_twelve_horizons_get_500_pairs_of_gamma_and_h_max():
    forecast = Forecast.from_arrays(np.full((3, 12), 0.1), [0, 0, 1], [3], 1)
    assert len({(shape.gamma, shape.h_max) for shape in shapes(forecast)}) >= 500


@pytest.mark.parametrize("silence", [0, 3])
@pytest.mark.parametrize("levels", [None, 4])
@pytest.mark.parametrize("seed", range(4))
def test_a_lock_holds_its_figure_as_closely_as_any_threshold_can(seed, levels, silence):
    stays, forecast = cohort(seed, levels=levels)
    shape = Policy(gamma=0.3, h_max=6, silence=silence)
    scores = np.split(forecast.scores(shape), forecast.timeline.starts[1:])
    points = list(every_point(stays, scores, silence))

    def held(figure, value):
        policy, reached = Lock(figure=figure, value=value).apply(forecast, shape)
        return forecast.metrics(policy), reached

    for limit in (0, 0.5, 2, 5, 100):
        allowed = [p["alarms"] for p in points if p["alarms_per_day"] <= limit]
        assert held("alarms_per_day", limit)[0].alarms == max(allowed, default=0)
    metrics, reached = held("event_recall", 0.5)
    assert reached
    assert metrics.event_recall >= 0.5
    if not silence:
        assert metrics.alarms == min(p["alarms"] for p in points if p["event_recall"] >= 0.5)
        for least in (0.4, 1):
            metrics, reached = held("alarm_precision", least)
            recalls = [p["event_recall"] for p in points if p["alarm_precision"] >= least]
            assert reached == bool(recalls)
            if reached:
                assert metrics.event_recall == max(recalls)
            else:
                assert metrics.alarm_precision == max(p["alarm_precision"] for p in points)


@pytest.mark.parametrize("text", ["recall=0.5", "event_recall=80", "alarms_per_day"])
def test_a_lock_that_makes_no_sense_is_refused(text):
    with pytest.raises(InputError, match="FIGURE=VALUE"):
        Lock.parse(text)


def counts_of(forecast, policy):
    return Counts.by_stay(forecast.windows, forecast.alarms(policy))


def test_ward_figures_and_recall_by_lead_in_a_worked_example():
    # Two stays of a day each. The first has a false alarm, then a caught event that lasts 12 h.
    hazard, in_event = np.zeros((48, HORIZON)), np.zeros(48)
    hazard[[1, 9, 11]], in_event[12:24], in_event[26] = 0.5, 1, 1
    forecast, policy = Forecast.from_arrays(hazard, in_event, [24, 24], 1), Policy(threshold=0.5)
    figures = counts_of(forecast, policy).summary(Unit(beds=10, occupancy=0.8))
    # 3 alarms in 48 bed hours, and a shift has 8 × 12 of them.
    assert figures["alarms_per_shift"] == pytest.approx(6)
    assert figures["alarms_per_day"] == pytest.approx(3 / 35 * 24)
    assert figures["patients_per_catch"] == 1
    assert figures["caught_per_month"] == figures["missed_per_month"] == pytest.approx(121.75)
    assert forecast.recall_by_lead(policy) == {
        "hours": [1, 2, 3, 4],
        "event_recall": [0.5, 0.5, 0.5, 0],
        "possible": [1, 1, 0.5, 0.5],
    }


def test_intervals_resample_patients_and_differences_are_paired():
    _, forecast = cohort(0, count=400)
    patients = np.arange(400) // 4
    one, other = (counts_of(forecast, Policy(threshold=value)) for value in (0.55, 0.57))
    first, second, same = estimates([one, other, one], patients, Unit())

    def scipy_interval(statistic):
        counts = [np.bincount(patients, c) for c in (one.caught, other.caught, one.events)]
        found = stats.bootstrap(counts, statistic, paired=True, method="percentile", rng=1)
        return pytest.approx(list(found.confidence_interval), abs=0.006)

    def recall(caught, _, events, axis):
        return caught.sum(axis) / events.sum(axis)

    def gain(caught, rival, events, axis):
        return (caught - rival).sum(axis) / events.sum(axis)

    assert first["intervals"]["event_recall"] == scipy_interval(recall)
    assert second["difference"]["intervals"]["event_recall"] == scipy_interval(gain)
    assert same["difference"]["intervals"]["event_recall"] == [0, 0]
    alone = estimates([one], np.zeros(400), Unit())[0]
    assert alone["intervals"]["event_recall"] is None
    silent = estimates([counts_of(forecast, Policy(threshold=2))], patients, Unit())[0]
    assert silent["alarm_precision"] is silent["intervals"]["alarm_precision"] is None


@given(st.lists(st.floats(allow_nan=False) | st.sampled_from([0.0, -0.0, 0.5]), min_size=1))
def test_scores_on_any_scale_are_ranked_exactly(values):
    score = np.array(values)
    thresholds = np.unique(score[::2])[::-1].copy()
    rank = kernels.rank_steps(score, np.ones(len(score), bool), thresholds)
    assert rank.tolist() == [(thresholds > value).sum() for value in score]


@pytest.mark.parametrize("silence", [0, 3, 50])
@pytest.mark.parametrize("seed", range(4))
def test_locks_agree_with_the_curve_of_every_threshold(seed, silence):
    rng, shape = np.random.default_rng(seed), Policy(silence=silence)
    in_event = rng.random(6000) < 0.004
    near = np.convolve(in_event, np.ones(9))[8:]
    score = np.round(rng.normal(size=6000) + np.sin(np.arange(6000) / 40) + 2 * near, seed + 1)
    timeline = Forecast.from_arrays(np.zeros((6000, 8)), in_event, [150] * 40, 1).timeline
    forecast = Forecast(score[None], timeline, 8)
    every = forecast.full_curve(shape)
    for most in (0, 1, 17, 100, 900, 10_000):
        raised = forecast.metrics(forecast.with_alarms(shape, most))
        allowed = np.flatnonzero(every.alarms <= most)[-1:]
        assert (raised.alarms, raised.caught) == (
            every.alarms[allowed].sum(),
            every.caught[allowed].sum(),
        )
    for least in (0.05, 0.2, 0.5) * (not silence):
        policy, _ = Lock(figure="alarm_precision", value=least).apply(forecast, shape)
        true_alarms = every.true_alarms[every.precision >= least].max()
        assert forecast.metrics(policy).true_alarms == true_alarms


def test_all_caught_is_no_certainty():
    hazard, in_event = np.full((80, HORIZON), 0.5), np.tile([0, 1], 40)
    forecast = Forecast.from_arrays(hazard, in_event, [2] * 40, 1)
    found = estimates([forecast.counts(Policy(threshold=0.5))], np.arange(40), Unit())[0]
    exact = binomtest(40, 40).proportion_ci()
    assert found["intervals"]["event_recall"] == pytest.approx([exact.low, exact.high])
    assert found["intervals"]["missed_per_month"] is None


@pytest.mark.parametrize(("gamma", "concave"), [(None, False), (0, False), (0.7, False), (2, True)])
def test_the_fast_score_is_the_plain_one(gamma, concave):
    hazard = np.random.default_rng(0).beta(0.3, 20, (5000, 40))
    forecast = Forecast.from_arrays(hazard, np.zeros(5000), [5000], 1)
    policy = Policy(gamma=gamma, h_max=30, concave=concave)
    plain = score_of(forecast.risk, forecast.weights(policy))
    np.testing.assert_array_equal(forecast.scores(policy), plain)
    np.testing.assert_allclose(survival_of(forecast.risk), np.cumprod(1 - hazard, axis=1).T)
