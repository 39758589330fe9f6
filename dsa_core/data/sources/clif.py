"""The Common Longitudinal ICU data Format, versions 2.1 and 3.0.

The versions spell their categories differently ("IMV" and "imv"), so those are compared as keys.
"""

import re
from collections.abc import Callable
from functools import partial

import numpy as np
import pandas as pd

from dsa_core.data.mapping import Mapping
from dsa_core.data.records import Records
from dsa_core.data.source import SOURCES, Source
from dsa_core.data.sources.cells import DAY, HOUR, calendar, details, each, seconds, text_of, texts
from dsa_core.data.sources.collecting import Collector, Placed, spells_of, whole
from dsa_core.data.sources.files import open_tables
from dsa_core.data.tasks import Task
from dsa_core.data.transfers import icu_stays
from dsa_core.data.variables import Meaning, codes_of
from dsa_core.support.errors import InputError
from dsa_core.tables import Table, column_key
from dsa_core.tables.scan import Scan
from dsa_core.timeline import Flags, Floats

_ID = "hospitalization_id"
_KEPT_OF_TRANSFERS = {
    "hospital_id": "site",
    "location_name": "unit",
    "location_type": "unit_type",
    "room_id": "room",
    "bed_id": "bed",
}
_KEPT_OF_HOSPITALIZATIONS = "admission_type_category", "discharge_category"
_KEPT_OF_PATIENTS = "race_category", "ethnicity_category", "language_category"
_CUFF = re.compile(r"non.?invasive|\bni?bp|cuff", re.IGNORECASE)
_SURGICAL = re.compile(r"surg|cvicu|cardiothoracic", re.IGNORECASE)
_BLOOD = re.compile(r"^$|blood|plasma|serum", re.IGNORECASE)
_OTHER_FLUID = re.compile(r"urine|fluid|^bal", re.IGNORECASE)


@SOURCES.register
class Clif(Source):
    name = "clif"
    title = "CLIF"
    help = "The folder of clif_* tables, version 2.1 or 3.0, as Parquet or CSV."
    # Of a mapping it takes only the time zone, in which the stays' calendar times are given.
    takes = ("mapping", "source")

    def read(self, task: Task) -> Records:
        zone = self.options.mapping.timezone
        if self.options.mapping != Mapping(timezone=zone):
            raise InputError("CLIF needs no mapping. Leave out all of it but the time zone.")
        names = ["clif_adt", "clif_hospitalization", "clif_patient", *_READERS]
        with open_tables(self.paths, self.title, names, required=2) as tables:
            collector = _stays(tables, task, zone)
            for name, read in _READERS.items():
                if name in tables:
                    read(collector, tables[name])
            absent = [name for name in names if name not in tables]
        return collector.records(self.title, absent, drop=["encounter"])


def _is(table: Table, column: str, *keys: str) -> Flags:
    flags: Flags = each(texts(table, column), lambda text: column_key(text) in keys)
    return flags


def _has(table: Table, column: str, pattern: re.Pattern[str]) -> Flags:
    flags: Flags = each(texts(table, column), lambda text: bool(pattern.search(text)))
    return flags


def _meaning(category: str) -> Meaning | None:
    return codes_of("clif").get(column_key(category))


def _means(variable: str, category: str) -> bool:
    return (meaning := _meaning(category)) is not None and meaning.variable == variable


def _placed(collector: Collector, table: Table, times: Floats | None = None) -> Placed:
    times = seconds(table, "recorded_dttm") if times is None else times
    return collector.place("encounter", texts(table, _ID), times)


