"""Write a result table as CSV or Parquet, by the file's ending."""

from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet

from dsa_core.errors import InputError
from dsa_core.storage import check_free, writing
from dsa_core.tables.table import FORMULA


def check_table_path(path: Path, overwrite: bool) -> None:
    """Refuse a path that `write_table` would refuse, before the work of making the table."""
    if path.suffix.lower() not in {".csv", ".parquet"}:
        raise InputError(f"{path}: end the name with .csv or .parquet.")
    check_free(path, overwrite)


def write_table(frame: pd.DataFrame, path: Path, overwrite: bool = False) -> None:
    check_table_path(path, overwrite)
    with writing(path, overwrite) as draft:
        if path.suffix.lower() == ".parquet":
            pyarrow.parquet.write_table(_arrow(frame), draft, use_dictionary=False)
        else:
            pyarrow.csv.write_csv(_arrow(_without_formulas(frame)), draft)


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
