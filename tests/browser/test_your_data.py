import os

import numpy as np
import pytest
from playwright.sync_api import expect

from tests.browser.harness import ROOT, SCREEN, running_app
from tests.browser.replay import Replay, choose

TEMPLATES = ROOT / "data_samples/templates"


@pytest.fixture(scope="module")
def own_home(tmp_path_factory):
    return tmp_path_factory.mktemp("own")


@pytest.fixture(scope="module")
def app(own_home):
    with running_app(env=os.environ | {"DSA_HOME": str(own_home)}) as address:
        yield address


def press(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def upload(page, *files):
    page.locator("input[type=file]").first.set_input_files([TEMPLATES / file for file in files])
    for file in files:
        expect(page.get_by_text(os.fspath(file).rpartition("/")[2], exact=True)).to_be_visible()
    expect(page.get_by_text("Check what each name means")).to_be_visible()
    page.wait_for_function("document.querySelector('[data-test-script-state=notRunning]')")


def test_from_an_upload_to_a_dragged_slider(page, app, dsa, tmp_path):
    page.goto(f"{app}/your_data")
    upload(page, "long.csv", "stays.csv")
    press(page, "Import")
    expect(page.get_by_role("row", name="Stays 12")).to_be_visible()
    page.get_by_role("tab", name="Against a model's training").click()
    expect(page.get_by_text("Predicted against observed risk")).to_be_visible()
    press(page, "Open in the replay")

    replay = Replay(page)
    before = replay.metrics.inner_text()
    list(replay.drag("Threshold", np.linspace(0.8, 0.6, 8)))
    replay.settle()
    assert replay.metrics.inner_text() != before
    page.mouse.up()
    link = replay.link()
    files = TEMPLATES / "long.csv", TEMPLATES / "stays.csv"
    dsa("import", "table", *files, "--task", "circulatory", "--out", tmp_path / "c")
    options = [f"--{key.replace('_', '-')}={link[key]}" for key in ("threshold", "gamma", "h_max")]
    replay.expect_figures(
        dsa.json("evaluate", "circulatory", tmp_path / "c", *options, "--concave")
    )


def test_an_upload_stays_with_its_visitor_until_saved_and_can_be_deleted(
    page, browser, app, own_home
):
    other = browser.new_page(viewport=SCREEN)

    def other_sees():
        other.goto(f"{app}/your_data")
        other.get_by_role("tab", name="Cohorts").click()
        return other.get_by_role("tabpanel", name="Cohorts")

    page.goto(f"{app}/your_data")
    upload(page, "wide.csv")
    press(page, "Import")
    expect(page.get_by_role("combobox", name="Cohort")).to_have_value("my-unit (unsaved)")
    expect(other_sees()).to_contain_text("Import your data, and it appears here")
    assert Replay(other, f"{app}/?cohort=my-unit (unsaved)").link()["cohort"] == "mimic-iv-demo"
    assert not list(own_home.rglob("*.parquet"))

    press(page, "Save")
    expect(page.get_by_role("combobox", name="Cohort")).to_have_value("my-unit")
    expect(other_sees()).to_contain_text("Values used")
    press(page, "Delete")
    press(page, "Delete for good")
    expect(page.get_by_text("Import your data, and it appears here")).to_be_visible()
    expect(other_sees()).to_contain_text("Import your data, and it appears here")
    assert not list(own_home.rglob("*.parquet"))
    other.close()


def test_a_question_names_the_file_and_can_be_answered(page, app, tmp_path):
    (tmp_path / "ward.csv").write_text(
        "stay,time,map,lactate\na,01/02/2024 10:00,60,3\na,02/02/2024 10:00,70,1"
    )
    page.goto(f"{app}/your_data")
    upload(page, tmp_path / "ward.csv")
    press(page, "Import")
    expect(page.get_by_role("alert")).to_contain_text("ward.csv, row 2")
    assert "/tmp" not in page.get_by_role("alert").inner_text()
    page.get_by_text("Dates, time zone").click()
    choose(page, "01/02/2024 is", "1 February")
    press(page, "Import")
    expect(page.get_by_role("row", name="Longest stay, h 24")).to_be_visible()


def test_a_vendors_score_runs_through_the_workbench_on_its_own_scale(page, app, dsa, tmp_path):
    names = "scores.csv", "stays.csv", "events.csv"
    page.goto(f"{app}/your_data")
    choose(page, "What you have", "Somebody's score")
    upload(page, *names)
    press(page, "Import")
    press(page, "Open in the replay")
    replay = Replay(page)
    assert float(replay.slider("Threshold").get_attribute("max")) > 90
    replay.slider("Threshold").fill("40")
    dsa(
        "import",
        "scores",
        *(TEMPLATES / name for name in names),
        "--task",
        "circulatory",
        "--out",
        tmp_path / "c",
    )
    replay.expect_figures(dsa.json("evaluate", "score", tmp_path / "c", "--threshold", 40))

    page.get_by_role("link", name="Alarm policy").click()
    expect(replay.box("Threshold")).to_have_value("40")
    for tab in page.get_by_role("tab").all():
        tab.click()
        replay.settle()
    expect(page.get_by_text("Alarms per 12").first).to_be_visible()


def test_training_survives_a_reload_and_can_be_cancelled(page, app, own_home):
    page.goto(f"{app}/your_data")
    page.get_by_role("tab", name="Train", exact=True).click()
    choose(page, "Cohort", "simulated-circulatory-5min")
    press(page, "Train")
    expect(page.get_by_role("button", name="Cancel")).to_be_visible()
    page.reload()
    page.get_by_role("tab", name="Train", exact=True).click()
    expect(page.locator(".js-plotly-plot")).to_be_visible(timeout=120_000)
    press(page, "Cancel")
    expect(page.get_by_text("Cancelled. No model was written.")).to_be_visible()
    assert not list(own_home.rglob("card.json"))
