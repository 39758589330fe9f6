import os

import pytest
from playwright.sync_api import expect

from dsa_core import Cohort, import_cohort
from dsa_core.data.tasks import Task
from tests.browser.harness import ROOT, running_app
from tests.browser.replay import Replay, choose

RULE = "spo2 < 92 for 1 h or (map < 55 and not vasopressor)"


@pytest.fixture(scope="module")
def own_home(tmp_path_factory):
    return tmp_path_factory.mktemp("own")


@pytest.fixture(scope="module")
def app(own_home):
    with running_app(env=os.environ | {"DSA_HOME": str(own_home)}) as address:
        yield address


def box(page, name):
    return page.get_by_role("textbox", name=name, exact=True)


def press(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def expect_events(page, cohort):
    shown = page.locator('.results:not(.outdated) [data-figure="events"] .value')
    expect(shown).to_have_text(f"{len(cohort.timeline.events.stay):,}")


def test_from_a_typed_rule_to_a_model_judged_against_it(page, app, own_home, dsa):
    page.goto(f"{app}/your_data")
    page.get_by_role("tab", name="Events").click()
    box(page, "Rule").press_sequentially("map <= 65 and <b>lactat >= 2")
    expect(page.locator(".rule mark")).to_have_text("<")
    box(page, "Rule").fill("map <= 65 and lactat >= 2")
    expect(page.locator(".rule mark")).to_have_text("lactat")
    expect(page.get_by_text("Did you mean lactate?")).to_be_visible()
    expect(page.get_by_role("button", name="Save as a task")).to_be_disabled()

    box(page, "Rule").fill(RULE)
    wanted = Cohort.load("mimic-iv-demo").with_event("unwell", RULE)
    expect_events(page, wanted)
    expect(page.get_by_role("note")).to_have_text(wanted.task.definition)
    press(page, "Next stay")
    expect(page.get_by_role("heading", name=", 2 of")).to_be_visible()
    expect(page.locator(".plot .scatterlayer .trace")).to_have_count(5)

    page.reload()
    page.get_by_role("tab", name="Events").click()
    expect_events(page, wanted)
    press(page, "Save as a task")
    expect(page.get_by_text("Give the event a name first.")).to_be_visible()
    box(page, "Name of the event").fill("unwell")
    press(page, "Save as a task")
    expect(page.get_by_role("button", name="Replace this task")).to_be_visible()
    assert Task.load(own_home / "tasks/unwell.toml") == wanted.task

    press(page, "Save with this event")
    press(page, "Open in the replay")
    replay = Replay(page)
    expect(replay.part("otherEvent")).to_contain_text("learned another event")
    judged = dsa.json("evaluate", "circulatory", own_home / "cohorts/mimic-iv-demo-unwell")
    replay.expect_figures(judged)

    replay.pick("Cohort", "mimic-iv-demo")
    expect(replay.part("otherEvent")).to_be_hidden()
    replay.pick("Event", "unwell")
    replay.expect_figures(judged)
    page.goto(page.url)
    Replay(page).expect_figures(judged)


def test_an_import_takes_a_rule_from_the_editor(page, app):
    files = [ROOT / "data_samples/templates" / name for name in ("long.csv", "stays.csv")]
    wanted = import_cohort("table", files, "fast", rule="hr > 105")
    page.goto(f"{app}/your_data")
    choose(page, "Event", "A rule of my own")
    page.locator("input[type=file]").first.set_input_files(files)
    box(page, "Rule").fill("hr > 105")
    expect_events(page, wanted)
    expect(page.get_by_role("button", name="Import", exact=True)).to_be_disabled()
    box(page, "Name of the event").fill("fast")
    press(page, "Use for this import")
    events = len(wanted.timeline.events.stay)
    expect(page.get_by_text(f"Events: {events} ·")).to_be_visible()
    expect_events(page, wanted)
    press(page, "Import")
    expect(page.get_by_role("row", name=f"Events {events}", exact=True)).to_be_visible()
