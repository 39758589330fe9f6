"""Read a CSV or Parquet file of any size in pieces, keeping only some columns and rows."""

import bz2
import csv
import gzip
import io
import lzma
import re
import tarfile
import zipfile
import zlib
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from functools import cache, partial
from pathlib import Path
from typing import IO, Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
import pyarrow.parquet

from dsa_core.support.errors import InputError, first_line
from dsa_core.tables.table import Table, column_key, keyed_headers

# MIMIC-IV's chartevents unpacks to 42 GB, twelve times its packed size.
MOST_BYTES = 200_000_000_000
# A file may unpack to this many times its size, or to `_ALWAYS_ALLOWED_BYTES` if that is more.
MOST_GROWTH, _ALWAYS_ALLOWED_BYTES = 200, 500_000_000
# What the libraries raise for a file that is cut short or is not what its name says.
DAMAGED = (
    *(OSError, EOFError, csv.Error, pa.ArrowException),
    *(lzma.LZMAError, tarfile.TarError, zipfile.BadZipFile, zlib.error),
)
_BLOCK_BYTES = 4 << 20
_PIECE_ROWS = 1_000_000


class File(NamedTuple):
    """A file on disk or inside an archive."""

    # What messages call it. Its ending tells its kind.
    path: Path
    # The bytes that it takes on disk.
    size: int
    open: Callable[[], IO[bytes]]

    @classmethod
    def at(cls, path: Path) -> "File":
        return cls(path, path.stat().st_size, lambda: path.open("rb"))


def _only_member(stream: IO[bytes]) -> IO[bytes]:
    archive = zipfile.ZipFile(stream)
    files = [name for name in archive.namelist() if re.fullmatch(r"(.*/)?[^./][^/]*", name)]
    if len(files) != 1:
        raise OSError(f"it holds {len(files)} files. Unpack it, and give the folder.")
    return archive.open(files[0])


_UNPACKERS: dict[str, Callable[[Any], Any]] = {
    ".gz": gzip.open,
    ".bz2": bz2.open,
    ".xz": lzma.open,
    ".zip": _only_member,
    ".zst": partial(pa.input_stream, compression="zstd"),
    ".lz4": partial(pa.input_stream, compression="lz4"),
}


def unpacked_limit(packed_bytes: int) -> int:
    """The most bytes that a file of this size may unpack to."""
    return min(MOST_BYTES, max(_ALWAYS_ALLOWED_BYTES, MOST_GROWTH * packed_bytes))


def too_large(path: Path, limit: int) -> InputError:
    return InputError(
        f"{path} unpacks to more than its limit of {limit / 1e9:.3g} GB. "
        "Check that it is the right file, or export fewer stays."
    )


class _Limited(io.BufferedIOBase):
    """A stream that refuses to give more than `limit` bytes."""

    def __init__(self, stream: IO[bytes], path: Path, limit: int) -> None:
        self._stream, self._path, self._limit, self._count = stream, path, limit, 0

    def readable(self) -> bool:
        return True

    def read(self, size: int | None = -1) -> bytes:
        if size is None or size < 0:
            return b"".join(iter(partial(self.read, _BLOCK_BYTES), b""))
        block = self._stream.read(size)
        self._count += len(block)
        if self._count > self._limit:
            raise too_large(self._path, self._limit)
        return block

    def read1(self, size: int = -1) -> bytes:
        return self.read(_BLOCK_BYTES if size < 0 else size)


@contextmanager
def unpacked(file: Path | File, most_bytes: int = MOST_BYTES) -> Iterator[Any]:
    """A binary stream of a file's content, unpacked if its ending says so.

    Args:
        file: The file.
        most_bytes: Reading past this raises `InputError`. So does reading past `MOST_GROWTH`
            times the size of a packed file, so that a small one is refused early.
    """
    file = File.at(file) if isinstance(file, Path) else file
    limit = min(most_bytes, unpacked_limit(file.size))
    unpack = _UNPACKERS.get(file.path.suffix.lower(), lambda stream: stream)
    with file.open() as packed, unpack(packed) as stream:
        yield _Limited(stream, file.path, limit)


