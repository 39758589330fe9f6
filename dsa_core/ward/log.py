"""A silent trial's log: one SQLite file, in a folder that is listed among the cohorts.

`rows` is the record, and is only ever added to. The other tables hold what the extracts have said
so far, so that no extract is read twice and old ones may be deleted. Times are on the ward's clock.
"""

import json
import sqlite3
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any, NamedTuple, Self

import pandas as pd

from dsa_core.alarms.policy import Policy, Priority
from dsa_core.data.cohort import Description, ImportReport, Trial
from dsa_core.data.mapping import Mapping
from dsa_core.data.tasks import Task
from dsa_core.support.errors import InputError, checking, first_line
from dsa_core.support.storage import Frozen
from dsa_core.support.stores import COHORTS
from dsa_core.ward.clock import Clock

FILE, _FORMAT = "log.sqlite", 1
_PATIENCE_SECONDS = 300
_SCHEMA = f"""
PRAGMA user_version = {_FORMAT};
CREATE TABLE rows (
    stay_id TEXT NOT NULL, step INTEGER NOT NULL, time NOT NULL, hours REAL NOT NULL, bed TEXT,
    risk REAL, score REAL, status TEXT NOT NULL, alarm INTEGER NOT NULL, silenced_hours REAL,
    hours_since_value REAL, stale INTEGER NOT NULL, hazards BLOB NOT NULL,
    model TEXT NOT NULL, model_identity TEXT NOT NULL, policy TEXT NOT NULL,
    logged_at NOT NULL, delay_hours REAL NOT NULL,
    PRIMARY KEY (stay_id, step)
) WITHOUT ROWID;
CREATE TRIGGER never_changed BEFORE UPDATE ON rows
    BEGIN SELECT RAISE(ABORT, 'A logged row is never rewritten.'); END;
CREATE TRIGGER never_deleted BEFORE DELETE ON rows
    BEGIN SELECT RAISE(ABORT, 'A logged row is never deleted.'); END;
CREATE TABLE stays (
    stay_id TEXT PRIMARY KEY, patient_id TEXT, unit TEXT, bed TEXT, details TEXT, listed_in TEXT,
    admitted REAL, arrives REAL, leaves REAL, newest REAL, heard REAL, until REAL,
    steps INTEGER, last_alarm INTEGER
);
CREATE TABLE charts (stay_id TEXT PRIMARY KEY, chart BLOB);
CREATE TABLE events (
    stay_id TEXT, label TEXT, onset REAL, end REAL, PRIMARY KEY (stay_id, label, onset)
);
CREATE TABLE files (
    name TEXT PRIMARY KEY, size INTEGER, changed REAL, kind TEXT, ends_line INTEGER,
    arrived REAL, strays INTEGER, problem TEXT
);
CREATE TABLE digests (digest TEXT PRIMARY KEY) WITHOUT ROWID;
CREATE TABLE state (only INTEGER PRIMARY KEY, json TEXT);
"""


class Stay(NamedTuple):
    """A row of the table `stays`."""

    stay_id: str
    patient_id: str
    unit: str | None
    bed: str | None
    # As JSON: what else is known of it, and the files that last listed it.
    details: str
    listed_in: str
    # The time of its hour 0, and of its first row. Neither moves once a row is logged.
    admitted: float
    arrives: float
    leaves: float | None
    # The time of its newest value, and the last at which it is known to have been there.
    newest: float
    heard: float
    # The time after which it gets no more rows.
    until: float
    # How many rows are logged, and the step of the last with an alarm.
    steps: int = 0
    last_alarm: int | None = None


class State(Frozen):
    """What the log knows beside its tables."""

    task: Task
    mapping: Mapping
    # The ward's time zone, or None if its times are plain hours.
    zone: str | None
    stale_hours: float
    # What scores new rows.
    model: str
    model_folder: str
    model_identity: str
    inputs: tuple[str, ...]
    gives_risk: bool
    policy: Policy

    # What the extracts have shown. A chart names its variables by their place here.
    source: str = "a silent trial"
    simulated: bool = False
    listed: bool = False
    variables: tuple[str, ...] = ()
    recorded: tuple[str, ...] = ()
    amounts: tuple[str, ...] = ()
    derive_map: bool = False
    labels: dict[str, float | None] = {}  # noqa: RUF012

    # When the last extract came, the time of the newest value, and how far rows are logged.
    arrived: float | None = None
    newest: float | None = None
    through: float | None = None
    # The ward's time at one moment of the machine's, and how much faster it runs.
    ward_time: float = 0
    unix_time: float = 0
    speed: float = 1

    @property
    def clock(self) -> Clock:
        return Clock(self.zone)

    @property
    def shape(self) -> Priority | None:
        """With the model, it sets the scale of the score."""
        return self.policy.priority(self.task.step_hours, self.task.horizon)

    @property
    def lacking(self) -> list[str]:
        """The model's inputs that no extract has had."""
        return [name for name in self.inputs if name not in (*self.variables, *self.recorded)]

    def now(self) -> float:
        """The ward's time. It runs on without the watcher, so that the board goes stale."""
        return self.ward_time + self.speed * max(time.time() - self.unix_time, 0) / 3600

    def description(self) -> Description:
        """What the list of cohorts says of the log."""
        task, rule = self.task, self.task.rule
        brought = self.labels.keys() & {task.name, task.source_label}
        known = brought or (rule and {*self.recorded, *self.variables} >= set(rule.variables))
        return Description(
            source=self.source,
            command=f"dsa watch {self.model} PATH",
            task=task,
            labels=(task.name,) if known else (),
            simulated=self.simulated,
            own_score=True,
            score_name=f"{self.model_identity} {self.shape}",
            report=ImportReport(used=0),
            mapping=self.mapping,
            trial=Trial(threshold=self.policy.threshold or 0, silence=self.policy.silence),
        )


