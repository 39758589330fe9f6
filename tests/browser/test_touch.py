"""The three kinds of user, with a finger: on a phone in the dark, and on a tablet in the light."""

import pytest
from playwright.sync_api import expect

from tests.browser.replay import PolicyPage, Replay, ValidationPage
from tests.browser.test_cardiac_arrest import TAPS, Form
from tests.browser.test_your_data import press, upload
from tests.browser.ward import Ward

SCREENS = {"phone": (390, 844, "dark"), "tablet": (820, 1180, "light")}
# The page itself, and every text, that is wider than its place and cannot be scrolled to.
CUT_OFF = """() => [...document.querySelectorAll("[data-testid=stMain], [data-testid=stMain] *")]
  .filter((part) => part.matches("[data-testid=stMain]") || (!part.closest("svg, select")
    && !part.children.length && !/auto|scroll/.test(getComputedStyle(part).overflowX)))
  .filter((part) => part.checkVisibility() && part.textContent.trim() && part.clientWidth > 2
    && part.scrollWidth > part.clientWidth + 2)
  .map((part) => part.textContent.slice(0, 60))"""


@pytest.fixture(params=SCREENS)
def screen(request):
    width, height, scheme = SCREENS[request.param]
    size = {"width": width, "height": height}
    # Streamlit closes its menu after a tap only for a browser that says it is mobile.
    touch = {"has_touch": True, "user_agent": "Mozilla/5.0 (Linux; Android 14) Chrome/140.0 Mobile"}
    return {"viewport": size, "color_scheme": scheme, **touch}


def visit(page, title):
    assert not page.evaluate(CUT_OFF)
    if page.viewport_size["width"] < 768:
        page.get_by_test_id("stExpandSidebarButton").tap()
    page.get_by_role("link", name=title, exact=True).tap()


def swipe(page, slider, shares):
    slider.scroll_into_view_if_needed()
    area, finger = slider.bounding_box(), page.context.new_cdp_session(page)
    for number, share in enumerate(shares):
        point = {"x": area["x"] + share * area["width"], "y": area["y"] + area["height"] / 2}
        kind = "touchMove" if number else "touchStart"
        finger.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": [point]})
    finger.send("Input.dispatchTouchEvent", {"type": "touchEnd", "touchPoints": []})


def test_a_clinical_lead_chooses_a_policy_and_takes_its_record(page, app, dsa, tmp_path):
    replay = Replay(page, f"{app}/?threshold=0.1")
    swipe(page, replay.slider("Threshold"), [0.78, 0.7, 0.65, 0.6])
    threshold = replay.link()["threshold"]
    assert float(threshold) < 0.03
    result = dsa.json("evaluate", "circulatory", "mimic-iv-demo", "--threshold", threshold)
    visit(page, "Ward")
    Ward(page).expect_figures(result)
    visit(page, "Alarm policy")
    desk = PolicyPage(page)
    desk.tab("Record")
    record = desk.download("Download the record", tmp_path).read_text()
    assert f"caught {result['caught']} of {result['events']}" in record.lower()
    visit(page, "Models")
    expect(page.get_by_test_id("stMetric")).to_have_count(6)
    assert not page.evaluate(CUT_OFF)


def test_a_data_scientist_imports_an_export_and_validates_on_it(page, app, tmp_path):
    page.goto(f"{app}/your_data")
    upload(page, "long.csv", "stays.csv")
    press(page, "Import")
    press(page, "Open in the replay")
    Replay(page)
    visit(page, "Validation")
    desk = ValidationPage(page)
    desk.tab("Dossier")
    assert "12 stays" in desk.download("Download the dossier", tmp_path).read_text()
    assert not page.evaluate(CUT_OFF)


def test_a_physician_enters_a_patient_and_moves_the_minute(page, app):
    form = Form(page, app)
    for field, (_, option) in list(TAPS.items())[:4]:
        form.option(field, option).tap()
    first = form.figure().inner_text()
    swipe(page, form.slider, [0.04, 0.2, 0.3, 0.4])
    assert 20 < int(form.slider.input_value()) < 28
    expect(form.figure()).not_to_have_text(first)
    assert not page.evaluate(CUT_OFF)
