"""The ICU page in Chromium: `python -m benchmarks.page [COHORT]`.

Rates count the frames in which new figures were drawn, while the mouse moves 60 times a second.
"""

import sys
import time

import numpy as np

from benchmarks.timing import Scoreboard, median_ms
from tests.browser.harness import SCREEN, chromium, running_app
from tests.browser.replay import Replay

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


def first_paint(browser, address):
    page, start = browser.new_page(viewport=SCREEN), time.perf_counter()
    return Replay(page, address), time.perf_counter() - start


def drag_rate(replay, name):
    replay.part("curvePlot").locator("> canvas").evaluate(COUNT_DRAWS)
    start = time.perf_counter()
    sweeps = 0.5 + 0.4 * np.sin(np.arange(60 * SECONDS) / 12)
    for moves, _ in enumerate(replay.drag(name, sweeps), 1):
        time.sleep(max(0, start + moves / 60 - time.perf_counter()))
    rate = replay.page.evaluate("draws") / (time.perf_counter() - start)
    replay.page.mouse.up()
    replay.settle()
    return rate


def main(cohort="mimic-iv-demo"):
    board, query = Scoreboard(), f"/?cohort={cohort}&split=all&threshold=0.02&gamma=0.5&h_max=12"
    with chromium() as browser:
        with running_app() as address:
            first_paint(browser, address + query)[0].page.close()
        with running_app() as address:
            replay, seconds = first_paint(browser, address + query)
            replay.page.close()
            board.add("First paint, first visit to a new server", seconds, "s", at_most=3)
            replay, seconds = first_paint(browser, address + query)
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

            def change_stay(i):
                replay.part("stay").select_option(index=i)
                replay.settle()

            board.add("Changing stay", median_ms(change_stay, 9), "ms", at_most=300)
            replay.slider("Time").fill("0")
            replay.part("speed").select_option("12")
            replay.part("play").click()
            board.add("Replay", replay.page.evaluate(COUNT_FRAMES), "/s", frames, at_least=0.83)
    board.finish()


if __name__ == "__main__":
    main(*sys.argv[1:])