class Log:
    """An open log. Each of its uses sees one state of the file, or makes one whole change to it."""

    def __init__(self, folder: Path, connection: sqlite3.Connection) -> None:
        self.folder, self.db = folder, connection
        with checking(str(folder / FILE)):
            self.state = State.model_validate_json(self.value("SELECT json FROM state"))

    @staticmethod
    def create(folder: Path, state: State) -> None:
        with COHORTS.writing(folder) as draft, closing(sqlite3.connect(draft / FILE)) as db:
            db.executescript(_SCHEMA)
            with db:
                db.execute("INSERT INTO state VALUES (1, ?)", [state.model_dump_json()])
            state.description().write(draft / COHORTS.marker)

    @classmethod
    @contextmanager
    def open(cls, name: str | Path, write: bool = False) -> Iterator[Self]:
        """One transaction, which is kept only if the block succeeds.

        Args:
            name: The log's folder or known name.
            write: Whether it will be changed.
        """
        folder = COHORTS.find(name).resolve()
        path, stored = folder / FILE, Description.of(folder)
        if not stored.is_log:
            raise InputError(f"{name} is a cohort, and no silent trial's log. Choose another name.")
        if not path.is_file():
            raise InputError(f"{path} is missing. Restore it, or start another log.")
        try:
            with closing(sqlite3.connect(path, _PATIENCE_SECONDS, isolation_level=None)) as db, db:
                if (version := db.execute("PRAGMA user_version").fetchone()[0]) > _FORMAT:
                    raise InputError(f"{path} has the newer format {version}. Upgrade dsa.")
                # The journal stays in place, so that the folder's files do not come and go.
                db.execute("PRAGMA journal_mode = TRUNCATE")
                db.execute("BEGIN IMMEDIATE" if write else "BEGIN")
                log = cls(folder, db)
                before = log.state
                yield log
                if log.state.model_dump() != before.model_dump():
                    db.execute("UPDATE state SET json = ?", [log.state.model_dump_json()])
        except sqlite3.DatabaseError as error:
            raise InputError(f"{path} cannot be used: {first_line(error)}.") from error
        if write and (described := log.state.description()) != stored:
            described.write(draft := folder / f".{COHORTS.marker}")
            draft.chmod(0o600)
            draft.replace(folder / COHORTS.marker)

    def update(self, **changes: Any) -> None:
        """Change fields of the `state`."""
        self.state = self.state.model_copy(update=changes)

    def value(self, query: str, *given: object) -> Any:
        """The first cell of a query's answer, or None."""
        return next(iter(self.db.execute(query, given)), [None])[0]

    def frame(self, query: str, *given: Any) -> pd.DataFrame:
        return pd.read_sql_query(query, self.db, params=given)

    def stays(self, where: str = "1", *given: object) -> list[Stay]:
        found = self.db.execute(f"SELECT * FROM stays WHERE {where} ORDER BY stay_id", given)
        return list(map(Stay._make, found))

    def of_stays(self, table: str, ids: Iterable[str]) -> list[Any]:
        """The rows of a table that belong to some stays."""
        query = f"SELECT * FROM {table} WHERE stay_id IN (SELECT value FROM json_each(?))"
        return self.db.execute(query, [json.dumps(list(ids))]).fetchall()

    def put(self, table: str, rows: Sequence[Sequence[object]], replace: bool = True) -> None:
        """Add rows, in place of those with the same key if they may `replace` any."""
        if rows:
            verb, cells = "REPLACE" if replace else "INSERT", ", ".join("?" for _ in rows[0])
            self.db.executemany(f"{verb} INTO {table} VALUES ({cells})", rows)
