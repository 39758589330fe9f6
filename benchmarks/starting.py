"""The first figures on screen: `python -m benchmarks.starting RELEASED_CHECKOUT [ROUNDS]`.

Each is timed from the visitor's request, which comes the moment that the port is open, until the
metrics and the alarm timeline are drawn, and again until every chart is. Every visitor has an empty
browser cache. After installing, no kernel is compiled and no forecast is cached.
"""

import sys
import tempfile
import time

import numpy as np

from benchmarks.checkouts import released_and_current
from benchmarks.timing import Scoreboard
from tests.browser.harness import SCREEN, chromium
from tests.browser.replay import Replay

TARGETS = {"After installing": 0.33, "A new server": 0.5, "A later visitor": 0.5}
DRAWN = """(chart) => document.querySelector(chart)
  && document.querySelector('[aria-label="Event metrics"] .value')?.textContent"""
EVERY_CHART = "!document.querySelector('.live .plot:empty')"


def visit(page, address):
    start = time.perf_counter()
    page.goto(address, wait_until="commit")
    page.wait_for_function(DRAWN, arg=Replay.DRAWN, timeout=300_000)
    first = time.perf_counter() - start
    page.wait_for_function(EVERY_CHART)
    whole = time.perf_counter() - start
    page.close()
    return first, whole


def three_visits(browser, checkout):
    """Both times for each of `TARGETS`, and those from the command to the open port."""
    pages = [browser.new_page(viewport=SCREEN) for _ in TARGETS]
    with tempfile.TemporaryDirectory() as folder:
        new = {"NUMBA_CACHE_DIR": f"{folder}/compiled", "DSA_HOME": f"{folder}/home"}
        with checkout.app(**new) as address:
            installed = visit(pages[0], address)
        start = time.perf_counter()
        with checkout.app(**new) as address:
            listening = time.perf_counter() - start
            return *installed, *visit(pages[1], address), *visit(pages[2], address), listening


def main(released, rounds=3):
    board = Scoreboard()
    with chromium() as browser, released_and_current(released) as both:
        for checkout in both:
            # As pip does when it installs.
            checkout.python("import compileall; compileall.compile_dir('dsa_core', quiet=2)")
        found = [[three_visits(browser, each) for each in both] for _ in range(int(rounds))]
    rows = [row for each in TARGETS.items() for row in (each, ("  with every chart", None))]
    rows.append(("From the command to the open port", None))
    for (label, target), old, new in zip(rows, *np.median(found, axis=0), strict=True):
        board.add(label, new, "s", (f"the release ({old:.2f} s)", old), at_most=target)
    board.finish()


if __name__ == "__main__":
    main(*sys.argv[1:])
