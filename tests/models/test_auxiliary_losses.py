from dataclasses import replace

import numpy as np
import pytest
import torch

from dsa_core import Cohort, Model, Settings
from dsa_core.data.tasks import choose_task
from dsa_core.models.features import Encoder
from dsa_core.models.predictors.network.auxiliary import distilling_loss, related_events
from dsa_core.models.predictors.network.batches import Batch
from dsa_core.models.predictors.network.dataset import Dataset


@pytest.fixture(scope="module")
def sample():
    return Cohort.load("mimic-iv-demo")


def test_related_events_look_ahead_within_their_stay_only(sample):
    related, timeline = related_events(Encoder.fit([sample]), sample), sample.timeline
    # Four windows for the event, and then for each of MAP's six states and lactate's.
    drawn = related[:, 4 * 11 : 4 * 12]
    for stay in range(0, timeline.stays, 7):
        measured = ~np.isnan(sample.values["lactate"][timeline.span(stay)])
        expected = [
            [measured[row + 1 : row + 1 + hours].any() for hours in (1, 3, 6, 12)]
            for row in range(len(measured))
        ]
        np.testing.assert_array_equal(drawn[timeline.span(stay)], expected)
    assert related[timeline.in_event, :4].all()


def test_distilling_is_the_cross_entropy_of_the_risk():
    logits = torch.logit(torch.tensor([[[0.1, 0.2, 0.9], [0.5, 0.5, 0.5]]]))
    batch = Batch(*[None] * len(Batch._fields))._replace(
        weight=torch.tensor([[2.0, 2.0]]),
        observed=torch.tensor([[2, 0]]),
        taught=torch.tensor([[[0.25], [0.9]]]),
    )
    expected = -2 * (0.25 * np.log(0.28) + 0.75 * np.log(0.72))
    assert float(distilling_loss(logits, batch, horizon=2)) == pytest.approx(expected)
    by_horizon = batch._replace(taught=torch.tensor([[[0.2, 0.25], [0.9, 0.9]]]))
    first = -2 * (0.2 * np.log(0.1) + 0.8 * np.log(0.9))
    assert float(distilling_loss(logits, by_horizon, 2)) == pytest.approx((first + expected) / 2)


def test_quiet_stays_are_drawn_less_often_and_weigh_more(sample):
    settings, rng = Settings(quiet_stays=0.5), np.random.default_rng(0)
    dataset = Dataset([sample], Encoder.fit([sample]), settings, torch.device("cpu"))
    epochs = [np.concatenate(dataset.batches(settings, rng)) for _ in range(60)]
    eventful = set(sample.timeline.events.stay)
    assert all(eventful < set(stays) for stays in epochs)
    assert np.mean([len(stays) for stays in epochs]) == pytest.approx(1.5 * len(eventful), rel=0.05)
    weights = [float(dataset.take(stays).weight.sum()) for stays in epochs]
    assert np.mean(weights) == pytest.approx(sample.timeline.steps, rel=0.05)


def test_a_fold_validates_on_its_own_stays_with_every_step_weighing_one(sample):
    dataset = Dataset(
        [sample], Encoder.fit([sample]), Settings(quiet_stays=0.5), torch.device("cpu")
    )
    held_out = np.arange(sample.timeline.stays) % 4 == 0
    stays, validation = dataset.fold(held_out)
    assert not stays.lengths[held_out].any()
    weight = validation.take(np.flatnonzero(validation.lengths)).weight
    assert weight.sum() == sample.timeline.lengths[held_out].sum()


def test_a_task_without_elapsed_time_gets_no_clock_from_the_admission_values(sample):
    stays = replace(sample.under(choose_task("sepsis")), values={"age": sample.values["age"]})
    features = Encoder.fit([stays]).encode(stays)[stays.timeline.span(0)]
    assert len(np.unique(features[1:], axis=0)) == 1
    later = replace(sample.timeline, first_hours=sample.timeline.first_hours + 100)
    model = Model.load("sepsis")
    np.testing.assert_array_equal(
        model.predict(sample), model.predict(replace(sample, timeline=later))
    )
