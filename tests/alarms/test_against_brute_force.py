from statistics import mean

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.metrics import average_precision_score

from dsa_core import Forecast, Policy
from dsa_core.curves import triggering_horizon
from dsa_core.support import parallel
from tests.alarms import brute_force
from tests.alarms.brute_force import Stay


@st.composite
def cases(draw):
    rng = np.random.default_rng(draw(st.integers(0, 10**6)))
    horizon, step = draw(st.integers(1, 7)), draw(st.sampled_from([0.25, 1.0, 2.0]))
    # Rows are drawn from a pool, so that scores tie.
    pool = rng.beta(0.6, 4, (draw(st.sampled_from([3, 500])), horizon))
    event_rate = draw(st.sampled_from([0, 0.05, 0.15, 0.5]))
    stays = [
        Stay(
            pool[rng.integers(len(pool), size=rows)].tolist(),
            (rng.random(rows) < event_rate).tolist(),
            onset_after_end=int(rng.integers(1, 9) * (rng.random() < 2 * event_rate)),
            censored=bool(rng.random() < 0.25),
        )
        for rows in rng.integers(1, 40, draw(st.integers(1, 6)))
    ]
    policy = Policy(
        threshold=10 ** rng.uniform(-2.5, -0.2),
        gamma=draw(st.sampled_from([None, 0, 0.1, 0.7, 2])),
        h_max=step * draw(st.sampled_from([1.5, 3, 20])),
        concave=draw(st.booleans()),
        silence=step * draw(st.sampled_from([0, 1, 1.5, 2, 5, 100])),
    )
    return stays, step, policy


def forecast_of(stays, step):
    return Forecast.from_arrays(
        [row for stay in stays for row in stay.hazard],
        [flag for stay in stays for flag in stay.in_event],
        [len(stay.hazard) for stay in stays],
        step,
        onset_after_end=[stay.onset_after_end for stay in stays],
        censored=[stay.censored for stay in stays],
    )


def share(above, below):
    return above / below if below else None


@settings(max_examples=300)
@given(cases())
def test_every_metric(case):
    stays, step, policy = case
    scores = brute_force.scores_of(stays, step, policy)
    found = brute_force.tally(stays, scores, step, policy.threshold, policy.silence)
    events, leads = len(brute_force.event_tops(stays, scores)), found["leads"]
    steps = [
        (stay.warned(t) is not None, score[t])
        for stay, score in zip(stays, scores, strict=True)
        for t in stay.scored()
    ]

    assert forecast_of(stays, step).metrics(policy).as_dict() == pytest.approx(
        {
            "stays": len(stays),
            "events": events,
            "uncounted_events": sum(len(stay.onsets()) for stay in stays) - events,
            "caught": len(leads),
            "alarms": found["alarms"],
            "true_alarms": found["true_alarms"],
            "event_recall": share(len(leads), events),
            "alarm_precision": share(found["true_alarms"], found["alarms"]),
            "mean_lead_hours": mean(leads.values()) if leads else None,
            "alarms_per_day": share(found["alarms"], len(steps) * step / 24),
            "share_of_stays_alarmed": len(found["alarmed"]) / len(stays),
            "alarmed_stays_per_caught_stay": share(
                len(found["alarmed"]), len({stay for stay, _ in leads})
            ),
            "event_auprc": brute_force.event_auprc(stays, scores, step, policy.silence),
            "step_auprc": average_precision_score(*zip(*steps, strict=True)) if events else None,
        }
    )


@given(cases())
def test_each_point_of_a_curve_is_what_its_threshold_gives(case):
    stays, step, policy = case
    forecast = forecast_of(stays, step)
    curve = forecast.full_curve(policy)
    for i, threshold in enumerate(curve.thresholds):
        point = forecast.metrics(policy.replace(threshold=threshold))
        assert (curve.alarms[i], curve.true_alarms[i], curve.caught[i]) == (
            point.alarms,
            point.true_alarms,
            point.caught,
        )
        assert curve.total_lead_hours[i] == pytest.approx(
            (point.mean_lead_hours or 0) * point.caught
        )


