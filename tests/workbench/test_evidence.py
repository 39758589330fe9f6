"""Tuning on splits, comparators, groups, lists and the record."""

from dataclasses import replace

import numpy as np
import pytest

import dsa_core
from dsa_core import Limits, Policy, Review, Unit
from dsa_core.data.cohort import Description
from dsa_core.models.matching import cohorts_for
from dsa_core.support.stores import COHORTS
from dsa_core.timeline import Events, Timeline
from dsa_core.workbench.folds import folds_of
from dsa_core.workbench.news2 import news2, shortcomings

POLICY = Policy(threshold=0.02, gamma=0.5, h_max=12, silence=3)
LIMITS = Limits(max_alarms_per_day=0.5)


def with_stays(cohort, **columns):
    return replace(cohort, stays=cohort.stays.assign(**columns))


@pytest.fixture(scope="module")
def halves(review):
    """The sample, with enough events in each of two splits."""
    return with_stays(review.cohort, split=np.where(review.patients % 2, "validation", "test"))


@pytest.mark.slow
def test_the_search_sees_no_test_stay_and_reports_on_them(review, halves, few_shapes):
    tuning = dsa_core.tune_policy(review.model, halves, LIMITS, silence=0)
    for split, figures in (("validation", tuning.tuned), ("test", tuning.test)):
        metrics = review.model.forecast(halves.split(split)).metrics(tuning.policy)
        assert (figures["caught"], figures["alarms"]) == (metrics.caught, metrics.alarms)
    assert tuning.tuned["alarms_per_day"] <= 0.5

    is_test = halves.timeline.by_step((halves.stays["split"] == "test").to_numpy())
    garbled = {name: np.where(is_test, v[::-1], v) for name, v in halves.values.items()}
    again = dsa_core.tune_policy(review.model, replace(halves, values=garbled), LIMITS, silence=0)
    assert again.policy == tuning.policy
    assert again.test != tuning.test

    record = dsa_core.decision_record(review, tuning.policy, tuning=tuning)
    assert f"Caught {tuning.test['caught']} of {tuning.test['events']} events" in record
    assert "played no part in the search" in record
    by_hand = dsa_core.decision_record(review, tuning.policy.replace(silence=1), tuning=tuning)
    assert "not a test result" in by_hand


@pytest.mark.slow
def test_a_small_cohort_is_tuned_on_every_unseen_stay_and_cross_validated(review, few_shapes):
    tuning = dsa_core.tune_policy(review.model, review.cohort, LIMITS, silence=4, known=review)
    result, folds, forecast = tuning.as_dict(), folds_of(review), review.forecast
    assert result["test"] is result["validation"] is None
    assert result["cross_validated"].keys() == result["unsplit"].keys()
    assert all(len(set(folds[review.patients == each])) == 1 for each in review.patients)
    judged = []
    for fold in range(5):
        found = dsa_core.search(forecast.select(np.flatnonzero(folds != fold)), LIMITS, silence=4)
        judged.append(forecast.select(np.flatnonzero(folds == fold)).metrics(found.policy))
    for name in ("events", "caught", "alarms", "true_alarms"):
        assert result["cross_validated"][name] == sum(getattr(each, name) for each in judged)
    assert "tuned on 140 of them" in review.tuning_note(tuning.policy)
    assert not review.tuning_note(POLICY)
    assert "Cross-validated on 140 stays" in dsa_core.decision_record(review, tuning.policy)


@pytest.mark.slow
def test_the_leaner_policy_has_the_fewest_alarms_that_catch_nearly_as_many(review, few_shapes):
    limits = Limits(max_alarms_per_day=3)
    tuning = dsa_core.tune_policy(review.model, review.cohort, limits, silence=0, known=review)
    least = 0.95 * tuning.tuned["caught"]
    curves = [review.forecast.full_curve(shape) for shape in tuning.search.tried]
    fewest = min(curve.alarms[curve.caught >= least].min() for curve in curves)
    lean = review.forecast.metrics(tuning.leaner.policy)
    assert lean.alarms == fewest < tuning.tuned["alarms"]
    assert lean.caught >= least
    assert tuning.leaner.cross_validated["alarms"] < tuning.cross_validated["alarms"]
    assert "has the fewest alarms" in dsa_core.decision_record(review, tuning.leaner.policy)


def test_hardly_any_events_give_no_test_result(review, few_shapes):
    cohort = review.cohort.select(np.flatnonzero(review.forecast.windows.events_by_stay)[:3])
    tuning = dsa_core.tune_policy(review.model, cohort, Limits(min_lead_hours=13), silence=0)
    result = tuning.as_dict()
    assert result["test"] is result["cross_validated"] is result["leaner"] is None
    assert "not a test result" in result["basis"]
    assert not result["met"]
    assert "cannot be met" in result["verdict"]


