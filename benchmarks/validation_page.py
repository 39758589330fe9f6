"""From a change of filter to the redrawn page: `python -m benchmarks.validation_page [STEPS]`."""

import sys

from benchmarks.browsing import app_with_simulated
from benchmarks.timing import Scoreboard
from tests.browser.harness import SCREEN, chromium
from tests.browser.replay import ValidationPage

TABS = ("Ranking", "Calibration", "Net benefit", "By horizon", "Comparators", "Groups")
# Submits the open form, and resolves in the frame after the findings and the tab have changed.
REFILTER = """(root, limit) => new Promise((done) => {
  const part = (name) => root.querySelector(`[data-is="${name}"]`);
  const [before, start] = [part("whichStays").textContent, performance.now()];
  part("filterLimit").value = limit;
  part("filterForm").requestSubmit();
  const busy = () => root.querySelector("[aria-busy=true]:not([hidden])");
  const drawn = () => part("whichStays").textContent !== before && !busy();
  const finish = () => setTimeout(() => done(performance.now() - start));
  const tick = () => requestAnimationFrame(drawn() ? finish : tick);
  tick();
})"""


def main(steps=300_000):
    board = Scoreboard()
    with chromium() as browser, app_with_simulated(steps) as (address, query, *_):
        print(f"About {steps:,} simulated steps × 144 horizons, of which a filter keeps nearly all")
        page = browser.new_page(viewport=SCREEN)
        desk, limits = ValidationPage(page, f"{address}/validation{query}"), iter(range(99, 0, -1))
        desk.filter("Age", "is under", "100")
        for tab in TABS:
            desk.tab(tab)
            times = sorted(
                page.locator(".live").evaluate(REFILTER, str(next(limits))) for _ in range(3)
            )
            board.add(f"A new filter, on the tab {tab}", times[1], "ms", at_most=1000)
    board.finish()


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
