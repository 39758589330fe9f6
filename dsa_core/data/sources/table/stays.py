"""Which stays an export has, when each begins and ends, and which stay each row belongs to."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from dsa_core.data.sources.table.codes import ICU
from dsa_core.data.sources.table.rows import Visits
from dsa_core.data.sources.table.sheets import Sheet, require_rows
from dsa_core.data.transfers import icu_stays
from dsa_core.support.errors import InputError
from dsa_core.tables import column_key
from dsa_core.tables.ids import id_column, match_ids, without_zeros
from dsa_core.tables.problems import Question
from dsa_core.tables.times import Clock, Times
from dsa_core.timeline import LONGEST_STAY_HOURS, SAME_TIME_HOURS, Flags, Floats, Ints

# A row that lies this far from the others of its stay has a wrong date, if such rows are few.
_STRAY_HOURS, _MOST_STRAY = 21 * 24, 0.2


class Placed(NamedTuple):
    """By row of a table: its stay (−1 for none), and its hours since that stay's admission."""

    stay: Ints
    hours: Floats


# Places times, each of which comes with the row of a table that says whose it is.
Placer = Callable[[NDArray[np.integer], Floats], Placed]


class _Owners(NamedTuple):
    """An id that stays and a table's rows share, as a number: by stay and by row. −1 is none."""

    of_stay: Ints
    of_row: Ints


