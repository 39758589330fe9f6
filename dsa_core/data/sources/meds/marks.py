"""Stays, deaths and spells, from the rows that mark a moment, such as an admission or a start."""

from collections.abc import Sequence
from functools import partial

import numpy as np
import pandas as pd

from dsa_core.data.records import Labels
from dsa_core.data.sources.cells import DAY, HOUR, details, each, seconds, texts
from dsa_core.data.sources.collecting import Collector
from dsa_core.data.sources.meds.codes import KEPT, MIMIC_EDGE, CodeMap, role_of
from dsa_core.data.sources.meds.shards import numeric_values, pieces
from dsa_core.data.sources.mimic_items import is_surgical, item_meaning, without_pushes
from dsa_core.tables.scan import Scan


def read_marks(shards: Sequence[Scan], code_map: CodeMap) -> pd.DataFrame:
    """The rows whose code has one of the `ROLES`, in order of time."""
    role, extra = partial(role_of, code_map), ["icustay_id", *KEPT]
    parts = [
        details(table, ["subject_id", "code", *extra]).assign(
            role=each(texts(table, "code"), role, object),
            time=seconds(table, "time"),
            rate=numeric_values(table),
        )
        for table in pieces(shards, role, ["numeric_value", *extra])
    ]
    types = dict.fromkeys(["subject_id", "code", "role", *extra], "str")
    marks = pd.concat([pd.DataFrame(), *parts]).reindex(columns=[*types, "time", "rate"])
    marks = marks.astype(types).rename(columns={"subject_id": "patient_id"})
    return marks.dropna(subset=["patient_id", "time"]).sort_values("time", ignore_index=True)


def nearest(stays: pd.DataFrame, marks: pd.DataFrame, *, after: bool) -> pd.DataFrame:
    """By stay: its patient's nearest mark after its start, or else up to it."""
    if marks.empty:
        return marks.reindex(stays.index)
    left = stays[["patient_id", "since"]].sort_values("since")
    found = pd.merge_asof(
        left,
        marks,
        left_on="since",
        right_on="time",
        by="patient_id",
        direction="forward" if after else "backward",
        allow_exact_matches=not after,
    )
    return found.set_axis(left.index).reindex(stays.index)


def _of(marks: pd.DataFrame, role: str) -> pd.DataFrame:
    return marks[marks["role"] == role]


def marked_stays(marks: pd.DataFrame) -> pd.DataFrame:
    """ICU stays. One without a discharge is cut off at the next admission, or is still open."""
    admissions = _of(marks, "admission").drop_duplicates(["patient_id", "time"])
    admissions = admissions.reset_index(drop=True)
    stays = admissions[["patient_id"]].assign(since=admissions["time"])
    discharge = nearest(stays, _of(marks, "discharge"), after=True)["time"]
    readmission = nearest(stays, admissions, after=True)["time"]
    number = stays.groupby("patient_id").cumcount() + 1
    given = admissions["icustay_id"].mask(admissions["icustay_id"].duplicated(keep=False))
    return stays.assign(
        stay_id=given.fillna(stays["patient_id"] + "-" + number.astype("str")),
        until=np.fmin(discharge, readmission),
        censored=discharge.isna() | (discharge > readmission),
        unit=admissions["code"].str.extract("//(.+)")[0],
    )


def _hospital_stay(stays: pd.DataFrame, marks: pd.DataFrame) -> tuple[pd.DataFrame, pd.DataFrame]:
    """By ICU stay: the marks of its hospital admission and discharge.

    The admission is the latest before it, or one that was entered late, within the next day.
    """
    admissions = _of(marks, "hospital_admission")
    before, late = (nearest(stays, admissions, after=after) for after in (False, True))
    entered = before.mask(
        late["time"] < np.fmin(stays["until"], stays["since"] + DAY), late, axis=0
    )
    stays = stays.assign(since=entered["time"].fillna(stays["since"]))
    return entered, nearest(stays, _of(marks, "hospital_discharge"), after=True)


def add_admission(collector: Collector, marks: pd.DataFrame) -> None:
    """What the marks say of each stay's patient and hospital admission."""
    stays = collector.stays
    hospital, _ = _hospital_stay(stays, marks)
    born = nearest(stays, _of(marks, "birth"), after=False)["time"]
    collector.add_static(
        age=(stays["since"] - born) // (365.25 * DAY),
        hours_before_icu=(stays["since"] - hospital["time"]).clip(0) / HOUR,
    )
    if "unit" in stays:
        collector.add_static(surgical_icu=stays["unit"].map(is_surgical, na_action="ignore"))
    for name in KEPT:
        coded = nearest(stays, _of(marks, name), after=False)["code"].str.extract("//(.+)")[0]
        stays[name] = hospital[name].fillna(coded)


def add_spells(collector: Collector, marks: pd.DataFrame) -> None:
    """Pair each item's starts and ends in order. An end that follows no start is left out."""
    edges = marks[marks["role"].isin(["start", "end"])].sort_values(
        ["time", "role"], ascending=[True, False]
    )
    edges = edges.assign(item=edges["code"].str.extract(MIMIC_EDGE)[1]).dropna(subset="item")
    own = [edges["patient_id"], edges["item"]]
    running = edges["role"].map({"start": 1, "end": -1}).astype(int).groupby(own).cumsum()
    lowest_before = running.groupby(own).cummin().clip(upper=0).groupby(own).shift(fill_value=0)
    if (edges := edges[running >= lowest_before]).empty:
        return
    edges = edges.assign(number=edges.groupby(["patient_id", "item", "role"]).cumcount())
    keys = ["patient_id", "item", "number"]
    ends = _of(edges, "end")[[*keys, "time"]].rename(columns={"time": "end"})
    spells = _of(edges, "start").merge(ends, "left", on=keys)
    spells = spells.rename(columns={"patient_id": "owner", "time": "start"})
    state = spells["item"].map(lambda item: (meaning := item_meaning(item)) and meaning.variable)
    if (ventilated := state == "ventilated").any():
        collector.add_spells("ventilated", "patient_id", spells[ventilated])
    if (infused := state == "vasopressor").any():
        collector.add_vasopressors("patient_id", without_pushes(spells[infused]))


def add_deaths(collector: Collector, marks: pd.DataFrame) -> None:
    stays = collector.stays
    _, left = _hospital_stay(stays, marks)
    died = stays["patient_id"].map(_of(marks, "death").groupby("patient_id")["time"].max())
    left_dead = left["time"].where(left["code"].str.endswith("//DIED"))
    collector.add_deaths(died.to_numpy(float), left_dead.to_numpy(float))


def marked_events(collector: Collector, marks: pd.DataFrame) -> Labels:
    """Each event is a single time. In a whole record it may follow the last value, as a death."""
    events = _of(marks, "event")
    times = events["time"].to_numpy()
    stay, hours = collector.place("patient_id", pd.Categorical(events["patient_id"]), times)
    if _of(marks, "admission").empty:
        stay = pd.Index(collector.stays["patient_id"]).get_indexer(pd.Index(events["patient_id"]))
        hours = (times - collector.stays["since"].to_numpy()[stay]) / HOUR
    kept = (stay >= 0) & (hours >= 0)
    if not kept.all():
        collector.notes.append(f"Events left out, outside any stay: {(~kept).sum():,}.")
    return Labels(stay[kept], hours[kept], hours[kept])
