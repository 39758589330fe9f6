"""Thousands of small text files, one a stay, parsed as one table."""

import codecs
import re
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterable, Mapping
from typing import NoReturn

import numpy as np
import pyarrow as pa
import pyarrow.csv

from dsa_core.errors import InputError, first_line
from dsa_core.timeline import Flags

_SEPARATORS = "|,;\t"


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
        for place, content in files:
            self._add(place, content.removeprefix(codecs.BOM_UTF8))

        by_header: dict[bytes, dict[str, list[bytes]]] = defaultdict(dict)
        for stay_id, (place, content) in sorted(self._files.items()):
            lines = [line for line in content.splitlines() if _filled(line)]
            if len(lines) < 2:
                raise InputError(f"{place} has no rows under a header. Restore or remove the file.")
            by_header[lines[0]][stay_id] = lines[1:]
        self.ids = [stay_id for group in by_header.values() for stay_id in group]
        counts = [len(rows) for group in by_header.values() for rows in group.values()]
        self.stay = np.repeat(np.arange(len(counts)), counts)
        self.table = pa.concat_tables(self._parse_group(*group) for group in by_header.items())

    def refuse(self, bad: Flags, cause: str) -> None:
        """Raise for the first row of `table` where `bad` holds, naming its file and row."""
        if bad.any():
            row = int(bad.argmax())
            stay = self.stay[row]
            self._fail(self.ids[stay], row - int(np.searchsorted(self.stay, stay)) + 1, cause)

    def _add(self, place: str, content: bytes) -> None:
        stay_id = place.rpartition("/")[2].rpartition(".")[0]
        if stay_id not in self._files:
            self._files[stay_id] = place, content
        elif self._files[stay_id][1] == content:
            self.copies += 1
        else:
            first = self._files[stay_id][0]
            raise InputError(f"{first} and {place} differ but name the same stay. Remove one.")

    def _parse_group(self, header: bytes, group: dict[str, list[bytes]]) -> pa.Table:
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
        rows = [n for n, line in enumerate(content.splitlines(), 1) if _filled(line)]
        raise InputError(f"{place}, row {rows[filled_row]}: {cause}. Correct or remove the file.")


def _filled(line: bytes) -> bool:
    return bool(line.strip(b" |,;\t"))


def _bare(name: str) -> str:
    return re.sub(r"[\W_]", "", name.lower())