class Stays:
    """The stays of a stays or transfers table or, without one, those that the rows name.

    Args:
        listings: The tables that describe stays, with a row for each stay or transfer.
        visits: Those of the tables of measurements.
        clock: What reads their times.
        earliest: The hour before which no stay begins, where times are plain numbers.

    Attributes:
        start, end: By stay, in hours since its admission.
        discharge: As `end`, and NaN where no table gives it.
        last_place: Whether the patient was moved nowhere else after the stay.
    """

    def __init__(
        self, listings: Sequence[Sheet], visits: Sequence[Visits], clock: Clock, earliest: float = 0
    ) -> None:
        self._clock, self.notes = clock, list[str]()
        measured = [each.who for each in visits]
        self.sheets = [*listings, *measured]
        moves = [sheet for sheet in listings if sheet.kind == "transfers"]
        timed = [s for s in listings if s.role("admission", "discharge", "start", "end")]
        timed += [sheet for sheet in measured if sheet.role("admission", "discharge")]
        by_stay = any("stay_id" in sheet.roles for sheet in moves or timed or measured)
        self._key = "stay_id" if by_stay else "patient_id"
        timed = [sheet for sheet in moves or timed if self._key in sheet.roles]
        # A table of hospital admissions, whose id a table of ICU stays holds too, only describes.
        inner = {c for s in timed for c in s.table.headers if c != s.roles[self._key]}
        timed = [sheet for sheet in timed if sheet.roles[self._key] not in inner] or timed
        # By role: what tables call each stay, or its patient.
        self._called: dict[str, pd.Series] = {}
        if moves:
            self._from_transfers(timed)
        else:
            self._from_listings(timed, visits)
        self._called["patient_id"] = without_zeros(self._patients())
        self._bound(visits, earliest)
        # A table that has a column of discharges, and not this one, shows a stay still under way.
        ends = any(sheet.role("discharge", "end") for sheet in timed)
        self.censored = np.isnan(self.discharge) & ends

    @property
    def patients(self) -> pd.Series:
        return self._called["patient_id"]

    def admitted(self) -> pd.DatetimeIndex | None:
        """The calendar time of each stay's hour 0, if the tables have dates."""
        return self._clock.calendar(self._admission.hours) if self._admission.stamped else None

    def pairs(self, sheet: Sheet) -> pd.DataFrame:
        """Each `row` of a table with each `stay` that it describes. A patient's has several."""
        if sheet.kind == "transfers":
            return self._first_rows.get(sheet, pd.DataFrame({"row": [], "stay": []}, dtype=int))
        if not (owners := self._owners(sheet)):
            return pd.DataFrame({"row": [], "stay": []}, dtype=int)
        rows = pd.DataFrame({"owner": owners[0].of_row}).rename_axis("row").reset_index()
        stays = pd.DataFrame({"owner": owners[0].of_stay}).rename_axis("stay").reset_index()
        return rows[rows["owner"] >= 0].merge(stays)[["row", "stay"]]

    def column(self, sheet: Sheet, column: str) -> pd.Series:
        """By stay: the first filled cell of a column, as text."""
        pairs = self.pairs(sheet)
        text = sheet.table.text(column, required=False).iloc[pairs["row"]].set_axis(pairs["stay"])
        return text[text != ""].groupby(level=0).first().reindex(range(len(self.ids)))

    def fact(self, role: str) -> pd.Series:
        """By stay: the cell of a role, from the first table that has one."""
        fact = pd.Series(np.nan, range(len(self.ids)), "str")
        for sheet in self.sheets:
            if role in sheet.roles:
                fact = fact.fillna(self.column(sheet, sheet.roles[role]))
        return fact

    def placer(self, sheet: Sheet, stamped: bool) -> Placer:
        self._require_dates(sheet, stamped)
        finders = [self._finder(sheet, owners, stamped) for owners in self._owners(sheet)]

        def place(rows: NDArray[np.integer], hours: Floats) -> Placed:
            stay = np.full(len(rows), -1)
            for find in finders:
                stay = np.maximum(stay, find(rows, hours))
            return Placed(stay, self.since_admission(sheet, stay, Times(hours, stamped)))

        return place

    def place(self, sheet: Sheet, role: str) -> Placed:
        hours, stamped = sheet.times(self._clock, role)
        return self.placer(sheet, stamped)(np.arange(len(hours)), hours)

    def since_admission(self, sheet: Sheet, stay: Ints, times: Times) -> Floats:
        """Plain numbers count from admission already, unless admissions are plain numbers too."""
        self._require_dates(sheet, times.stamped)
        if times.stamped:
            return times.hours - self._admission.hours[stay]
        if self._admission.stamped:
            return times.hours
        return times.hours - np.nan_to_num(self._admission.hours[stay])

    def _require_dates(self, sheet: Sheet, stamped: bool) -> None:
        if stamped and not self._admission.stamped:
            raise InputError(
                f"{sheet.table.path} has dates, and the stays have no admission date to count "
                "from. Use hours, or add one."
            )

    def _from_transfers(self, sheets: Sequence[Sheet]) -> None:
        parts, stamped = [], False
        for number, sheet in enumerate(sheets):
            require_rows(sheet)
            start, stamped = sheet.times(self._clock, sheet.require("admission", "start"))
            ending = sheet.role("discharge", "end")
            wards = sheet.table.text(sheet.roles[sheet.require("ward")], required=False)
            names = [ward for ward in wards.unique() if ICU.search(column_key(ward))]
            columns = {
                "encounter": id_column(sheet.table, sheet.roles[self._key]).replace("", np.nan),
                "start": start,
                "end": sheet.times(self._clock, ending).hours if ending else np.nan,
                "icu": sheet.chosen() if sheet.choices() else wards.isin(names),
                "ward": wards,
            }
            parts.append(pd.DataFrame(columns).assign(sheet=number, row=np.arange(len(wards))))
        moves = pd.concat(parts, ignore_index=True)
        inside, outside = (
            ", ".join(sorted(set(moves["ward"][moves["icu"] == icu]) - {""})[:30]) or "none"
            for icu in (True, False)
        )
        if not len(stays := icu_stays(moves).reset_index(drop=True)):
            header = sheets[0].table.headers[sheets[0].roles["ward"]]
            text = f"{sheets[0].table.path} names no ICU. Which of these are ICUs: {outside}?"
            raise Question(text, "--only", f"'{header}=NAME', once for each")
        self.notes.append(f"Taken for ICUs: {inside}. Other places: {outside}.")
        self.ids, self._called[self._key] = pd.Index(stays["stay_id"]), stays["encounter"]
        self._admission = Times(stays["start"].to_numpy(), stamped)
        self.discharge = (stays["end"] - stays["start"]).to_numpy()
        named = moves[moves["ward"] != ""].groupby("encounter")["start"].max()
        self.last_place: Flags = ~(stays["encounter"].map(named) >= stays["end"]).to_numpy()
        rows = stays[["sheet", "row"]].rename_axis("stay").reset_index()
        self._first_rows = {each: rows[rows["sheet"] == n] for n, each in enumerate(sheets)}
        self._listing, self._listed = sheets[0], np.ones(len(stays), bool)

    def _from_listings(self, timed: Sequence[Sheet], visits: Sequence[Visits]) -> None:
        for sheet in timed:
            require_rows(sheet)
        # A row without a time, such as a row of totals, makes no stay.
        named = [replace(s, table=s.table.rows(s.chosen())) for s in timed if s.kind == "stays"]
        named += [sheet for sheet in timed if sheet.kind != "stays"]
        for each in () if timed else visits:
            rows = each.who.table.rows(np.unique(each.spans()["who"]))
            named += [replace(each.who, table=rows)] if self._key in each.who.roles else []
        ids = pd.Index([], dtype="str")
        for sheet in named:
            own = id_column(sheet.table, sheet.roles[self._key]).drop_duplicates()
            own = own[own != ""]
            new = (match_ids(own, ids) < 0) | _twins(own) & ~own.isin(ids).to_numpy()
            ids = ids.append(pd.Index(own[new]))
        if ids.empty:
            raise InputError(f"{named[0].table.path} has no rows with a stay and a time.")
        if (twins := _twins(ids.to_series())).any():
            self.notes.append(
                f"Ids that differ only in case are taken for different stays: {twins.sum():,}."
            )
        self.ids, self._listing, self._first_rows = ids.sort_values(), named[0], {}
        self._called[self._key] = pd.Series(self.ids)
        self._admission = Times(np.full(len(ids), np.nan), stamped=False)
        self.discharge, self.last_place = np.full(len(ids), np.nan), np.ones(len(ids), bool)
        for sheet in named:
            if timed and (role := sheet.beginning):
                (hours, stamped), stay = sheet.times(self._clock, role), self._of(sheet)
                cause = "is missing. Every stay needs its admission"
                sheet.table.refuse(np.isnan(hours) & (stay >= 0), sheet.roles[role], cause)
                known = self._admission.hours
                self._admission = Times(_one_each(sheet, role, stay, hours, known), stamped)
        self._listed = ~np.isnan(self._admission.hours)
        if not self._listed.any() and any(each.stamped for each in visits):
            self._admit_at_first_row([each for each in visits if each.stamped])
        for sheet in named:
            if timed and (role := sheet.role("discharge", "end")):
                stay, hours = self.place(sheet, role)
                cause = f"makes a stay of over {LONGEST_STAY_HOURS // 24} days, which is the limit"
                sheet.table.refuse(
                    (stay >= 0) & (hours > LONGEST_STAY_HOURS), sheet.roles[role], cause
                )
                self.discharge = _one_each(sheet, role, stay, hours, self.discharge)

    def _admit_at_first_row(self, visits: Sequence[Visits]) -> None:
        self._admission = Times(np.zeros(len(self.ids)), stamped=True)
        own = [each for each in visits if self._key in each.who.roles]
        first = self._usual(own, self._points(own), np.ones(len(self.ids), bool))["hours"].min()
        self._admission = Times(first.reindex(range(len(self.ids))).to_numpy(), stamped=True)

    def _of(self, sheet: Sheet) -> Ints:
        return match_ids(id_column(sheet.table, sheet.roles[self._key]), self.ids)

    def _patients(self) -> pd.Series:
        """By stay: its patient, from whichever tables name both. Otherwise the stay is its own."""
        if self._key == "patient_id":
            return self._called["patient_id"]
        both = [sheet for sheet in self.sheets if {"stay_id", "patient_id"} <= sheet.roles.keys()]
        patients = pd.Series(np.nan, range(len(self.ids)), "str")
        for sheet in both:
            column, pairs = sheet.roles["patient_id"], self.pairs(sheet)
            text = without_zeros(id_column(sheet.table, column)).str.lower().to_numpy()
            patients = patients.fillna(self.column(sheet, column))
            known = without_zeros(patients).str.lower().to_numpy()[pairs["stay"]]
            differs = pairs["row"][(text[pairs["row"]] != known) & (text[pairs["row"]] != "")]
            rows = np.isin(np.arange(len(text)), differs)
            sheet.table.refuse(rows, column, "differs from another row of its stay")
        return patients.fillna(self._called["stay_id"])

    def _owners(self, sheet: Sheet) -> list[_Owners]:
        """The ways to tell whose a row is. A row that names no stay falls back on its patient."""
        sheet.require("stay_id", "patient_id")
        found, unnamed = [], np.ones(len(sheet.table), bool)
        for role in ("stay_id", "patient_id"):
            if role not in sheet.roles or role not in self._called:
                continue
            column, called, listing = sheet.roles[role], self._called[role], self._listing
            # The stays table may hold this id beside its own, as MIMIC's holds hadm_id.
            if column in listing.table and column != listing.roles.get(role):
                called = self.column(listing, column)
            of_stay, names = pd.factorize(called)
            ids = id_column(sheet.table, column)
            found.append(_Owners(of_stay, np.where(unnamed, match_ids(ids, names), -1)))
            unnamed = (ids == "").to_numpy()
        return found

    def _finder(
        self, sheet: Sheet, owners: _Owners, stamped: bool
    ) -> Callable[[NDArray[np.integer], Floats], Ints]:
        """Of an owner's stays, a time goes to the innermost that covers it, or else the nearest."""
        of_stay, of_row = owners
        order = np.lexsort((self._admission.hours, of_stay))
        owner, begin = of_stay[order], self._admission.hours[order] - SAME_TIME_HOURS
        if np.bincount(owner[owner >= 0], minlength=1)[of_row[of_row >= 0]].max(initial=0) < 2:
            stay = np.where(of_row >= 0, order[np.searchsorted(owner, of_row.clip(min=0))], -1)
            return lambda rows, _: stay[rows]
        if stamped != self._admission.stamped or not (stamped or sheet.role("stay_id")):
            raise InputError(
                f"{sheet.table.path} does not say which of a patient's stays a row belongs to. "
                "Add the stay, or give dates."
            )
        end = begin + np.nan_to_num(self.discharge[order], nan=np.inf) + 2 * SAME_TIME_HOURS
        # Complex numbers sort by their real part first.
        keys = owner + 1j * np.nan_to_num(begin, nan=1e12)

        def find(rows: NDArray[np.integer], hours: Floats) -> Ints:
            own, at = of_row[rows], np.nan_to_num(hours)
            after = np.searchsorted(keys, own + 1j * at, "right")
            before, after = (after - 1).clip(min=0), after.clip(max=len(keys) - 1)
            gaps = (np.maximum(begin[n] - at, at - end[n]) for n in (before, after))
            past, ahead = (
                np.where(owner[n] == own, gap, np.inf)
                for n, gap in zip((before, after), gaps, strict=True)
            )
            found, left = np.where(ahead < past, after, before), np.flatnonzero(past > 0)
            while len(left := left[(before[left] > 0) & (owner[before[left] - 1] == own[left])]):
                before[left] -= 1
                covered = at[left] <= end[before[left]]
                found[left[covered]], left = before[left[covered]], left[~covered]
            return np.where((own >= 0) & (owner[found] == own), order[found], -1)

        return find

    def _points(self, visits: Sequence[Visits]) -> pd.DataFrame:
        """Both ends of every span, in order: its `stay`, `hours`, `count`, `table` and `row`."""
        parts = []
        for number, each in enumerate(visits):
            spans, place = each.spans(), self.placer(each.who, each.stamped)
            for edge in ("first", "last"):
                placed = place(spans["who"].to_numpy(), spans[edge].to_numpy())
                parts.append(spans[["count", "row"]].assign(table=number, **placed._asdict()))
        points = pd.concat(parts, ignore_index=True).dropna()
        return points[points["stay"] >= 0].sort_values(["stay", "hours"], ignore_index=True)

    def _usual(
        self, visits: Sequence[Visits], points: pd.DataFrame, unbounded: Flags
    ) -> "pd.api.typing.DataFrameGroupBy":
        """By stay: its points, less those that stray far from the rest. Only `unbounded` ones."""
        points = points[unbounded[points["stay"]]]
        period = ((points["stay"].diff() != 0) | (points["hours"].diff() > _STRAY_HOURS)).cumsum()
        size = points.groupby(period)["count"].transform("sum")
        main = period == period[size.groupby(points["stay"]).transform("idxmax")].to_numpy()
        share = size / points.groupby("stay")["count"].transform("sum")
        if len(torn := points[~main & (share > _MOST_STRAY)]):
            stay, table, row = (int(torn[name].iloc[0]) for name in ("stay", "table", "row"))
            own = points["hours"][main & (points["stay"] == stay)]
            days = (own - torn["hours"].iloc[0]).abs().min() / 24
            raise InputError(
                f"{visits[table].who.table.path}, row {row}: the time lies {days:,.0f} days from "
                f"other rows of stay {self.ids[stay]}. Correct it, or give each stay its own id or "
                "its discharge."
            )
        return points[main].groupby("stay")

    def _bound(self, visits: Sequence[Visits], earliest: float) -> None:
        """Where no table says otherwise, a stay runs from its first row to its last."""
        open_ended, stays = np.isnan(self.discharge), range(len(self.ids))
        points = self._points(visits)
        listed = self._listed
        points = points[~listed[points["stay"]] | (points["hours"] >= 0)]
        hours = self._usual(visits, points, open_ended)["hours"]
        first, last = (
            each.reindex(stays).fillna(0).to_numpy() for each in (hours.min(), hours.max())
        )
        self.start = np.where(listed | ~open_ended, 0, first.clip(min=earliest))
        self.end = np.where(open_ended, np.maximum(last, self.start), self.discharge)
        strays = points[open_ended[points["stay"]]]
        far = (strays["hours"] < first[strays["stay"]]) | (strays["hours"] > last[strays["stay"]])
        if count := int(strays["count"][far].sum() // 2):
            self.notes.append(
                f"Rows set aside, whose time lies over {_STRAY_HOURS // 24} days from the rest of "
                f"their stay: {count:,}."
            )


def _twins(ids: pd.Series) -> Flags:
    """Whether each id has another that differs from it only in case."""
    return ids.str.lower().duplicated(keep=False).to_numpy()


def _one_each(sheet: Sheet, role: str, stay: Ints, hours: Floats, known: Floats) -> Floats:
    """By stay: its one time, added to those `known`."""
    times, rows = known.copy(), stay >= 0
    np.fmin.at(times, stay[rows], hours[rows])
    cause = (
        "differs from another row of its stay. If these are two stays, give each its own stay_id"
    )
    sheet.table.refuse(rows & (hours > times[stay]), sheet.roles[role], cause)
    return times
