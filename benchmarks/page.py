"""The two ICU pages in Chromium: `python -m benchmarks.page [COHORT [MODEL [SPLIT]]]`.

Rates count the frames in which new figures were drawn, while the mouse moves 60 times a second.
"""

import sys
import time

import numpy as np

from benchmarks.timing import Scoreboard, median_ms
from tests.browser.harness import SCREEN, chromium, running_app
from tests.browser.replay import PolicyPage, Replay

SECONDS = 4
COUNT_DRAWS = """(canvas) => {
  const pen = canvas.getContext("2d");
  window.draws = 0;
  pen.reset = () => (window.draws++, CanvasRenderingContext2D.prototype.reset.call(pen));
}"""
COUNT_FRAMES = """() => new Promise((done) => {
  let frames = 0;
  const start = performance.now();
  const tick = (now) => now - start < 1000 ? (frames++, requestAnimationFrame(tick)) : done(frames);
  requestAnimationFrame(tick);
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


def first_paint(browser, address):
    page, start = browser.new_page(viewport=SCREEN), time.perf_counter()
    return Replay(page, address), time.perf_counter() - start


def drag_rate(replay, name, plot="curvePlot"):
    replay.part(plot).locator("> canvas").evaluate(COUNT_DRAWS)
    start = time.perf_counter()
    sweeps = 0.5 + 0.4 * np.sin(np.arange(60 * SECONDS) / 12)
    for moves, _ in enumerate(replay.drag(name, sweeps), 1):
        time.sleep(max(0, start + moves / 60 - time.perf_counter()))
    rate = replay.page.evaluate("draws") / (time.perf_counter() - start)
    replay.page.mouse.up()
    replay.settle()
    return rate


def locked_drags(board, frames, page, title, plot):
    page.type("Silencing", 4)
    for figure in ("alarms_per_day", "event_recall", "alarm_precision"):
        page.type("Threshold", 0.02)
        page.type("γ", 0.5)
        page.part("lock").select_option(figure)
        rate = drag_rate(page, "γ", plot)
        board.add(f"{title}: γ, holding {figure}", rate, "/s", frames, at_least=0.42)
        page.part("lock").select_option("")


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
    query = f"?model={model}&cohort={cohort}&split={split}&threshold=0.02&gamma=0.5&h_max=12"
    with chromium() as browser:
        with running_app() as address:
            first_paint(browser, f"{address}/{query}")[0].page.close()
        with running_app() as address:
            replay, seconds = first_paint(browser, f"{address}/{query}")
            replay.page.close()
            board.add("First paint, first visit to a new server", seconds, "s", at_most=3)
            replay, seconds = first_paint(browser, f"{address}/{query}")
            board.add("First paint, a later visitor", seconds, "s", at_most=3)

            frames = "idle frame rate", replay.page.evaluate(COUNT_FRAMES)
            board.add("Idle frame rate", frames[1], "/s")
            for silence in (0, 4):
                for name in ("Threshold", "γ", "h_max", "Silencing")[: 4 if silence else 3]:
                    replay.type("Threshold", 0.02)
                    replay.type("Silencing", silence)
                    # 25 updates a second, where the browser draws 60 frames.
                    label = f"Dragging {name}" + ", with silencing" * bool(silence)
                    board.add(label, drag_rate(replay, name), "/s", frames, at_least=0.42)

            locked_drags(board, frames, replay, "Replay", "curvePlot")
            one_patient(board, replay)

            def change_stay(i):
                replay.part("stay").select_option(index=i)
                replay.settle()

            board.add("Changing stay", median_ms(change_stay, 9), "ms", at_most=300)
            replay.slider("Time").fill("0")
            replay.part("speed").select_option("12")
            replay.part("play").click()
            board.add("Replay", replay.page.evaluate(COUNT_FRAMES), "/s", frames, at_least=0.83)

            desk = PolicyPage(replay.page, f"{address}/alarm_policy{query}")
            for name in ("Threshold", "γ"):
                rate = drag_rate(desk, name, "tradeOffPlot")
                board.add(f"Policy page: {name}", rate, "/s", frames, at_least=0.42)
            locked_drags(board, frames, desk, "Policy page", "tradeOffPlot")
    board.finish()


if __name__ == "__main__":
    main(*sys.argv[1:])
