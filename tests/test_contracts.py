"""One set of checks for every source, predictor and task, and for those of another package."""

import json
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

import dsa_core
from dsa_core import Cohort, InputError, Limits, Model, Policy, Review, fit, import_cohort
from dsa_core.data.simulator import simulate_cohort
from dsa_core.data.source import SOURCES
from dsa_core.data.tasks import choose_task, known_tasks
from dsa_core.models.predictor import PREDICTORS
from dsa_core.models.settings import settings_for
from dsa_core.ui.icu.messages import State
from dsa_core.ui.icu.panel import settle_policy
from dsa_core.ui.icu.visit import Visit
from dsa_core.ui.replay import answers
from dsa_core.ui.replay.messages import Request
from dsa_core.workbench import rivals
from tests.data.examples import EXAMPLES

PLUGIN = Path(__file__).with_name("plugin")
TINY = {"preset": "small", "hidden": 4, "epochs": 1}


def trained(cohort, **settings):
    """A small model. The stays with an event are dealt into the splits, so that each has some."""
    order = np.argsort(~np.isin(np.arange(cohort.timeline.stays), cohort.timeline.events.stay))
    split = np.array(["train", "validation", "test"])[np.argsort(order) % 3]
    stays = cohort.stays.assign(split=split, patient_id=cohort.stays["stay_id"])
    cohort = replace(cohort, stays=stays)
    return fit([cohort], settings_for(cohort.task, **TINY | settings), device="cpu"), cohort


def check(model, cohort, folder):
    """Save, replay, what-if, explain, tune and record."""
    cohort.save(folder / "cohort")
    model.save(folder / "model")
    review = Review.open(folder / "model", folder / "cohort", "all", "cpu")
    forecast, timeline = review.forecast, review.cohort.timeline
    np.testing.assert_array_equal(forecast.risk, model.forecast(cohort, "cpu").risk)
    assert review.model.identity == model.identity
    assert forecast.output == model.predictor.output
    assert len(forecast.risk) == (1 if forecast.single_score else cohort.task.horizon)

    later = timeline.hours() > 10
    garbled = {name: np.where(later, each[::-1], each) for name, each in cohort.values.items()}
    blind = model.forecast(replace(review.cohort, values=garbled), "cpu")
    np.testing.assert_allclose(blind.risk[:, ~later], forecast.risk[:, ~later], rtol=1e-5)

    state = State()
    policy, raised, panel = settle_policy(review, state)
    visit = Visit(review, state, policy, raised, False, True, [], {})
    replay = answers.answer(visit, Request())
    json.dumps([panel, replay], allow_nan=False)
    assert len(replay["stay"]["outlooks"]) in timeline.lengths

    if not cohort.description.scaled:
        name = model.card.variables[0]
        value = float(np.nanmedian(cohort.values[name]))
        edited = dsa_core.what_if(review, state.stay, state.hours, f"{name} {value:.4f}")
        assert edited.stay.values[name][edited.row] == pytest.approx(value, abs=1e-3)
    if model.predictor.encoder.distributions:
        found = dsa_core.drivers(review, state.stay, state.hours, pairs=1)
        total = found["typical"] + sum(each["contribution"] for each in found["drivers"])
        assert total == pytest.approx(found["output"])

    tuning = dsa_core.tune_policy(
        review.model, cohort, Limits(min_recall=0.5), silence=0, known=review
    )
    assert tuning.tuned["event_recall"] >= 0.5
    tuning.policy.save(folder / "policy.json")
    record = dsa_core.decision_record(review, Policy.load(folder / "policy.json"))
    assert "at least 50% of events caught" in record


@pytest.fixture(autouse=True)
def no_baseline(monkeypatch):
    """The shipped baselines have tests of their own, and take longer than all of this."""
    monkeypatch.setattr(rivals, "_baseline", lambda _: rivals.Rival("lightgbm", "LightGBM", None))


@pytest.mark.slow
@pytest.mark.parametrize("name", SOURCES)
def test_every_source(name, tmp_path):
    cohort = import_cohort(name, *EXAMPLES[name](tmp_path / "files"))
    own = cohort.description.own_score
    check(
        *((Model.of_score(cohort), cohort) if own else trained(cohort, objective="eep")), tmp_path
    )


