import re

import pandas as pd
import pytest
from playwright.sync_api import expect

import dsa_core
from dsa_core import Review
from dsa_core.support.stores import MODELS
from tests.browser.replay import PolicyPage, Replay, ValidationPage

SAMPLE = "circulatory", "mimic-iv-demo"


@pytest.fixture(scope="module")
def review():
    return Review.open(*SAMPLE)


def expect_findings(desk, review, policy=None):
    for finding in dsa_core.validate(review, policy).findings:
        expect(desk.part("findings")).to_contain_text(finding.evidence)


def test_from_the_findings_to_the_dossier(page, app, review, tmp_path):
    desk = ValidationPage(page, f"{app}/validation")
    expect_findings(desk, review)
    expect(desk.finished().locator(".js-plotly-plot")).to_have_count(3)
    desk.type("Threshold", 0.05)
    expect_findings(desk, review, review.model.policy.replace(threshold=0.05))
    expect(desk.tab("Over time")).to_contain_text("shifted")
    desk.tab("Groups")
    desk.pick("Also group by", "Insurance")
    expect(desk.finished()).to_contain_text("Insurance: Medicare")

    desk.tab("Comparators")
    page.get_by_label("Your own rule").fill("map <")
    desk.click("Add rule")
    expect(page.get_by_role("alert")).to_contain_text("In the rule")
    desk.click("Remove map <")
    page.get_by_label("Your own rule").fill("map < 70")
    desk.click("Add rule")
    expect(page.get_by_role("tabpanel")).to_contain_text("Just as written")

    desk.tab("Dossier")
    page.get_by_label("Intended use").fill("The <night> team")
    desk = ValidationPage(page, page.url)
    expect(page.get_by_label("Intended use")).to_have_value("The <night> team")
    page.set_content(desk.download("Download the dossier", tmp_path).read_text())
    for text in ("The <night> team", "Insurance: Medicare", "Rule map < 70", "Threshold 0.05"):
        expect(page.locator("body")).to_contain_text(text)
    assert 4 <= len(re.findall(rb"/Type /Page\b", page.pdf(format="A4"))) <= 10


def test_a_filter_holds_on_every_page_and_stands_in_the_exports(page, app, review, tmp_path):
    desk = ValidationPage(page, f"{app}/validation")
    desk.filter("Sex", "is", "Male")
    expect_findings(desk, men := review.filtered("sex=Male"))
    desk.filter("Age", "is at least", "200")
    expect(desk.part("notices")).to_contain_text("stays hidden")
    expect(page.get_by_role("group", name="Filters")).to_have_text("Sex is Male×")

    desk.visit("ICU early warning")
    replay = Replay(page)
    expect(replay.metrics).to_contain_text(f"of {men.forecast.windows.events}")
    assert replay.link()["where"] == "sex=Male"
    replay.visit("Alarm policy")
    shared = page.context.new_page()
    desk = PolicyPage(shared, PolicyPage(page).page.url)
    desk.tab("Record")
    alarms = pd.read_csv(desk.download("Export alarms as CSV", tmp_path), dtype=str)
    assert set(alarms["filter"]) == {"Sex is Male"}
    assert set(alarms["stay_id"]) <= set(men.cohort.stays["stay_id"])
    assert "Filter: Sex is Male" in desk.download("Download the record", tmp_path).read_text()
    desk.click("Remove Sex is Male")
    expect(desk.metrics).to_contain_text("All 140 stays")


def test_one_button_stores_a_recalibrated_model(page, app, review):
    desk = ValidationPage(page, f"{app}/validation?section=calibration")
    desk.part("newName").fill("circulatory")
    desk.click("Recalibrate")
    expect(page.get_by_role("alert")).to_contain_text("name of a shipped model")
    desk.part("newName").fill("ours")
    desk.click("Recalibrate")
    try:
        after = dsa_core.calibrate(review).card.recalibration.after["predicted_over_observed"]
        expect(desk.part("calibrated")).to_contain_text(f"After, cross-fitted {after:.2f}")
        desk.click("Use it")
        expect(desk.part("findings")).to_contain_text(f"Cross-fitted: {after:.2f}")
        assert desk.link()["model"] == "ours"
    finally:
        MODELS.delete("ours")
