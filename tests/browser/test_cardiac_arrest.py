import json
import shutil
from urllib.parse import urlsplit

import pytest
from playwright.sync_api import expect

from dsa_core.ohca.store import MODELS, read_card, read_evaluation
from tests.browser.harness import running_app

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
        self.time = page.get_by_label("Time in CPR")

    def option(self, field, option):
        group = self.page.get_by_role("group", name=field, exact=True)
        return group.get_by_role("button", name=option, exact=True)

    def tap(self, field, option):
        self.option(field, option).click()

    def leave_and_return(self, meanwhile=lambda: None):
        self.page.get_by_role("link", name="Cardiac arrest models").click()
        self.page.locator(".arrest_models .card").first.wait_for()
        meanwhile()
        self.page.go_back()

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
            expect(form.figure("frequency", outcome)).to_have_text(
                f"{chance or 'under 1'} in 1,000"
            )
            expect(form.figure("band", outcome)).to_have_text(f"{low} to {high}")
            expect(form.figure("flag", outcome)).to_be_visible(
                visible=not found["reliable"][outcome][minute]
            )
    expect(form.odds).to_contain_text(f"real group: of {found['similar']['patients']:,} patients")
    expect(form.figure("basis")).to_contain_text("inferred), not validated on individual patients")
    expect(form.figure("basis")).to_contain_text("Assumed: the effect of sex")
    expect(page.locator(".drivers li").first).to_contain_text(found["drivers"][0]["entry"])
    for text in (
        "Korea, 2013 to 2017",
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
    form.leave_and_return()
    expect(form.option("Age", "80")).to_have_attribute("aria-pressed", "true")
    form.press("New patient")
    expect(form.figure()).to_have_text(blank)
    expect(form.figure("pinned")).to_be_hidden()


def test_exclusions_contradictions_and_bad_numbers(form, page):
    form.tap("Cause", "Trauma")
    expect(form.odds.get_by_role("alert")).to_contain_text("no odds")
    expect(form.figure()).to_be_hidden()
    form.press("Pin to compare")
    form.tap("Cause", "Cardiac")
    expect(form.odds).to_contain_text("Cause: Trauma. Trauma: such patients were left out")
    form.press("Unpin")
    page.get_by_label("Age in years").fill("<b>540")
    expect(form.odds.get_by_role("alert")).to_contain_text("'<b>540' is not a number from 0 to 120")
    form.press("Pin to compare")
    page.get_by_label("Age in years").fill("54,5")
    expect(form.figure()).to_be_visible()
    expect(form.odds).to_contain_text("No curve: Age '<b>540'")
    form.tap("Bystander CPR", "Yes")
    form.tap("Any CPR before hospital", "No")
    expect(form.odds).to_contain_text("contradict each other")
    form.tap("Witnessed", "No")
    form.tap("First rhythm before hospital", "Asystole")
    expect(page.locator("[data-status=met] summary")).to_have_text(["Gotomet", "KoCARC model 1met"])
    page.get_by_label("Age in years").fill("6")
    expect(form.odds.get_by_role("alert")).to_contain_text("knows ages 18 to")
    expect(page.locator("[data-status='does not apply']")).to_have_count(7)


def test_only_the_buttons_change_the_clock_and_it_outlasts_the_page(page, app):
    def move_to(seconds):
        page.clock.set_fixed_time(1_800_000_000 + seconds)

    move_to(0)
    form = Form(page, app)
    form.press("Start clock")
    move_to(100)
    expect(form.time).to_have_text("1:40")
    form.leave_and_return(lambda: move_to(134))
    expect(form.time).to_have_text("2:14")
    expect(form.odds).to_contain_text("at minute 2")

    box = page.locator(".outcome .plot").first.bounding_box()
    page.mouse.move(box["x"] + 100, box["y"] + 80)
    page.mouse.down()
    page.mouse.move(box["x"] + 46 + (box["width"] - 58) / 2, box["y"] + 80, steps=4)
    page.mouse.up()
    expect(form.odds).to_contain_text("at minute 30")
    page.reload()
    move_to(185)
    expect(form.time).to_have_text("3:05")
    expect(form.slider).to_have_value("30")
    form.press("Back to the clock")
    expect(form.slider).to_have_value("3")

    form.slider.fill("12")
    form.press("Set clock to 12:00")
    move_to(250)
    expect(form.time).to_have_text("13:05")
    form.press("Pause clock")
    move_to(999)
    page.reload()
    expect(form.time).to_have_text("13:05")


def test_a_phone_scrolls_over_a_chart_and_keeps_the_clock_and_the_odds_in_view(browser, app):
    with browser.new_context(viewport={"width": 390, "height": 844}, has_touch=True) as context:
        page = context.new_page()
        form = Form(page, app)
        chart = page.locator(".outcome .plot").first
        chart.evaluate("(chart) => chart.scrollIntoView({block: 'center'})")
        box = chart.bounding_box()
        session = context.new_cdp_session(page)
        for step, kind in enumerate(["touchStart", *["touchMove"] * 8]):
            finger = {"x": box["x"] + 250, "y": box["y"] + 150 - 15 * step}
            session.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": [finger]})
        session.send("Input.dispatchTouchEvent", {"type": "touchEnd", "touchPoints": []})
        form.figure()
        assert chart.bounding_box()["y"] < box["y"]
        assert (form.time.inner_text(), form.slider.input_value()) == ("0:00", "0")
        assert form.slider.bounding_box()["height"] >= 44
        for field in ("Witnessed", "Activity"):
            page.get_by_role("group", name=field, exact=True).scroll_into_view_if_needed()
            for part in (form.time, *page.locator(".glance strong").all()):
                expect(part).to_be_in_viewport(ratio=1)


def test_the_patient_and_the_model_outlast_a_restart_and_nothing_stale_is_lit(page):
    with running_app() as address:
        form = Form(page, address)
        page.get_by_label("Model").first.select_option("ohca-paper")
        form.tap("Witnessed", "No")
        form.tap("First rhythm before hospital", "Asystole")
        form.tap("Age", "80")
        old = form.figure().inner_text()
        form.tap("Age", "30")
        assert form.figure().inner_text() != old
    form.option("Age", "80").dispatch_event("click")
    for part in (".outcomes", ".context"):
        expect(page.locator(part)).to_have_css("opacity", "0.3")
    with running_app(port=urlsplit(address).port):
        expect(form.figure()).to_have_text(old)
        expect(page.locator(".outcomes")).to_have_css("opacity", "1")
        expect(page.get_by_label("Model").first).to_have_value("ohca-paper")
        expect(page.locator("[data-status=met]")).to_have_count(2)
    page.get_by_role("button", name="New patient").dispatch_event("click")
    expect(page.locator("[data-status=met]")).to_have_count(0)


def test_a_site_keeps_its_model_and_is_told_when_it_is_gone(form, page, app, home):
    own = shutil.copytree(MODELS.find("ohca"), home / "models" / "ours")
    page.reload()
    page.get_by_label("Model").first.select_option("ours")
    form.figure()
    other = Form(page.context.new_page(), app)
    expect(other.page.get_by_label("Model").first).to_have_value("ours")
    shutil.rmtree(own)
    other.tap("Age", "50")
    expect(other.odds.get_by_role("alert")).to_contain_text("ours is no longer here")


def test_the_models_page_shows_the_stored_statistics(page, app):
    folder = MODELS.find("ohca")
    area = read_evaluation(folder, read_card(folder)).model["good_outcome"].at(20).auroc
    page.goto(f"{app}/cardiac_arrest_models")
    page.get_by_role("slider").fill("20")
    expect(page.get_by_role("region", name="Real groups at minute 20")).to_contain_text(
        "116 of 1,437"
    )
    page.get_by_role("button", name="Performance").click()
    page.get_by_role("button", name="Good neurological outcome").click()
    expect(page.get_by_role("region", name="ROC curve at minute 20")).to_contain_text(
        f"{area.value:.3f}"
    )
    tabs = {"Other models": "Random forest", "Patients": "SMD", "Model card": "not validation"}
    for tab, text in tabs.items():
        page.get_by_role("button", name=tab).click()
        expect(page.locator(".tables")).to_contain_text(text)
    page.get_by_label("Model").first.select_option("ohca-paper")
    expect(page.locator(".live")).to_contain_text("Independent minutes, 21 predictors")
