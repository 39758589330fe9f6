"""The Ward page with 60 beds in Chromium: `python -m benchmarks.ward`."""

import numpy as np

from benchmarks.browsing import (
    COUNT_FRAMES,
    SECONDS,
    STEPS_A_STAY,
    app_with_simulated,
    draws_in_a_drag,
)
from benchmarks.timing import Scoreboard
from tests.browser.harness import SCREEN, chromium
from tests.browser.ward import Ward

BEDS = 60
HOURLY = "?model=circulatory&cohort=mimic-iv-demo&split=all&threshold=0.02&gamma=0.5&h_max=12"
# Counts the frames in which any tile changed.
COUNT_DRAWS = """() => {
  let changed = false;
  window.draws = 0;
  window.counter?.disconnect();
  window.counter = new MutationObserver(() => {
    if (!changed) requestAnimationFrame(() => ((changed = false), window.draws++));
    changed = true;
  });
  window.counter.observe(document.querySelector(".tiles"), { attributes: true, subtree: true });
}"""


def drag_rate(ward, name):
    ward.page.evaluate(COUNT_DRAWS)
    return draws_in_a_drag(ward, name)


def play_rate(ward, speed):
    ward.go_to("12")
    ward.part("speed").select_option(speed)
    ward.click("Play")
    rate = np.mean([ward.page.evaluate(COUNT_FRAMES) for _ in range(SECONDS)])
    ward.click("Pause")
    return rate


def main():
    board = Scoreboard()
    with chromium() as browser, app_with_simulated(400 * STEPS_A_STAY) as (address, fine, *_):
        for title, query in {"Hourly steps": HOURLY, "5-minute steps": fine}.items():
            page = browser.new_page(viewport=SCREEN)
            ward = Ward(page, f"{address}/ward{query}&silence=4&beds={BEDS}&occupancy=1")
            assert len(ward.tiles()) == BEDS
            frames = "idle frame rate", page.evaluate(COUNT_FRAMES)
            board.add("Idle frame rate", frames[1], "/s")
            for name in ("Threshold", "γ", "h_max"):
                # Under a steep priority, h_max changes no tile, and there is nothing to count.
                for slider, value in {"Threshold": 0.02, "γ": 0}.items():
                    ward.type(slider, value)
                ward.settle()
                label = f"{title}, {BEDS} beds: dragging {name}"
                board.add(label, drag_rate(ward, name), "/s", frames, at_least=0.42)
            for speed in ("1", "12"):
                label = f"{title}, {BEDS} beds: playing at {speed} h/s"
                board.add(label, play_rate(ward, speed), "/s", frames, at_least=0.83)
            page.close()
    board.finish()


if __name__ == "__main__":
    main()
