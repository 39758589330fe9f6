"""Dragging, alone and beside other work: `python -m benchmarks.busy RELEASED_CHECKOUT [STEPS]`.

The visitor drags γ on 300,000 simulated steps. The large cohort has STEPS, by default 3 million.
"""

import sys
import time
from contextlib import contextmanager

import psutil

from benchmarks.browsing import FINE_TASK, STEPS_A_STAY, drag_rate, query_for
from benchmarks.checkouts import released_and_current
from benchmarks.timing import Scoreboard
from tests.browser.harness import SCREEN, chromium
from tests.browser.replay import Replay

TRAIN = """import importlib, subprocess, sys
jobs, start = importlib.import_module(sys.argv[1]), subprocess.Popen
subprocess.Popen = lambda *a, **more: print(start(*a, stdout=subprocess.DEVNULL, **more).pid)
jobs.Job(name=sys.argv[2], cohort="usual").start()"""
# The processor time after which a training is past its imports, or a page's work is under way.
TRAINING_SECONDS, OPENING_SECONDS = 6, 1


def wait_for_work(process, seconds):
    until = sum(process.cpu_times()[:2]) + seconds
    while sum(process.cpu_times()[:2]) < until:
        time.sleep(0.05)


@contextmanager
def training(checkout, jobs):
    """As the page starts it."""
    trainer = psutil.Process(int(checkout.python(TRAIN, jobs, jobs.split(".")[1])))
    try:
        wait_for_work(trainer, TRAINING_SECONDS)
        yield
        assert trainer.status() != psutil.STATUS_ZOMBIE, "the training ended too soon"
    finally:
        trainer.kill()


def rates(browser, checkout, jobs):
    found = {}
    with checkout.app(DSA_CACHE_MB="0") as address:
        server = next(p for p in psutil.Process().children() if "streamlit" in p.cmdline())
        replay = Replay(browser.new_page(viewport=SCREEN), f"{address}/{query_for('usual')}")
        drag_rate(replay, "γ", "curvePlot")
        for name in ("Threshold", "γ"):
            found[name] = drag_rate(replay, name, "curvePlot")
        with training(checkout, jobs):
            found["γ, while a training runs"] = drag_rate(replay, "γ", "curvePlot")

        other = browser.new_page(viewport=SCREEN)
        other.goto(f"{address}/{query_for('large')}")
        wait_for_work(server, OPENING_SECONDS)
        found["γ, while another opens the large cohort"] = drag_rate(replay, "γ", "curvePlot")
        assert not other.locator(Replay.DRAWN).count(), "the large cohort opened too soon"
        replay.page.close()
        large = Replay(other)
        for name in ("Threshold", "γ"):
            found[f"{name}, on the large cohort"] = drag_rate(large, name, "curvePlot")
        other.close()
    return found


def main(released, steps=3_000_000):
    board = Scoreboard()
    with chromium() as browser, released_and_current(released) as (released, current):
        for name, size in {"usual": 300_000, "large": int(steps)}.items():
            released.dsa("simulate", FINE_TASK, "--stays", size // STEPS_A_STAY, "--out", name)
        old = rates(browser, released, "dsa_core.intake.jobs")
        for label, rate in rates(browser, current, "dsa_core.models.jobs").items():
            if "while" in label:
                board.add(f"{label} (the release: {old[label]:.1f})", rate, "/s", at_least=15)
            else:
                # Two runs of the same code differ by up to a tenth.
                baseline = f"the release ({old[label]:.1f})", old[label]
                board.add(label, rate, "/s", baseline, at_least=0.9)
    board.finish()


if __name__ == "__main__":
    main(*sys.argv[1:])
