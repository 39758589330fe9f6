"""The two ICU pages, as a user handles them."""

from contextlib import suppress
from urllib.parse import parse_qsl, urlsplit

from playwright.sync_api import TimeoutError as PlaywrightTimeout
from playwright.sync_api import expect


class Replay:
    """Without an address, it is the page that the browser is on, or on its way to."""

    DRAWN = '[data-is="alarmsPlot"] > canvas'

    def __init__(self, page, address=None):
        self.page = page
        self.metrics = page.get_by_role("region", name="Event metrics")
        if address:
            page.goto(address)
        page.wait_for_function(
            "(drawn) => document.querySelector(drawn)", arg=self.DRAWN, timeout=120_000
        )
        self.settle()

    def part(self, name):
        return self.page.locator(f'[data-is="{name}"]')

    def slider(self, name):
        return self.page.get_by_role("slider", name=name, exact=True)

    def box(self, name):
        return self.page.get_by_role("textbox", name=f"{name} value")

    def type(self, name, value):
        self.box(name).fill(str(value))
        self.box(name).press("Enter")

    def pick(self, label, option):
        self.page.get_by_role("combobox", name=label, exact=True).select_option(label=option)
        self.settle()

    def visit(self, title):
        """Go to another page by the menu."""
        self.page.get_by_role("link", name=title, exact=True).click()

    def click(self, name):
        self.page.get_by_role("button", name=name, exact=True).click()

    def figure(self, name):
        return self.page.locator(f'[data-figure="{name}"] .value')

    def what_if(self, text):
        self.part("edits").fill(text)
        self.part("edits").press("Enter")
        self.settle()

    def drag(self, name, shares):
        """Press a slider and move through `shares` of its length, yielding at each. No release."""
        area = self.slider(name).bounding_box()
        for number, share in enumerate(shares):
            self.page.mouse.move(area["x"] + share * area["width"], area["y"] + area["height"] / 2)
            if not number:
                self.page.mouse.down()
            yield share

    def settle(self):
        """Wait until the last input is answered and drawn."""
        view = "document.querySelector('.live:not(.opening)')"
        self.page.wait_for_function(f"{view}?.channel.inFlight.size === 0", timeout=120_000)
        self.page.evaluate(
            "new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(done)))"
        )

    def link(self):
        self.settle()
        return dict(parse_qsl(urlsplit(self.page.url).query))

    def drawn(self, name, expression):
        """Read from the figure that a chart holds, as `plot`. Hovering hands it to Plotly."""
        self.part(name).hover()
        return self.part(name).evaluate(f"(plot) => {expression}")

    def painted(self, name):
        """The pixels of a chart's moving traces."""
        return self.part(name).locator("> canvas").evaluate("(canvas) => canvas.toDataURL()")

    def expect_figures(self, result):
        """The page shows what `dsa evaluate --json` gave."""
        lead = result["mean_lead_hours"]
        for name, text in {
            "event_recall": f"caught {result['caught']} of {result['events']}",
            "alarm_precision": f"{result['true_alarms']:,} of {result['alarms']:,} alarms",
            "mean_lead_hours": f"{lead:.1f} h" if lead else "no event caught",
            "alarms_per_day": f"{result['alarms_per_day']:.2f}",
            "event_auprc": f"{result['event_auprc']:.3f}",
        }.items():
            expect(self.metrics.locator(f'[data-figure="{name}"]')).to_contain_text(text)


class PolicyPage(Replay):
    DRAWN = '[data-figure="alarms_per_shift"]'

    def tab(self, name):
        self.page.get_by_role("tab", name=name).click()
        return self.finished()

    def finished(self):
        """The open tab, once its work is done."""
        self.settle()
        sheet = self.page.get_by_role("tabpanel")
        expect(sheet).to_have_attribute("aria-busy", "false", timeout=120_000)
        return sheet

    def download(self, button, folder):
        with self.page.expect_download() as started:
            self.click(button)
        started.value.save_as(path := folder / started.value.suggested_filename)
        return path


class ValidationPage(PolicyPage):
    DRAWN = ".findings b"

    def filter(self, column, relation, value):
        self.click("Filter")
        self.part("filterColumn").select_option(label=column)
        self.part("filterRelation").select_option(label=relation)
        if relation in ("is", "is not"):
            self.part("filterGroup").select_option(label=value)
        else:
            self.part("filterLimit").fill(value)
        self.click("Add filter")


def choose(page, label, option):
    """In one of Streamlit's select boxes, whose list closes if the page moves under it."""
    box = page.get_by_role("combobox", name=label).first
    for _ in range(10):
        box.click()
        box.fill(option)
        with suppress(PlaywrightTimeout):
            return page.get_by_role("option", name=option, exact=True).click(timeout=3000)
    raise AssertionError(f"{label} offers no {option}")
