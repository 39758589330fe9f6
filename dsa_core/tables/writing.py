"""Write a result table as CSV or Parquet, by the file's ending."""

from collections.abc import Iterable
from contextlib import ExitStack
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet

from dsa_core.support.errors import InputError
from dsa_core.support.writing import check_free, writing
from dsa_core.tables.table import FORMULA


def check_table_path(path: Path, overwrite: bool) -> None:
    """Refuse a path that `write_table` would refuse, before the work of making the table."""
    if path.suffix.lower() not in {".csv", ".parquet"}:
        raise InputError(f"{path}: end the name with .csv or .parquet.")
    check_free(path, overwrite)


def write_table(frame: pd.DataFrame, path: Path, overwrite: bool = False) -> None:
    write_pieces([frame], path, overwrite)


def write_pieces(frames: Iterable[pd.DataFrame], path: Path, overwrite: bool = False) -> None:
    """Write frames with the same columns as one table, holding only one at a time."""
    check_table_path(path, overwrite)
    parquet, writer = path.suffix.lower() == ".parquet", None
    with writing(path, overwrite, private=True) as draft, ExitStack() as stack:
        for frame in frames:
            table = _arrow(frame if parquet else _without_formulas(frame))
            writer = writer or stack.enter_context(
                pyarrow.parquet.ParquetWriter(draft, table.schema, use_dictionary=False)
                if parquet
                else pyarrow.csv.CSVWriter(draft, table.schema)
            )
            writer.write_table(table)


def _arrow(frame: pd.DataFrame) -> pa.Table:
    return pa.Table.from_pandas(frame, preserve_index=False)


def _without_formulas(frame: pd.DataFrame) -> pd.DataFrame:
    """Keep users' text as text in a spreadsheet. `Table.text` takes the apostrophe off again."""
    text = frame.select_dtypes(["str", "object", "category"]).astype("str")
    return frame.assign(
        **{
            str(name): cells.mask(cells.str.match(FORMULA), "'" + cells)
            for name, cells in text.items()
        }
    )
