"""The eICU Collaborative Research Database. Its times are minutes since the unit admission."""

import re
from collections.abc import Iterator
from functools import partial

import numpy as np
import pandas as pd

from dsa_core.data.mapping import Mapping
from dsa_core.data.records import Records
from dsa_core.data.source import SOURCES, Source
from dsa_core.data.sources.cells import details, each, number, text_of, texts
from dsa_core.data.sources.collecting import Collector, Placed, spells_of, whole
from dsa_core.data.sources.files import open_tables
from dsa_core.data.sources.yaib import add_hourly
from dsa_core.data.tasks import Task
from dsa_core.data.variables import Meaning, codes_of
from dsa_core.tables import Table
from dsa_core.tables.scan import Scan
from dsa_core.timeline import Flags, Floats

_ID = "patientunitstayid"
_KEPT = {
    "hospitalid": "site",
    "unittype": "unit",
    **{name: name for name in ("wardid", "ethnicity", "unitadmitsource", "unitadmittime24")},
    **{name: name for name in ("apacheadmissiondx", "unitstaytype", "unitdischargelocation")},
}
_SURGICAL_UNITS = "SICU", "CSICU", "CTICU"
_VASOPRESSOR = re.compile(
    r"epinephrine|adrenalin|levophed|dopamine|inotropin|dobutamine|dobutrex|vasopressin"
    r"|phenylephrine|neo.?s[iy]n|milrinone|prima?core?",
    re.IGNORECASE,
)
_URINE = re.compile(
    r"Output \(ml\)\|(?!.*(count|occurrence|incont|unmeasured|irrig|stool))"
    r".*(urin|foley|void|urethra|nephrostomy|(straight|condom) *cath)",
    re.IGNORECASE,
)
# Ends are seldom charted. An infusion is charted hourly, and again within 3 h nine times in ten.
# A ventilator is charted again within 16 h 99 times in 100.
_INFUSION_HOLDS_HOURS, _VENTILATION_HOLDS_HOURS = 3, 24
_VENTILATOR_SETTINGS = "PEEP", "Vent Rate", "Tidal Volume (set)", "Plateau Pressure"
_DEVICE_LABELS = "O2 Device", "Oxygen Delivery Method", "RT Vent On/Off"
_ON_A_VENTILATOR = re.compile(r"ventilator|^start|^continued", re.IGNORECASE)
_OFF_THE_VENTILATOR = re.compile(r"cannula|room air|mask|pap\b|^off", re.IGNORECASE)


@SOURCES.register
class Eicu(Source):
    name = "eicu"
    title = "eICU"
    help = (
        "The folder of its tables. Only patient is required. A YAIB cohort's dyn.parquet of the "
        "same stays adds its hourly vitals and labs."
    )

    def read(self, task: Task) -> Records:
        names = ["patient", *_VALUES, "infusionDrug", *_VENTILATION]
        with open_tables(self.paths, self.title, [*names, "dyn"]) as tables:
            collector = _stays(tables["patient"], task)
            for name, add in _VALUES.items():
                if name in tables:
                    add(collector, tables[name])
            if "dyn" in tables:
                add_hourly(collector, tables["dyn"], Mapping(), own_variables=False)
            if "infusionDrug" in tables:
                states = pd.concat(_infusions(collector, tables["infusionDrug"]), ignore_index=True)
                collector.add_vasopressors("stay_id", spells_of(states, _INFUSION_HOLDS_HOURS))
            if signs := [
                rows
                for name, read in _VENTILATION.items()
                if name in tables
                for rows in read(collector, tables[name])
            ]:
                spells = spells_of(pd.concat(signs, ignore_index=True), _VENTILATION_HOLDS_HOURS)
                collector.add_spells("ventilated", "stay_id", spells)
            absent = [name for name in names if name not in tables]
        return collector.records(self.title, absent)


def _seconds(table: Table, column: str) -> Floats:
    return 60 * table.numbers(column, required=False)