def test_a_search_reads_only_the_stays_that_pass_its_filter(review, few_shapes):
    men = review.filtered("sex=Male")
    tuning = dsa_core.tune_policy(review.model, review.whole, LIMITS, silence=0, where=men.where)
    assert tuning.policy == dsa_core.search(men.forecast, LIMITS, silence=0).policy
    assert f"tuned on {men.cohort.timeline.stays} of them" in review.tuning_note(tuning.policy)
    assert not review.filtered("sex=Female").tuning_note(tuning.policy)
    assert "Filter: Sex is Male" in dsa_core.decision_record(review, tuning.policy, tuning=tuning)


def observed(review, **values):
    steps = len(next(iter(values.values())))
    columns = {name: np.array(column, np.float32) for name, column in values.items()}
    return replace(review.cohort, timeline=Timeline.plain(np.array([steps]), 1), values=columns)


@pytest.mark.parametrize(
    ("name", "chart"),
    [
        ("resp_rate", {8: 3, 9: 1, 11: 1, 12: 0, 20: 0, 20.5: 2, 24: 2, 25: 3}),
        ("spo2", {91: 3, 92: 2, 93: 2, 94: 1, 95: 1, 96: 0}),
        ("fio2", {0.21: 0, 0.24: 2}),
        ("sbp", {90: 3, 91: 2, 100: 2, 101: 1, 110: 1, 111: 0, 219: 0, 220: 3}),
        ("heart_rate", {40: 3, 41: 1, 50: 1, 51: 0, 90: 0, 91: 1, 110: 1, 111: 2, 130: 2, 131: 3}),
        ("gcs", {14: 3, 15: 0}),
        ("temperature", {35: 3, 35.1: 1, 36: 1, 36.1: 0, 38: 0, 38.1: 1, 39: 1, 39.1: 2}),
    ],
)
def test_news2_follows_the_chart_at_each_edge(review, name, chart):
    assert news2(observed(review, **{name: list(chart)})).tolist() == list(chart.values())


def test_news2_adds_its_parts_carries_them_forward_and_names_what_it_lacks(review):
    gap = [np.nan] * 14
    cohort = observed(review, sbp=[np.nan, 85, *gap], heart_rate=[95] * 16)
    assert news2(cohort).tolist() == [1] + [4] * 13 + [1, 1]
    lacking = "lacks respiratory rate, SpO₂, air or oxygen, consciousness, temperature,"
    assert lacking in shortcomings(cohort)


def test_comparators_raise_as_many_alarms(review):
    own, *others = rows = dsa_core.comparators(review, POLICY)
    names = ["bedside_rule", "fixed_horizon", "lightgbm", "news2", "time_in_icu"]
    assert [row["name"] for row in others] == names
    for row in others:
        figures = row["figures"]
        assert figures["alarms"] == own["figures"]["alarms"]
        gain = own["figures"]["event_recall"] - figures["event_recall"]
        assert figures["difference"]["event_recall"] == pytest.approx(gain)
    trees = Review.open("circulatory-lightgbm", review.cohort).forecast
    for forecast, row in ((review.forecast, rows[2]), (trees, rows[3])):
        metrics = forecast.metrics(Policy(threshold=row["threshold"], silence=3))
        assert metrics.caught == row["figures"]["caught"]
    assert not rows[-1]["note"]


def test_users_add_their_own_rule_and_model_and_a_filter_holds_for_them(review):
    against = dsa_core.Against(rules=("lactate >= 4",), models=("circulatory",))
    men = review.filtered("sex=Male")
    policy = review.model.policy.replace(silence=3)
    own, _, rule, model, *_ = dsa_core.comparators(men, policy, against=against)
    # The same model under its own priority can only match itself.
    assert model["figures"]["caught"] == own["figures"]["caught"]
    assert model["figures"]["event_auprc"] == own["figures"]["event_auprc"]
    timeline = men.cohort.timeline
    lactate, age = timeline.latest(men.cohort.values["lactate"])
    plain = dsa_core.Forecast(
        ((lactate >= 4) & (age <= 6))[None] * 1.0, timeline, 12, output="score"
    )
    written = plain.metrics(Policy(threshold=1, silence=3))
    assert f"raises {written.alarms} alarms, of which {written.true_alarms} are" in rule["note"]
    assert rule["figures"]["alarms"] == own["figures"]["alarms"]
    for wrong, message in [
        ({"rules": ["troponin_i > 1"]}, "lacks"),
        ({"models": ["x"]}, "not a model"),
    ]:
        with pytest.raises(dsa_core.InputError, match=message):
            dsa_core.comparators(review, POLICY, against=dsa_core.Against(**wrong))


def test_time_in_the_icu_exposes_a_cohort_in_which_only_long_stays_fail(review):
    timeline = review.cohort.timeline
    long = np.flatnonzero(timeline.lengths > 150)
    events = Events.merged(long, np.full(len(long), 150), timeline.lengths[long])
    leaky = Review.open(
        review.model, replace(review.cohort, timeline=replace(timeline, events=events))
    )
    assert (
        "length of stay gives the outcome away" in dsa_core.comparators(leaky, POLICY)[-1]["note"]
    )


