"""A cohort under another event: by import, by command and from Python, with any model."""

import gc
import shlex
import tracemalloc
from dataclasses import replace

import numpy as np
import pytest

from dsa_core import Cohort, InputError, Model, Review, import_cohort, task_from_rule, what_if
from dsa_core.data.rules import Rule, bedside_score
from dsa_core.data.tasks import Task, choose_task
from dsa_core.data.tasks.released import upgraded_task
from dsa_core.data.tasks.saving import save_task
from dsa_core.reporting.imports import import_report
from dsa_core.ui.icu.messages import Accepted, State
from dsa_core.ui.icu.picks import settle_picks
from dsa_core.ui.rule_editor import answers
from dsa_core.ui.rule_editor.messages import Request

SAMPLE, RULE = "mimic-iv-demo", "spo2 < 92 for 1 h"


@pytest.fixture(scope="module")
def stays():
    return Cohort.load(SAMPLE)


@pytest.fixture
def export(tmp_path):
    """Two stays. The first has a tremor at hours 3 to 5, and at 9."""
    tremor = {3: 5, 4: 5, 5: 6, 9: 7}
    rows = [
        f"{stay},{hour},{80 + hour},{tremor.get(hour, 0) * (stay == 'a')},{hour / 20}"
        for stay in "ab"
        for hour in range(12)
    ]
    (tmp_path / "rows.csv").write_text("\n".join(["stay_id,time,hr,Tremor,score", *rows]))
    return tmp_path / "rows.csv"


def spans(cohort):
    return np.transpose(cohort.timeline.events).tolist()


@pytest.mark.slow
def test_an_import_finds_events_by_a_rule_on_a_hospitals_own_variable(dsa, export, tmp_path):
    words = "import", "table", export, "--task", "shaking", "--out", tmp_path / "c", "--rule"
    assert "at character 13" in dsa.error(*words, "hr > 60 and tremr > 4")
    report = dsa.json(*words, "hr > 60 and tremor > 4", "--merge-hours", 3)
    assert (report["events"], report["stays_with_events"]) == (1, 1)
    cohort = Cohort.load(tmp_path / "c")
    assert spans(cohort) == [[0, 3, 10]]
    assert "--rule 'heart_rate > 60 and tremor > 4' --merge-hours 3" in cohort.description.command
    assert spans(cohort.with_event("x", "tremor > 4")) == [[0, 3, 6], [0, 9, 10]]
    assert spans(cohort.with_event("x", "tremor > 6", first_only=True)) == [[0, 9, 12]]
    with pytest.raises(InputError, match="needs Lactate"):
        import_cohort("table", [export], "x", rule="hr > 60 or lactate > 2")


def test_a_vendors_score_is_judged_against_a_rule_only_while_it_is_fresh(export):
    export.write_text(export.read_text().replace("a,0,80,0,0.0", "a,0,80,0,"))
    cohort = import_cohort("scores", [export], "shaking", rule="tremor > 4")
    review = Review.open("score", cohort.with_event("fast", "hr > 88"))
    assert spans(review.cohort) == [[0, 9, 12], [1, 9, 12]]
    assert np.flatnonzero(~review.cohort.timeline.eligible).tolist() == [0]


def test_a_rule_is_not_replaced_by_the_sources_label_of_that_name(stays):
    assert len(spans(stays.with_event("death"))) == 12
    assert spans(stays.with_event("death", RULE)) == spans(stays.with_event("other", RULE))
    with pytest.raises(InputError, match="carries no sepsis label"):
        stays.with_event("sepsis")
    without = replace(stays, values={n: v for n, v in stays.values.items() if n != "vasopressor"})
    with pytest.raises(InputError, match="needs Vasopressor running"):
        without.with_event("circulatory-drugs")


@pytest.mark.slow
def test_any_model_is_judged_against_a_stored_cohorts_new_event(dsa, stays, tmp_path):
    out = tmp_path / "c"
    found = dsa.json("event", SAMPLE, "--task", "hypoxaemia", "--rule", RULE, "--out", out)
    cohort = Cohort.load(out)
    assert spans(cohort) == spans(stays.with_event("x", RULE))
    again = shlex.split(cohort.description.command.splitlines()[-1])[1:]
    assert dsa.json(*again)["events"] == found["events"] > 50

    # The sample has no sepsis label, and is imported for the task of the other model.
    for model in ("sepsis", "ventilation"):
        judged = dsa.json("evaluate", model, out, "--split", "all")
        assert judged["events"] == found["counted_events"]
        assert any("learned another event" in text for text in judged["notes"])
    direct = dsa.json("evaluate", model, SAMPLE, "--split", "all", "--task", "x", "--rule", RULE)
    assert direct["event_auprc"] == judged["event_auprc"]

    dsa("train", out, "--preset", "small", "--epochs", 1, "--out", tmp_path / "m")
    assert not any("learned another" in c for c in Review.open(tmp_path / "m", out).caveats)


