from playwright.sync_api import expect

from dsa_core import Model
from dsa_core.study.results import Study
from dsa_core.ui.models.cards import overview
from tests.browser.replay import choose


def test_a_card_shows_its_test_figures_and_says_when_they_are_simulated(page, app):
    page.goto(f"{app}/models")
    data = Model.load("circulatory").card.data[0]
    expect(page.get_by_test_id("stMetric").first).to_contain_text(f"{data.test['event_auprc']:.3f}")
    expect(page.locator(".js-plotly-plot").first.locator(".point")).to_have_count(2 * 12)
    expect(page.get_by_text("Simulated patients")).to_have_count(0)
    page.get_by_text("the commands that rebuild it").click()
    expect(page.get_by_text("dsa train circulatory-2019").first).to_be_visible()
    choose(page, "Model", "decompensation")
    expect(page.get_by_text("Simulated patients")).to_be_visible()
    choose(page, "Model", "sepsis-lightgbm")
    expect(page.get_by_text("Gradient-boosted trees")).to_be_visible()
    page.get_by_role("button", name="Compare all models").click()
    grid = page.get_by_test_id("stPopoverBody").get_by_test_id("stDataFrame")
    expect(grid.locator("td").filter(has_text="circulatory").first).to_be_attached()


def test_the_overview_holds_numbers_so_that_it_sorts_by_them():
    table = overview()
    assert table.data["True alarms"].dtype == float
    assert f"{Model.load('sepsis').card.data[0].test['alarm_precision']:.1%}" in table.to_html()


def test_a_study_shows_its_tables_and_figures(page, app):
    page.goto(f"{app}/models")
    page.get_by_role("tab", name="Studies").click()
    areas = [run.event_auprc for run in Study.load("circulatory").runs_of("priority")]
    row = page.get_by_role("table").nth(1).get_by_role("row").filter(has_text="survTLS + priority")
    expect(row).to_contain_text(f"{100 * sum(areas) / len(areas):.1f} ±")
    expect(page.locator(".js-plotly-plot")).to_have_count(3)
    choose(page, "Study", "circulatory-5min")
    expect(page.get_by_text("these figures say nothing about real ones")).to_be_visible()
