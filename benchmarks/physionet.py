"""Importing all of PhysioNet 2019: `python -m benchmarks.physionet FOLDER_WITH_ITS_ARCHIVES`.

The baseline is unpacking the same archives in memory. The time is scaled to the whole data set,
if only a part is there.
"""

import sys
import tempfile
import time
from pathlib import Path

from benchmarks.timing import Scoreboard, measure
from dsa_core import Cohort
from dsa_core.data.sources.files import find_files

ALL_STAYS = 40_336


def main(source):
    board, start = Scoreboard(), time.perf_counter()
    for _ in find_files([Path(source)], r".+\.psv", "records"):
        pass
    unpacking = "unpacking", time.perf_counter() - start
    with tempfile.TemporaryDirectory() as folder:
        out = Path(folder, "cohort")
        seconds, _ = measure("import", "physionet2019", source, "--task", "sepsis", "--out", out)
        stays = Cohort.load(out).timeline.stays
    board.add(f"dsa import physionet2019, {stays:,} stays", seconds, "s", unpacking)
    board.add(f"The same for {ALL_STAYS:,}", seconds * ALL_STAYS / stays, "s", at_most=10)
    board.finish()


if __name__ == "__main__":
    main(*sys.argv[1:])
