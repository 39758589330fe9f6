"""Time things, and judge them against targets."""

import os
import statistics
import subprocess
import sys
import threading
import time
from contextlib import contextmanager


def median_ms(work, repeats=21):
    """The median time of `work(i)`, after one call to warm up. `i` lets it defeat caches."""
    work(0)
    times = []
    for i in range(1, repeats + 1):
        start = time.perf_counter()
        work(i)
        times.append(time.perf_counter() - start)
    return 1000 * statistics.median(times)


def measure(*words):
    """Run `dsa`, and return its seconds and its peak memory in GB."""
    start = time.perf_counter()
    command = subprocess.Popen(
        [sys.executable, "-m", "dsa_core", *map(str, words)],
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
    )
    _, status, usage = os.wait4(command.pid, 0)
    assert not status, words
    return time.perf_counter() - start, usage.ru_maxrss * (
        1 if sys.platform == "darwin" else 1024
    ) / 1e9


@contextmanager
def peak_memory(process):
    """Watch a psutil process. Yields a function that gives the most GB that it has held."""
    sizes, done = [process.memory_info().rss], threading.Event()

    def watch():
        while not done.wait(0.1):
            sizes.append(process.memory_info().rss)

    threading.Thread(target=watch).start()
    try:
        yield lambda: max(sizes) / 1e9
    finally:
        done.set()


class Scoreboard:
    """Prints each figure beside its baseline, and exits with 1 if a target is missed."""

    def __init__(self):
        self.missed = False

    def add(self, label, value, unit, baseline=None, *, at_most=None, at_least=None):
        """`baseline` is a name and a value. A target is on the ratio to it, if there is one."""
        line, judged = f"{label:<56}{value:>9.2f} {unit:<3}", value
        if baseline:
            judged = value / baseline[1]
            line += f"{judged:>8.2f} × {baseline[0]}"
        if at_most or at_least:
            met = judged <= at_most if at_most else judged >= at_least
            self.missed |= not met
            target = f"≤ {at_most}" if at_most else f"≥ {at_least}"
            line += f"  (target {target}: {'met' if met else 'MISSED'})"
        print(line, flush=True)

    def finish(self):
        sys.exit(int(self.missed))
