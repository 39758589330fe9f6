"""Measure the ICU pages from inside Chromium.

Rates count the frames in which new figures were drawn, while the mouse moves 60 times a second.
"""

import os
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import psutil

from benchmarks.timing import measure, median_ms
from tests.browser.harness import running_app

SECONDS = 3
FINE_TASK = "circulatory-5min"
# Simulated stays of that task have about this many steps.
STEPS_A_STAY = 446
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


def query_for(cohort, model=FINE_TASK, split="all"):
    return f"?model={model}&cohort={cohort}&split={split}&threshold=0.02&gamma=0.5&h_max=12"


@contextmanager
def app_with_simulated(steps):
    """The address of an app, the query that opens that many steps × 144, and the app's process."""
    with tempfile.TemporaryDirectory() as home:
        cohort = Path(home, "cohorts", "large")
        measure(
            "simulate", FINE_TASK, "--stays", steps // STEPS_A_STAY, "--seed", 7, "--out", cohort
        )
        with running_app(env=os.environ | {"DSA_HOME": home}) as address:
            server = next(p for p in psutil.Process().children() if "streamlit" in p.cmdline())
            yield address, query_for("large"), server, cohort


def drag_rate(replay, name, plot):
    replay.part(plot).locator("> canvas").evaluate(COUNT_DRAWS)
    return draws_in_a_drag(replay, name)


def draws_in_a_drag(replay, name):
    """The page's counted `draws` a second, while a slider makes 60 moves a second."""
    start = time.perf_counter()
    sweeps = 0.5 + 0.4 * np.sin(np.arange(60 * SECONDS) / 12)
    for moves, _ in enumerate(replay.drag(name, sweeps), 1):
        time.sleep(max(0, start + moves / 60 - time.perf_counter()))
    rate = replay.page.evaluate("draws") / (time.perf_counter() - start)
    replay.page.mouse.up()
    replay.settle()
    return rate


def every_drag(board, page, title, plot, frames, rate):
    """Each slider, with and without silencing and a lock. `rate` is the target at 60 frames."""
    sliders = ("Threshold", "γ", "h_max", "Silencing")
    cases = [(name, 0, "") for name in sliders[:3]] + [(name, 4, "") for name in sliders]
    for held in ("alarms_per_day", "event_recall", "alarm_precision"):
        cases += [("γ", 0, held), ("γ", 4, held), ("Threshold", 4, held), ("Silencing", 4, held)]
    for name, silence, held in cases:
        page.part("lock").select_option("")
        for box, value in {"Threshold": 0.02, "γ": 0.5, "h_max": 12, "Silencing": silence}.items():
            page.type(box, value)
        page.part("lock").select_option(held)
        page.settle()
        details = ["silenced" if silence else "", f"{held} held" if held else ""]
        label = ", ".join([f"{title}: {name}", *filter(None, details)])
        board.add(label, drag_rate(page, name, plot), "/s", frames, at_least=round(rate / 60, 2))
    page.part("lock").select_option("")


def changing_stay(board, replay):
    def change(i):
        replay.part("stay").select_option(index=i)
        replay.settle()

    board.add("Changing stay", median_ms(change, 9), "ms", at_most=300)


def playing(board, replay, label, frames):
    replay.slider("Time").fill("0")
    replay.part("speed").select_option("12")
    replay.part("play").click()
    board.add(label, replay.page.evaluate(COUNT_FRAMES), "/s", frames, at_least=0.83)
    replay.slider("Time").fill("0")
