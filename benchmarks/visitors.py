"""Five visitors who drag at once: `python -m benchmarks.visitors [SECONDS [STEPS]]`.

It fails on any error, and if anybody ends with another's settings or with wrong figures.
"""

import sys
import time

import numpy as np

from benchmarks.browsing import FINE_TASK, app_with_simulated
from benchmarks.timing import Scoreboard
from dsa_core import Review
from tests.browser.crowd import Crowd
from tests.browser.harness import chromium


def main(seconds=60, steps=300_000):
    board = Scoreboard()
    with chromium() as browser, app_with_simulated(steps) as (address, query, server, cohort):
        forecast = Review.open(FINE_TASK, cohort, "all").forecast
        crowd, memory = Crowd(browser, f"{address}/{query}", 5), []
        crowd.press()
        for _ in range(seconds):
            time.sleep(1)
            memory.append(server.memory_info().rss / 1e9)
        updates = crowd.release(forecast)
    _, early, _, late = map(np.median, np.array_split(memory, 4))
    board.add("Updates, for the slowest visitor", min(updates) / seconds, "/s")
    board.add("Updates, for all five", sum(updates) / seconds, "/s")
    board.add("Memory in the last quarter", late, "GB", ("the second", early), at_most=1.05)
    board.finish()


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