@given(cases(), st.sampled_from([0.2, 0.6, 0.8]))
def test_most_recall_at_a_precision(case, least):
    stays, step, policy = case
    forecast, scores = forecast_of(stays, step), brute_force.scores_of(stays, step, policy)
    tallies = (
        brute_force.tally(stays, scores, step, threshold, policy.silence)
        for threshold in {s for row in scores for s in row}
    )
    most = max(
        (
            len(t["leads"])
            for t in tallies
            if t["alarms"] and t["true_alarms"] / t["alarms"] >= least
        ),
        default=0,
    )

    point = forecast.full_curve(policy).at_precision(least)
    assert (point is None) == (most == 0)
    if point:
        metrics = forecast.metrics(policy.replace(threshold=point.threshold))
        assert metrics.caught == most
        assert point[1:] == pytest.approx(
            (metrics.event_recall, metrics.alarm_precision, metrics.mean_lead_hours)
        )


@given(cases())
def test_triggering_horizon(case):
    stays, step, policy = case
    expected = [
        next(
            (
                k * step
                for k, value in enumerate(brute_force.weighted_risks(row, step, policy), 1)
                if value >= policy.threshold
            ),
            0,
        )
        for stay in stays
        for row in stay.hazard
    ]
    forecast = forecast_of(stays, step)
    found = triggering_horizon(forecast.risk, forecast.weights(policy), policy.threshold)
    np.testing.assert_allclose(found * step, expected)


@pytest.mark.parametrize("silence", [0, 5])
def test_threads_and_blocks_change_nothing(silence, monkeypatch):
    rng = np.random.default_rng(0)
    lengths = rng.integers(1, 60, 400)
    hazard, in_event = rng.beta(1, 30, (lengths.sum(), 5)), rng.random(lengths.sum()) < 0.002
    policy = Policy(threshold=0.05, gamma=0.3, h_max=8, silence=silence)
    monkeypatch.setattr(parallel, "CORES", 7)
    monkeypatch.setattr(parallel, "_WORK_WORTH_A_PART", 1)
    area = Forecast.from_arrays(hazard, in_event, lengths, 1).curve(policy).auprc

    cuts = np.cumsum(lengths)[:-1]
    stays = [
        Stay(*(part.tolist() for part in parts))
        for parts in zip(np.split(hazard, cuts), np.split(in_event, cuts), strict=True)
    ]
    assert area == pytest.approx(
        brute_force.event_auprc(stays, brute_force.scores_of(stays, 1, policy), 1, silence)
    )


@settings(max_examples=100)
@given(
    st.integers(0, 10**6),
    st.sampled_from([0, 1e-7, 0.01, 0.3, 3]),
    st.sampled_from([np.float32, np.float64]),
    st.sampled_from([0, 0.3, 2, 100]),
    st.sampled_from([0.2, 5, 12, 48]),
    st.booleans(),
)
def test_horizons_that_are_not_read_never_hold_the_score(seed, noise, kind, gamma, h_max, concave):
    """Steps with alike curves, as a model gives them, and some with none or a sudden risk."""
    rng = np.random.default_rng(seed)
    logs = np.cumsum(rng.normal(0, 0.3, 144)) + rng.normal(rng.uniform(-100, -3), 1, (4500, 1))
    hazard = np.exp(logs + rng.normal(0, noise, logs.shape)).clip(max=1).astype(kind)
    hazard[rng.integers(1000, size=3), : rng.integers(145)] = 0
    hazard[rng.integers(1000), rng.integers(144)] = 1
    forecast = Forecast.from_arrays(hazard, np.zeros(4500), [4500], 1 / 12)
    policy = Policy(gamma=gamma, h_max=h_max, concave=concave)
    expected = (forecast.weights(policy)[:, None] * forecast.risk).max(axis=0)
    np.testing.assert_array_equal(forecast.scores(policy), expected)