def _placed(collector: Collector, table: Table, column: str) -> Placed:
    return collector.place("stay_id", texts(table, _ID), _seconds(table, column))


def _stays(scan: Scan, task: Task) -> Collector:
    columns = [_ID, "uniquepid", "unitdischargeoffset", "unitdischargestatus"]
    table = whole(scan, columns, ["age", "gender", "hospitaladmitoffset", *_KEPT])
    ids, until = text_of(table, _ID), _seconds(table, "unitdischargeoffset")
    table.refuse(ids.duplicated(), _ID, "is listed twice. Remove one of its rows")
    stays = details(table, list(_KEPT)).rename(columns=_KEPT)
    collector = Collector(
        stays.assign(
            stay_id=ids.array, patient_id=text_of(table, "uniquepid").array, since=0.0, until=until
        ),
        task.step_hours,
    )
    sexes = {"Male": 1, "Female": 0}
    collector.add_static(
        age=each(texts(table, "age"), lambda age: 90 if age == "> 89" else number(age), float),
        male=each(texts(table, "gender"), lambda sex: sexes.get(sex, np.nan), float),
    )
    if "unittype" in table:
        collector.add_static(surgical_icu=texts(table, "unittype").isin(_SURGICAL_UNITS))
    if "hospitaladmitoffset" in table:
        minutes = table.numbers("hospitaladmitoffset", required=False)
        collector.add_static(hours_before_icu=np.maximum(-minutes / 60, 0))
    died = np.where(texts(table, "unitdischargestatus") == "Expired", until, np.nan)
    collector.add_deaths(died, died)
    return collector


def _add_vitals(collector: Collector, scan: Scan) -> None:
    """A table with a column for each vital sign. Its `sao2` is the pulse oximeter's."""
    meanings = {name: meaning for name, meaning in codes_of("eicu").items() if name in scan.headers}
    for table in collector.pieces(scan, [_ID, "observationoffset", *meanings]):
        collector.add_columns(table, meanings, _placed(collector, table, "observationoffset"))


def _add_labs(collector: Collector, scan: Scan) -> None:
    """A result is known when it was entered, which `labresultrevisedoffset` says."""

    def meaning(name: str, unit: str) -> Meaning:
        meant = codes_of("eicu")[name]
        return meant._replace(unit=unit or meant.unit)

    collector.recorded.add("lactate")
    columns = [_ID, "labresultoffset", "labresult"]
    optional = "labresultrevisedoffset", "labmeasurenamesystem"
    for table in collector.pieces(scan, columns, optional, ("labname", codes_of("eicu").get)):
        times = _seconds(table, "labresultoffset")
        if "labresultrevisedoffset" in table:
            times = collector.known_at(times, _seconds(table, "labresultrevisedoffset"))
        placed = collector.place("stay_id", texts(table, _ID), times)
        keys = texts(table, "labname"), texts(table, "labmeasurenamesystem")
        collector.add_coded(meaning, placed, table.numbers("labresult", required=False), *keys)


def _add_nurse_charting(collector: Collector, scan: Scan) -> None:
    """An entry has a label and a name. Where its name is only "Value", its label identifies it."""

    def meaning(label: str, name: str) -> Meaning | None:
        return codes_of("eicu").get(label if name == "Value" else name)

    label, name = "nursingchartcelltypevallabel", "nursingchartcelltypevalname"
    columns = [_ID, "nursingchartoffset", label, "nursingchartvalue"]
    where = name, {"Value", *codes_of("eicu")}.__contains__
    for table in collector.pieces(scan, columns, where=where):
        placed = _placed(collector, table, "nursingchartoffset")
        values = each(texts(table, "nursingchartvalue"), number, float)
        collector.add_coded(meaning, placed, values, texts(table, label), texts(table, name))


def _add_urine(collector: Collector, scan: Scan) -> None:
    columns = [_ID, "intakeoutputoffset", "cellvaluenumeric"]
    for table in collector.pieces(scan, columns, where=("cellpath", _URINE.search)):
        placed = _placed(collector, table, "intakeoutputoffset")
        collector.add(Meaning("urine"), placed, table.numbers("cellvaluenumeric", required=False))


