"""Which stays an export has, when each begins and ends, and which stay each row belongs to."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from dsa_core.data.sources.table.sheets import Export, Sheet
from dsa_core.data.splits import SPLITS
from dsa_core.support.errors import InputError
from dsa_core.tables.ids import loose, match_ids
from dsa_core.tables.times import Clock, Times
from dsa_core.timeline import LONGEST_STAY_HOURS, Floats, Ints

_SPLIT_NAMES = {name: name for name in SPLITS} | {
    "training": "train",
    "val": "validation",
    "valid": "validation",
    "tuning": "validation",
    "held_out": "test",
}


@dataclass(frozen=True)
class Placed:
    """By row of a table: its stay (−1 for none), and its hours since that stay's admission."""

    stay: Ints
    hours: Floats


class Stays:
    """The stays of the stays table or, without one, those that the measurements name."""

    def __init__(self, export: Export, clock: Clock) -> None:
        self._clock = clock
        # Whether some table tells a patient's stays apart. If none does, a patient is a stay.
        self._by_stay = any("stay_id" in sheet.roles for sheet in export.sheets())
        listing = [
            sheet
            for sheet in export.stays
            if sheet.column("admission", "discharge", "start", "end")
        ]
        spellings = pd.concat(
            [_distinct_ids(sheet) for sheet in listing]
            or [_timed_ids(sheet, clock) for sheet in export.measurements]
        )
        self.ids = pd.Index(
            spellings[spellings != ""].groupby(spellings[spellings != ""].str.lower()).min()
        )
        if self.ids.empty:
            raise InputError(
                f"{(listing or export.measurements)[0].table.path} has no rows with a stay."
            )
        self.patient = self._fact(export, "patient_id").fillna(pd.Series(loose(self.ids)))
        self.site, self.split = self._fact(export, "site"), self._splits(export)
        # Admission is on the clock of its own column. Discharge is in hours since admission.
        self._admission = Times(np.full(len(self.ids), np.nan), stamped=False)
        self.discharge = np.full(len(self.ids), np.nan)
        self._admit(listing, export)
        self._discharge(listing)

    def of(self, sheet: Sheet) -> Ints:
        """By row: the stay that it names, or −1."""
        codes, cells = sheet.table.distinct(column := sheet.require("stay_id", "patient_id"))
        return match_ids(cells.text(column, required=False), self.ids)[codes]

    def place(self, sheet: Sheet, column: str, like: Placed | None = None) -> Placed:
        """`like` gives the stays of another column of the same rows."""
        hours, stamped = self._clock.times(sheet.table, column)
        stay = like.stay if like else self._locate(sheet, column)
        origin = (
            self._admission.hours if stamped == self._admission.stamped else np.zeros(len(self.ids))
        )
        if stamped and not self._admission.stamped:
            cause = (
                "is a date, and the stays have no admission date to count from. Use hours, "
                "or add one"
            )
            sheet.table.refuse(~np.isnan(hours), column, cause)
        return Placed(stay, hours - (origin if stamped else np.nan_to_num(origin))[stay])

    def bounds(self, measured: list[tuple[Sheet, Placed]]) -> pd.DataFrame:
        """The `stays` of `Records`. By default a stay runs from its first row to its last."""
        first, last = np.full(len(self.ids), np.inf), np.zeros(len(self.ids))
        for _, placed in measured:
            known = (placed.stay >= 0) & ~np.isnan(placed.hours)
            np.minimum.at(first, placed.stay[known], placed.hours[known])
            np.maximum.at(last, placed.stay[known], placed.hours[known])
        open_ended = np.isnan(self.discharge)
        end = np.where(open_ended, last, self.discharge)
        for sheet, placed in measured:
            _refuse_stray_time(sheet, placed, open_ended & (last > LONGEST_STAY_HOURS))
        listed = ~np.isnan(self._admission.hours) | ~open_ended
        start = np.where(listed | np.isinf(first), 0, first.clip(min=0))
        # A stays table that gives some discharges and not this one shows a stay still under way.
        censored = open_ended & ~open_ended.all()
        columns = {
            "stay_id": self.ids,
            "patient_id": self.patient,
            "site": self.site,
            "split": self.split,
        }
        return pd.DataFrame(columns).assign(start=start, end=end, censored=censored)

    def _fact(self, export: Export, role: str) -> pd.Series:
        """By stay: a column's one value, from whichever tables have it."""
        fact = pd.Series(np.nan, range(len(self.ids)), "str")
        for sheet in export.sheets():
            if role in sheet.roles and ("stay_id" in sheet.roles or not self._by_stay):
                codes, cells = sheet.table.distinct(column := sheet.roles[role])
                text, stay = pd.Index(cells.text(column, required=False)), self.of(sheet)
                text = loose(text).where(text != "", "") if role == "patient_id" else text
                pairs = pd.DataFrame({"stay": stay, "code": codes})[
                    (stay >= 0) & (text != "")[codes]
                ].drop_duplicates()
                pairs["text"] = text[pairs["code"]]
                fact = fact.fillna(pairs.groupby("stay")["text"].min())
                if role != "site":
                    differs = pairs.index[
                        pairs["text"].to_numpy() != fact[pairs["stay"]].to_numpy()
                    ]
                    sheet.table.refuse(
                        np.isin(np.arange(len(stay)), differs),
                        column,
                        "differs from another row of its stay",
                    )
        return fact

    def _splits(self, export: Export) -> pd.Series:
        given = self._fact(export, "split")
        split = given.str.lower().map(_SPLIT_NAMES).astype("str")
        if len(unknown := given[split.isna()].dropna()):
            raise InputError(
                f"There is no split {unknown.iloc[0]!r}. Use train, validation and test."
            )
        by_patient = split.groupby(self.patient)
        if len(torn := self.patient[by_patient.transform("nunique") > 1]):
            raise InputError(f"Patient {torn.iloc[0]} has stays in two splits. Put them in one.")
        return by_patient.transform("first")

    def _admit(self, listing: list[Sheet], export: Export) -> None:
        for sheet in listing:
            if column := sheet.column("admission", "start"):
                hours, stamped = self._clock.times(sheet.table, column)
                sheet.table.refuse(
                    np.isnan(hours), column, "is missing. Every stay needs its admission"
                )
                self._admission = Times(
                    _one_each(sheet, column, self.of(sheet), hours, self._admission.hours), stamped
                )
        if np.isnan(self._admission.hours).all():
            # Hours count from admission already. Dates count from the stay's first.
            for sheet in export.measurements:
                hours, stamped = self._clock.times(sheet.table, sheet.roles["time"])
                if stamped:
                    stay = self.of(sheet)
                    np.fmin.at(self._admission.hours, stay[stay >= 0], hours[stay >= 0])
                    self._admission = self._admission._replace(stamped=True)

    def _discharge(self, listing: list[Sheet]) -> None:
        for sheet in listing:
            if column := sheet.column("discharge", "end"):
                placed = self.place(sheet, column)
                cause = f"makes a stay of over {LONGEST_STAY_HOURS // 24} days, which is the limit"
                sheet.table.refuse(placed.hours > LONGEST_STAY_HOURS, column, cause)
                self.discharge = _one_each(sheet, column, placed.stay, placed.hours, self.discharge)

    def _locate(self, sheet: Sheet, column: str) -> Ints:
        """A row that names only a patient goes to their first stay that has not ended by then."""
        if "stay_id" in sheet.roles or not self._by_stay:
            return self.of(sheet)
        hours, stamped = self._clock.times(sheet.table, column)
        codes, cells = sheet.table.distinct(named := sheet.require("patient_id"))
        if not (stamped and self._admission.stamped):
            raise InputError(
                f"{sheet.table.path} names patients and not stays. Add the stay, or give dates."
            )
        numbers, patients = pd.factorize(self.patient)
        patient = patients.get_indexer(loose(pd.Index(cells.text(named, required=False))))[codes]
        rows = pd.DataFrame({"patient": patient, "hours": hours}).dropna().sort_values("hours")
        ends = self._admission.hours + np.nan_to_num(self.discharge, nan=LONGEST_STAY_HOURS)
        stays = (
            pd.DataFrame({"patient": numbers, "hours": ends + 1e-6})
            .dropna()
            .rename_axis("stay")
            .reset_index()
        )
        found = pd.merge_asof(
            rows, stays.sort_values("hours"), on="hours", by="patient", direction="forward"
        )
        stay = np.full(len(hours), -1)
        stay[rows.index] = found["stay"].fillna(-1)
        return stay


