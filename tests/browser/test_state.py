"""The ICU pages as people use them: leaving, returning, reloading, and losing the server."""

from dataclasses import replace
from urllib.parse import urlsplit

import numpy as np
import pandas as pd
import pytest
from playwright.sync_api import expect

from dsa_core import Cohort, Policy
from tests.browser.harness import running_app
from tests.browser.replay import PolicyPage, Replay

PRIORITY = "threshold=0.02&gamma=0.5&h_max=12"


def test_a_view_fades_without_its_server_and_comes_back_as_it_was(page):
    with running_app() as address:
        replay = Replay(page, f"{address}/?{PRIORITY}")
        replay.pick("Stays", "All stays")
        replay.part("stay").select_option("30057454")
        replay.what_if("lactate 1")
        replay.part("lock").select_option("event_recall")
        link = replay.link()
    # Streamlit's dialog about the connection may cover the page.
    replay.box("Silencing").evaluate("(box) => ((box.value = 5), box.onchange())")
    expect(replay.metrics).to_have_css("opacity", "0.3")
    with running_app(port=urlsplit(address).port):
        expect(replay.metrics).to_have_css("opacity", "1", timeout=120_000)
        after = replay.link()
        assert after == link | {"silence": "5.0", "threshold": after["threshold"]}
        expect(replay.part("editNote")).to_contain_text("Lactate 1 mmol/L")


@pytest.mark.parametrize("way", ["menu", "back"])
def test_the_way_back_from_a_case_keeps_what_was_changed_in_the_replay(page, app, way):
    desk = PolicyPage(page, f"{app}/alarm_policy?{PRIORITY}&tab=cases")
    desk.part("caseRows").locator("tr").first.click()
    replay = Replay(page)
    replay.type("Silencing", 6)
    replay.settle()
    page.go_back() if way == "back" else replay.visit("Alarm policy")
    desk = PolicyPage(page)
    expect(desk.finished()).to_contain_text("Missed events")
    expect(desk.box("Silencing")).to_have_value("6")
    assert "alarm_policy" in page.url


def test_the_lock_outlasts_other_stays_and_says_when_it_cannot_hold(page, app):
    replay = Replay(page, f"{app}/?{PRIORITY}&hold=alarms_per_day=2")
    replay.pick("Stays", "Training split")
    replay.click("About this model")
    replay.pick("Device", "CPU")
    page.keyboard.press("Escape")
    assert replay.link()["hold"] == "alarms_per_day=2.0"
    expect(replay.figure("alarms_per_day")).to_have_text("2.00")
    replay.type("Silencing", 24)
    replay.settle()
    held = replay.figure("alarms_per_day").inner_text()
    assert float(held) < 1.5
    expect(replay.part("problem")).to_contain_text(f"The nearest is {held}")


def test_a_stay_and_its_edit_belong_to_their_cohort(page, app, home):
    Cohort.load("mimic-iv-demo").save(home / "cohorts/twin", overwrite=True)
    replay = Replay(page, f"{app}/?stay=404&edit=MAP+70&from=3")
    expect(replay.part("notice")).to_contain_text("There is no stay 404 in mimic-iv-demo")
    assert "edit" not in replay.link()
    # Both inputs go out before any answer can come.
    page.evaluate("""() => {
        const part = (name) => document.querySelector(`[data-is=${name}]`);
        [part("stay").value, part("edits").value] = ["30057454", "MAP 70"];
        part("stay").onchange();
        part("whatIf").requestSubmit();
    }""")
    link = replay.link()
    assert (link["stay"], float(link["from"])) == ("30057454", float(link["time"]))
    replay.pick("Cohort", "twin")
    assert "edit" not in replay.link()
    expect(replay.part("edits")).to_have_value("")


def test_a_policy_carries_its_origin(page, app, home, tmp_path):
    sample = Cohort.load("mimic-iv-demo")
    split = np.where(sample.patients() % 2, "validation", "test")
    replace(sample, stays=sample.stays.assign(split=split)).save(home / "cohorts/halves")
    desk = PolicyPage(page, f"{app}/alarm_policy?cohort=halves&tab=tune")
    limit = page.get_by_label("Alarms per shift, at most")
    page.get_by_label("Keep my silencing").check()
    limit.fill("5")
    desk.click("Find the best policy")
    expect(desk.part("tuningNote")).to_contain_text("not a test result")
    verdict, link = desk.part("verdict").inner_text(), desk.link() and page.url

    def expect_record(*texts):
        desk.tab("Record")
        for text in texts:
            expect(desk.part("record").content_frame.locator("body")).to_contain_text(text)

    def expect_origin():
        desk.settle()
        caught = desk.metrics.locator("[data-figure=event_recall] .muted").inner_text()
        expect_record(verdict, "Test result", "not a test result", caught.capitalize())

    page.get_by_label("Beds").fill("40")
    expect(desk.part("verdict")).to_contain_text("Search again")
    page.get_by_label("Beds").fill("20")
    limit.fill("five")
    desk.click("Find the best policy")
    expect_origin()
    saved = desk.download("Save policy", tmp_path)
    alarms = pd.read_csv(desk.download("Export alarms as CSV", tmp_path))
    assert (alarms["policy_tuned_on_stay"] == (alarms["split"] == "validation")).all()
    assert Policy.load(saved).origin.test.events > 0

    desk.tab("Pin and compare")
    desk.click("Pin this policy")
    expect(desk.part("restore")).to_be_visible()
    desk.click("Reset to tuned")
    expect_record("None is on record")
    page.reload()
    desk = PolicyPage(page)
    desk.tab("Pin and compare")
    desk.click("Go back to it")
    expect_origin()

    desk = PolicyPage(page, f"{app}/alarm_policy?cohort=halves&tab=record")
    desk.part("policyFile").set_input_files(saved)
    expect(desk.part("tuningNote")).to_be_visible()
    expect_origin()
    desk = PolicyPage(page, link)
    expect_origin()


def test_a_link_to_a_retrained_model_does_not_lend_it_its_threshold(page, app):
    replay = Replay(page, f"{app}/?model=circulatory&threshold=0.5&for=0123456789abcdef")
    expect(replay.part("problem")).to_contain_text("made for another circulatory")
    assert replay.link()["threshold"] != "0.5"