def _states(table: Table, times: Floats, on: Flags, off: Flags, kind: object = 0) -> pd.DataFrame:
    """The rows that say that a state is `on` or `off`, for `spells_of`."""
    rows = {"owner": text_of(table, _ID, required=False), "kind": kind, "start": times, "on": on}
    return pd.DataFrame(rows)[on | off]


def _infusions(collector: Collector, scan: Scan) -> Iterator[pd.DataFrame]:
    """A drug's name is free text. One that begins with "Volume" is an amount and no rate."""

    def wanted(name: str) -> bool:
        return bool(_VASOPRESSOR.search(name)) and not name.startswith("Volume")

    columns = [_ID, "infusionoffset", "drugrate"]
    for table in collector.pieces(scan, columns, where=("drugname", wanted)):
        text = texts(table, "drugrate")
        rate = np.where(
            each(text, lambda rate: rate.lower() == "off"), 0, each(text, number, float)
        )
        drug = text_of(table, "drugname").str.replace(r"\s*\(.*", "", regex=True)
        yield _states(table, _seconds(table, "infusionoffset"), rate > 0, rate == 0, drug)


def _respiratory_charting(collector: Collector, scan: Scan) -> Iterator[pd.DataFrame]:
    """Signs of a ventilator. The inspired oxygen is added on the way."""
    oxygen = [code for code, meaning in codes_of("eicu").items() if meaning.variable == "fio2"]
    where = "respchartvaluelabel", {*oxygen, *_VENTILATOR_SETTINGS, *_DEVICE_LABELS}.__contains__
    for table in collector.pieces(scan, [_ID, "respchartoffset", "respchartvalue"], where=where):
        label, text = texts(table, "respchartvaluelabel"), texts(table, "respchartvalue")
        values, rows = each(text, number, float), label.isin(oxygen)
        placed = _placed(collector, table, "respchartoffset")
        collector.add(Meaning("fio2", "%"), placed.take(rows), values[rows])
        device = label.isin(_DEVICE_LABELS)
        on = device & each(text, _ON_A_VENTILATOR.search)
        on |= label.isin(_VENTILATOR_SETTINGS) & (values > 0)
        off = device & each(text, _OFF_THE_VENTILATOR.search)
        yield _states(table, _seconds(table, "respchartoffset"), on, off)


def _respiratory_care(collector: Collector, scan: Scan) -> Iterator[pd.DataFrame]:
    """A start that is not 0, which means unknown, shows a ventilator then and at the row's time."""
    for table in collector.pieces(scan, [_ID, "respcarestatusoffset", "ventstartoffset"]):
        start, charted = _seconds(table, "ventstartoffset"), _seconds(table, "respcarestatusoffset")
        on = np.abs(start) > 0
        for times in (np.where(charted >= 0, start.clip(0), start), np.fmax(start, charted)):
            yield _states(table, times, on, on)


def _treatments(collector: Collector, scan: Scan) -> Iterator[pd.DataFrame]:
    ventilation = partial(re.search, r"\|mechanical ventilation(?!.*non-invasive)")
    extubation = partial(re.search, r"\|endotracheal tube removal")
    where = "treatmentstring", lambda text: ventilation(text) or extubation(text)
    for table in collector.pieces(scan, [_ID, "treatmentoffset"], where=where):
        on = each(texts(table, "treatmentstring"), ventilation)
        yield _states(table, _seconds(table, "treatmentoffset"), on, ~on)


_VALUES = {
    "vitalPeriodic": _add_vitals,
    "vitalAperiodic": _add_vitals,
    "lab": _add_labs,
    "nurseCharting": _add_nurse_charting,
    "intakeOutput": _add_urine,
}
_VENTILATION = {
    "respiratoryCharting": _respiratory_charting,
    "respiratoryCare": _respiratory_care,
    "treatment": _treatments,
}