class Scan:
    """One table, read from start to end without being held in memory.

    Args:
        file: Parquet, or CSV that may be packed (gz, bz2, xz, zip, zst, lz4).
        separator: That of a CSV file. By default, the commonest of `,;|` and tab in its header.
        header_row: The row of a CSV file that names its columns, counted from 1.
        encoding: That of a CSV file.

    Attributes:
        headers: By `column_key`: each named column's header, as the file spells it.
        rows: How many rows `pieces` has read, kept or not.
    """

    def __init__(
        self,
        file: Path | File,
        separator: str | None = None,
        header_row: int = 1,
        encoding: str = "utf-8",
    ) -> None:
        self._file = File.at(file) if isinstance(file, Path) else file
        self.path, self.rows = self._file.path, 0
        self._is_parquet = self.path.suffix.lower() in {".parquet", ".pq"}
        self._separator, self._header_row, self._encoding = separator, header_row, encoding
        with self._reading():
            self._names = self._parquet_names() if self._is_parquet else self._csv_names()
        self.headers = keyed_headers(self.path, self._names)
        self._places = {column_key(name): place for place, name in enumerate(self._names)}

    def head(self) -> Table:
        """The first few megabytes of every column."""
        with closing(self._pieces(list(self.headers), None, 1)) as pieces:
            return next(pieces).without_blank_rows()

    def pieces(
        self,
        columns: Iterable[str],
        where: tuple[str, Callable[[str], object]] | None = None,
    ) -> Iterator[Table]:
        """The rows in order, about a million at a time. There is always at least one piece.

        CSV cells stay text, and each piece's index holds the file's own row numbers.

        Args:
            columns: The keys of the columns to keep. The file must have them.
            where: A column, and a test of a cell's text that says whether to keep its row. It is
                called once for each distinct cell, and rows with an empty cell are dropped.
        """
        keys = list(dict.fromkeys([*columns, where[0]] if where else columns))
        if absent := [key for key in keys if key not in self.headers]:
            raise InputError(
                f"{self.path} has no column {', '.join(absent)}. "
                f"Its columns are: {', '.join(list(self.headers)[:20])}."
            )
        return self._pieces(keys, where, _PIECE_ROWS)

    def _pieces(
        self, keys: Sequence[str], where: tuple[str, Callable[[str], object]] | None, size: int
    ) -> Generator[Table, None, None]:
        wanted = cache(lambda text: bool(text and where[1](text.strip()))) if where else None
        batches, numbers, self.rows = list[pa.RecordBatch](), list[np.ndarray](), 0
        with self._reading():
            for batch, rows in self._parquet(keys) if self._is_parquet else self._csv(keys):
                if sum(map(len, numbers)) >= size:
                    yield self._table(batches, numbers)
                    batches, numbers = [], []
                kept = _passing(batch[where[0]], wanted) if where and wanted else _filled(batch)
                batches.append(batch if len(kept) == len(batch) else batch.take(kept))
                numbers.append(rows[kept])
                self.rows += len(batch)
        if not batches:
            nothing = pa.array([], pa.large_string())
            batches, numbers = [pa.record_batch(dict.fromkeys(keys, nothing))], [np.arange(0)]
        yield self._table(batches, numbers)

    @contextmanager
    def _reading(self) -> Iterator[None]:
        try:
            yield
        except UnicodeError as error:
            raise InputError(f"{self.path} is not {self._encoding} text. Save it so.") from error
        except DAMAGED as error:
            cause = first_line(error)[:160]
            if "invalid UTF8" in str(error):
                raise InputError(f"{self.path} is not UTF-8 throughout. Save it so.") from error
            if found := re.search(r"Row #(\d+): ([^:]+)", cause):
                raise InputError(
                    f"{self.path}, row {found[1]}: {found[2]}. Correct or remove the row."
                ) from error
            raise InputError(f"{self.path} cannot be read: {cause}") from error

    def _parquet_names(self) -> list[str]:
        with self._file.open() as stream:
            return list(pyarrow.parquet.read_schema(stream).names)

    def _csv_names(self) -> list[str]:
        with unpacked(self._file) as stream:
            text = stream.read(1 << 20).decode(self._encoding, "replace")
        lines = re.split(r"\r\n?|\n", text, maxsplit=self._header_row) if text else []
        if len(lines) < self._header_row:
            raise InputError(f"{self.path} is empty. Export it again.")
        line = lines[self._header_row - 1].removeprefix("\ufeff")
        self._separator = self._separator or max(",;\t|", key=line.count)
        return next(csv.reader([line], delimiter=self._separator, skipinitialspace=True))

    def _parquet(self, keys: Sequence[str]) -> Iterator[tuple[pa.RecordBatch, np.ndarray]]:
        """Batches, each with its rows' numbers."""
        names = [self._names[self._places[key]] for key in keys]
        with self._file.open() as stream, pyarrow.parquet.ParquetFile(stream) as file:
            for batch in file.iter_batches(_PIECE_ROWS // 4, columns=names):
                yield (
                    batch.select(names).rename_columns(keys),
                    self.rows + 1 + np.arange(len(batch)),
                )

    def _csv(self, keys: Sequence[str]) -> Iterator[tuple[pa.RecordBatch, np.ndarray]]:
        """As `_parquet`. Rows of the wrong width follow the batch that they stood in."""
        places, ragged = [str(self._places[key]) for key in keys], deque[Any]()

        def put_by(row: "pyarrow.csv.InvalidRow") -> str:
            ragged.append(row)
            return "skip"

        options = (
            # Reading the header as a row gives Arrow one even where no data follows. Only without
            # threads does it number the rows in its errors; it still unpacks ahead in one.
            pyarrow.csv.ReadOptions(
                column_names=[str(place) for place in range(len(self._names))],
                skip_rows=self._header_row - 1,
                block_size=_BLOCK_BYTES,
                encoding=self._encoding,
                use_threads=False,
            ),
            pyarrow.csv.ParseOptions(
                delimiter=self._separator,
                newlines_in_values=True,
                ignore_empty_lines=False,
                invalid_row_handler=put_by,
            ),
            pyarrow.csv.ConvertOptions(
                include_columns=places,
                column_types=dict.fromkeys(places, pa.large_string()),
                null_values=[""],
                strings_can_be_null=True,
            ),
        )
        with unpacked(self._file) as stream, pyarrow.csv.open_csv(stream, *options) as reader:
            first = self._header_row
            for batch in reader:
                skipped = list[Any]()
                while ragged and ragged[0].number < first + len(batch) + len(skipped):
                    skipped.append(ragged.popleft())
                rows = first + np.arange(len(batch) + len(skipped))
                rows = np.delete(rows, [row.number - first for row in skipped])
                below = int(len(rows) > 0 and rows[0] == self._header_row)
                yield batch.slice(below).rename_columns(keys), rows[below:]
                yield from self._fitted(skipped, keys)
                first += len(batch) + len(skipped)
        yield from self._fitted(ragged, keys)

    def _fitted(
        self, ragged: Iterable[Any], keys: Sequence[str]
    ) -> Iterator[tuple[pa.RecordBatch, np.ndarray]]:
        """Rows of the wrong width. They may differ from the header by empty cells, and no more."""
        named, rows = _width(self._names), {}
        for row in (row for row in ragged if row.number > self._header_row):
            lines = csv.reader([row.text], delimiter=self._separator or ",", skipinitialspace=True)
            cells = next(lines)
            if (filled := _width(cells)) > named or (filled and len(cells) < named):
                raise InputError(
                    f"{self.path}, row {row.number}: {len(cells)} cells under {named} column "
                    "names. Complete or remove the row, and put quotes around a cell that holds "
                    "the separator."
                )
            rows[row.number] = cells + [""] * named
        if rows:
            columns = {
                key: [row[self._places[key]] or None for row in rows.values()] for key in keys
            }
            schema = pa.schema(dict.fromkeys(keys, pa.large_string()))
            yield pa.record_batch(columns, schema), np.array(list(rows))

    def _table(self, batches: list[pa.RecordBatch], numbers: list[np.ndarray]) -> Table:
        frame = pa.Table.from_batches(batches).to_pandas(ignore_metadata=True)
        headers = {key: self.headers[key] for key in frame.columns}
        frame = frame.set_axis(np.concatenate(numbers))
        return Table(self.path, frame, self._separator == ";", headers)


def _width(cells: Iterable[str]) -> int:
    return max((place for place, cell in enumerate(cells, 1) if cell.strip()), default=0)


def _passing(cells: pa.Array, wanted: Callable[[str], object]) -> np.ndarray:
    """The positions of the cells whose text is `wanted`."""
    coded = pc.dictionary_encode(cells)
    texts = coded.dictionary.cast(pa.large_string()).to_pylist()
    passes = np.array([*map(wanted, texts), False])
    return np.flatnonzero(passes[coded.indices.cast(pa.int64()).fill_null(-1).to_numpy()])


def _filled(batch: pa.RecordBatch) -> np.ndarray:
    """The positions of the rows that hold anything."""
    valid = [column.is_valid().to_numpy(zero_copy_only=False) for column in batch.columns]
    return np.flatnonzero(np.any(valid, axis=0))
