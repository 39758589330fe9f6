"""Find the header of a CSV, Excel or Parquet file, and read the rows under it."""

import csv
import re
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import charset_normalizer
import numpy as np
import pandas as pd

from dsa_core.support.errors import InputError, first_line
from dsa_core.tables.scan import DAMAGED, MOST_BYTES, Scan, unpacked
from dsa_core.tables.table import Table, column_key, keyed_headers

# Of a table that is held in memory whole.
MOST_CELLS = 1_000_000_000
_SEPARATORS = ",;\t|"
_ENCODINGS = ["utf_8", "utf_16", "utf_16_le", "utf_32", "cp1252"]
_HEADER_WITHIN, _SAMPLE_BYTES = 50, 4 << 20
_WORKBOOKS = {".xlsx", ".xlsm", ".xls", ".ods"}
_DATA_CELL = re.compile(r"\s*[-+]?\d[\d\s.,:/T+-]*")


@dataclass(frozen=True)
class Worksheet:
    """A table in memory, which is read as a `Scan` is."""

    table: Table

    @property
    def rows(self) -> int:
        return len(self.table)

    def head(self) -> Table:
        return self.table

    def pieces(
        self, columns: Iterable[str], where: tuple[str, Callable[[str], object]] | None = None
    ) -> Iterator[Table]:
        table = self.table
        if where:
            codes, cells = table.distinct(where[0])
            texts = cells.text(where[0], required=False)
            table = table.rows(np.array([bool(t and where[1](t)) for t in texts], bool)[codes])
        yield table


Opened = Scan | Worksheet


def read_table(path: Path, expected: Collection[str]) -> Table:
    """Read a table whose header holds some of the `expected` column names.

    The header is the row that holds most of them, so titles above it do no harm. Empty rows and
    unnamed columns are dropped. Text files and workbooks keep every cell as text.
    """
    table = replace(whole(open_tables(path, expected)[0]), path=path)
    keys = list(dict.fromkeys(map(column_key, expected)))
    if keys and not any(key in table for key in keys):
        raise InputError(f"{path} has no header row with columns such as {', '.join(keys[:6])}.")
    return table


def whole(opened: Opened) -> Table:
    """Every row and column of a table, in the file's order."""
    pieces, cells = [], 0
    for piece in opened.pieces(opened.headers if isinstance(opened, Scan) else ()):
        pieces.append(piece.frame)
        if (cells := cells + piece.frame.size) > MOST_CELLS:
            raise InputError(
                f"{piece.path} is over the limit of {MOST_CELLS:,} cells. Export fewer stays."
            )
    return replace(piece, frame=pd.concat(pieces).sort_index()).without_blank_rows()


def open_tables(path: Path, expected: Collection[str]) -> list[Opened]:
    """A file's table, or a workbook's, of which the one with most `expected` names comes first."""
    if not path.is_file():
        cause = "is a folder" if path.is_dir() else "does not exist"
        raise InputError(f"{path} {cause}. Give a CSV, Excel or Parquet file.")
    if path.stat().st_size > MOST_BYTES:
        raise InputError(
            f"{path} is over the limit of {MOST_BYTES / 1e9:g} GB. Export fewer stays."
        )
    keys, suffix = set(map(column_key, expected)), path.suffix.lower()
    try:
        if suffix in _WORKBOOKS:
            return list(_worksheets(path, keys))
        return [Scan(path) if suffix in {".parquet", ".pq"} else _text_scan(path, keys)]
    except DAMAGED as error:
        raise InputError(f"{path} cannot be read: {first_line(error)}") from error


def _worksheets(path: Path, keys: Collection[str]) -> Iterator[Worksheet]:
    from python_calamine import CalamineError

    try:
        sheets = pd.read_excel(
            path, sheet_name=None, header=None, dtype=str, na_filter=False, engine="calamine"
        )
    except CalamineError as error:
        raise InputError(f"{path} is not a readable workbook: {first_line(error)}") from error
    tops = {name: sheet.head(_HEADER_WITHIN).to_numpy().tolist() for name, sheet in sheets.items()}
    best, _ = _find_header(path, tops, keys)
    for name in sorted((name for name in sheets if tops[name]), key=lambda name: name != best):
        header = _find_header(path, {name: tops[name]}, keys)[1]
        # A sheet of notes has no two known names, and no three columns.
        score, width = _as_header(names := tops[name][header], keys)
        if name == best or score > 2 or (width > 2 and len(tops[name]) > header + 1):
            title = Path(f"{path}, sheet {name}")
            headers, frame = keyed_headers(title, names), sheets[name].iloc[header + 1 :]
            frame = frame.set_axis(list(map(column_key, names)), axis="columns")[list(headers)]
            table = Table(title, frame.set_axis(frame.index + 1), headers=headers)
            yield Worksheet(table.without_blank_rows())


def _text_scan(path: Path, keys: Collection[str]) -> Scan:
    with unpacked(path) as stream:
        sample = stream.read(_SAMPLE_BYTES)
    if len(sample) == _SAMPLE_BYTES:
        # The cut may have fallen inside a character.
        sample = sample.rstrip(bytes(range(128, 256)))
    text = charset_normalizer.from_bytes(sample, cp_isolation=_ENCODINGS, threshold=99).best()
    if text is None:
        raise InputError(f"{path} is not UTF-8, UTF-16 or Windows text. Save it as CSV UTF-8.")
    lines = re.split(r"\r\n?|\n", str(text), maxsplit=_HEADER_WITHIN)[:_HEADER_WITHIN]
    tops = {
        mark: [next(csv.reader([line], delimiter=mark, skipinitialspace=True)) for line in lines]
        for mark in _SEPARATORS
    }
    separator, header = _find_header(path, tops, keys)
    return Scan(path, separator, header + 1, text.encoding)


def _as_header(row: Sequence[str], keys: Collection[str]) -> tuple[int, int]:
    """How much a row looks like a header, and how many cells it fills."""
    filled = [cell for cell in row if cell.strip()]
    known = {key for key in map(column_key, filled) if key in keys}
    data = sum(column_key(cell) not in keys and bool(_DATA_CELL.fullmatch(cell)) for cell in filled)
    return len(known) - data + (len(filled) > 1), len(filled)


def _find_header(
    path: Path, tops: dict[str, list[list[str]]], keys: Collection[str]
) -> tuple[str, int]:
    """The reading (a sheet or a separator) and the row that look most like a header."""
    found = {
        (reading, number): _as_header(row, keys)
        for reading, top in tops.items()
        for number, row in enumerate(top)
        if any(map(str.strip, row))
    }
    if not found:
        raise InputError(f"{path} is empty: it has no header row. Export it again.")
    return max(found, key=found.__getitem__)
