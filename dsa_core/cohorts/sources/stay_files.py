"""Thousands of small text files, one a stay, parsed as one table."""

import codecs
from collections import defaultdict
from collections.abc import Iterable, Mapping
from typing import NoReturn

import numpy as np
import pyarrow as pa
import pyarrow.csv

from dsa_core.errors import InputError, first_line
from dsa_core.timeline import Flags


class StayFiles:
    """`table` has the rows of all files, and `stay` says which of `ids` each row belongs to.

    A stay's id is its file's stem. `columns` gives the types of the columns to read, in any
    letter case; one that a file lacks is empty there, unless it is `required`.
    """

    def __init__(
        self,
        files: Iterable[tuple[str, bytes]],
        separator: str,
        columns: Mapping[str, pa.DataType],
        required: Iterable[str],
    ) -> None:
        self._separator, self._columns, self._required = separator, columns, list(required)
        self._files: dict[str, tuple[str, bytes]] = {}
        self.copies = 0
        for place, content in files:
            self._add(place, content.removeprefix(codecs.BOM_UTF8))

        by_header: dict[bytes, dict[str, list[bytes]]] = defaultdict(dict)
        for stay_id, (place, content) in sorted(self._files.items()):
            lines = [line for line in content.splitlines() if self._filled(line)]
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

    def _filled(self, line: bytes) -> bool:
        return bool(line.strip(b" \t,|"))

    def _parse_group(self, header: bytes, group: dict[str, list[bytes]]) -> pa.Table:
        known = {name.lower(): name for name in self._columns}
        cells = header.decode(errors="replace").split(self._separator)
        names = [known.get(cell.strip(' "').lower(), "") for cell in cells]
        if absent := [name for name in self._required if name not in names]:
            cause = f"the header has no {absent[0]} among columns separated by {self._separator!r}"
            self._fail(next(iter(group)), 0, cause)
        try:
            return self._parse(names, [row for rows in group.values() for row in rows])
        except pa.ArrowInvalid:
            # Parsing file by file is slow, so it is done only to name the fault.
            stay_id = next(stay for stay, rows in group.items() if self._fault(names, rows))
            faults = (self._fault(names, [row]) for row in group[stay_id])
            self._fail(stay_id, *next((n, fault) for n, fault in enumerate(faults, 1) if fault))

    def _parse(self, names: list[str], rows: list[bytes]) -> pa.Table:
        return pyarrow.csv.read_csv(
            pa.py_buffer(b"\n".join([*rows, b""])),
            pyarrow.csv.ReadOptions(column_names=names),
            pyarrow.csv.ParseOptions(delimiter=self._separator),
            pyarrow.csv.ConvertOptions(
                column_types=dict(self._columns),
                include_columns=list(self._columns),
                include_missing_columns=True,
            ),
        )

    def _fault(self, names: list[str], rows: list[bytes]) -> str:
        try:
            self._parse(names, rows)
        except pa.ArrowInvalid as error:
            return first_line(error)[:120]
        return ""

    def _fail(self, stay_id: str, filled_row: int, cause: str) -> NoReturn:
        place, content = self._files[stay_id]
        rows = [n for n, line in enumerate(content.splitlines(), 1) if self._filled(line)]
        raise InputError(f"{place}, row {rows[filled_row]}: {cause}. Correct or remove the file.")
