"""The pages in Chromium: `python -m benchmarks.page [COHORT [MODEL [SPLIT]]]`."""

import sys
import time

import numpy as np

from benchmarks.browsing import COUNT_FRAMES, changing_stay, every_drag, playing, query_for
from benchmarks.timing import Scoreboard
from tests.browser.harness import SCREEN, chromium, running_app
from tests.browser.replay import PolicyPage, Replay, ValidationPage

# What shows that each page is drawn.
PAGES = {
    "Ward": ".tile:not(.empty)",
    "Validation": ValidationPage.DRAWN,
    "Alarm policy": '[data-is="tradeOffPlot"] > canvas',
    "Models": ".live.chart .point",
    "Your data": '[data-testid="stFileUploader"]',
    "Cardiac arrest": ".outcome canvas",
    "Cardiac arrest models": ".charts canvas",
    "Your registry": '[data-testid="stFileUploader"]',
    "ICU early warning": Replay.DRAWN,
}
TIME_PAGE = """(link, drawn) => new Promise((done) => {
  const start = performance.now();
  const look = () =>
    document.querySelector(drawn) ? done(performance.now() - start) : requestAnimationFrame(look);
  link.click();
  look();
})"""
TIME_WHAT_IF = """(text) => new Promise((done) => {
  const [box, start] = [document.querySelector("[data-is=edits]"), performance.now()];
  new MutationObserver((_, watcher) => {
    watcher.disconnect();
    requestAnimationFrame(() => setTimeout(() => done(performance.now() - start)));
  }).observe(document.querySelector("[data-is=editNote]"), { childList: true });
  box.value = text;
  box.form.requestSubmit();
})"""


def changing_page(board, page):
    """From the click to the first chart, after a moment on the page before."""
    times = {name: [] for name in PAGES}
    for _ in range(4):
        for name, drawn in PAGES.items():
            page.wait_for_timeout(1000)
            link = page.get_by_role("link", name=name, exact=True)
            times[name].append(link.evaluate(TIME_PAGE, drawn))
    for name, (first, *later) in times.items():
        board.add(f"Changing to {name}, the first time", first, "ms")
        board.add(f"Changing to {name}", np.median(later), "ms", at_most=300)


def one_patient(board, replay):
    """On the stay that the page opens on, from the key press to the frame that shows the answer."""
    replay.what_if("MAP 70")
    times = [replay.page.evaluate(TIME_WHAT_IF, f"lactate 1.9, MAP {68 + i}") for i in range(9)]
    board.add("What if, from Enter to the drawing", np.median(times), "ms", at_most=200)
    replay.click("Clear")
    start = time.perf_counter()
    replay.click("What drove this?")
    replay.page.locator('[data-is="drivers"][aria-busy="false"]').wait_for()
    board.add("What drove this", 1000 * (time.perf_counter() - start), "ms")
    replay.click("What drove this?")


def main(cohort="mimic-iv-demo", model="circulatory", split="all"):
    board = Scoreboard()
    query = query_for(cohort, model, split)
    with chromium() as browser, running_app() as address:
        replay = Replay(browser.new_page(viewport=SCREEN), f"{address}/{query}")
        frames = "idle frame rate", replay.page.evaluate(COUNT_FRAMES)
        board.add("Idle frame rate", frames[1], "/s")
        one_patient(board, replay)
        changing_stay(board, replay)
        changing_page(board, replay.page)
        playing(board, replay, "Replay", frames)
        every_drag(board, replay, "Replay", "curvePlot", frames, 25)
        desk = PolicyPage(replay.page, f"{address}/alarm_policy{query}")
        every_drag(board, desk, "Policy", "tradeOffPlot", frames, 25)
    board.finish()


if __name__ == "__main__":
    main(*sys.argv[1:])
