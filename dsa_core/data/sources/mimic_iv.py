"""MIMIC-IV's own tables, of its modules `hosp` and `icu`."""

import numpy as np
import pandas as pd

from dsa_core.data.records import Records
from dsa_core.data.source import SOURCES, Source
from dsa_core.data.sources import mimic_items
from dsa_core.data.sources.cells import HOUR, calendar, details, each, seconds, text_of, texts
from dsa_core.data.sources.collecting import Collector, whole
from dsa_core.data.sources.files import open_tables
from dsa_core.data.sources.mimic_items import Items, is_surgical, item_meaning, without_pushes
from dsa_core.data.tasks import Task
from dsa_core.tables.scan import Scan

_TABLES = (
    *("icustays", "chartevents", "labevents", "outputevents"),
    *("inputevents", "procedureevents", "patients", "admissions"),
)
_KEPT_OF_ADMISSIONS = (
    *("admission_type", "admission_location", "discharge_location"),
    *("insurance", "language", "marital_status", "race"),
)
_MEANT = "itemid", item_meaning


@SOURCES.register
class MimicIV(Source):
    name = "mimic-iv"
    title = "MIMIC-IV"
    help = "The folder with hosp/ and icu/, or their tables. Only icustays is required."

    def read(self, task: Task) -> Records:
        with open_tables(self.paths, self.title, _TABLES) as tables:
            stays = _stays(tables["icustays"])
            if "admissions" in tables:
                stays = stays.merge(_admissions(tables["admissions"]), "left", on="hadm_id")
            collector = Collector(stays, task.step_hours)
            collector.add_static(surgical_icu=stays["unit"].fillna("").map(is_surgical))
            if "admissions" in tables:
                entered, died, left_dead = (
                    collector.stays.pop(name).to_numpy()
                    for name in ("entered", "died", "left_dead")
                )
                collector.add_static(hours_before_icu=(stays["since"] - entered).clip(0) / HOUR)
                collector.add_deaths(died, left_dead)

            items = Items(collector)
            if "patients" in tables:
                _add_patients(collector, tables["patients"])
            if "chartevents" in tables:
                _add_charted(collector, items, tables["chartevents"], "valuenum")
            if "outputevents" in tables:
                _add_charted(collector, items, tables["outputevents"], "value")
            if "labevents" in tables:
                _add_labs(collector, items, tables["labevents"])
            items.finish()
            if "inputevents" in tables:
                infusions = _intervals(collector, tables["inputevents"], "vasopressor")
                collector.add_vasopressors("stay_id", without_pushes(infusions))
            if "procedureevents" in tables:
                spells = _intervals(collector, tables["procedureevents"], "ventilated")
                collector.add_spells("ventilated", "stay_id", spells)
            absent = [name for name in _TABLES if name not in tables]
        return collector.records(mimic_items.SOURCE, absent, drop=["hadm_id"])


def _stays(scan: Scan) -> pd.DataFrame:
    optional = "hadm_id", "first_careunit", "last_careunit"
    table = whole(scan, ["subject_id", "stay_id", "intime", "outtime"], optional)
    since, ids = seconds(table, "intime"), text_of(table, "stay_id")
    table.refuse(np.isnan(since), "intime", "is missing. Every stay needs its start")
    table.refuse(ids.duplicated(), "stay_id", "is listed twice. Remove one of its rows")
    kept = details(table, optional).reindex(columns=optional).astype("str")
    return kept.rename(columns={"first_careunit": "unit"}).assign(
        stay_id=ids.array,
        patient_id=text_of(table, "subject_id").array,
        since=since,
        until=seconds(table, "outtime"),
        admitted=calendar(since),
    )


def _admissions(scan: Scan) -> pd.DataFrame:
    columns = ["hadm_id", "admittime", "dischtime", "deathtime"]
    table = whole(scan, columns, ["hospital_expire_flag", *_KEPT_OF_ADMISSIONS])
    died = seconds(table, "deathtime")
    dead = ~np.isnan(died) | (texts(table, "hospital_expire_flag") == "1")
    rows = details(table, ["hadm_id", *_KEPT_OF_ADMISSIONS]).assign(
        entered=seconds(table, "admittime"),
        died=died,
        left_dead=np.where(dead, seconds(table, "dischtime"), np.nan),
    )
    return rows.dropna(subset="hadm_id").drop_duplicates("hadm_id")


def _add_patients(collector: Collector, scan: Scan) -> None:
    table = whole(scan, ["subject_id", "gender", "anchor_age", "anchor_year"])
    born = table.numbers("anchor_year", required=False) - table.numbers(
        "anchor_age", required=False
    )
    male = text_of(table, "gender", required=False).map({"M": 1, "F": 0}).to_numpy(float)
    patients = pd.DataFrame({"born": born, "male": male}, text_of(table, "subject_id"))
    own = patients[~patients.index.duplicated()].reindex(collector.stays["patient_id"])
    year = collector.stays["admitted"].dt.year.to_numpy()
    collector.add_static(age=year - own["born"], male=own["male"])


def _add_charted(collector: Collector, items: Items, scan: Scan, column: str) -> None:
    for table in collector.pieces(scan, ["stay_id", "charttime", column], ["value"], _MEANT):
        item, values = texts(table, "itemid"), table.numbers(column, required=False)
        if "value" in table:
            tube = (table.frame["value"] == "No Response-ETT").to_numpy(bool)
            values = np.where(tube & each(item, mimic_items.VERBAL_ITEM.__eq__), 0, values)
        placed = collector.place("stay_id", texts(table, "stay_id"), seconds(table, "charttime"))
        items.add_items(item, placed, values)


def _add_labs(collector: Collector, items: Items, scan: Scan) -> None:
    collector.recorded.add("lactate")
    columns = ["subject_id", "charttime", "valuenum"]
    for table in collector.pieces(scan, columns, ["storetime"], _MEANT):
        times = seconds(table, "charttime")
        if "storetime" in table:
            times = collector.known_at(times, seconds(table, "storetime"))
        placed = collector.place("patient_id", texts(table, "subject_id"), times)
        items.add_items(texts(table, "itemid"), placed, table.numbers("valuenum", required=False))


def _intervals(collector: Collector, scan: Scan, variable: str) -> pd.DataFrame:
    def wanted(item: str) -> bool:
        return (meaning := item_meaning(item)) is not None and meaning.variable == variable

    columns = ["stay_id", "starttime", "endtime"]
    return pd.concat(
        pd.DataFrame(
            {
                "owner": text_of(table, "stay_id", required=False),
                "start": seconds(table, "starttime"),
                "end": seconds(table, "endtime"),
                "rate": table.numbers("rate", required=False) if "rate" in table else np.nan,
            }
        )
        for table in collector.pieces(scan, columns, ["rate"], ("itemid", wanted))
    )
