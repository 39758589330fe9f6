"""What every page has: the navigation, and the files that the server hands out."""

import pytest
from playwright.sync_api import expect

from dsa_core.ui import assets
from tests.browser.harness import ROOT

CAPTIONS = """(links) => links
  .map((link) => getComputedStyle(link.parentElement, "::before").content)
  .filter((text) => text !== "none")"""


def test_every_page_is_in_view_in_its_group_on_a_desktop_a_tablet_and_a_phone(page, app):
    page.goto(f"{app}/cardiac_arrest")
    page.locator(".outcome canvas").first.wait_for()
    links = page.get_by_role("navigation").get_by_role("link")
    for width in (1440, 1024, 769, 390):
        page.set_viewport_size({"width": width, "height": 900})
        if width == 390:
            page.get_by_test_id("stExpandSidebarButton").click()
        expect(links).to_have_count(len(list(ROOT.glob("pages/*.py"))))
        expect(links.last).to_be_in_viewport(ratio=1)
        assert links.evaluate_all(CAPTIONS) == ['"ICU"', '"Cardiac arrest"']


def test_plotly_is_lean_and_has_the_kinds_of_chart_in_use(page, app):
    page.goto(f"{app}/_stcore/health")
    kinds = page.evaluate(
        "async (address) => (await import(address), Object.keys(Plotly.PlotSchema.get().traces))",
        f"{app}/{assets.address()}/plotly.js",
    )
    assert kinds == ["scatter", "bar", "box", "heatmap"]


@pytest.mark.parametrize(("name", "served"), [("live/mount.js", True), ("live/__init__.py", False)])
def test_scripts_are_kept_by_the_browser_and_python_is_not_served(page, app, name, served):
    response = page.request.get(f"{app}/{assets.address()}/{name}")
    assert (response.body() == (assets.FOLDER / name).read_bytes()) == served
    assert "immutable" in response.headers["cache-control"] or not served
