"""Every figure against scikit-learn, dcurves or plain pandas, and the findings on known truths."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy.special import logit
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import (
    average_precision_score,
    brier_score_loss,
    confusion_matrix,
    roc_auc_score,
)

import dsa_core
from dsa_core import Policy, Unit, validate
from tests.validation.conftest import with_known_hazards

POLICY = Policy(threshold=0.15, silence=2)


def steps_of(review, horizon=12):
    """A row for each scored step."""
    timeline, scored = review.cohort.timeline, review.forecast.windows.scored
    columns = {
        "p": review.forecast.risk[horizon - 1].astype(float),
        "y": timeline.distance <= horizon,
        "stay": timeline.by_step(np.arange(timeline.stays)),
        "hours": timeline.hours(),
    }
    return pd.DataFrame(columns)[scored]


def reference(steps, weight=None):
    p, y = steps["p"].to_numpy(), steps["y"].to_numpy()
    line = LogisticRegression(C=np.inf, solver="newton-cholesky", tol=1e-10)
    return {
        "auroc": roc_auc_score(y, p, sample_weight=weight),
        "step_auprc": average_precision_score(y, p, sample_weight=weight),
        "brier": brier_score_loss(y, p, sample_weight=weight),
        "predicted_over_observed": np.average(p, weights=weight) / np.average(y, weights=weight),
        "calibration_slope": line.fit(logit(p)[:, None], y, weight).coef_[0, 0],
    }


def test_each_horizon_matches_scikit_learn(review):
    found = validate(review, POLICY)
    assert [row["hours"] for row in found.by_horizon] == [1, 2, 4, 6, 9, 12]
    for row in [*found.by_horizon, found.figures | {"hours": 12}]:
        expected = reference(steps_of(review, int(row["hours"])))
        assert {name: row[name] for name in expected} == pytest.approx(expected, rel=1e-5)


def test_both_auprcs_are_those_of_evaluate_without_silencing(review):
    policy = Policy(threshold=0.02, gamma=0.5, h_max=12)
    figures, metrics = (
        validate(review, policy.replace(silence=4)).figures,
        review.forecast.metrics(policy),
    )
    assert figures["event_auprc"] == pytest.approx(metrics.event_auprc)
    assert figures["step_auprc"] == pytest.approx(metrics.step_auprc)


@pytest.mark.slow
def test_intervals_are_those_of_a_plain_bootstrap_of_patients(review):
    steps, rng = steps_of(review), np.random.default_rng(1)
    patient = pd.factorize(review.cohort.stays["patient_id"])[0][steps["stay"]]
    size = review.cohort.stays["patient_id"].nunique()
    weights = (np.bincount(rng.integers(size, size=size), minlength=size) for _ in range(200))
    drawn = pd.DataFrame([reference(steps, weight[patient]) for weight in weights])
    intervals = validate(review, POLICY).figures["intervals"]
    for name, values in drawn.items():
        assert intervals[name] == pytest.approx(
            values.quantile([0.025, 0.975]), abs=values.std() * 0.7
        )


@pytest.mark.slow
def test_net_benefit_matches_dcurves_and_the_rates_a_confusion_matrix(review):
    from dcurves import dca

    found, steps = validate(review, POLICY), steps_of(review)
    ours = pd.DataFrame(found.net_benefit)
    data = steps[["p", "y"]].astype(float).reset_index(drop=True)
    theirs = dca(data=data, outcome="y", modelnames=["p"], thresholds=ours["threshold"].tolist())
    model, everyone = (theirs[theirs["model"] == name] for name in ("p", "all"))
    assert ours["model"].tolist() == pytest.approx(model["net_benefit"].tolist())
    assert ours["all"].tolist() == pytest.approx(everyone["net_benefit"].tolist())
    assert ours["avoided"].tolist() == pytest.approx(model["net_intervention_avoided"].tolist())

    row = next(row for row in found.thresholds if row["threshold"] == 0.1)
    (tn, fp), (fn, tp) = confusion_matrix(steps["y"], steps["p"] >= 0.1)
    rates = [tp / (tp + fn), tn / (tn + fp), tp / (tp + fp), tn / (tn + fn)]
    assert [row[n] for n in ("sensitivity", "specificity", "ppv", "npv")] == pytest.approx(rates)


def test_groups_and_recurrences_match_their_own_steps(review):
    found, steps = validate(review, POLICY, by=["insurance"]), steps_of(review)
    alarms = dsa_core.alarms_frame(review, POLICY)
    stays, events = review.cohort.stays, review.cohort.timeline.events
    medicare = next(row for row in found.groups if row["group"] == "Medicare")["figures"]
    first = (
        pd.Series(review.cohort.timeline.hours_at(events.stay, events.onset))
        .groupby(events.stay)
        .min()
    )
    number = pd.Index(stays["stay_id"]).get_indexer(alarms["stay_id"])
    for figures, member in [
        (medicare, lambda stay, _: (stays["insurance"] == "Medicare").to_numpy()[stay]),
        (found.recurrences["later"], lambda stay, hours: hours >= first.reindex(stay).to_numpy()),
    ]:
        expected = reference(steps[member(steps["stay"], steps["hours"].to_numpy())])
        for name in ("auroc", "predicted_over_observed", "brier"):
            assert figures[name] == pytest.approx(expected[name])
        own = alarms[member(number, alarms["time"].to_numpy())]
        assert (figures["alarms"], figures["true_alarms"]) == (len(own), own["true_alarm"].sum())
    assert found.recurrences["later"]["events"] == len(events.stay) - len(first) == 52
    for name in ("events", "caught", "alarms"):
        assert sum(part[name] for part in found.recurrences.values()) == found.figures[name]


def test_months_need_true_dates_and_the_hour_of_the_day_only_a_clock(review):
    unit = Unit(beds=10, occupancy=1)
    shifted = validate(review, POLICY, unit).over_time
    assert "shifted" in shifted["note"]
    assert not shifted["periods"]
    timeline, stays = review.cohort.timeline, review.cohort.stays
    alarms = dsa_core.alarms_frame(review, POLICY).merge(stays[["stay_id", "admitted"]])
    sounded = (alarms["admitted"] + pd.to_timedelta(alarms["time"], "h")).dt.hour.value_counts()
    times = pd.Series(timeline.by_step(stays["admitted"].to_numpy())) + pd.to_timedelta(
        timeline.hours(), "h"
    )
    expected = (10 * sounded / times.dt.hour.value_counts()).fillna(0).sort_index()
    assert [row["alarms"] for row in shifted["hours"]] == pytest.approx(expected.tolist())

    def dated(admitted, **options):
        cohort = replace(review.cohort, stays=stays.assign(admitted=admitted))
        return validate(replace(review, whole=cohort, cohort=cohort), POLICY, **options).over_time

    days = pd.Timestamp("2021-01-01") + pd.to_timedelta(np.arange(140) * 2.5 // 1, "D")
    found = dated(days)
    assert (found["by"], found["hours"]) == ("quarter", [])
    assert [each["period"] for each in found["periods"]] == [f"2021Q{n}" for n in (1, 2, 3, 4)]
    spring = review.forecast.select(np.flatnonzero(days.quarter == 2)).metrics(POLICY)
    assert found["periods"][1]["figures"]["caught"] == spring.caught
    assert len(dated(days, period="month")["periods"]) == 12
    assert "no dates" in dated(pd.NaT)["note"]


@pytest.mark.slow
def test_right_risks_lie_on_the_diagonal_and_wrong_ones_are_flagged(review):
    right = validate(with_known_hazards(review, 6000, lambda logit, _: logit), POLICY)
    assert right.findings[1].answer == "Yes."
    for row in right.calibration_curve[1:] + right.curve_within(6)[1:]:
        assert row["observed"] == pytest.approx(row["predicted"], rel=0.15)
    high = validate(with_known_hazards(review, 6000, lambda logit, _: logit + 0.5), POLICY)
    assert (high.findings[1].standing, high.findings[1].answer) == (
        "poor",
        "No, they are too high.",
    )
    assert all(row["interval"][1] < row["predicted"] for row in high.calibration_curve[2:-5])
    sharp = validate(with_known_hazards(review, 6000, lambda logit, _: 2 * logit + 4), POLICY)
    assert "too extreme" in sharp.findings[1].answer


@pytest.mark.slow
def test_the_group_that_a_model_fails_is_named(review):
    def blind_in_one_unit(logit, stays):
        return np.where(stays["unit"] == "Burns", np.roll(logit, 1), logit)

    units = np.resize(["Burns", "Cardiac", "Medical"], 6000)
    found = validate(with_known_hazards(review, 6000, blind_in_one_unit, unit=units), POLICY)
    assert found.findings[3].answer == "It does worse in 1 of 3 groups."
    assert found.findings[3].evidence.startswith("Unit “Burns”")
    assert found.findings[2].answer == "There is none for this event or data."
