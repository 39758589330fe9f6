import os
import shutil
import sys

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
        expect(
            page.get_by_role("tab", name=os.fspath(file).rpartition("/")[2]).first
        ).to_be_visible()
    expect(page.get_by_text("Check how each table is read")).to_be_visible()
    settle(page)


def settle(page):
    page.wait_for_function("document.querySelector('[data-test-script-state=notRunning]')")


def tab(page, name):
    page.get_by_role("tab", name=name, exact=True).click()


def type_in(page, label, text):
    page.get_by_role("textbox", name=label, exact=True).fill(text)
    page.keyboard.press("Enter")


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


def test_questions_name_their_controls_and_answers_outlive_other_changes(page, app, tmp_path):
    rows = [f"a,0{1 + h // 24}/02/2024 {h % 24}:00,{60 if h == 9 else 80},3" for h in range(26)]
    (tmp_path / "werte.csv").write_text("\n".join(["Akte,Obs Time,Mitteldruck,lactate", *rows]))
    (tmp_path / "people.csv").write_text("stay,sex\na,2")
    page.goto(f"{app}/your_data")
    upload(page, tmp_path / "werte.csv")
    alerts = page.get_by_role("alert")
    meaning = page.get_by_role("combobox", name="Meaning of Mitteldruck")
    expect(alerts).to_contain_text(["werte.csv, row 2", "no column that is known to be the stay"])
    expect(page.get_by_role("button", name="Import", exact=True)).to_be_disabled()
    choose(page, "Meaning of Akte", "Stay")
    expect(alerts).to_contain_text(["Which is it? Answer with 01/02/2024 is."])
    expect(alerts).to_have_count(1)
    assert not any(text in alerts.inner_text() for text in (os.sep + "werte", "--"))
    choose(page, "01/02/2024 is", "1 February")
    expect(alerts).to_contain_text("no vital sign")
    choose(page, "Meaning of Mitteldruck", "Mean arterial pressure")
    expect(page.get_by_text("ends at hour 25. Events, in red: hour 9 to 10.")).to_be_visible()
    expect(page.locator(".js-plotly-plot .scatterlayer .point")).to_have_count(52)
    choose(page, "Unit of lactate", "mg/dL")
    expect(alerts).to_contain_text("No event was found")
    choose(page, "Unit of lactate", "mmol/L")

    upload(page, tmp_path / "people.csv")
    expect(alerts).to_contain_text("Which is male")
    choose(page, "sex: 2", "female")
    expect(page.get_by_text("Events: 1")).to_be_visible()
    choose(page, "Event", "decompensation")
    expect(alerts).to_contain_text("carries no")
    tab(page, "Train")
    expect(page.get_by_role("button", name="Train", exact=True)).to_be_visible()
    page.get_by_role("link", name="Models", exact=True).click()
    expect(page.get_by_role("tab", name="Train", exact=True)).to_be_hidden()
    page.get_by_role("link", name="Your data").click()
    tab(page, "Import")
    expect(page.get_by_role("combobox", name="Event", exact=True)).to_have_value("decompensation")
    expect(meaning).to_have_value("Mean arterial pressure")
    choose(page, "Event", "circulatory")
    expect(page.get_by_text("Events: 1")).to_be_visible()
    press(page, "Import")
    expect(page.get_by_role("row", name="Longest stay, h 25")).to_be_visible()


def test_the_icus_rows_are_chosen_and_a_table_is_given_its_kind(page, app, tmp_path):
    rows = "".join(f"a,{hour},80,1\n" for hour in range(10))
    (tmp_path / "values.csv").write_text(f"stay,hours,MAP,lactate\n{rows}")
    (tmp_path / "moves.csv").write_text("stay,ward,start,end\na,North,0,2\na,South,2,9")
    page.goto(f"{app}/your_data")
    upload(page, tmp_path / "moves.csv", tmp_path / "values.csv")
    page.get_by_role("tab", name="moves.csv").first.click()
    expect(page.get_by_role("alert")).to_contain_text("Answer with Only rows where")
    choose(page, "Only rows where", "ward")
    page.keyboard.press("Escape")
    choose(page, "ward is", "South")
    page.keyboard.press("Escape")
    expect(page.get_by_text("The stay ends at hour 7.")).to_be_visible()
    choose(page, "Kind of table", "Not read")
    expect(page.get_by_text("The stay ends at hour 9.")).to_be_visible()


def test_a_cohort_is_picked_by_its_name_and_none_replaces_another(page, app, dsa, own_home):
    def save(name):
        words = "--task", "circulatory", "--out", own_home / "cohorts" / name
        dsa("import", "table", TEMPLATES / "wide.csv", *words)

    page.goto(f"{app}/your_data")
    for name in ("my-unit", "my-unit-2"):
        tab(page, "Import")
        upload(page, "wide.csv")
        press(page, "Import")
        expect(page.get_by_role("combobox", name="Cohort")).to_have_value(f"{name} (unsaved)")
    # Another visitor takes the name.
    save("my-unit-2")
    press(page, "Save")
    expect(page.get_by_role("alert")).to_contain_text("Save as another name, such as my-unit-2-2")
    type_in(page, "Save as", "second")
    press(page, "Save")
    expect(page.get_by_role("combobox", name="Cohort")).to_have_value("second")

    tab(page, "Train")
    expect(page.get_by_role("combobox", name="Cohort")).to_have_value("my-unit-2")
    save("earlier")
    shutil.rmtree(own_home / "cohorts/my-unit-2")
    press(page, "Train")
    expect(page.get_by_role("alert")).to_contain_text("There is no cohort my-unit-2")
    tab(page, "Cohorts")
    press(page, "Open in the replay")
    assert Replay(page).link()["cohort"] == "second"
    shutil.rmtree(own_home / "cohorts")


WATCHED_APP = """
import weakref, streamlit as st
from starlette.middleware import Middleware
from dsa_core.ui.assets import Assets
from dsa_core.ui.live_socket import ROUTE
from dsa_core.ui.shell import navigate
from dsa_core.ui.uploads import uploads
def watch():
    for cohort in uploads().values():
        weakref.finalize(cohort.values["map"], print, "freed", file=open(FILE, "w"), flush=True)
def watched():
    watch()
    navigate()
app = st.App(watched, routes=[ROUTE], middleware=[Middleware(Assets)])
"""


def test_an_upload_is_freed_after_a_reload(page, tmp_path):
    freed, script = tmp_path / "freed", tmp_path / "watched.py"
    script.write_text(WATCHED_APP.replace("FILE", repr(str(freed))))
    options = "--server.headless=true", "--server.disconnectedSessionTTL=1", "--server.port"
    with running_app((sys.executable, "-m", "streamlit", "run", script, *options)) as app:
        page.goto(f"{app}/your_data")
        upload(page, "wide.csv")
        press(page, "Import")
        press(page, "Open in the replay")
        Replay(page)
        assert not freed.read_text()
        page.reload()
        for _ in range(600):
            if freed.read_text():
                break
            page.wait_for_timeout(100)
        assert "freed" in freed.read_text()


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
