"""The silent trial on a simulated feed: `python -m benchmarks.watching [STEPS_AN_EXTRACT]`.

By default the long run has an extract every 20 steps, so that it ends in about two minutes.
"""

import sys
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import psutil

from benchmarks.timing import Scoreboard
from dsa_core import Watcher
from dsa_core.data.mapping import Mapping
from dsa_core.ward.feed import START, ZONE, SimulatedFeed

PATIENTS, STEPS, WARM_STEPS = 1000, 1000, 200
# By then the patients have been there for as long as they are on average.
FILLED_HOURS = 72


@contextmanager
def trial(beds, hours):
    with tempfile.TemporaryDirectory() as scratch:
        feed = SimulatedFeed(Path(scratch, "feed"), beds, hours, occupancy=1)
        feed.folder.mkdir()
        log, mapping = Path(scratch, "log"), Mapping(timezone=ZONE)
        with Watcher("circulatory", feed.folder, log, mapping=mapping, device="cpu") as watcher:
            yield feed, watcher


def large_step(board):
    """From a new extract in the folder to the logged rows and the ward."""
    with trial(PATIENTS, FILLED_HOURS + 30) as (feed, watcher):
        watcher.step(feed.drop(FILLED_HOURS, FILLED_HOURS + 1), rest_seconds=0)
        times = []
        for hour in range(FILLED_HOURS + 1, FILLED_HOURS + 4):
            at, start, cpu = feed.drop(hour), time.perf_counter(), time.process_time()
            watcher.step(at, rest_seconds=0)
            patients = watcher.ward()["patients"]
            times.append((time.perf_counter() - start, time.process_time() - cpu))
    hours = np.mean([each["hours_since_admission"] for each in patients])
    seconds, cpu = np.median(times, axis=0)
    label = f"One step for {len(patients):,} patients, at a mean of {hours:.0f} h"
    board.add(label, seconds, "s", at_most=5)
    board.add("The same, in CPU time", cpu, "s")


def long_run(board, steps_an_extract):
    sizes, rows = [], 0
    with trial(12, STEPS) as (feed, watcher):
        for hour in range(STEPS):
            if not hour % steps_an_extract:
                feed.drop(hour, steps_an_extract)
            rows += watcher.step(str(START + np.timedelta64(hour, "h")), rest_seconds=0).rows
            sizes.append(psutil.Process().memory_info().rss / 1e6)
    warm = f"that at step {WARM_STEPS}", np.median(sizes[WARM_STEPS - 50 : WARM_STEPS])
    label = f"Memory after {STEPS:,} steps and {rows:,} rows"
    board.add(label, np.median(sizes[-50:]), "MB", warm, at_most=1.05)


def main(steps_an_extract="20"):
    board = Scoreboard()
    large_step(board)
    long_run(board, int(steps_an_extract))
    board.finish()


if __name__ == "__main__":
    main(*sys.argv[1:])
