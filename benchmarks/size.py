"""Large compressed tables through `dsa import`: `python -m benchmarks.size [MILLIONS] [FOLDER]`.

The rows are random, in the shape of MIMIC-IV's chartevents: its columns, 4,600 rows a stay, and a
fifth of them of items that the vocabulary knows (a sixth in the demo). They are imported as
MIMIC-IV, and as a hospital's own tables. The baseline is Arrow counting the same file's rows, for
which it converts one column. The targets are for 100 million rows. A FOLDER keeps the files.
"""

import gzip
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.csv

from benchmarks.timing import Scoreboard, measure
from dsa_core import Cohort

BLOCK, ROWS_A_STAY, STAY_HOURS = 1_000_000, 4600, 88
# By item: its unit and usual value. The last three are the parts of the coma scale.
KNOWN = {
    220045: ("bpm", 85),
    220052: ("mmHg", 75),
    220181: ("mmHg", 75),
    220179: ("mmHg", 120),
    220180: ("mmHg", 60),
    220210: ("insp/min", 18),
    220277: ("%", 90),
    223761: ("°F", 98),
    223835: (None, 40),
    220739: (None, 3),
    223900: (None, 4),
    223901: (None, 5),
}
PLAIN = {"quoting_style": "none", "quoting_header": "none"}


def admitted(stay):
    return (5_000_000_000 + stay * 6000).astype("datetime64[s]")


def write_tables(folder, rows):
    stay = np.arange(rows // ROWS_A_STAY + 1)
    stays = {
        "subject_id": 10_000_000 + stay,
        "stay_id": 30_000_000 + stay,
        "intime": admitted(stay),
        "outtime": admitted(stay) + 3600 * STAY_HOURS,
    }
    pyarrow.csv.write_csv(pa.table(stays), folder / "icustays.csv")
    rng, (units, levels) = np.random.default_rng(0), zip(*KNOWN.values(), strict=True)
    with gzip.open(folder / "chartevents.csv.gz", "wb", compresslevel=1) as file:
        for first in range(0, rows, BLOCK):
            stay, row = np.divmod(first + np.arange(BLOCK), ROWS_A_STAY)
            # Twenty items are charted at a time.
            charted = admitted(stay) + 60 * (row // 20 * 20 * 60 * STAY_HOURS // ROWS_A_STAY)
            kind, known = rng.integers(len(KNOWN), size=BLOCK), rng.random(BLOCK) < 0.2
            value = (np.take(levels, kind) * rng.normal(1, 0.03, BLOCK)).round()
            columns = {
                "subject_id": 10_000_000 + stay,
                "hadm_id": 20_000_000 + stay,
                "stay_id": 30_000_000 + stay,
                "caregiver_id": 10_000 + stay % 997 + row // 600,
                "charttime": charted,
                "storetime": charted + 600,
                "itemid": np.where(
                    known, np.take(list(KNOWN), kind), rng.integers(224_000, 225_300, BLOCK)
                ),
                "value": value,
                "valuenum": value,
                "valueuom": pa.array(units).take(kind),
                "warning": np.zeros(BLOCK, int),
            }
            options = pyarrow.csv.WriteOptions(include_header=not first, **PLAIN)
            pyarrow.csv.write_csv(pa.table(columns), file, options)


def main(millions=100, kept=None):
    board, rows = Scoreboard(), int(millions) * BLOCK
    with tempfile.TemporaryDirectory() as temporary:
        folder = Path(kept or temporary, f"{millions} million")
        table = folder / "chartevents.csv.gz"
        if not table.exists():
            folder.mkdir(parents=True)
            write_tables(folder, rows)
        start = time.perf_counter()
        one = pyarrow.csv.ConvertOptions(include_columns=["itemid"])
        assert rows == sum(len(batch) for batch in pyarrow.csv.open_csv(table, convert_options=one))
        baseline = "a bare scan", time.perf_counter() - start
        board.add(f"Arrow scanning {table.stat().st_size / 1e9:.2f} GB of gzip", baseline[1], "s")
        for name in ("mimic-iv", "table"):
            out = Path(temporary, name)
            seconds, gigabytes = measure("import", name, folder, "--task", "sepsis", "--out", out)
            assert Cohort.load(out).description.report.rows_read >= rows
            board.add(f"dsa import {name}, {rows:,} rows", seconds, "s", baseline, at_most=3)
            board.add("Peak memory", gigabytes, "GB", at_most=3)
    board.finish()


if __name__ == "__main__":
    main(*sys.argv[1:])
