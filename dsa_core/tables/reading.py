"""Find the header of a CSV, Excel or Parquet file, and read the rows under it."""

import csv
import io
from collections.abc import Collection, Iterable, Sequence
from itertools import islice
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet

from dsa_core.errors import InputError, first_line
from dsa_core.tables.table import Table, column_key

_SEPARATORS = ",;\t|"
_HEADER_WITHIN = 50
_WORKBOOKS = {".xlsx", ".xlsm", ".xls", ".ods"}


def read_table(path: Path, expected: Collection[str]) -> Table:
    """Read a table whose header holds some of the `expected` column names.

    The header is the row that holds most of them, so titles above it do no harm. Empty rows and
    unnamed columns are dropped. Text files and workbooks keep every cell as text.
    """
    if not path.is_file():
        cause = "is a folder" if path.is_dir() else "does not exist"
        raise InputError(f"{path} {cause}. Give a CSV, Excel or Parquet file.")
    keys = list(dict.fromkeys(map(column_key, expected)))
    suffix = path.suffix.lower()
    separator = None
    try:
        if suffix in {".parquet", ".pq"}:
            frame = _read_parquet(path)
        elif suffix in _WORKBOOKS:
            frame = _read_workbook(path, keys)
        else:
            frame, separator = _read_text(path, keys)
    except UnicodeDecodeError as error:
        raise InputError(f"{path} is not UTF-8 text. Save it as CSV UTF-8.") from error
    except (OSError, csv.Error, pa.ArrowException) as error:
        raise InputError(f"{path} cannot be read: {first_line(error)}") from error
    return Table(path, _tidy(path, frame), decimal_comma=separator == ";")


def _read_parquet(path: Path) -> pd.DataFrame:
    frame = pyarrow.parquet.read_table(path).to_pandas(ignore_metadata=True)
    return frame.set_axis(frame.index + 1)


def _read_workbook(path: Path, keys: Sequence[str]) -> pd.DataFrame:
    from python_calamine import CalamineError

    try:
        sheets = pd.read_excel(
            path, sheet_name=None, header=None, dtype=str, na_filter=False, engine="calamine"
        )
    except CalamineError as error:
        raise InputError(f"{path} is not a readable workbook: {first_line(error)}") from error
    tops = {name: sheet.head(_HEADER_WITHIN).to_numpy().tolist() for name, sheet in sheets.items()}
    name, header = _find_header(path, {str(name): top for name, top in tops.items()}, keys)
    sheet = sheets[name]
    frame = sheet.iloc[header + 1 :].set_axis(list(sheet.iloc[header]), axis="columns")
    return frame.set_axis(frame.index + 1)


def _read_text(path: Path, keys: Sequence[str]) -> tuple[pd.DataFrame, str]:
    with io.TextIOWrapper(pa.input_stream(path), encoding="utf-8-sig") as stream:
        lines = list(islice(stream, _HEADER_WITHIN))
    tops = {
        mark: [next(csv.reader([line], delimiter=mark, skipinitialspace=True)) for line in lines]
        for mark in _SEPARATORS
    }
    separator, header = _find_header(path, tops, keys)
    names = tops[separator][header]
    skipped: list[pyarrow.csv.InvalidRow] = []

    def skip(row: pyarrow.csv.InvalidRow) -> str:
        skipped.append(row)
        return "skip"

    # Reading from the header on gives Arrow a row even when there is no data under it.
    places = [str(place) for place in range(len(names))]
    cells = pyarrow.csv.read_csv(
        path,
        pyarrow.csv.ReadOptions(skip_rows=header, column_names=places, use_threads=False),
        pyarrow.csv.ParseOptions(
            delimiter=separator,
            newlines_in_values=True,
            ignore_empty_lines=False,
            invalid_row_handler=skip,
        ),
        pyarrow.csv.ConvertOptions(
            column_types=dict.fromkeys(places, pa.large_string()),
            null_values=[""],
            strings_can_be_null=True,
        ),
    )
    rows = np.arange(len(cells) + len(skipped)) + header + 1
    rows = np.delete(rows, [row.number - header - 1 for row in skipped])
    frame = cells.to_pandas().set_axis(rows).drop(index=header + 1, errors="ignore")
    if ragged := {row.number: _fit(path, row, separator, names) for row in skipped}:
        fitted = pd.DataFrame(list(ragged.values()), list(ragged), places, dtype="str")
        frame = pd.concat([frame, fitted.drop(index=header + 1, errors="ignore")]).sort_index()
    return frame.set_axis(names, axis="columns"), separator


def _fit(path: Path, row: "pyarrow.csv.InvalidRow", separator: str, names: list[str]) -> list[str]:
    """A row of the wrong width. It may differ from the header by empty cells, and no more."""
    cells = next(csv.reader([row.text], delimiter=separator, skipinitialspace=True))
    named, filled = _width(names), _width(cells)
    if filled > named or (filled and len(cells) < named):
        raise InputError(
            f"{path}, row {row.number}: {len(cells)} cells under {named} column names. "
            "Complete or remove the row, and put quotes around a cell that holds the separator."
        )
    return (cells + [""] * len(names))[: len(names)]


def _width(cells: Iterable[str]) -> int:
    return max((place for place, cell in enumerate(cells, 1) if cell.strip()), default=0)


def _find_header(
    path: Path, tops: dict[str, list[list[str]]], keys: Sequence[str]
) -> tuple[str, int]:
    """The reading (a sheet or a separator) and row that show most of the expected names."""
    found = {
        (reading, number): len(set(map(column_key, row)) & set(keys))
        for reading, top in tops.items()
        for number, row in enumerate(top)
    }
    if not any(found.values()):
        raise InputError(f"{path} has no header row with columns such as {', '.join(keys[:6])}.")
    return max(found, key=found.__getitem__)


def _tidy(path: Path, frame: pd.DataFrame) -> pd.DataFrame:
    frame.columns = pd.Index([column_key(name) for name in frame.columns])
    frame = frame.loc[:, frame.columns != ""]
    if frame.columns.has_duplicates:
        twice = frame.columns[frame.columns.duplicated()][0]
        raise InputError(f"{path} has two columns named {twice}. Rename or remove one.")
    blank = frame
    for name in frame.columns:
        cells = blank[name]
        blank = blank[cells.isna() | (cells.dtype == "str" and cells.str.strip() == "")]
    return frame.drop(index=blank.index) if len(blank) else frame
