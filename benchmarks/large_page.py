"""The ICU pages on a large simulated cohort: `python -m benchmarks.large_page [STEPS]`."""

import sys
import time

from benchmarks.browsing import COUNT_FRAMES, app_with_simulated, changing_stay, every_drag, playing
from benchmarks.timing import Scoreboard, peak_memory
from dsa_core import Cohort
from tests.browser.harness import SCREEN, chromium
from tests.browser.replay import PolicyPage, Replay


def main(steps=300_000):
    board, rate = Scoreboard(), 25 if steps < 1_000_000 else 10
    with (
        chromium() as browser,
        app_with_simulated(steps) as (address, query, server, folder),
        peak_memory(server) as peak,
    ):
        cohort = Cohort.load(folder)
        longest = cohort.timeline.lengths.argmax()
        print(f"{cohort.timeline.steps:,} simulated steps × {cohort.task.horizon} horizons")
        page, start = browser.new_page(viewport=SCREEN), time.perf_counter()
        replay = Replay(page, f"{address}/{query}")
        board.add("Opening, with the model's run", time.perf_counter() - start, "s")
        frames = "idle frame rate", page.evaluate(COUNT_FRAMES)
        every_drag(board, replay, "Replay", "curvePlot", frames, rate)
        changing_stay(board, replay)

        replay = Replay(page, f"{address}/{query}&stay={cohort.stays['stay_id'][longest]}")
        page.wait_for_timeout(500)
        playing(board, replay, f"Replay of {cohort.timeline.lengths[longest]:,} steps", frames)
        desk = PolicyPage(page, f"{address}/alarm_policy{query}")
        every_drag(board, desk, "Policy", "tradeOffPlot", frames, rate)
        board.add("The server's peak memory", peak(), "GB", at_most=2.5)
    board.finish()


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
