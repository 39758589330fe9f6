"""What-if and attribution, against the model run by hand."""

from dataclasses import replace
from itertools import permutations

import numpy as np
import pytest

from dsa_core import InputError, Policy, Review, drivers, what_if
from dsa_core.workbench.edits import parse_edits

POLICY = Policy(threshold=0.05)


def stay_of(review, **values):
    """A review of one stay of 24 h, with these values and no others."""
    cohort = review.cohort.select(np.flatnonzero(review.cohort.timeline.lengths == 24)[:1])
    columns = {name: np.broadcast_to(np.float32(v), 24).copy() for name, v in values.items()}
    cohort = replace(cohort, values=columns, stays=cohort.stays.assign(stay_id="a"))
    return Review.open(review.model, cohort.under(cohort.task))


def at(**by_hour):
    values = np.full(24, np.nan)
    values[[int(hour[1:]) for hour in by_hour]] = list(by_hour.values())
    return values


def test_an_edit_equals_the_model_on_a_stay_that_was_recorded_so(review):
    real = stay_of(review, map=60, lactate=at(h2=1.5, h15=4), heart_rate=110)
    result = what_if(real, "a", 10, "lactate 1.9, MAP 68")
    by_hand = stay_of(
        review, map=[60] * 10 + [68] * 14, lactate=at(h2=1.5, h10=1.9, h15=1.9), heart_rate=110
    )
    np.testing.assert_allclose(result.edited.risk, by_hand.forecast.risk, rtol=1e-4)
    assert (result.edited.risk[:, :10] == real.forecast.risk[:, :10]).all()
    assert (result.edited.alarms(POLICY).state == by_hand.forecast.alarms(POLICY).state).all()
    said = result.as_dict(POLICY)
    assert (said["original"]["hours_in_event"], said["edited"]["hours_in_event"]) == (7, 0)
    assert sum(said["edited"]["pmf"]) == pytest.approx(by_hand.forecast.risk[-1, 10], rel=1e-4)
    assert np.isnan(real.cohort.values["lactate"][10])


def test_an_edit_that_meets_the_definition_has_no_hazard(review):
    result = what_if(stay_of(review, map=80), "a", 5, {"lactate": 2, "map": 65})
    said = result.as_dict(POLICY)
    assert said["edit_meets_definition"]
    assert said["edited"]["hazard"] is said["edited"]["risk"] is None
    # The one lactate holds for 6 h.
    assert np.flatnonzero(result.caused).tolist() == list(range(5, 12))
    assert not what_if(stay_of(review, map=80), "a", 5, "lactate 2, MAP 66").caused.any()


def test_the_definition_applies_where_the_source_brought_the_events():
    review = Review.open("circulatory-5min", "simulated-circulatory-5min", "test")
    timeline = review.cohort.timeline
    quiet = np.setdiff1d(np.arange(timeline.stays), timeline.events.stay)[0]
    result = what_if(review, review.cohort.stays["stay_id"][quiet], 1, "lactate 5, MAP 50")
    assert result.as_dict(POLICY)["edit_meets_definition"]


@pytest.mark.parametrize(
    ("stay", "hours", "text", "message"),
    [
        ("a", 5, "lactat 2", "Did you mean lactate"),
        ("a", 5, "MAP 680", "between 10 and 300 mmHg"),
        ("a", 5, "lactate 18 bpm", "in mmol/L or mg/dL"),
        ("a", 5, "AST 1,200", "could mean 1.2 or 1200"),
        ("a", 5, "lactate 2 MAP 60", "commas"),
        ("a", 5, "MAP", "cannot be read"),
        ("a", 5, "MAP 60, map 70", "twice"),
        ("a", 5, "vasopressor 1", "does not read"),
        ("a", 5, " ", "nothing to change"),
        ("a", 24, "MAP 60", "from hour 0 to 23"),
        ("b", 5, "MAP 60", "no stay b"),
    ],
)
def test_a_bad_edit_is_explained(review, stay, hours, text, message):
    with pytest.raises(InputError, match=message):
        what_if(stay_of(review, map=80), stay, hours, text)


@pytest.mark.parametrize("model", ["circulatory", "circulatory-lightgbm"])
def test_drivers_are_the_shapley_values_and_read_no_later_row(review, model):
    review = Review.open(
        model, review.cohort.select(np.flatnonzero(review.cohort.timeline.lengths == 24))
    )
    values = {"map": np.full(24, 67.0), "lactate": at(h8=6), "heart_rate": np.full(24, 130.0)}
    result = drivers(stay_of(review, **values), "a", 10, pairs=500)
    found = {driver["variable"]: driver for driver in result["drivers"]}

    def risk(present):
        own = {n: v if n in present else v * 0 + found[n]["typical"] for n, v in values.items()}
        return float(stay_of(review, **own).forecast.risk[-1, 10])

    orders = list(permutations(values))
    risks = {s: risk(s) for s in {frozenset(order[:n]) for order in orders for n in range(4)}}
    for name in values:
        before = [frozenset(order[: order.index(name)]) for order in orders]
        exact = np.mean([risks[others | {name}] - risks[others] for others in before])
        assert found[name]["contribution"] == pytest.approx(exact, abs=0.02 * result["output"])
    assert result["drivers"][0]["variable"] == "lactate"
    assert result["output"] == pytest.approx(risks[frozenset(values)], rel=1e-4)
    total = sum(driver["contribution"] for driver in result["drivers"])
    assert result["typical"] + total == pytest.approx(result["output"])

    later = values | {"lactate": at(h8=6, h11=12), "ph": at(h11=7)}
    assert drivers(stay_of(review, **later), "a", 10, pairs=500)["drivers"] == result["drivers"]


@pytest.mark.parametrize(
    ("text", "edits"),
    [
        ("creat 176.84 µmol/L, lactate 18.016 mg/dL", {"creatinine": 2, "lactate": 2}),
        ("HR 120 bpm; FiO2 50%", {"heart_rate": 120, "fio2": 0.5}),
        ("temp 104 F and pH 7,350", {"temperature": 40, "ph": 7.35}),
        ("AST 1,200.5, platelets 150 K/uL", {"ast": 1200.5, "platelets": 150}),
    ],
)
def test_an_edit_takes_the_names_and_units_that_an_import_does(text, edits):
    assert parse_edits(text) == pytest.approx(edits)
