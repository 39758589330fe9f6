"""Read an export's files, and tell which hold measurements, stays and events."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from dsa_core.data.sources.table.names import TIME_ROLES, Names
from dsa_core.support.errors import InputError
from dsa_core.tables import Table, read_tables

_TABLE_FILE = re.compile(
    r"[^.~].*\.((csv|tsv|psv)(\.(gz|bz2|xz|zst|zip))?|parquet|xlsx|xlsm|xls|ods)", re.IGNORECASE
)


@dataclass(frozen=True)
class Sheet:
    table: Table
    # By role: the column.
    roles: dict[str, str]

    @property
    def long(self) -> bool:
        return {"variable", "value"} <= self.roles.keys()

    def column(self, *roles: str) -> str | None:
        """The column of the first of these roles that the table has."""
        return next((self.roles[role] for role in roles if role in self.roles), None)

    def require(self, *roles: str) -> str:
        if column := self.column(*roles):
            return column
        headers = ", ".join(list(self.table.headers.values())[:20])
        raise InputError(
            f"{self.table.path} has no column that is known to be the {roles[0]}. It has: "
            f"{headers}. "
            f"Say which it is (--map NAME={roles[0]})."
        )

    def other_columns(self, names: Names) -> list[str]:
        return [
            column
            for column in self.table.frame.columns
            if column not in self.roles.values() and not names.is_role(column)
        ]


@dataclass
class Export:
    measurements: list[Sheet] = field(default_factory=list)
    stays: list[Sheet] = field(default_factory=list)
    events: list[Sheet] = field(default_factory=list)

    def sheets(self) -> list[Sheet]:
        every = [*self.measurements, *self.stays, *self.events]
        return list({id(sheet): sheet for sheet in every}.values())

    def time_columns(self) -> Iterator[tuple[Table, str]]:
        for sheet in self.sheets():
            measured = any(sheet is each for each in self.measurements)
            roles = ("time", "admission", "discharge") if measured else TIME_ROLES
            yield from ((sheet.table, sheet.roles[role]) for role in roles if role in sheet.roles)


def sheet_of(table: Table, names: Names) -> Sheet:
    roles = names.roles(table)
    if "date" in roles and "time" not in roles:
        roles["time"] = roles.pop("date")
    elif (
        "date" in roles
        and table.text(roles["time"], required=False).str.fullmatch(r"(\d\d?:\d\d.{0,12})?").all()
    ):
        date, time = (table.text(roles[role], required=False) for role in ("date", "time"))
        # A spreadsheet keeps a date as midnight of that day.
        joined = (date.str.removesuffix(" 00:00:00") + " " + time).mask(time == "", "")
        table = replace(table, frame=table.frame.assign(**{roles["time"]: joined}))
    return Sheet(table, roles)


def read_export(
    paths: Sequence[Path], stays: Path | None, events: Path | None, names: Names
) -> Export:
    """`paths` may hold tables of every kind. `stays` and `events` say outright what a file is."""
    export, named = Export(), {path.resolve() for path in (stays, events) if path}
    for path, kind in ((stays, export.stays), (events, export.events)):
        if path:
            kind.append(sheet_of(read_tables(path, names.expected)[0], names))
    for path in paths:
        files = (
            sorted(f for f in path.rglob("*") if _TABLE_FILE.fullmatch(f.name))
            if path.is_dir()
            else [path]
        )
        for file in (file for file in files if file.resolve() not in named):
            for table in read_tables(file, names.expected):
                _sort(sheet_of(table, names), export, names)
    if not export.measurements:
        raise InputError(
            f"{', '.join(map(str, paths))} holds no table of measurements: a stay, a time, "
            "and either "
            "a variable and its value, or a column for each variable. Name the columns "
            "(--map NAME=time)."
        )
    return export


def _sort(sheet: Sheet, export: Export, names: Names) -> None:
    roles, title = sheet.roles, sheet.table.path.name.lower().rpartition(", sheet ")[2]
    others = sheet.other_columns(names)
    known = any(names.known(sheet.table.headers[column]) for column in others)
    of_events = "event" in roles or "event" in title or not (others or "value" in roles)
    measured = "time" in roles and (sheet.long or known or not of_events)
    if measured:
        export.measurements.append(sheet)
    if {"admission", "discharge"} & roles.keys() and (measured or "start" not in roles):
        export.stays.append(sheet)
    elif not measured:
        timed = {"start", "time"} & roles.keys() and not re.search("stay|admission", title)
        (export.events if timed else export.stays).append(sheet)