def _stays(tables: dict[str, Scan], task: Task, zone: str | None) -> Collector:
    """The ICU stays, with what is known on admission and the deaths."""
    adt = whole(
        tables["clif_adt"], [_ID, "in_dttm", "out_dttm", "location_category"], _KEPT_OF_TRANSFERS
    )
    surgical = _has(adt, "location_type", _SURGICAL)
    transfers = details(adt, list(_KEPT_OF_TRANSFERS)).rename(columns=_KEPT_OF_TRANSFERS)
    transfers = transfers.assign(
        encounter=text_of(adt, _ID).array,
        start=seconds(adt, "in_dttm"),
        end=seconds(adt, "out_dttm"),
        icu=_is(adt, "location_category", "icu"),
        surgical=np.where(texts(adt, "location_type") == "", np.nan, surgical),
    )
    cause = "is missing. Every ICU row needs its start"
    adt.refuse(transfers["icu"] & transfers["start"].isna(), "in_dttm", cause)
    stays = icu_stays(transfers).rename(columns={"start": "since", "end": "until"})
    hospitalizations = _hospitalizations(tables["clif_hospitalization"])
    unknown = transfers["icu"] & ~transfers["encounter"].isin(hospitalizations["encounter"])
    adt.refuse(unknown, _ID, "is not in clif_hospitalization. Export both for the same patients")
    stays = stays.merge(hospitalizations, "left", on="encounter")
    stays = stays.merge(_patients(tables.get("clif_patient")), "left", on="patient_id")

    # A patient who has left the hospital has left the unit, even if no transfer says so.
    left, expired = stays.pop("left"), stays.pop("expired")
    stays["until"] = stays["until"].fillna(left)
    last_move = stays["encounter"].map(transfers.groupby("encounter")["start"].max())
    from_the_unit = (last_move < stays["until"]) & (left <= stays["until"] + DAY)
    left_dead = left.mask(from_the_unit, stays["until"]).where(expired)
    died = stays.pop("died").mask(stays.pop("survived"))
    static = {
        "age": stays.pop("age"),
        "male": stays.pop("male"),
        "surgical_icu": stays.pop("surgical"),
        "hours_before_icu": (stays["since"] - stays.pop("entered")).clip(0) / HOUR,
    }
    if "room" in stays:
        # Beds are numbered within their room.
        place = stays.reindex(columns=["room", "bed"]).astype("str").fillna("")
        stays["bed"] = (place["room"] + " " + place["bed"]).str.strip().mask(lambda bed: bed == "")
    collector = Collector(stays.assign(admitted=calendar(stays["since"], zone)), task.step_hours)
    collector.add_static(**static)
    collector.add_deaths(died.to_numpy(float), left_dead.to_numpy(float))
    return collector


def _hospitalizations(scan: Scan) -> pd.DataFrame:
    columns = [_ID, "patient_id", "admission_dttm", "discharge_dttm", "discharge_category"]
    table = whole(scan, columns, ["age_at_admission", *_KEPT_OF_HOSPITALIZATIONS])
    aged = "age_at_admission" in table
    expired = _is(table, "discharge_category", "expired")
    unknown = _is(table, "discharge_category", "", "missing", "other", "still_admitted")
    rows = details(table, _KEPT_OF_HOSPITALIZATIONS).assign(
        encounter=text_of(table, _ID).array,
        patient_id=text_of(table, "patient_id").array,
        entered=seconds(table, "admission_dttm"),
        left=seconds(table, "discharge_dttm"),
        age=table.numbers("age_at_admission", required=False) if aged else np.nan,
        expired=expired,
        survived=~expired & ~unknown,
    )
    return rows.drop_duplicates("encounter")


def _patients(scan: Scan | None) -> pd.DataFrame:
    if not scan:
        return pd.DataFrame({"patient_id": pd.Series(dtype="str"), "male": np.nan, "died": np.nan})
    table = whole(scan, ["patient_id"], ["sex_category", "death_dttm", *_KEPT_OF_PATIENTS])
    sexes = {"male": 1, "female": 0}
    rows = details(table, ["patient_id", *_KEPT_OF_PATIENTS]).assign(
        male=each(texts(table, "sex_category"), lambda sex: sexes.get(sex.lower(), np.nan), float),
        died=seconds(table, "death_dttm") if "death_dttm" in table else np.nan,
    )
    return rows.drop_duplicates("patient_id")


def _add_vitals(collector: Collector, scan: Scan) -> None:
    def meaning(category: str, cuff: bool) -> Meaning | None:
        return (meant := _meaning(category)) and meant._replace(fallback=bool(cuff))

    columns, names = [_ID, "recorded_dttm", "vital_value"], ["vital_name", "meas_site_name"]
    for table in collector.pieces(scan, columns, names, ("vital_category", _meaning)):
        cuff = _has(table, "vital_name", _CUFF) | _has(table, "meas_site_name", _CUFF)
        values, category = (
            table.numbers("vital_value", required=False),
            texts(table, "vital_category"),
        )
        collector.add_coded(meaning, _placed(collector, table), values, category, cuff)


