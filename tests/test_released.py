"""What a released version stored still opens, whole. `released/` was written by those versions."""

import json
import shlex
from pathlib import Path

import numpy as np
import pytest

from dsa_core import Cohort, Model, Policy, fit
from dsa_core.models.settings import fine_tuning, settings_for
from dsa_core.study.results import Study

FORMAT_1 = Path(__file__).with_name("released") / "format-1"


@pytest.mark.parametrize("name", ["network", "trees"])
def test_a_model_predicts_what_it_did_even_after_it_is_saved_again(name, tmp_path):
    cohort, model = Cohort.load(FORMAT_1 / "cohort"), Model.load(FORMAT_1 / name)
    expected = json.loads((FORMAT_1 / "predictions.json").read_text())[name]
    model.save(tmp_path / "again")
    for each in (model, Model.load(tmp_path / "again")):
        np.testing.assert_allclose(each.predict(cohort, "cpu")[5::97, -1], expected, rtol=1e-5)
        assert each.card.data == model.card.data


def test_a_networks_command_still_builds_that_network_and_it_can_be_fine_tuned(dsa, tmp_path):
    model = Model.load(FORMAT_1 / "network")
    rebuilt = dsa.json(*shlex.split(model.card.command)[1:], "--out", tmp_path / "m")
    assert rebuilt["settings"] == model.card.settings.model_dump()
    tuned = fit(
        [Cohort.load("mimic-iv-demo")], fine_tuning(model.card.settings, epochs=1), base=model
    )
    assert tuned.card.settings.cell == "gru"


def test_a_policy_opens():
    policy = Policy.load(FORMAT_1 / "policy.json")
    assert policy == Policy(threshold=0.1, gamma=0.5, h_max=24, silence=4, made_for="network")


def test_a_study_keeps_the_settings_that_resume_it():
    plan = Study.load("circulatory").plan
    assert plan.settings == settings_for(plan.task, "small")