@pytest.mark.slow
@pytest.mark.parametrize("name", known_tasks())
def test_every_task(name, tmp_path):
    task = choose_task(name)
    if task.step_hours < 1:
        cohort = simulate_cohort(name, 12)
    else:
        sample = Cohort.load("mimic-iv-demo")
        cohort = sample.under(task) if task.rule else sample.described(task=task, labels=(name,))
    check(*trained(cohort), tmp_path)


@pytest.mark.slow
@pytest.mark.parametrize("name", PREDICTORS)
def test_every_predictor(name, tmp_path):
    cohort = import_cohort("scores", *EXAMPLES["scores"](tmp_path))
    try:
        model, cohort = trained(Cohort.load("mimic-iv-demo"), predictor=name)
    except InputError:
        model = Model.of_score(cohort)
    assert isinstance(model.predictor, PREDICTORS[name])
    check(model, cohort, tmp_path)


@pytest.fixture
def plugin(tmp_path, monkeypatch):
    """Installs the folder `plugin` as pip would, with entry points."""
    (installed := tmp_path / "site/plugin-1.0.dist-info").mkdir(parents=True)
    (installed / "METADATA").write_text("Name: plugin\nVersion: 1.0\n")
    (installed / "entry_points.txt").write_text(
        "[dsa.sources]\nwaves = waves_source\n[dsa.predictors]\nlinear = linear_predictor\n"
    )
    for folder in (installed.parent, PLUGIN):
        monkeypatch.syspath_prepend(folder)
    yield
    del SOURCES._entries["waves"], PREDICTORS._entries["linear"]
    del sys.modules["waves_source"], sys.modules["linear_predictor"]


@pytest.mark.slow
def test_an_event_is_one_file_and_a_format_or_a_predictor_one_module(plugin, dsa, tmp_path):
    np.savetxt(tmp_path / "phases.txt", np.linspace(0, 3, 60))
    cohort, model, task = tmp_path / "c", tmp_path / "m", PLUGIN / "hypoxaemia.toml"
    report = dsa.json("import", "waves", tmp_path / "phases.txt", "--task", task, "--out", cohort)
    assert report["events"] >= 60
    dsa("train", cohort, "--predictor", "linear", "--out", model)
    assert dsa.json("evaluate", model, cohort)["event_auprc"] > 0.9

    moment = "--stay", "w0", "--time", 15
    drivers = dsa.json("explain", model, cohort, *moment)["drivers"]
    assert {each["label"] for each in drivers} == {"Pulse oximetry", "tremor"}
    assert dsa.json("what-if", model, cohort, "Tremor -1", *moment)["edits"] == {"tremor": -1}
    assert dsa.json("what-if", model, cohort, "SpO2 85%", *moment)["edit_meets_definition"]
    check(Model.load(model), Cohort.load(cohort), tmp_path)


def test_nothing_depends_on_a_tasks_name_or_wording():
    task = choose_task("ventilation")
    reworded = task.model_copy(update={"name": "tube", "event": "intubation", "definition": ""})
    assert settings_for(reworded) == settings_for(task)
    assert settings_for(task).lengthscale == 50


@pytest.mark.slow
def test_a_score_with_a_horizon_of_one_step_is_no_risk_curve(tmp_path):
    cohort = import_cohort("scores", *EXAMPLES["scores"](tmp_path), horizon_hours=1)
    review = Review.open("score", cohort)
    assert list(dsa_core.alarms_frame(review, review.model.policy))[:4] == [
        *("stay_id", "time", "score", "true_alarm")
    ]
    with pytest.raises(InputError, match="needs a hazard for each horizon"):
        review.forecast.scores(Policy(gamma=1, h_max=4))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("horizon_hours = ", "not valid TOML"),
        ("horizon = 6", "horizon: Extra inputs"),
        ("horizon_hours = 1.5", "multiple of 1 h"),
        ('rule = "map <= low"', "at character 8"),
    ],
)
def test_a_mistake_in_a_task_file_is_named(tmp_path, text, message):
    (tmp_path / "mine.toml").write_text(text)
    with pytest.raises(InputError, match=rf"mine\.toml.*{message}"):
        choose_task(str(tmp_path / "mine.toml"))