def _add_labs(collector: Collector, scan: Scan) -> None:
    def meaning(category: str, unit: str, blood: bool) -> Meaning | None:
        meant = _meaning(category)
        return meant._replace(unit=unit or meant.unit) if meant and blood else None

    collector.recorded.add("lactate")
    columns = [_ID, "lab_result_dttm", "lab_value_numeric"]
    optional = "lab_collect_dttm", "reference_unit", "lab_specimen_category", "lab_order_category"
    for table in collector.pieces(scan, columns, optional, ("lab_category", _meaning)):
        times = seconds(table, "lab_result_dttm")
        if "lab_collect_dttm" in table:
            times = collector.known_at(seconds(table, "lab_collect_dttm"), times)
        # Version 3.0 has one category for an analyte in any fluid.
        blood = _has(table, "lab_specimen_category", _BLOOD)
        blood &= ~_has(table, "lab_order_category", _OTHER_FLUID)
        keys = texts(table, "lab_category"), texts(table, "reference_unit"), blood
        values = table.numbers("lab_value_numeric", required=False)
        collector.add_coded(meaning, _placed(collector, table, times), values, *keys)


def _add_one(variable: str, category: str, column: str, collector: Collector, scan: Scan) -> None:
    """The values in `column` of the rows whose `category` means the `variable`."""
    where = category, partial(_means, variable)
    for table in collector.pieces(scan, [_ID, "recorded_dttm", column], where=where):
        values = table.numbers(column, required=False)
        collector.add(Meaning(variable), _placed(collector, table), values)


def _add_respiratory_support(collector: Collector, scan: Scan) -> None:
    """A device stands until the next one is charted."""
    states = []
    for table in collector.pieces(scan, [_ID, "recorded_dttm", "device_category"], ["fio2_set"]):
        times, device = seconds(table, "recorded_dttm"), texts(table, "device_category")
        on = each(device, partial(_means, "ventilated"))
        rows = pd.DataFrame(
            {"owner": text_of(table, _ID, required=False), "start": times, "on": on}
        )
        states.append(rows[device != ""].assign(kind=0))
        if "fio2_set" in table:
            values = table.numbers("fio2_set", required=False)
            placed = _placed(collector, table, times).take(charted := ~np.isnan(values))
            collector.add(Meaning("fio2", "%"), placed, values[charted])
    collector.add_spells("ventilated", "encounter", spells_of(pd.concat(states, ignore_index=True)))


def _add_infusions(collector: Collector, scan: Scan) -> None:
    """A drug runs from a row with a dose until its next row with a stop or a dose of 0."""
    states, columns = [], [_ID, "admin_dttm", "med_dose"]
    optional = "mar_action_category", "mar_action_group", "med_route_category"
    where = "med_category", partial(_means, "vasopressor")
    for table in collector.pieces(scan, columns, optional, where):
        dose = table.numbers("med_dose", required=False)
        off = (dose <= 0) | _is(table, "mar_action_category", "stop")
        off |= _is(table, "mar_action_group", "not_administered")
        on = (dose > 0) | _is(table, "mar_action_category", "start", "going", "dose_change")
        rows = {
            "owner": text_of(table, _ID, required=False),
            "kind": text_of(table, "med_category"),
            "start": seconds(table, "admin_dttm"),
            "on": on & ~off,
        }
        states.append(pd.DataFrame(rows)[(on | off) & _is(table, "med_route_category", "", "iv")])
    collector.add_vasopressors("encounter", spells_of(pd.concat(states, ignore_index=True)))


def _add_code_status(collector: Collector, scan: Scan) -> None:
    """Keep each stay's last code status, so that comfort care can be left out of a validation."""
    table = whole(scan, ["patient_id", "start_dttm", "code_status_category"])
    orders = details(table, ["patient_id", "code_status_category"])
    orders = orders.assign(time=seconds(table, "start_dttm")).dropna().sort_values("time")
    stays = collector.stays[["patient_id", "until"]].fillna(np.inf).reset_index(names="stay")
    rows = orders.merge(stays)
    last = rows[rows["time"] <= rows["until"]].groupby("stay")["code_status_category"].last()
    collector.stays["last_code_status"] = last


_READERS: dict[str, Callable[[Collector, Scan], None]] = {
    "clif_vitals": _add_vitals,
    "clif_labs": _add_labs,
    "clif_patient_assessments": partial(_add_one, "gcs", "assessment_category", "numerical_value"),
    "clif_output": partial(_add_one, "urine", "output_group", "output_volume"),
    "clif_respiratory_support": _add_respiratory_support,
    "clif_medication_admin_continuous": _add_infusions,
    "clif_code_status": _add_code_status,
}
