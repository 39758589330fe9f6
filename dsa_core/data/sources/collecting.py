"""Gather a database's rows, piece by piece, into `Records`. Times are in seconds until placed."""

from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from dsa_core.data.records import Delays, Labels, Records, long_table, measured
from dsa_core.data.sources.cells import DAY, HOUR
from dsa_core.data.variables import Meaning, variable_named
from dsa_core.support.errors import InputError
from dsa_core.tables import Table
from dsa_core.tables.scan import Scan
from dsa_core.timeline import SAME_TIME_HOURS, Flags, Floats, Ints, step_at_or_after

UNUSED, OUTSIDE = "values outside the vocabulary", "values outside an ICU stay"


class Placed(NamedTuple):
    """By row: its stay, or −1, and its hours since that stay began."""

    stay: Ints
    hours: Floats

    def take(self, rows: "Ints | Flags") -> "Placed":
        return Placed(self.stay[rows], self.hours[rows])


def whole(scan: Scan, columns: Sequence[str], optional: Iterable[str] = ()) -> Table:
    """A table that fits in memory, with those of the `optional` columns that it has."""
    pieces = list(scan.pieces([*columns, *(name for name in optional if name in scan.headers)]))
    return replace(pieces[0], frame=pd.concat(piece.frame for piece in pieces))


def spells_of(states: pd.DataFrame, hold_hours: float = np.inf) -> pd.DataFrame:
    """The intervals in which a state is on, from rows that each say whether it is.

    Args:
        states: `owner`, `start` (the row's time), `on`, and `kind`, such as the drug. A row stands
            until the next of its owner and kind. Of rows at the same time, one that is on wins.
        hold_hours: How long a row stands at most.
    """
    rows = states.dropna(subset="start").sort_values(["start", "on"])
    following = rows.groupby(["owner", "kind"], observed=True)["start"].shift(-1)
    return rows.assign(end=np.fmin(following, rows["start"] + hold_hours * HOUR))[rows["on"]]


