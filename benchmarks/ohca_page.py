"""The cardiac arrest pages in Chromium: `python -m benchmarks.ohca_page`.

A redraw is timed in the browser, from a tap to the frame after both curves are painted.
"""

import time

import numpy as np

from benchmarks.timing import Scoreboard
from tests.browser.harness import SCREEN, chromium, running_app

TAP = """(button) => new Promise((done) => {
  const waiting = new Set(document.querySelectorAll(".outcome canvas"));
  const start = performance.now();
  for (const canvas of waiting) {
    const pen = canvas.getContext("2d");
    pen.reset = () => {
      CanvasRenderingContext2D.prototype.reset.call(pen);
      waiting.delete(canvas);
      if (!waiting.size) setTimeout(() => done(performance.now() - start));
    };
  }
  button.click();
})"""


def redraws(page):
    buttons = page.locator(".key .options button").all()
    return [button.evaluate(TAP) for button in np.random.default_rng(0).choice(buttons, 40)]


def main():
    board = Scoreboard()
    with chromium() as browser, running_app() as address:
        page, start = browser.new_page(viewport=SCREEN), time.perf_counter()
        page.goto(f"{address}/cardiac_arrest")
        page.locator(".outcome canvas").first.wait_for()
        board.add("First paint, first visit to a new server", time.perf_counter() - start, "s")
        clear = page.get_by_role("button", name="New patient")
        unchanged = (
            "an answer that changes nothing",
            np.median([clear.evaluate(TAP) for _ in range(15)]),
        )
        board.add(*unchanged, "ms")
        for label in ("Redraw", "Redraw with a pinned scenario"):
            median, slow = np.percentile(redraws(page), [50, 95])
            board.add(f"{label}, median", median, "ms", unchanged, at_most=2.5)
            board.add(f"{label}, 95th percentile", slow, "ms", at_most=150)
            page.locator("[data-is=pin]").click()
            page.wait_for_timeout(300)
    board.finish()


if __name__ == "__main__":
    main()
