import numpy as np
import pytest

from dsa_core import Cohort, InputError, Model
from dsa_core.data.simulator import simulate_cohort

# The DSA paper's Table 4: positive steps, patients with an event, and events for each of those.
TABLE_4 = {
    "circulatory-5min": (0.043, 0.256, 1.9),
    "ventilation-5min": (0.056, 0.565, 1.5),
    "decompensation": (0.021, 0.083, 1.0),
}


@pytest.mark.parametrize("task", TABLE_4)
def test_prevalences_are_within_a_fifth_of_the_papers(task):
    cohort = simulate_cohort(task, stays=2000, seed=7)
    timeline, horizon = cohort.timeline, cohort.task.horizon
    positive = np.mean(timeline.distance[timeline.scored(horizon)] <= horizon)
    patients = len(set(timeline.events.stay))
    assert (positive, patients / 2000, len(timeline.events.stay) / patients) == pytest.approx(
        TABLE_4[task], rel=0.2
    )
    assert timeline.lengths.max() <= 2016


def test_the_chart_agrees_with_the_definition_and_labs_are_sparse():
    cohort = simulate_cohort("circulatory-5min", stays=200)
    values, in_event = cohort.values, cohort.timeline.in_event
    both = np.isfinite(values["lactate"] + values["map"])
    failing = (values["lactate"] >= 2) & ((values["map"] <= 65) | (values["vasopressor"] == 1))
    np.testing.assert_array_equal(failing[both], in_event[both])
    assert np.isfinite(values["lactate"]).mean() < 0.05 < 0.9 < np.isfinite(values["map"]).mean()


@pytest.mark.slow
@pytest.mark.parametrize("task", TABLE_4)
def test_a_sample_is_its_seeds_and_its_model_is_as_hard_pressed_as_the_papers(task):
    sample, model = Cohort.load(f"simulated-{task}"), Model.load(task)
    again = simulate_cohort(task, sample.timeline.stays, seed=1)
    np.testing.assert_equal(again.timeline.events, sample.timeline.events)
    assert not model.has_seen(sample).any()
    assert 0.5 < model.forecast(sample, "cpu").curve(model.policy).auprc < 0.85
    assert "simulated" in model.caveats(sample)[0]
    assert "simulated" in model.caveats(sample)[1]


def test_one_stay_can_be_simulated_and_too_many_are_refused():
    assert simulate_cohort("decompensation", 1).timeline.stays == 1
    with pytest.raises(InputError, match="50,000"):
        simulate_cohort("decompensation", 10**6)