def _distinct_ids(sheet: Sheet) -> pd.Series:
    column = sheet.require("stay_id", "patient_id")
    return sheet.table.distinct(column)[1].text(column, required=False)


def _timed_ids(sheet: Sheet, clock: Clock) -> pd.Series:
    """A row without a time, such as a row of totals, makes no stay."""
    codes, _ = sheet.table.distinct(sheet.require("stay_id", "patient_id"))
    timed = ~np.isnan(clock.times(sheet.table, sheet.roles["time"]).hours)
    return _distinct_ids(sheet).iloc[np.flatnonzero(np.bincount(codes[timed]))]


def _one_each(sheet: Sheet, column: str, stay: Ints, hours: Floats, known: Floats) -> Floats:
    """By stay: its one time, added to those `known`."""
    times, rows = known.copy(), stay >= 0
    np.fmin.at(times, stay[rows], hours[rows])
    cause = (
        "differs from another row of its stay. If these are two stays, give each its own stay_id"
    )
    sheet.table.refuse(rows & (hours > times[stay]), column, cause)
    return times


def _refuse_stray_time(sheet: Sheet, placed: Placed, too_long: np.ndarray) -> None:
    """Name the row that lies furthest from the rest of its stay."""
    if (suspect := (placed.stay >= 0) & too_long[placed.stay] & ~np.isnan(placed.hours)).any():
        hours, stray = pd.Series(placed.hours[suspect]), np.zeros(len(suspect))
        stray[suspect] = (hours - hours.groupby(placed.stay[suspect]).transform("median")).abs() + 1
        cause = (
            f"makes a stay of over {LONGEST_STAY_HOURS // 24} days, which is the limit. Check it, "
            "and that plain numbers are hours since admission (--time-unit)"
        )
        sheet.table.refuse(stray == stray.max(), sheet.roles["time"], cause)
