import json
import re

import pytest
from playwright.sync_api import expect

from dsa_core.ohca.store import MODELS, read_card, read_evaluation

TAPS = {
    "First rhythm before hospital": ("prehospital_rhythm", "VF / pVT"),
    "First rhythm in the ED": ("ed_rhythm", "Asystole"),
    "Witnessed": ("witnessed", "Yes"),
    "Ambulance call to ED": ("minutes_to_ed", "25"),
    "Sex": ("sex", "Female"),
}
REGIONS = {"survival": "Survival to discharge", "good_outcome": "Good neurological outcome"}


class Form:
    def __init__(self, page, address):
        self.page = page
        page.goto(f"{address}/cardiac_arrest")
        page.locator(".outcome canvas").first.wait_for()
        self.odds, self.slider = (
            page.get_by_role("region", name="Odds", exact=True),
            page.get_by_role("slider"),
        )

    def option(self, field, option):
        group = self.page.get_by_role("group", name=field, exact=True)
        return group.get_by_role("button", name=option, exact=True)

    def tap(self, field, option):
        self.option(field, option).click()

    def press(self, name):
        self.page.get_by_role("button", name=name).click()

    def figure(self, name="frequency", outcome="survival"):
        expect(self.odds).to_have_attribute("aria-busy", "false")
        return self.page.get_by_role("region", name=REGIONS[outcome]).locator(f"[data-text={name}]")


@pytest.fixture
def form(page, app):
    return Form(page, app)


def test_the_form_gives_the_figures_of_the_command(form, page, dsa, tmp_path):
    expect(page.locator(".field [aria-pressed=true]")).to_have_count(0)
    for field, (_, option) in TAPS.items():
        form.tap(field, option)
    page.get_by_label("Age in years").fill("54")
    (tmp_path / "patient.json").write_text(json.dumps(dict(TAPS.values(), age=54)))
    found = dsa.json("ohca", "predict", tmp_path / "patient.json", "--minute", 17)
    for minute in (0, 60, 17):
        form.slider.fill(str(minute))
        for outcome in REGIONS:
            curves = (found[outcome], found["low"][outcome], found["high"][outcome])
            chance, low, high = (round(1000 * curve[minute]) for curve in curves)
            expect(form.figure("frequency", outcome)).to_have_text(f"{chance} in 1,000")
            expect(form.figure("band", outcome)).to_have_text(f"{low} to {high}")
            expect(form.figure("flag", outcome)).to_be_visible(
                visible=not found["reliable"][outcome][minute]
            )
    expect(form.odds).to_contain_text(f"{found['similar']['patients']} similar simulated patients")
    expect(page.locator(".drivers li").first).to_contain_text(found["drivers"][0]["entry"])
    for text in (
        "simulated patients",
        "31 to 60 are extrapolated",
        "when teams stopped",
        "pregnancy",
    ):
        expect(form.odds).to_contain_text(text)


def test_pinning_clearing_and_coming_back(form, page):
    blank = form.figure().inner_text()
    form.tap("Witnessed", "Yes")
    witnessed = form.figure().inner_text()
    assert witnessed != blank
    form.press("Pin to compare")
    form.tap("Witnessed", "Yes")
    expect(form.figure()).to_have_text(blank)
    expect(form.figure("pinned")).to_have_text(witnessed)
    form.tap("Age", "80")
    form.figure()
    page.get_by_role("link", name="Cardiac arrest models").click()
    page.get_by_role("region", name="AUROC by minute").wait_for()
    page.get_by_role("link", name="Cardiac arrest", exact=True).click()
    expect(form.option("Age", "80")).to_have_attribute("aria-pressed", "true")
    form.press("New patient")
    expect(form.figure()).to_have_text(blank)
    expect(form.figure("pinned")).to_be_hidden()


def test_exclusions_contradictions_and_bad_numbers(form, page):
    form.tap("Cause", "Trauma")
    expect(form.odds.get_by_role("alert")).to_contain_text("no odds")
    expect(form.figure()).to_be_hidden()
    form.tap("Cause", "Cardiac")
    page.get_by_label("Age in years").fill("<b>540")
    expect(form.odds.get_by_role("alert")).to_contain_text("'<b>540' is not a number from 0 to 120")
    form.tap("Age", "50")
    form.tap("Bystander CPR", "Yes")
    form.tap("Any CPR before hospital", "No")
    expect(form.odds).to_contain_text("contradict each other")
    form.tap("Witnessed", "No")
    form.tap("First rhythm before hospital", "Asystole")
    expect(page.locator("[data-status=met] summary")).to_have_text(["Gotomet", "KoCARC model 1met"])


def test_the_marker_is_dragged_on_the_chart_and_runs_as_a_clock(form, page):
    box = page.locator(".outcome .plot").first.bounding_box()
    page.mouse.move(box["x"] + 100, box["y"] + 80)
    page.mouse.down()
    page.mouse.move(box["x"] + 46 + (box["width"] - 58) / 2, box["y"] + 80, steps=4)
    page.mouse.up()
    expect(form.slider).to_have_value("30")
    page.clock.install()
    form.press("Start clock")
    page.clock.fast_forward("02:05")
    expect(form.odds).to_contain_text("at minute 32")
    expect(form.odds.locator("output")).to_have_text(re.compile(r"32:\d\d"))


def test_the_models_page_shows_the_stored_statistics(page, app):
    folder = MODELS.find("ohca")
    area = read_evaluation(folder, read_card(folder)).model["good_outcome"].at(20).auroc
    page.goto(f"{app}/cardiac_arrest_models")
    page.get_by_role("button", name="Good neurological outcome").click()
    page.get_by_role("slider").fill("20")
    expect(page.get_by_role("region", name="ROC curve at minute 20")).to_contain_text(
        f"{area.value:.3f}"
    )
    tabs = {"Other models": "Random forest", "Patients": "SMD", "Model card": "not validation"}
    for tab, text in tabs.items():
        page.get_by_role("button", name=tab).click()
        expect(page.locator(".tables")).to_contain_text(text)
    page.get_by_label("Model").first.select_option("ohca-paper")
    expect(page.locator(".live")).to_contain_text("Independent minutes, 21 predictors")