class Collector:
    """Places rows in their stays, converts their units, and counts what it cannot use.

    Of a variable's values within one step only the latest are kept, so that memory follows the
    size of the cohort and not that of the files.

    Args:
        stays: `stay_id`, `patient_id`, `since` and `until` (NaN while a stay is open), optionally
            `censored` and `start` (the hour of the first step), and details for the cohort to keep.
        step_hours: The step of the task's grid.
    """

    def __init__(self, stays: pd.DataFrame, step_hours: float) -> None:
        if not len(stays):
            raise InputError("The files hold no ICU stay. Check the table of stays.")
        self.stays, self._step_hours = stays.reset_index(drop=True), step_hours
        self._since = stays["since"].to_numpy(float)
        self._until = stays["until"].fillna(np.inf).to_numpy(float)
        self._start = stays["start"].to_numpy(float) if "start" in stays else np.zeros(len(stays))
        self.labels, self.notes = dict[str, Labels](), list[str]()
        self.set_aside, self.rows_read = Counter[str](), 0
        # Variables that the files would hold if a patient had them.
        self.recorded = set[str]()
        self._parts, self._superseded = list[pd.DataFrame](), 0
        self._delays = Delays()
        # How many rows named a stay that is not listed.
        self._strangers = 0

    def pieces(
        self,
        scan: Scan,
        columns: Sequence[str],
        optional: Iterable[str] = (),
        where: tuple[str, Callable[[str], object]] | None = None,
    ) -> Iterator[Table]:
        """As `Scan.pieces`, with those of the `optional` columns that the table has."""
        kept, strangers = 0, self._strangers
        for piece in scan.pieces([*columns, *(c for c in optional if c in scan.headers)], where):
            kept += len(piece)
            yield piece
        if kept and self._strangers - strangers == kept:
            raise InputError(
                f"{scan.path}: none of its stay ids is in the table of stays. Export both for the "
                "same stays."
            )
        self.rows_read += scan.rows
        self.set_aside[UNUSED] += scan.rows - kept if where else 0

    def place(self, by: str, owners: pd.Categorical, times: Floats) -> Placed:
        """Put each row in its owner's first stay that has not ended.

        Args:
            by: The column of the stays that the `owners` name, such as `patient_id`.
            owners: By row.
            times: By row.
        """
        ordered = self.stays[[by, "since"]].sort_values([by, "since"])
        number, later = ordered.index.to_numpy(), ordered[by].duplicated().to_numpy()
        # Each stay's successor. The last entry is that of no stay.
        following = np.full(len(number) + 1, -1)
        following[number[:-1][later[1:]]] = number[later]
        first = pd.Index(ordered[by][~later]).get_indexer(owners.categories)
        stay = np.append(number[~later], -1)[first][owners.codes]
        self._strangers += int((stay < 0).sum()) if by == "stay_id" else 0
        late = np.arange(len(stay))
        while len(late := late[(stay[late] >= 0) & (times[late] > self._until[stay[late]])]):
            stay[late] = following[stay[late]]
        return Placed(stay, (times - self._since[stay]) / HOUR)

    def known_at(self, sampled: Floats, reported: Floats) -> Floats:
        """When lab results were known. The report gives their median delay."""
        self._delays.add((reported - sampled) / HOUR)
        return np.fmax(sampled, reported)

    def usable(self, placed: Placed, values: Floats) -> Flags:
        """Which rows have a number, a time and a step of a stay. The others are counted."""
        read = ~np.isnan(values)
        timed = read & ~np.isnan(placed.hours)
        inside = timed & (placed.stay >= 0) & (placed.hours > SAME_TIME_HOURS - self._step_hours)
        self.set_aside["entries without a number"] += int((~read).sum())
        self.set_aside["values without a time"] += int(read.sum() - timed.sum())
        self.set_aside[OUTSIDE] += int(timed.sum() - inside.sum())
        return np.asarray(inside)

    def add(self, meaning: Meaning, placed: Placed, values: Floats) -> None:
        """Add values of one meaning. Those in a unit that their variable lacks are set aside."""
        variable = variable_named(meaning.variable)
        usable = self.usable(placed, values)
        (stay, hours), values = placed.take(usable), values[usable]
        if meaning.unit and variable.unit:
            if not (convert := variable.conversion(meaning.unit)):
                reason = f"values of {variable.label} in the unknown unit {meaning.unit}"
                self.set_aside[reason] += len(values)
                return
            # A percentage of at most 1 can only be a fraction.
            fraction = (values <= 1) & (variable.unit == "fraction")
            values = np.where(fraction, values, convert(values))
        kept = np.ones(len(values), bool)
        if not variable.adds_up:
            possible = (values >= variable.low) & (values <= variable.high)
            cell = (stay << 32) + step_at_or_after(hours, self._step_hours)
            latest = pd.Series(np.where(possible, hours, -np.inf)).groupby(cell, sort=False)
            kept = ~possible | (hours == latest.transform("max").to_numpy())
            self._superseded += len(kept) - int(kept.sum())
        stay, values = stay[kept].astype(np.int32), values[kept].clip(-1e38, 1e38)
        part = measured(meaning.variable, stay, hours[kept], values, fallback=meaning.fallback)
        self._parts.append(part)

    def add_coded(
        self,
        meaning: Callable[..., Meaning | None],
        placed: Placed,
        values: Floats,
        *keys: ArrayLike,
    ) -> None:
        """Add rows of many meanings. `meaning` takes a row's `keys`, such as its code and unit."""
        for key, rows in groups(*keys):
            if meant := meaning(*key):
                self.add(meant, placed.take(rows), values[rows])
            else:
                self.set_aside[UNUSED] += len(rows)

    def add_columns(self, table: Table, meanings: dict[str, Meaning], placed: Placed) -> None:
        """Add a wide table's values. `meanings` are by column."""
        for column, meaning in meanings.items():
            values = table.numbers(column, required=False)
            self.add(meaning, placed.take(filled := ~np.isnan(values)), values[filled])

    def add_on_admission(self, meaning: Meaning, by_stay: ArrayLike) -> None:
        """Add a value that is known when its stay begins, or NaN."""
        values = np.asarray(by_stay, np.float64)
        stay = np.flatnonzero(~np.isnan(values))
        self.add(meaning, Placed(stay, self._start[stay]), values[stay])

    def add_static(self, **by_stay: ArrayLike) -> None:
        """As `add_on_admission`, by variable."""
        for name, values in by_stay.items():
            self.add_on_admission(Meaning(name), values)

    def add_spells(self, variable: str, by: str, spells: pd.DataFrame) -> None:
        """Add a state as 1 from the start and 0 from the end of each spell.

        Spells that touch are one. One that began up to a day before a stay is on from hour 0.

        Args:
            variable: The state.
            by: As for `place`.
            spells: `owner`, `start` and `end`, which is NaN or infinite if the spell is not over.
        """
        self.recorded.add(variable)
        stays = pd.DataFrame({"owner": self.stays[by], "since": self._since, "until": self._until})
        rows = spells[["owner", "start", "end"]].astype({"owner": "str"}).fillna({"end": np.inf})
        rows = rows.merge(stays.reset_index(names="stay"))
        rows = rows[
            rows["start"].between(rows["since"] - DAY, rows["until"])
            & (rows["end"] > np.maximum(rows["start"], rows["since"]))
        ].sort_values(["stay", "start"])
        reached = rows.groupby("stay")["end"].cummax()
        first = ~(rows["start"] <= reached.groupby(rows["stay"]).shift()).to_numpy()
        stay, since = rows["stay"].to_numpy(np.int32)[first], rows["since"].to_numpy()[first]
        start = (rows["start"].to_numpy()[first] - since).clip(0)
        end = reached.to_numpy()[np.roll(first, -1)]
        over = np.isfinite(end) & (end <= self._until[stay])
        self._parts.append(measured(variable, stay, start / HOUR, np.ones(len(stay))))
        self._parts.append(
            measured(variable, stay[over], (end - since)[over] / HOUR, np.zeros(over.sum()))
        )

    def add_vasopressors(self, by: str, spells: pd.DataFrame) -> None:
        """As `add_spells`. A stay also begins with a 0, so that `not vasopressor` is known."""
        self.add_spells("vasopressor", by, spells)
        self.add_static(vasopressor=np.zeros(len(self.stays)))

    def add_deaths(self, died: Floats, left_dead: Floats) -> None:
        """Label the deaths in the unit.

        A death up to a day after a stay is one if the patient left the hospital dead by the end of
        that stay. Its onset is then the stay's end. Any other later death happened elsewhere.

        Args:
            died: By stay: the time of its patient's death. Midnight is taken for a date alone.
            left_dead: By stay: the end of its hospitalization, if the disposition is death.
        """
        timed = np.where((died % DAY == 0) & (died != self._until), np.nan, died)
        within = (timed >= self._since) & (timed <= self._until)
        by_disposition = (left_dead <= self._until) & ~(died > self._until + DAY)
        dead = self.stays[within | by_disposition].sort_values("since")
        stay = np.sort(dead.drop_duplicates("patient_id", keep="last").index.to_numpy())
        end = np.where(np.isinf(self._until), left_dead, self._until)
        hours = ((np.fmin(timed, end) - self._since)[stay] / HOUR).clip(0)
        self.labels["death"] = Labels(stay, hours, np.full(len(stay), np.nan))

    def records(
        self, source: str, absent: Collection[str] = (), drop: Sequence[str] = ()
    ) -> Records:
        """Everything that was added. An open stay is cut off at its last value.

        Args:
            source: The database's name.
            absent: Tables of the format that were not among the files.
            drop: Columns of the stays that the cohort should not keep.
        """
        parts, self._parts = self._parts, []
        values, still_open = long_table(parts), np.isinf(self._until)
        del parts
        end = (self._until - self._since) / HOUR
        if still_open.any():
            last = np.zeros(len(end))
            np.maximum.at(last, values["stay"].to_numpy(), values["hours"].to_numpy())
            end = np.where(still_open, last, end)
        censored = still_open | self.stays.get("censored", False)
        if deaths := self.labels.get("death"):
            censored = censored & ~self.stays.index.isin(deaths.stay)
        stays = self.stays.drop(columns=["since", "until", *drop])
        if "admitted" in stays:
            stays["stay_hours"] = np.where(still_open, np.nan, end)
        stays = stays.dropna(axis="columns", how="all")
        if absent:
            self.notes.append(f"Tables that are not among the files: {', '.join(absent)}.")
        return Records(
            source,
            stays.assign(start=self._start, end=end, censored=censored),
            values,
            self.labels,
            self.set_aside,
            recorded=self.recorded,
            rows_read=self.rows_read,
            notes=tuple(self.notes),
            superseded=self._superseded,
            result_delay_hours=self._delays.median_hours(),
        ).without_backward_stays()


def groups(*keys: ArrayLike) -> Iterator[tuple[tuple[str, ...], Ints]]:
    """Each combination of the `keys` that occurs, with the positions of its rows."""
    frame = pd.DataFrame(dict(enumerate(keys)))
    for key, rows in frame.groupby(list(frame.columns), observed=True).indices.items():
        yield key if isinstance(key, tuple) else (str(key),), np.asarray(rows)
