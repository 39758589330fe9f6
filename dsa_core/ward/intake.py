"""Read new extracts into a log, each once, through the functions of `dsa import`.

Each table of measurements is read on its own, so that a later one corrects an earlier one and a bad
one spoils no other. The tables of stays, transfers and events are read with it.
"""

import json
import re
import time
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

from dsa_core.data.importing import open_source
from dsa_core.data.mapping import IGNORE
from dsa_core.data.records import Records
from dsa_core.data.sources.collecting import OUTSIDE
from dsa_core.data.sources.table.sheets import open_sheets
from dsa_core.support.errors import USER_ERRORS, InputError, error_text, first_line
from dsa_core.tables.problems import Problems
from dsa_core.ward.charts import absorb
from dsa_core.ward.clock import Clock
from dsa_core.ward.folder import TABLES, Item, family_of, stamp_of
from dsa_core.ward.log import Log

VALUES, STAYS, EVENTS = "values", "stays", "events"
UNFINISHED = "is still being written"
# A text file whose last line is not ended is taken as it is after this long.
_UNENDED_SECONDS = 60
_OF_STAYS = re.compile("stay|adt|transfer|census", re.IGNORECASE)


class File(NamedTuple):
    """A row of the log's table `files`."""

    name: str
    size: int
    changed: float
    # None until it is known.
    kind: str | None = None
    ends_line: bool | None = None
    arrived: float = 0
    # How many of its values belong to no listed stay.
    strays: int = 0
    problem: str | None = None


def files_of(log: Log) -> dict[str, File]:
    """What the log knows of the folder, oldest first."""
    rows = log.db.execute("SELECT * FROM files ORDER BY changed, name")
    return {row[0]: File._make(row) for row in rows}


def is_new(item: Item, file: File | None) -> bool:
    if not file or (file.size, file.changed) != (item.size, item.changed):
        return True
    return bool(file.problem and file.problem.endswith(f"{UNFINISHED}."))


