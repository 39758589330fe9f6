"""Thousands of small text files, one a stay, parsed as one table."""

import codecs
import re
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from typing import NoReturn

import numpy as np
import pyarrow as pa
import pyarrow.csv

from dsa_core.support.errors import InputError, first_line
from dsa_core.timeline import Flags

_SEPARATORS = "|,;\t"
_BLANK = f" {_SEPARATORS}".encode()
_FILES_AT_ONCE = 1000
# By stay: its rows.
_Group = dict[str, list[bytes]]


class StayFiles:
    """`table` has the rows of all files, and `stay` says which of `ids` each row belongs to.

    A stay's id is its file's stem. `columns` gives the types of the columns to read, in any
    case and spacing; one that a file lacks is empty there, unless it is `required`.
    """

    def __init__(
        self,
        files: Iterable[tuple[str, bytes]],
        columns: Mapping[str, pa.DataType],
        required: Iterable[str],
    ) -> None:
        self._columns, self._required = columns, list(required)
        self._files: dict[str, tuple[str, bytes]] = {}
        self.copies = 0
        self.ids: list[str] = []
        counts, parts = list[int](), []
        # Arrow parses one group while the next is being unpacked.
        with ThreadPoolExecutor(1) as parser:
            for header, group in self._groups(files):
                self.ids += group
                counts += map(len, group.values())
                parts.append(parser.submit(self._parse_group, header, group))
        self.stay = np.repeat(np.arange(len(counts)), counts)
        self.table = pa.concat_tables(part.result() for part in parts)

    def refuse(self, bad: Flags, cause: str) -> None:
        """Raise for the first row of `table` where `bad` holds, naming its file and row."""
        if bad.any():
            row = int(bad.argmax())
            stay = self.stay[row]
            self._fail(self.ids[stay], row - int(np.searchsorted(self.stay, stay)) + 1, cause)

    def _groups(self, files: Iterable[tuple[str, bytes]]) -> Iterator[tuple[bytes, _Group]]:
        """Files with the same header, a few at a time."""
        waiting: dict[bytes, _Group] = defaultdict(dict)
        for place, content in files:
            content = content.removeprefix(codecs.BOM_UTF8)
            stay_id = place.rpartition("/")[2].rpartition(".")[0]
            if stay_id in self._files:
                first, known = self._files[stay_id]
                if known != content:
                    raise InputError(
                        f"{first} and {place} differ but name the same stay. Remove one."
                    )
                self.copies += 1
                continue
            self._files[stay_id] = place, content
            lines = [line for line in content.splitlines() if line.strip(_BLANK)]
            if len(lines) < 2:
                raise InputError(f"{place} has no rows under a header. Restore or remove the file.")
            waiting[lines[0]][stay_id] = lines[1:]
            if len(waiting[lines[0]]) == _FILES_AT_ONCE:
                yield lines[0], waiting.pop(lines[0])
        yield from waiting.items()

    def _parse_group(self, header: bytes, group: _Group) -> pa.Table:
        known, line = {_bare(name): name for name in self._columns}, header.decode(errors="replace")
        separator = max(_SEPARATORS, key=line.count)
        names = [known.get(_bare(cell), "") for cell in line.split(separator)]
        if absent := [name for name in self._required if name not in names]:
            self._fail(next(iter(group)), 0, f"the header has no column {absent[0]}")

        def parse(rows: list[bytes]) -> pa.Table:
            table = pyarrow.csv.read_csv(
                pa.py_buffer(b"\n".join([*rows, b""])),
                pyarrow.csv.ReadOptions(column_names=names),
                pyarrow.csv.ParseOptions(delimiter=separator),
                pyarrow.csv.ConvertOptions(
                    column_types=dict(self._columns),
                    include_columns=list(self._columns),
                    include_missing_columns=True,
                ),
            )
            if len(table) != len(rows):
                raise pa.ArrowInvalid("a quoted cell runs over several lines")
            return table

        def fault(rows: list[bytes]) -> str:
            try:
                parse(rows)
            except pa.ArrowInvalid as error:
                return first_line(error)[:120]
            return ""

        rows = [row for own in group.values() for row in own]
        try:
            return parse(rows)
        except pa.ArrowInvalid:
            bad = bisect_left(range(len(rows)), True, key=lambda row: bool(fault(rows[: row + 1])))
            places = [(stay_id, n + 1) for stay_id, own in group.items() for n in range(len(own))]
            self._fail(*places[bad], fault(rows[: bad + 1]))

    def _fail(self, stay_id: str, filled_row: int, cause: str) -> NoReturn:
        place, content = self._files[stay_id]
        rows = [n for n, line in enumerate(content.splitlines(), 1) if line.strip(_BLANK)]
        raise InputError(f"{place}, row {rows[filled_row]}: {cause}. Correct or remove the file.")


def _bare(name: str) -> str:
    return re.sub(r"[\W_]", "", name.lower())
