"""What a released version stored still opens, whole. `released/` was written by those versions."""

import json
import shlex
import shutil
from pathlib import Path

import numpy as np
import pytest
import safetensors.numpy

from dsa_core import Cohort, InputError, Model, Policy, Review, fit
from dsa_core.data.mapping import Mapping
from dsa_core.data.simulator import simulate_cohort
from dsa_core.data.tasks import choose_task
from dsa_core.data.tasks.released import upgraded_task
from dsa_core.models.settings import fine_tuning, settings_for
from dsa_core.study.results import Study
from dsa_core.study.running import run_study

FORMAT_1, FORMAT_2 = (Path(__file__).with_name("released") / f"format-{n}" for n in (1, 2))


@pytest.mark.parametrize("folder", [FORMAT_1, FORMAT_2], ids=["1", "2"])
@pytest.mark.parametrize("name", ["network", "trees"])
def test_a_model_predicts_what_it_did_even_after_it_is_saved_again(folder, name, tmp_path):
    cohort, model = Cohort.load(FORMAT_1 / "cohort"), Model.load(folder / name)
    expected = json.loads((folder / "predictions.json").read_text())[name]
    model.save(tmp_path / "again")
    for each in (model, Model.load(tmp_path / "again")):
        np.testing.assert_allclose(each.predict(cohort, "cpu")[5::97, -1], expected, rtol=1e-5)
        assert (each.card.data, each.identity) == (model.card.data, model.identity)
        assert each.card.task == choose_task("circulatory")
        assert each.has_seen(Cohort.load("mimic-iv-demo")).sum() > 50
    assert list(safetensors.numpy.load_file(tmp_path / "again/training.safetensors")) == [
        "quantiles"
    ]


@pytest.mark.parametrize("folder", [FORMAT_1, FORMAT_2], ids=["1", "2"])
def test_variables_in_another_order_are_noticed(folder, tmp_path):
    Model.load(folder / "network").save(tmp_path / "new")
    for model in (shutil.copytree(folder / "network", tmp_path / "old"), tmp_path / "new"):
        card = json.loads((model / "card.json").read_text())
        card["variables"].reverse()
        (model / "card.json").write_text(json.dumps(card))
        with pytest.raises(InputError, match="does not fit the weights"):
            Model.load(model)


@pytest.mark.slow
def test_a_networks_command_still_builds_that_network_and_it_can_be_fine_tuned(dsa, tmp_path):
    model = Model.load(FORMAT_1 / "network")
    rebuilt = dsa.json(*shlex.split(model.card.command)[1:], "--out", tmp_path / "m")
    assert rebuilt["settings"] == model.card.settings.model_dump()
    tuned = fit(
        [Cohort.load("mimic-iv-demo")], fine_tuning(model.card.settings, epochs=1), base=model
    )
    assert tuned.card.settings.cell == "gru"


def test_a_policy_a_mapping_and_a_vendors_score_open():
    policy = Policy.load(FORMAT_1 / "policy.json")
    assert policy == Policy(threshold=0.1, gamma=0.5, h_max=24, silence=4)
    assert policy.made_for == "network"
    mapping = Mapping.load(FORMAT_1 / "mapping.json")
    assert (mapping.names, mapping.units) == ({"Puls": "heart_rate"}, {"Temp": "°F"})
    metrics = Review.open("score", FORMAT_1 / "scores").forecast.metrics(Policy(threshold=40))
    assert (metrics.events, metrics.caught, metrics.alarms) == (14, 12, 53)


def test_a_stored_task_gains_what_was_kept_in_code_and_keeps_what_it_had():
    stored = {"name": "ventilation", "event": "intubation", "scored_from_hours": 1}
    upgraded = upgraded_task(stored)
    assert upgraded["lengthscale"] == 50
    assert stored.items() <= upgraded.items()


def test_a_study_keeps_the_settings_that_resume_it():
    plan = Study.load(FORMAT_1 / "study").plan
    assert plan.settings == settings_for(plan.task, "small")


@pytest.mark.slow
def test_a_study_resumes(tmp_path):
    stored, cohort = Study.load(FORMAT_2 / "study"), simulate_cohort("decompensation", 300, 1)
    folder = shutil.copytree(FORMAT_2 / "study", tmp_path / "study")
    settings = settings_for(cohort.task, "small", hidden=4, epochs=1)
    resumed = run_study(cohort, folder, settings, seeds=2, variants=["eep"], jobs=1, device="cpu")
    assert [run.seed for run in resumed.runs] == [0, 1]
    assert resumed.runs[0] == stored.runs[0]