class Intake:
    """One delivery of files, read within one transaction.

    Args:
        log: Open for writing.
        source_format: A format of `dsa import`.
        present: Everything in the folder.
        arrived: When the delivery came, on the ward's clock.
    """

    def __init__(
        self, log: Log, source_format: str, present: dict[str, Item], arrived: float
    ) -> None:
        self.log, self.format, self.present, self.arrived = log, source_format, present, arrived
        self._before = files_of(log)
        self.files = {name: file for name, file in self._before.items() if name in present}

    def take(self, items: Sequence[Item], retry: bool) -> bool:
        """Read new items, and with `retry` those that failed. True if any of them was read."""
        for item in items:
            self.files.pop(item.name, None)
            self.files[item.name] = File(item.name, item.size, item.changed, arrived=self.arrived)
        again = [f.name for f in self.files.values() if f.problem and retry]
        new = [item.name for item in items]
        for name in [*again, *new]:
            with self._noting(name):
                self._classify(name)
        tables = [name for name in new if self.files[name].kind in (STAYS, EVENTS)]
        if tables:
            # A patient's first values may have come before the table that lists the patient.
            recent = self.arrived - self.log.state.stale_hours
            waiting = (
                f for f in self._before.values() if f.problem or (f.strays and f.arrived >= recent)
            )
            again = [
                file.name for file in waiting if file.name in self.files and file.name not in new
            ]
        values = [name for name in new if self.files[name].kind == VALUES]
        values = [name for name in values if not self._repeated(name)]
        used = {table for name in values for table in self._context(name)}
        for table in (name for name in tables if name not in used):
            self._read_alone(table)
        for name in (name for name in [*again, *values] if self.files[name].kind == VALUES):
            with self._noting(name):
                self._read(name, corrects=name in values)
        gone = [(name,) for name in self._before if name not in self.files]
        self.log.db.executemany("DELETE FROM files WHERE name = ?", gone)
        self.log.put("files", [f for f in self.files.values() if f != self._before.get(f.name)])
        failed = [name for name in again if self._before[name].problem]
        return any(not self.files[name].problem for name in [*values, *failed])

    @contextmanager
    def _noting(self, name: str) -> Iterator[None]:
        """Whatever is wrong with one file is noted, and undone. The trial goes on."""
        log, state = self.log, self.log.state
        self._set(name, problem=None)
        log.db.execute("SAVEPOINT reading")
        try:
            yield
        except (*USER_ERRORS, ValueError, LookupError) as error:
            log.db.execute("ROLLBACK TO reading")
            log.state = state
            expected = isinstance(error, USER_ERRORS)
            text = error_text(error) if expected else f"{name} cannot be read: {first_line(error)}"
            self._set(name, problem=text)
        log.db.execute("RELEASE reading")

    def _set(self, name: str, **changes: object) -> None:
        self.files[name] = self.files[name]._replace(**changes)  # type: ignore[arg-type]

    def _classify(self, name: str) -> None:
        item, problems = self.present[name], Problems()
        self._set(name, kind=None)
        if self.format != TABLES:
            self._set(name, kind=VALUES)
            return
        ends_line, usual = item.ends_line(), {file.ends_line for file in self._before.values()}
        young = abs(time.time() - item.changed) < _UNENDED_SECONDS
        if young and (not item.size or (ends_line is False and usual - {None} == {True})):
            raise InputError(f"{name} {UNFINISHED}.")
        sheets = open_sheets(item.files, {}, self.log.state.mapping, problems)
        problems.stop_if_any()
        # A header without rows says nothing, except that there has been no event.
        kinds = {sheet.kind for sheet in sheets if len(sheet.table) or sheet.kind == EVENTS}
        kinds -= {IGNORE}
        listing = STAYS if kinds & {STAYS, "transfers"} else EVENTS if kinds else IGNORE
        self._set(
            name, kind=VALUES if kinds & {"measurements", None} else listing, ends_line=ends_line
        )

    def _repeated(self, name: str) -> bool:
        """An extract that is sent again must not undo the corrections that came since."""
        with suppress(OSError):
            digest = self.present[name].digest()
            return bool(self.log.value("SELECT 1 FROM digests WHERE digest = ?", digest))
        return False

    def _context(self, name: str) -> list[str]:
        """Of each table of stays or events: the version of the same extract, or else the newest."""
        tables = [file.name for file in self.files.values() if file.kind in (STAYS, EVENTS)]
        own = [table for table in tables if stamp_of(table) == stamp_of(name) != ""]
        return list({family_of(table): table for table in [*tables, *own]}.values())

    def _read_alone(self, table: str) -> None:
        """A table of stays or events that came without measurements is read with the newest."""
        good = [f.name for f in self.files.values() if f.kind == VALUES and not f.problem]
        for name in good[-1:]:
            others = [each for each in self._context(name) if family_of(each) != family_of(table)]
            with self._noting(table), suppress(InputError):
                self._absorb(name, [*others, table], corrects=False)

    def _read(self, name: str, corrects: bool) -> None:
        context, digest = self._context(name), self.present[name].digest()
        listings = [table for table in context if self.files[table].kind == STAYS]
        unread = any(
            f.problem and not f.kind and _OF_STAYS.search(f.name) for f in self.files.values()
        )
        if not listings and (self.log.state.listed or unread):
            raise InputError(f"{name} waits for a readable table of stays. Put one in the folder.")
        listed, failure = set[str](), None
        for tables in dict.fromkeys([tuple(context), tuple(listings)]):
            try:
                records = self._absorb(name, tables, corrects)
            except InputError as error:
                failure = failure or error
                continue
            for table in set(context) - set(listings):
                self._set(table, problem=failure and str(failure))
            listed, failure = set(records.stays["stay_id"]), None
            self._set(name, strays=records.set_aside[OUTSIDE] if listings else 0)
            break
        if failure or self.files[name].strays:
            found = self._read_for_unlisted(name, listings, listed, corrects)
            if failure and not found:
                raise failure
        self.log.update(listed=bool(listings))
        self.log.put("digests", [(digest,)])

    def _read_for_unlisted(
        self, name: str, listings: list[str], listed: set[str], corrects: bool
    ) -> bool:
        """Where each table of stays has only the changes, a patient is found in an earlier one."""
        unfinished = self.log.stays("arrives + steps * ? <= until", self.log.state.task.step_hours)
        missing = {
            stay.stay_id: stay.listed_in for stay in unfinished if stay.stay_id not in listed
        }
        found = False
        for files in set(missing.values()):
            tables = json.loads(files)
            if tables and tables != listings and self.files.keys() >= set(tables):
                with suppress(InputError):
                    self._absorb(
                        name, tables, corrects, [i for i in missing if missing[i] == files]
                    )
                    found = True
        return found

    def _absorb(
        self, name: str, tables: Sequence[str], corrects: bool, only: Collection[str] | None = None
    ) -> Records:
        state, items = self.log.state, [self.present[each] for each in (name, *tables)]
        paths: list[Path] = [path for item in items for path in item.files]
        options = {"mapping": state.mapping} if self.format == TABLES else {}
        records = open_source(self.format, paths, **options).read(state.task)
        if changed := [item.name for item in items if not item.unchanged()]:
            raise InputError(f"{changed[0]} {UNFINISHED}.")
        if ("admitted" in records.stays) != bool(state.zone):
            have, give = ("no dates", "hours") if state.zone else ("dates", "a date and time")
            raise InputError(f"{name} has {have}, unlike the log. Use --once --at with {give}.")
        listings = [table for table in tables if self.files[table].kind == STAYS]
        # CLIF's times are in UTC.
        clock = Clock("UTC") if self.format == "clif" else state.clock
        absorb(self.log, records, clock, listings, corrects=corrects, only=only)
        return records