def test_a_pinned_policy_lists_the_events_that_change(review):
    other = Policy(threshold=0.35)
    result = dsa_core.against_pinned(review, POLICY, other)
    now, before = (
        set(dsa_core.missed_events(review, p)[["stay_id", "onset"]].itertuples(index=False))
        for p in (POLICY, other)
    )
    assert {(e["stay_id"], e["onset"]) for e in result["gained"]} == before - now
    assert {(e["stay_id"], e["onset"]) for e in result["lost"]} == now - before
    net = len(result["gained"]) - len(result["lost"])
    assert net == review.forecast.metrics(POLICY).caught - review.forecast.metrics(other).caught
    assert result["gained"] + result["lost"]


def test_groups_match_their_own_stays_and_small_ones_are_hidden(review):
    groups = {row["group"]: row["figures"] for row in dsa_core.subgroups(review, POLICY)}
    age, male = (review.cohort.values[n][review.cohort.timeline.starts] for n in ("age", "male"))
    for name, stays in {"Female": male == 0, "65 to 79": (age >= 65) & (age < 80)}.items():
        metrics = review.forecast.select(np.flatnonzero(stays)).metrics(POLICY)
        for figure in ("stays", "events", "event_recall", "alarm_precision", "alarms_per_day"):
            assert groups[name][figure] == pytest.approx(getattr(metrics, figure))
    assert 0 < review.forecast.select(np.flatnonzero(age < 45)).windows.events < 10
    assert groups["Under 45"] is None


def test_the_lists_agree_with_the_metrics_and_point_at_the_right_moment(review):
    metrics, alarms = review.forecast.metrics(POLICY), dsa_core.alarms_frame(review, POLICY)
    assert (len(alarms), alarms["true_alarm"].sum()) == (metrics.alarms, metrics.true_alarms)
    false = alarms[~alarms["true_alarm"]].groupby("stay_id")["time"].agg(["min", "size"])
    listed = dsa_core.false_alarm_stays(review, POLICY).set_index("stay_id")
    assert listed[["time", "false_alarms"]].to_numpy().tolist() == false.to_numpy().tolist()
    missed = dsa_core.missed_events(review, POLICY)
    assert len(missed) == metrics.events - metrics.caught
    for event in missed.itertuples():
        stay, row = review.moment(event.stay_id, event.time)
        step = review.cohort.timeline.starts[stay] + row
        assert review.forecast.scores(POLICY)[step] == event.top_score
        assert review.cohort.timeline.distance[step] == event.onset - event.time


def test_the_record_holds_no_patient_and_users_text_stays_text(review):
    markup = "<script>alert(1)</script>"
    cohort = replace(with_stays(review.cohort, site=markup), name=markup)
    record = dsa_core.decision_record(
        Review.open(review.model, cohort), POLICY, Unit(beds=31), pinned=review.model.policy
    )
    assert "<script" not in record
    assert record.count("&lt;script&gt;") == 2
    assert "31 beds" in record
    assert "SIMULATED" not in record
    assert not any(text in record for text in ("src=", "href=", "url(", "@import"))
    assert not any(name in record for name in cohort.stays[["stay_id", "patient_id"]].stack())


def test_simulated_stays_say_so_in_every_export():
    review = Review.open("decompensation", "simulated-decompensation", "all")
    assert "SIMULATED" in dsa_core.decision_record(review, review.model.policy)
    assert dsa_core.alarms_frame(review, review.model.policy)["simulated"].all()


def test_scaled_features_get_no_news2_ages_edits_or_drivers(review):
    description = review.cohort.description.model_copy(update={"scaled": True})
    cohort = replace(review.cohort, description=description)
    scaled = replace(review, cohort=cohort, whole=cohort)
    news = dsa_core.comparators(scaled, POLICY)[4]
    assert news["figures"] is None
    assert "Does not apply" in news["note"]
    assert {row["group"] for row in dsa_core.subgroups(scaled, POLICY)} == {
        "Not recorded",
        "MIMIC-IV",
    }
    stay = review.cohort.stays["stay_id"][0]
    for ask in (
        lambda: dsa_core.what_if(scaled, stay, 1, "MAP 70"),
        lambda: dsa_core.drivers(scaled, stay, 1),
    ):
        with pytest.raises(dsa_core.InputError, match="do not apply"):
            ask()


def test_a_model_knows_the_cohorts_that_fit_it():
    assert cohorts_for(
        dsa_core.Model.load("circulatory-5min").card, COHORTS.described(Description.of)
    ) == {"simulated-circulatory-5min": True}
    assert (
        cohorts_for(dsa_core.Model.load("sepsis").card, COHORTS.described(Description.of))[
            "mimic-iv-demo"
        ]
        is False
    )
