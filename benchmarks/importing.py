"""A large export through `dsa import table`: `python -m benchmarks.importing [MILLIONS_OF_ROWS]`.

The rows are random. The baseline is pandas reading the same CSV and parsing its times.
"""

import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv

from benchmarks.timing import Scoreboard, measure

SIGNS = {"HR": ("bpm", 85), "MAP": ("mmHg", 75), "Temp": ("°F", 98), "Lactate": ("mg/dL", 15)}
ROWS_A_STAY, BLOCK = 500, 1_000_000


def write_export(path, millions):
    """Long form, with times to the second, so that few of them repeat."""
    rng, (units, levels) = np.random.default_rng(0), zip(*SIGNS.values(), strict=True)
    with path.open("wb") as file:
        for block in range(millions):
            stay, sign = (
                (block * BLOCK + np.arange(BLOCK)) // ROWS_A_STAY,
                rng.integers(len(SIGNS), size=BLOCK),
            )
            seconds = 1_600_000_000 + stay * 7000 + rng.integers(200_000, size=BLOCK)
            columns = {
                "stay_id": stay,
                "charttime": seconds.astype("datetime64[s]"),
                "variable": pa.array(list(SIGNS)).take(sign),
                "value": (np.take(levels, sign) * rng.normal(1, 0.03, BLOCK)).round(1),
                "unit": pa.array(units).take(sign),
            }
            pyarrow.csv.write_csv(
                pa.table(columns), file, pyarrow.csv.WriteOptions(include_header=not block)
            )


def main(millions=10):
    board = Scoreboard()
    with tempfile.TemporaryDirectory() as folder:
        export = Path(folder, "export.csv")
        write_export(export, millions)
        seconds, gigabytes = measure(
            "import", "table", export, "--task", "circulatory", "--out", Path(folder, "c"), "--yes"
        )
        start = time.perf_counter()
        pd.read_csv(export, parse_dates=["charttime"])
        baseline = "pandas", time.perf_counter() - start
    board.add("pandas.read_csv", baseline[1], "s")
    board.add(f"dsa import table, {millions} million rows", seconds, "s", baseline)
    board.add("Seconds for 10 million rows", 10 * seconds / millions, "s", at_most=20)
    board.add("Peak memory for 10 million rows", 10 * gigabytes / millions, "GB", at_most=3)
    board.finish()


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
