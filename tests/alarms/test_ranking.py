"""Every resample's areas against scikit-learn, with the resample's weights."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.metrics import average_precision_score, brier_score_loss, roc_auc_score

from dsa_core import Forecast, Policy
from dsa_core.alarms.agreement import agreement, agreement_by_stay
from dsa_core.alarms.bootstrap import Resamples
from dsa_core.alarms.ranking import Ranking
from dsa_core.alarms.report import report


def random_forecast(seed, levels, stays=40):
    rng = np.random.default_rng(seed)
    lengths = rng.integers(1, 30, stays)
    in_event = rng.random(lengths.sum()) < 0.05
    hazard = rng.integers(levels, size=(lengths.sum(), 1)).repeat(4, axis=1) / levels / 4
    forecast = Forecast.from_arrays(hazard, in_event, lengths, 1, censored=rng.random(stays) < 0.2)
    return forecast, rng.integers(30, size=stays)


@settings(max_examples=25)
@given(st.integers(0, 10**6), st.sampled_from([1, 3, 40, 10**6]), st.integers(1, 4))
def test_each_draw_is_that_of_its_resampled_patients(seed, levels, within):
    forecast, patients = random_forecast(seed, levels)
    windows, timeline, risk = forecast.windows, forecast.timeline, forecast.risk[within - 1]
    resamples, cuts = (
        Resamples.of(patients),
        [-1, *np.quantile(risk, [0.3, 0.9], method="lower"), 2],
    )
    sweep = Ranking.of(risk, windows, within).sweep(resamples, cuts)
    means = agreement(agreement_by_stay(risk, windows, within), resamples)
    scored = timeline.scored(4)
    p, y = risk[scored], timeline.distance[scored] <= within
    for draw in (0, 1, 1000):
        copies = resamples.weights[resamples.patient, draw].astype(int)
        weight = timeline.by_step(copies)[scored]
        expected = {
            "auroc": roc_auc_score(y, p, sample_weight=weight),
            "step_auprc": average_precision_score(y, p, sample_weight=weight),
            "brier": brier_score_loss(y, p, sample_weight=weight),
            "predicted_over_observed": (weight @ p) / (weight @ y),
        }
        found = {name: (sweep.areas | means)[name][draw] for name in expected}
        assert found == pytest.approx(expected)
        assert sweep.true[:, draw].tolist() == [weight[y & (p >= cut)].sum() for cut in cuts]
        assert sweep.false[:, draw].tolist() == [weight[~y & (p >= cut)].sum() for cut in cuts]
        if within == 4:
            resampled = forecast.select(np.repeat(np.arange(timeline.stays), copies))
            area = resampled.curve(Policy()).auprc
            assert sweep.areas["event_auprc"][draw] == pytest.approx(area)


def test_a_report_has_intervals_around_its_values():
    forecast, patients = random_forecast(1, 10**6, stays=200)
    result = report(forecast, Policy(threshold=0.3), patients=patients)
    for name in ("event_auprc", "step_auprc", "event_recall", "alarm_precision"):
        low, high = result["intervals"][name]
        assert low < result[name] < high
    assert not report(forecast, Policy(silence=3), patients=patients)["intervals"]["event_auprc"]
