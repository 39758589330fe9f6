"""Find the header of a CSV, Excel or Parquet file, and read the rows under it."""

import csv
import io
import lzma
import re
import zipfile
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import IO

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet

from dsa_core.support.errors import InputError, first_line
from dsa_core.tables.table import Table, column_key

MOST_ROWS, MOST_BYTES = 200_000_000, 10_000_000_000
_SEPARATORS = ",;\t|"
_HEADER_WITHIN = 50
_WORKBOOKS = {".xlsx", ".xlsm", ".xls", ".ods"}


def read_table(path: Path, expected: Collection[str]) -> Table:
    """Read a table whose header holds some of the `expected` column names.

    The header is the row that holds most of them, so titles above it do no harm. Empty rows and
    unnamed columns are dropped. Text files and workbooks keep every cell as text.
    """
    return replace(read_tables(path, expected)[0], path=path)


def read_tables(path: Path, expected: Collection[str]) -> list[Table]:
    """As `read_table`, with a table for each sheet of a workbook that has such a header."""
    if not path.is_file():
        cause = "is a folder" if path.is_dir() else "does not exist"
        raise InputError(f"{path} {cause}. Give a CSV, Excel or Parquet file.")
    if path.stat().st_size > MOST_BYTES:
        raise InputError(
            f"{path} is over the limit of {MOST_BYTES / 1e9:g} GB. Export fewer stays."
        )
    keys = list(dict.fromkeys(map(column_key, expected)))
    suffix = path.suffix.lower()
    try:
        if suffix in {".parquet", ".pq"}:
            return [_table(path, _read_parquet(path))]
        if suffix in _WORKBOOKS:
            return [
                _table(Path(f"{path}, sheet {name}"), frame)
                for name, frame in _read_workbook(path, keys)
            ]
        frame, separator = _read_text(path, keys)
        return [_table(path, frame, decimal_comma=separator == ";")]
    except UnicodeDecodeError as error:
        raise InputError(f"{path} is not UTF-8 text. Save it as CSV UTF-8.") from error
    except (
        OSError,
        csv.Error,
        zipfile.BadZipFile,
        lzma.LZMAError,
        EOFError,
        pa.ArrowException,
    ) as error:
        raise InputError(f"{path} cannot be read: {first_line(error)}") from error


def _open(path: Path) -> IO[bytes]:
    """A text file's bytes, unpacked if its ending says so."""
    if path.suffix.lower() == ".xz":
        return lzma.open(path)
    if path.suffix.lower() != ".zip":
        return pa.input_stream(path)
    archive = zipfile.ZipFile(path)
    files = [name for name in archive.namelist() if re.fullmatch(r"(.*/)?[^./][^/]*", name)]
    if len(files) != 1:
        raise InputError(f"{path} holds {len(files)} files. Unpack it, and give the folder.")
    return archive.open(files[0])


def _read_parquet(path: Path) -> pd.DataFrame:
    if (rows := pyarrow.parquet.read_metadata(path).num_rows) > MOST_ROWS:
        raise InputError(
            f"{path} has {rows:,} rows, and the limit is {MOST_ROWS:,}. Export fewer stays."
        )
    frame = pyarrow.parquet.read_table(path).to_pandas(ignore_metadata=True)
    return frame.set_axis(frame.index + 1)


def _read_workbook(path: Path, keys: Sequence[str]) -> Iterator[tuple[str, pd.DataFrame]]:
    """Sheets by name, the best match first."""
    from python_calamine import CalamineError

    try:
        sheets = pd.read_excel(
            path, sheet_name=None, header=None, dtype=str, na_filter=False, engine="calamine"
        )
    except CalamineError as error:
        raise InputError(f"{path} is not a readable workbook: {first_line(error)}") from error
    tops = {name: sheet.head(_HEADER_WITHIN).to_numpy().tolist() for name, sheet in sheets.items()}
    best = _find_header(path, tops, keys)
    for name in sorted(sheets, key=lambda name: name != best[0]):
        matches = [_matches(row, keys) for row in tops[name]]
        if name == best[0] or max(matches, default=0) >= 2:
            header, sheet = int(np.argmax(matches)), sheets[name]
            frame = sheet.iloc[header + 1 :].set_axis(list(sheet.iloc[header]), axis="columns")
            yield name, frame.set_axis(frame.index + 1)


def _read_text(path: Path, keys: Sequence[str]) -> tuple[pd.DataFrame, str]:
    with io.TextIOWrapper(_open(path), encoding="utf-8-sig") as stream:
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
        _open(path),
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
    below = int(len(rows) > 0 and rows[0] == header + 1)
    frame = cells.slice(below).to_pandas().set_axis(rows[below:])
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


def _matches(row: Iterable[str], keys: Sequence[str]) -> int:
    return len(set(map(column_key, row)).intersection(keys))


def _find_header(
    path: Path, tops: dict[str, list[list[str]]], keys: Sequence[str]
) -> tuple[str, int]:
    """The reading (a sheet or a separator) and row that show most of the expected names."""
    found = {
        (reading, number): _matches(row, keys)
        for reading, top in tops.items()
        for number, row in enumerate(top)
    }
    if not any(found.values()):
        raise InputError(f"{path} has no header row with columns such as {', '.join(keys[:6])}.")
    return max(found, key=found.__getitem__)


def _table(path: Path, frame: pd.DataFrame, decimal_comma: bool = False) -> Table:
    headers = {column_key(name): str(name).strip() for name in frame.columns}
    frame.columns = pd.Index([column_key(name) for name in frame.columns])
    frame = frame.loc[:, frame.columns != ""]
    if frame.columns.has_duplicates:
        twice = frame.columns[frame.columns.duplicated()][0]
        raise InputError(f"{path} has two columns named {twice}. Rename or remove one.")
    blank = frame
    for name in frame.columns:
        cells = blank[name]
        blank = blank[cells.isna() | (cells.dtype == "str" and cells.str.strip() == "")]
    return Table(
        path, frame.drop(index=blank.index) if len(blank) else frame, decimal_comma, headers
    )
