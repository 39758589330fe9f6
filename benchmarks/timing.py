"""Time things, and judge them against targets."""

import statistics
import sys
import time


def median_ms(work, repeats=21):
    """The median time of `work(i)`, after one call to warm up. `i` lets it defeat caches."""
    work(0)
    times = []
    for i in range(1, repeats + 1):
        start = time.perf_counter()
        work(i)
        times.append(time.perf_counter() - start)
    return 1000 * statistics.median(times)


class Scoreboard:
    """Prints each figure beside its baseline, and exits with 1 if a target is missed."""

    def __init__(self):
        self.missed = False

    def add(self, label, value, unit, baseline=None, *, at_most=None, at_least=None):
        """`baseline` is a name and a value. A target is on the ratio to it, if there is one."""
        line, judged = f"{label:<52}{value:>9.2f} {unit:<3}", value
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
