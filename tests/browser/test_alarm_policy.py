import json
import re

import pandas as pd
import pytest
from playwright.sync_api import expect

import dsa_core
from dsa_core import Model, Policy, Review, Unit
from tests.browser.harness import SCREEN
from tests.browser.replay import PolicyPage, Replay

SAMPLE = "circulatory", "mimic-iv-demo"
PRIORITY = "threshold=0.02&gamma=0.5&h_max=12"


@pytest.fixture(scope="module")
def review():
    return Review.open(*SAMPLE)


def policy_of(link):
    return Policy.model_validate({name: link[name] for name in Policy().settings() if name in link})


def test_from_a_limit_to_the_record(page, app, dsa, tmp_path):
    desk = PolicyPage(page, f"{app}/alarm_policy")
    expect(page.locator(".plot:visible")).to_have_count(1)
    footer = page.get_by_text("Not a medical device").bounding_box()
    assert footer["y"] + footer["height"] <= SCREEN["height"]
    page.get_by_label("Beds").fill("12")
    desk.tab("Pin and compare")
    desk.click("Pin this policy")

    desk.tab("Find the best")
    page.get_by_label("Alarms per shift, at most").fill("2,5")
    desk.click("Find the best policy")
    tuned = dsa.json("tune", *SAMPLE, "--max-alarms-per-shift", 2.5, "--beds", 12)
    figures = tuned["unsplit"]
    expect(desk.finished()).to_contain_text(tuned["basis"])
    expect(desk.metrics).to_contain_text(f"caught {figures['caught']} of {figures['events']}")
    expect(desk.metrics).to_contain_text("not a test result")
    expect(desk.figure("alarms_per_shift")).to_have_text(f"{figures['alarms_per_shift']:.1f}")
    assert figures["alarms_per_shift"] <= 2.5
    assert policy_of(desk.link()).settings() == tuned["policy"]

    desk.tab("Record")
    saved = desk.download("Save policy", tmp_path)
    assert Policy.load(saved).settings() == tuned["policy"]
    assert len(pd.read_csv(desk.download("Export alarms as CSV", tmp_path))) == figures["alarms"]
    record = desk.download("Download the record", tmp_path)
    page.set_content(record.read_text())
    low, high = (100 * end for end in figures["intervals"]["event_recall"])
    for text in (
        "at most 2.5 alarms per shift",
        "12 beds",
        f"{low:.1f} to {high:.1f}",
        "NEWS2",
        "Pinned",
    ):
        expect(page.locator("body")).to_contain_text(text)
    for paper in ("A4", "Letter"):
        assert len(re.findall(rb"/Type /Page\b", page.pdf(format=paper))) == 1


def test_an_unmet_limit_says_so_and_a_click_on_the_map_applies_its_cell(page, app, review):
    desk = PolicyPage(page, f"{app}/alarm_policy?tab=tune")
    page.get_by_label("Keep my silencing").check()
    recall = page.get_by_label("Events caught, at least (%)")
    recall.fill("180")
    desk.click("Find the best policy")
    expect(page.get_by_role("alert")).to_contain_text("above 0 and at most 100")
    recall.fill("80")
    page.get_by_label("True alarms, at least (%)").fill("95")
    desk.click("Find the best policy")
    expect(desk.part("verdict")).to_contain_text("cannot be met")
    page.get_by_label("True alarms, at least (%)").fill("")
    desk.click("Find the best policy")
    expect(desk.part("verdict")).to_contain_text("with at least 80% of events caught.")

    desk.settle()
    desk.part("mapPlot").hover()
    cells = desk.part("mapPlot").locator(".nsewdrag").bounding_box()
    # The top right cell.
    page.mouse.click(cells["x"] + cells["width"] - 3, cells["y"] + 3, delay=50)
    expect(desk.box("h_max")).to_have_value("48")
    policy = policy_of(desk.link())
    assert (policy.gamma, policy.concave, policy.silence) == (3, False, 0)
    assert review.forecast.metrics(policy).event_recall >= 0.8
    desk.tab("Record")
    record = desk.part("record").content_frame.locator("body")
    expect(record).to_contain_text("from the map of a search for at least 80% of events caught")
    expect(record).to_contain_text("not a test result")