def test_another_event_changes_no_output_of_the_model(stays):
    model, few = Model.load("circulatory"), stays.select(np.arange(5))
    kidney = few.with_event("kidney")
    np.testing.assert_array_equal(model.predict(kidney, "cpu"), model.predict(few, "cpu"))
    judged = model.adapt(kidney)
    assert (judged.task.name, judged.task.horizon_hours) == ("kidney", 12)
    assert "learned another event" in model.caveats(judged)[0]
    redefined = model.adapt(few.with_event("circulatory", "map <= 55"))
    assert "learned another definition" in model.caveats(redefined)[0]
    same = model.adapt(few.with_event("shock", "map <= 65 and lactate >= 2"))
    assert model.caveats(same) == model.caveats(few)


def test_the_pages_keep_a_model_that_was_picked_for_another_event():
    before = Accepted(model="circulatory", cohort=SAMPLE)
    state = State(model="sepsis", cohort=SAMPLE, event="kidney", accepted=before)
    settle_picks(state, [])
    assert (state.model, state.cohort, state.event) == ("sepsis", SAMPLE, "kidney")
    state, notices = State(event="../kidney.toml"), []
    settle_picks(state, notices)
    assert (state.event, len(notices)) == ("", 1)


def test_what_if_follows_the_rule(stays):
    simulated = Cohort.load("simulated-circulatory-5min").select(np.array([0]))
    review = Review.open("circulatory-5min", simulated, "all", "cpu")
    stay = simulated.stays["stay_id"][0]
    hours = review.cohort.timeline.hours()[~review.cohort.timeline.in_event][6]
    for edits, under_way in {"lactate 4, vasopressor 1": True, "vasopressor off": False}.items():
        said = what_if(review, stay, hours, edits).as_dict(review.model.policy)
        assert said["edit_meets_definition"] == said["edited"]["in_event"] == under_way

    cohort = stays.select(np.array([0])).with_event("x", "hr > 200 for 2 h")
    review = Review.open("circulatory", cohort, "all", "cpu")
    said = what_if(review, cohort.stays["stay_id"][0], 3, "hr 210").as_dict(review.model.policy)
    assert (said["edit_meets_definition"], said["meets_definition_at"]) == (False, 5)


def test_the_editor_counts_the_rule_that_it_shows(stays):
    def events(name, cohort):
        request = Request(definition=answers._typed(choose_task(name)))
        tiles = answers._answered(request, answers._blank(False), cohort)["tiles"]
        return [int(tile["value"]) for tile in tiles[:3]]

    assert events("death", stays)[0] == 12
    # A known task keeps its scored hours, which the editor does not show.
    assert (
        events("ventilation", stays)[2]
        == import_report(stays.with_event("ventilation"))["counted_events"]
    )
    listed = replace(stays, source_labels={"circulatory": stays.source_labels["death"]})
    assert events("circulatory", listed)[0] == len(spans(stays)) > 12


def test_a_saved_task_is_known_by_name_and_hides_no_other(monkeypatch, tmp_path):
    monkeypatch.setenv("DSA_HOME", str(tmp_path))
    task = task_from_rule("fever", 'temp > 101 °F and "or" > 1', ["or"], first_only=True)
    assert "within 4 h" in save_task(task).read_text("utf-8")
    assert choose_task("fever") == task
    for name, message in {"fever": "already", "kidney": "built-in", "../x": "cannot name"}.items():
        with pytest.raises(InputError, match=message):
            save_task(task.model_copy(update={"name": name}))


def test_a_released_task_takes_no_meaning_from_todays_files():
    assert not Task(**upgraded_task({"name": "ventilation", "event": "v"})).scored_from_first
    assert choose_task("ventilation").scored_from_first
    assert upgraded_task({"name": "kidney", "event": "own"}) == {"name": "kidney", "event": "own"}


@pytest.mark.slow
def test_the_eicu_demo_has_the_papers_events(test_data):
    paths = [test_data / "data" / name for name in ("eicu_demo", "yaib_demo/los/eicu_demo")]
    cohort = import_cohort("eicu", paths, "circulatory-5min")
    assert len(spans(cohort)) == pytest.approx(239, abs=10)
    assert len(spans(cohort.with_event("death"))) == 126


def test_the_bedside_score_frees_its_working_arrays_without_the_collector():
    cohort, rule = Cohort.load("mimic-iv-demo"), Rule.parse("map < 65 and lactate > 2")
    bedside_score(rule, cohort.values, cohort.timeline)
    gc.disable()
    tracemalloc.start()
    try:
        bedside_score(rule, cohort.values, cohort.timeline)
        assert tracemalloc.get_traced_memory()[0] < cohort.timeline.steps
    finally:
        tracemalloc.stop()
        gc.enable()
