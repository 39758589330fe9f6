"""Running `circulatory`: `python -m benchmarks.running RELEASED_CHECKOUT ARCHIVE [STEPS]`.

The cohort is the first 310,000 steps of an ARCHIVE of PhysioNet 2019. The forecast cache is off
unless it is what is measured.
"""

import json
import sys
from pathlib import Path

from benchmarks.checkouts import released_and_current
from benchmarks.timing import Scoreboard

MODEL, COHORT = "circulatory", "first-steps"
UNCACHED = {"DSA_CACHE_MB": "0"}
IMPORT = """import sys, numpy, dsa_core
cohort = dsa_core.import_cohort("physionet2019", [sys.argv[1]], "circulatory")
first = cohort.timeline.lengths.cumsum() <= int(sys.argv[2])
cohort.select(numpy.flatnonzero(first)).save(sys.argv[3])"""
ON_A_CORE = """import sys, time, numpy, dsa_core
model, cohort = dsa_core.Model.load(sys.argv[1]), dsa_core.Cohort.load(sys.argv[2])
model.forecast(cohort.select(numpy.arange(10)), "cpu")
start = time.process_time()
model.forecast(cohort, "cpu")
print(cohort.timeline.steps / (time.process_time() - start))"""
# Runs a command, and prints the stays that the model was run on.
COUNTING = """import atexit, json, sys, dsa_core.cli
from dsa_core import Model
stays, run, wanted = [], Model.predict_pieces, sys.argv[2]
def counted(model, cohort, *more):
    stays.extend(cohort.stays["stay_id"] if model.name == wanted else ())
    return run(model, cohort, *more)
Model.predict_pieces = counted
atexit.register(lambda: print(json.dumps(stays)))
dsa_core.cli.main()"""
IN_TURN = {"tune": ["--max-alarms-per-day", 1], "compare": [], "validate": []}


def at_once(board, released, current):
    evaluate = "evaluate", MODEL, COHORT, "--split", "all"
    for checkout in (released, current):
        checkout.dsa("evaluate", MODEL, "mimic-iv-demo", **UNCACHED)
    old, alone = (checkout.dsa(*evaluate, **UNCACHED) for checkout in (released, current))
    board.add("dsa evaluate", alone, "s", (f"the release ({old:.1f} s)", old))
    two = current.dsa(*evaluate, at_once=2, **UNCACHED)
    board.add("Two at once", two, "s", ("one alone", alone), at_most=2.2)
    current.dsa(*evaluate)
    board.add("Again, from the cache", current.dsa(*evaluate), "s", ("without it", alone))


def on_a_core(board, released, current):
    old, new = (
        float(checkout.python(ON_A_CORE, MODEL, COHORT, OMP_NUM_THREADS="1")) / 1000
        for checkout in (released, current)
    )
    baseline = f"the release ({old:.0f})", old
    board.add("Thousands of steps a second, on a core", new, "", baseline, at_least=4)


def in_turn(board, current):
    stays = []
    for command, options in IN_TURN.items():
        printed = current.python(COUNTING, command, MODEL, COHORT, *options)
        stays += json.loads(printed.splitlines()[-1])
    runs = len(stays) / len(set(stays))
    board.add(f"Runs of each stay, for {', '.join(IN_TURN)}", runs, "", at_most=1)


def main(released, archive, steps=310_000):
    board = Scoreboard()
    with released_and_current(released) as (released, current):
        released.python(IMPORT, Path(archive).resolve(), steps, current.home / "cohorts" / COHORT)
        on_a_core(board, released, current)
        in_turn(board, current)
        at_once(board, released, current)
    board.finish()


if __name__ == "__main__":
    main(*sys.argv[1:])
