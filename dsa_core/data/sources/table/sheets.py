"""Open an export's files, and tell which hold measurements, stays, transfers and events."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from dsa_core.data.mapping import IGNORE, Kind, Mapping
from dsa_core.data.sources.table.codes import STATUS_CHOICES, WITHDRAWN, status_of
from dsa_core.data.sources.table.columns import Columns, find_columns, holds_numbers
from dsa_core.data.sources.table.names import Names
from dsa_core.data.sources.table.roles import ROLES, TIME_ROLES
from dsa_core.data.variables import name_key
from dsa_core.support.errors import InputError
from dsa_core.tables import Table, column_key
from dsa_core.tables.problems import Problems, Question
from dsa_core.tables.reading import Opened, open_tables, whole
from dsa_core.tables.times import Clock, Times
from dsa_core.timeline import Flags

TABLE_FILE = re.compile(
    r"[^.~].*\.((csv|tsv|psv)(\.(gz|bz2|xz|zst|zip))?|parquet|xlsx|xlsm|xls|ods)", re.IGNORECASE
)
_EVENT_TITLE = re.compile("(?<!chart)(?<!lab)event|onset|outcome|episode|ereignis")
_KIND_HEADER = re.compile("type|kind|category|outcome|diagnos|condition|descr|^art$|^typ$")
# Headers under which a 1 is a death. Without the word ICU, one needs a time of death beside it.
DIED = "died|dead|death|deceased|expire|mortality"


@dataclass(frozen=True, eq=False)
class Sheet:
    """One table. Of measurements, `table` holds only the first rows, and `opened` has them all."""

    table: Table
    opened: Opened
    names: Names
    columns: Columns
    # None if its columns do not tell.
    kind: Kind | None = None

    @property
    def title(self) -> str:
        return self.table.path.name

    @property
    def roles(self) -> dict[str, str]:
        return self.columns.roles

    @property
    def long(self) -> bool:
        return {"variable", "value"} <= self.roles.keys()

    def role(self, *roles: str) -> str | None:
        """The first of these roles that the table has."""
        return next((role for role in roles if role in self.roles), None)

    @property
    def beginning(self) -> str | None:
        """In a table of stays, the role of the column in which they begin."""
        shared = self.roles.get("start") == self.roles.get("discharge")
        return self.role("admission") or (None if shared else self.role("start"))

    def require(self, *roles: str) -> str:
        """As `role`, or else the question which column it is."""
        if role := self.role(*roles):
            return role
        headers = ", ".join(list(self.table.headers.values())[:20])
        raise Question(
            f"{self.table.path} has no column that is known to be the "
            f"{ROLES[roles[0]].label.lower()}. Which is it: {headers}?",
            "--map",
            f"NAME={roles[0]}",
        )

    def columns_of(self, roles: Iterable[str]) -> list[str]:
        both = self.roles, self.columns.times_of_day
        return list(dict.fromkeys(each[role] for role in roles for each in both if role in each))

    def times(self, clock: Clock, role: str) -> Times:
        return clock.times(self.table, self.roles[role], self.columns.times_of_day.get(role))

    def choices(self) -> dict[str, tuple[str, ...]]:
        """By column: the cells of the rows that the user wants, if not all."""
        # A long table's "unit" is that of its values, where other tables' is the ward.
        units = self.roles.get("unit") if self.long else None
        return {
            column: cells
            for column in self.table.headers
            if (cells := self.names.only(column, anywhere=column != units))
        }

    def chosen(self) -> Flags:
        """By row: whether it is among the `choices`."""
        chosen = np.ones(len(self.table), bool)
        for column, wanted in self.choices().items():
            codes, cells = self.table.distinct(column)
            keys = cells.text(column, required=False).map(column_key)
            chosen &= keys.isin(list(map(column_key, wanted))).to_numpy()[codes]
        return chosen

    def code(self, column: str, cell: str) -> str:
        """The name under which a mapping says what a cell of a column means."""
        return f"{self.table.headers[column]}: {cell}"

    def withdrawn(self, column: str) -> Flags:
        """By row: whether its status in that column takes it back."""
        codes, cells = self.table.distinct(column)
        texts = cells.text(column, required=False)
        said = [self.names.given(self.code(column, t)) or status_of(t, column) for t in texts]
        if unknown := [text for text, each in zip(texts, said, strict=True) if not each]:
            cells.refuse(
                np.array([not each for each in said]),
                column,
                f"is no known status. Which of {', '.join(unknown[:8])} are valid, and which "
                "withdrawn?",
                "--map",
                f"'{self.code(column, unknown[0])}=valid' (or withdrawn), or {column}=ignore",
                {self.code(column, text): STATUS_CHOICES for text in unknown[:8]},
            )
        return np.array([each == WITHDRAWN for each in said], bool)[codes]


def open_sheets(
    paths: Iterable[Path], named: dict[Kind, Path | None], mapping: Mapping, problems: Problems
) -> list[Sheet]:
    """The tables in files and folders of every kind, and in those `named` outright as one kind."""
    outright = [(path, kind) for kind, path in named.items() if path]
    taken = {path.resolve() for path, _ in outright}
    files = [file for path in paths for file in _files(path) if file.resolve() not in taken]
    kinds = {name_key(title): kind for title, kind in mapping.tables.items()}
    sheets = []
    for file, kind in [*outright, *((file, None) for file in dict.fromkeys(files))]:
        with problems.noting():
            for opened in open_tables(file, Names(mapping).expected)[: 1 if kind else None]:
                head = opened.head()
                said = kind or kinds.get(name_key(head.path.name), kinds.get(name_key(file.name)))
                sheets.append(sheet_of(head, opened, mapping, said))
    return sheets


def sheet_of(head: Table, opened: Opened, mapping: Mapping, kind: Kind | None = None) -> Sheet:
    names = Names(mapping, head.path.name)
    sheet = Sheet(head, opened, names, find_columns(head, names))
    kind = kind or _kind(sheet)
    if kind in (None, IGNORE):
        return replace(sheet, kind=kind)
    _suit_roles(sheet, kind)
    return replace(sheet, table=head if kind == "measurements" else whole(opened), kind=kind)


def _suit_roles(sheet: Sheet, kind: Kind) -> None:
    """Settle the roles that depend on the kind of table."""
    table, roles, columns = sheet.table, sheet.roles, sheet.columns
    free = [column for column in table.headers if sheet.names.given(table.headers[column]) is None]
    others = [column for column in columns.others if column in free]
    unused = {"measurements": ["start", "end", "event"], "events": []}.get(kind, ["time", "event"])
    if kind == "events" and not sheet.role("event", "variable"):
        kinds = [column for column in others if _KIND_HEADER.search(column)]
        roles |= {"event": kinds[0]} if kinds else {}
    if kind in ("stays", "transfers"):
        unused += ["start", "end"] if "admission" in roles else []
        # Beside a stay, a unit is a ward, and a status says how the stay ended.
        for role, meant in (("unit", "ward"), ("status", "disposition")):
            if role in roles and meant not in roles:
                roles[meant] = roles.pop(role)
        for column in others if "death" in roles else []:
            if re.fullmatch(f"({DIED})d?|vital_status|outcome", column):
                roles.setdefault("disposition", column)
    ending = roles.get("disposition", "")
    if ending in free and holds_numbers(table, ending) and not re.search(DIED, ending):
        unused.append("disposition")
    for role in (role for role in unused if roles.get(role) in free):
        columns.spare += sheet.columns_of([role])
        del roles[role]
    columns.others = [column for column in columns.others if column not in roles.values()]


def clock_of(sheets: list[Sheet], mapping: Mapping) -> Clock:
    columns = [(sheet, sheet.roles[r]) for sheet in sheets for r in TIME_ROLES if r in sheet.roles]

    def more() -> Iterator[tuple[Table, str]]:
        for sheet, column in columns:
            yield from ((piece, column) for piece in sheet.opened.pieces([column]))

    first = [(sheet.table, column) for sheet, column in columns]
    return Clock(first, mapping.time_unit, mapping.date_order, mapping.timezone, more())


def require_rows(sheet: Sheet) -> None:
    if not len(sheet.table):
        raise InputError(f"{sheet.table.path} has a header and no rows. Export it again.")


def _files(path: Path) -> list[Path]:
    if not path.is_dir():
        return [path]
    return sorted(file for file in path.rglob("*") if TABLE_FILE.fullmatch(file.name))


def _kind(sheet: Sheet) -> Kind | None:
    table, roles, others = sheet.table, sheet.roles, sheet.columns.others
    title = sheet.title.lower().rpartition(", sheet ")[2]
    known = [sheet.names.known(table.headers[column]) for column in others]
    of_events = "event" in roles or _EVENT_TITLE.search(title)
    numbers = "value" in roles or any(holds_numbers(table, column) for column in others)
    of_stays = re.search("stay|admission|patient|encounter", title)
    if not (id_role := sheet.role("stay_id", "patient_id")):
        return "measurements" if sheet.long or ("time" in roles and any(known)) else None
    if "time" in roles and (sheet.long or any(known) or (numbers and not of_events)):
        return "measurements"
    if (place := sheet.role("ward", "unit")) and sheet.role("admission", "start"):
        moves = table.frame.groupby(roles[id_role])[roles[place]].nunique().max() > 1
        if re.search("transfer|adt|movement|verleg", title) or (moves and not of_events):
            return "transfers"
    repeats = table.frame[roles[id_role]].duplicated()
    bounded = "discharge" in roles and not repeats.any() and not _EVENT_TITLE.search(title)
    if sheet.role("admission", "discharge") and (bounded or "start" not in roles):
        return "stays"
    if sheet.role("start", "time") or ("death" in roles and not others and not of_stays):
        return "stays" if of_stays and not of_events else "events"
    # Without any time, a stay's several rows are measurements whose time is not yet known.
    return "measurements" if sheet.long or repeats.mean() > 0.5 else "stays"
