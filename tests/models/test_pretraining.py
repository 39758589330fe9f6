from dataclasses import replace

import numpy as np
import pytest
import torch

from dsa_core import Cohort, InputError, Model, Settings, fit
from dsa_core.curves import logit_of, risk_of
from dsa_core.data.rules import Rule
from dsa_core.data.tasks import task_from_rule
from dsa_core.models.features import Encoder, measured_per_day
from dsa_core.models.membership import apart_from_tests
from dsa_core.models.predictors.blend import blended
from dsa_core.models.predictors.network import Ensemble
from dsa_core.models.pretraining import training
from dsa_core.models.pretraining.pretrained import Pretrained
from dsa_core.models.pretraining.random_rules import RandomRules, form_of
from dsa_core.models.starts import default_start, open_start, settings_from


@pytest.fixture(scope="module")
def sample():
    return Cohort.load("mimic-iv-demo")


@pytest.fixture(scope="module")
def pretrained():
    return Pretrained.load()


def untrained(pretrained, cohort, encoder=None):
    """The hazards of the pretrained network as it is."""
    encoder = encoder or Encoder.fit([cohort], slots=True)
    members = torch.nn.ModuleList([pretrained.network_for(encoder)])
    return Ensemble(encoder, pretrained.description.settings, members).predict(cohort, "cpu")


def test_any_rule_fills_the_same_inputs_from_the_past_alone(sample):
    stays = sample.select(np.arange(12))
    encoder = Encoder.fit([sample], slots=True)
    per_day = measured_per_day([sample], encoder.variables)
    rules = RandomRules(encoder.distributions, per_day, np.random.default_rng(0))
    later = stays.timeline.hours() > 20
    garbled = {name: np.where(later, each[::-1], each) for name, each in stays.values.items()}
    for _ in range(30):
        under = replace(encoder, task=encoder.task.model_copy(update={"rule": rules.draw()}))
        features = under.encode(stays)
        assert features.shape[1] == encoder.width
        assert np.isfinite(features).all()
        blind = under.encode(replace(stays, values=garbled))
        np.testing.assert_array_equal(blind[~later], features[~later])


def test_a_rule_on_a_hidden_variable_is_no_input(sample):
    task = task_from_rule("vent", "ventilated", hidden_inputs=("ventilated",))
    encoder = Encoder.fit([sample.under(task)], slots=True)
    without = {name: each for name, each in sample.values.items() if name != "ventilated"}
    np.testing.assert_array_equal(
        encoder.encode(sample), encoder.encode(replace(sample, values=without))
    )


def test_a_form_ignores_limits_and_nothing_else():
    same, *others = (
        form_of(Rule.parse(text))
        for text in (
            "map < 50 for 1 h",
            "map > 55 for 1 h",
            "map <= 55 for 2 h",
            "sbp <= 55 for 1 h",
        )
    )
    assert form_of(Rule.parse("map <= 55 for 1 h")) == same
    assert same not in others


def test_the_pretrained_network_foresees_a_rule_that_it_never_saw(sample, pretrained):
    rule = "map <= 55 for 1 h"
    assert rule in pretrained.description.never
    cohort = sample.under(task_from_rule("low", rule))
    assert not pretrained.membership.overlap(cohort).seen.any()
    scored = cohort.timeline.scored(12)
    risk, came = (
        risk_of(untrained(pretrained, cohort))[-1][scored],
        cohort.timeline.distance[scored] <= 12,
    )
    assert risk[came].mean() > 2.5 * risk[~came].mean()
    assert 0.5 < risk.mean() / came.mean() < 2


def test_the_order_of_the_variables_and_a_new_one_change_nothing_at_first(sample, pretrained):
    stays = sample.select(np.arange(20))
    values = dict(reversed(stays.values.items())) | {"our_score": stays.values["map"]}
    np.testing.assert_allclose(
        untrained(pretrained, replace(stays, values=values)),
        untrained(pretrained, stays),
        atol=1e-5,
    )


def test_a_blend_is_the_mean_in_log_odds_and_keeps_the_networks_timing():
    rng = np.random.default_rng(0)
    hazards, risk = rng.uniform(0, 0.2, (50, 6)), rng.uniform(0, 1, 50)
    mixed = blended(hazards, risk, 0.3)
    expected = 0.7 * logit_of(risk_of(hazards)[-1]) + 0.3 * logit_of(risk)
    np.testing.assert_allclose(logit_of(risk_of(mixed)[-1]), expected, atol=1e-9)
    ratio = np.log1p(-mixed) / np.log1p(-hazards)
    np.testing.assert_allclose(ratio, np.broadcast_to(ratio[:, :1], ratio.shape))


