"""A cohort of HiRID's size through the commands: `python -m benchmarks.scale [STAYS]`.

It needs some 10 GB of free disk, and a system that reports a child's peak memory (not Windows).
"""

import sys
import tempfile
from pathlib import Path

import pyarrow.parquet

from benchmarks.timing import Scoreboard, measure


def main(stays=34_000):
    board, task = Scoreboard(), "circulatory-5min"
    with tempfile.TemporaryDirectory() as folder:
        cohort, scores = Path(folder, "cohort"), Path(folder, "scores.parquet")
        for words in (
            ["simulate", task, "--stays", stays, "--seed", 2, "--out", cohort],
            ["predict", task, cohort, "--out", scores],
            ["evaluate", task, cohort, "--split", "test"],
        ):
            seconds, gigabytes = measure(*words)
            board.add(f"dsa {words[0]}", seconds, "s")
            board.add(f"dsa {words[0]}, peak memory", gigabytes, "GB", at_most=8)
        print(f"{pyarrow.parquet.read_metadata(scores).num_rows:,} steps were scored")
    board.finish()


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