@pytest.mark.parametrize("figure", ["alarms_per_day", "event_recall", "alarm_precision"])
def test_a_lock_holds_through_a_drag_and_on_the_other_page(page, app, review, figure):
    desk = PolicyPage(page, f"{app}/alarm_policy?{PRIORITY}")
    held = getattr(review.forecast.metrics(policy_of(desk.link())), figure)
    desk.part("lock").select_option(figure)
    assert desk.link()["threshold"] == "0.02"
    thresholds = set()
    for _ in desk.drag("γ", [0.05, 0.3, 0.6]):
        desk.settle()
        thresholds.add(desk.box("Threshold").input_value())
    page.mouse.up()
    link = desk.link()
    assert len(thresholds) == 3
    reached = review.forecast.metrics(policy_of(link))
    if figure == "alarm_precision":
        # It stops at the last true alarm that the share allows, and adds no false ones to meet it.
        curve = review.forecast.full_curve(policy_of(link))
        assert reached.alarm_precision >= held
        assert reached.true_alarms == curve.true_alarms[curve.precision >= held].max()
    else:
        assert getattr(reached, figure) == pytest.approx(held, abs=0.003)

    page.get_by_role("link", name="ICU early warning").click()
    replay = Replay(page)
    expect(replay.part("lock")).to_have_value(figure)
    replay.click("Concave")
    moved = replay.link()
    assert moved["hold"] == link["hold"]
    assert moved["threshold"] != link["threshold"]
    # A threshold that is set by hand stays, and the lock takes its figure.
    replay.type("Threshold", 0.1)
    typed = replay.link()
    assert typed["threshold"] == "0.1"
    assert typed["hold"] == f"{figure}={getattr(review.forecast.metrics(policy_of(typed)), figure)}"


def test_a_typed_lock_and_the_unit_travel_in_the_link(page, app, review):
    desk = PolicyPage(page, f"{app}/alarm_policy?{PRIORITY}")
    desk.part("lock").select_option("event_recall")
    desk.type("Lock", 80)
    page.get_by_label("Occupancy").fill("170")
    expect(desk.part("unitProblem")).to_be_visible()
    page.get_by_label("Occupancy").fill("70")
    link = desk.link()
    desk = PolicyPage(page, page.url)
    assert desk.link() == link
    expect(desk.metrics).to_contain_text("caught 72 of 89")
    missed = review.figures(policy_of(link), Unit(occupancy=0.7))["missed_per_month"]
    expect(desk.figure("missed_per_month")).to_have_text(f"{missed:.1f}")


def test_the_tabs_show_what_python_finds_and_a_case_opens_the_replay(page, app, review):
    desk = PolicyPage(page, f"{app}/alarm_policy?{PRIORITY}&tab=pin")
    pinned = policy_of(desk.link())
    desk.click("Pin this policy")
    expect(desk.part("pinnedWords")).to_contain_text("threshold 0.02")
    desk.type("Threshold", 0.05)
    policy = policy_of(desk.link())
    lost = dsa_core.against_pinned(review, policy, pinned)["lost"]
    expect(desk.part("lost").locator("li")).to_have_count(len(lost))
    news = dsa_core.comparators(review, policy)[4]["figures"]["event_recall"]
    expect(desk.tab("Comparators").get_by_role("row", name="NEWS2")).to_contain_text(f"{news:.1%}")
    expect(desk.tab("Groups").get_by_role("row", name="Under 45")).to_contain_text("Hidden")

    desk.tab("Cases")
    desk.click("Onset")
    first = dsa_core.missed_events(review, policy).sort_values("onset", kind="stable").iloc[0]
    row = desk.part("caseRows").locator("tr").first
    expect(row).to_contain_text(f"{first['stay_id']}{first['onset']:g} h")
    row.click()
    replay = Replay(page)
    expect(replay.part("clock")).to_have_text(f"{first['time']:g} h")
    assert replay.link()["stay"] == first["stay_id"]
    assert policy_of(replay.link()) == policy

    page.get_by_role("link", name="Alarm policy").click()
    expect(PolicyPage(page).tab("Pin and compare")).to_contain_text("Pinned: threshold 0.02")


def test_a_policy_file_is_loaded_or_refused_in_one_line(page, app):
    desk = PolicyPage(page, f"{app}/alarm_policy?{PRIORITY}&tab=record")

    def load(text):
        file = {"name": "mine.json", "mimeType": "application/json", "buffer": text.encode()}
        desk.part("policyFile").set_input_files(file)
        return expect(desk.part("fileNote"))

    load("{").to_contain_text("Not loaded. mine.json is not valid JSON")
    assert desk.link()["threshold"] == "0.02"
    load(json.dumps({"threshold": 0.3, "made_for": "sepsis"})).to_contain_text("the model sepsis")
    assert policy_of(desk.link()) == Policy(threshold=0.3)

    other = Model.load("circulatory-lightgbm").policy.model_copy(update={"made_for": "circulatory"})
    load(other.model_dump_json()).to_contain_text("Not loaded. This policy was made for another")
    assert policy_of(desk.link()) == Policy(threshold=0.3)
    desk.click("Use it anyway")
    assert policy_of(desk.link()) == other


def test_other_models_and_stays_without_labels(page, app):
    desk = PolicyPage(page, f"{app}/alarm_policy?model=sepsis")
    expect(page.get_by_role("alert")).to_contain_text("carries no sepsis label")
    expect(desk.figure("caught_per_month")).to_have_text("–")
    desk.pick("Model", "circulatory-lightgbm")
    expect(desk.slider("γ")).to_be_disabled()
    desk.tab("Find the best")
    page.get_by_label("Alarms per patient-day, at most").fill("0.3")
    desk.click("Find the best policy")
    expect(desk.figure("alarms_per_day")).to_have_text(re.compile(r"0\.(2\d|30)"))
    expect(desk.tab("Comparators")).to_contain_text("This model is itself LightGBM")