def test_only_hourly_measurements_start_from_it_unasked(sample):
    assert default_start([sample]).name == "pretrained"
    assert default_start([Cohort.load("simulated-circulatory-5min")]) is None


def test_a_stay_that_is_tested_under_another_id_is_not_trained_on(sample):
    ids = "x" + sample.stays["stay_id"]
    other = replace(sample, stays=sample.stays.assign(stay_id=ids, patient_id=ids, split="train"))
    own, kept = apart_from_tests([sample, other])
    assert own is sample
    assert set(ids) - set(kept.stays["stay_id"]) == set(ids[sample.stays["split"] == "test"])
    assert apart_from_tests([other], [sample])[0].timeline.stays < 10


@pytest.mark.slow
def test_train_chooses_by_cross_validation_and_never_reads_a_test_stay(dsa, sample, tmp_path):
    few = sample.select(np.arange(70))
    test = few.timeline.by_step((few.stays["split"] == "test").to_numpy())
    assert test.any()
    garbled = {name: np.where(test, each[::-1], each) for name, each in few.values.items()}
    few.save(tmp_path / "few")
    words = "--from", "pretrained", "--epochs", 1, "--out", tmp_path / "m"
    assert "The network is pretrained" in dsa("train", tmp_path / "few", *words).stdout
    model = Model.load(tmp_path / "m")
    assert model.predict(sample).shape == (sample.timeline.steps, 12)
    assert model.card.cross_validated["stays"] == (few.stays["split"] != "test").sum()
    assert model.has_seen(few).tolist() == (few.stays["split"] != "test").tolist()

    start = open_start("pretrained")
    settings = settings_from(start, few.task, epochs=1)
    again = fit([replace(few, values=garbled)], settings, base=start, device="cpu")
    assert (again.identity, again.policy.threshold) == (model.identity, model.policy.threshold)


def test_too_few_patients_with_an_event_are_refused(sample):
    rare = sample.under(task_from_rule("rare", "heart_rate > 175"))
    with pytest.raises(InputError, match="event to learn from"):
        fit([rare])


@pytest.mark.slow
def test_a_network_that_is_pretrained_here_is_stored_and_learns(dsa, tmp_path, monkeypatch):
    for name, value in {"_RULES_AT_ONCE": 4, "_VALIDATION_RULES": 4, "_STAYS_A_RULE": 16}.items():
        monkeypatch.setattr(training, name, value)
    monkeypatch.setattr(training, "USABLE_CORES", 1)
    dsa("pretrain", "mimic-iv-demo", "--updates", 40, "--device", "cpu", "--out", tmp_path / "p")
    own = open_start(tmp_path / "p")
    losses = own.description.validation_loss
    assert losses[-1] < losses[0]
    sample = Cohort.load("mimic-iv-demo")
    assert (
        own.membership.overlap(sample).seen.tolist() == (sample.stays["split"] == "train").tolist()
    )


@pytest.mark.slow
def test_a_student_follows_its_teacher(sample):
    teacher, small = Model.load("circulatory"), {"hidden": 16, "epochs": 4}
    alone, taught = (
        fit([sample], Settings(**small, distilling=weight), teachers=teachers, device="cpu")
        for weight, teachers in ((0, []), (30, [teacher]))
    )
    wanted = teacher.forecast(sample).risk[-1]
    errors = [np.abs(model.forecast(sample).risk[-1] - wanted).mean() for model in (taught, alone)]
    assert errors[0] < errors[1]
    assert len(taught.membership.seen) > len(teacher.membership.seen)
    with pytest.raises(InputError, match="needs a weight"):
        fit([sample], Settings(**small), teachers=[teacher])


def test_a_model_of_another_event_serves_as_the_pretrained_network(sample):
    other = sample.with_event("low", "map <= 55")
    assert isinstance(open_start("circulatory-drugs", sample), Model)
    start, model = open_start("circulatory-drugs", other), Model.load("circulatory-drugs")
    network = getattr(model.predictor, "network", model.predictor)
    np.testing.assert_allclose(
        untrained(start, sample, network.encoder), network.predict(sample, "cpu"), atol=1e-6
    )
    with pytest.raises(InputError, match="learned another event"):
        fit([other], base=open_start("circulatory", other))
