"""The PhysioNet/CinC Challenge 2019: one pipe-separated file a stay, one row an hour."""

from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa

from dsa_core.data.records import Labels, Records, long_table, measured
from dsa_core.data.source import SOURCES, Source
from dsa_core.data.sources.files import find_files
from dsa_core.data.sources.stay_files import StayFiles
from dsa_core.data.tasks import Task
from dsa_core.data.variables import VARIABLES
from dsa_core.timeline import LONGEST_STAY_HOURS, Floats

_COLUMNS = {
    "HR": "heart_rate",
    "O2Sat": "spo2",
    "Temp": "temperature",
    "SBP": "sbp",
    "MAP": "map",
    "DBP": "dbp",
    "Resp": "resp_rate",
    "EtCO2": "etco2",
    "BaseExcess": "base_excess",
    "HCO3": "bicarbonate",
    "FiO2": "fio2",
    "pH": "ph",
    "PaCO2": "paco2",
    "SaO2": "sao2",
    "AST": "ast",
    "BUN": "bun",
    "Alkalinephos": "alkaline_phosphatase",
    "Calcium": "calcium",
    "Chloride": "chloride",
    "Creatinine": "creatinine",
    "Bilirubin_direct": "direct_bilirubin",
    "Glucose": "glucose",
    "Lactate": "lactate",
    "Magnesium": "magnesium",
    "Phosphate": "phosphate",
    "Potassium": "potassium",
    "Bilirubin_total": "bilirubin",
    "TroponinI": "troponin_i",
    "Hct": "haematocrit",
    "Hgb": "haemoglobin",
    "PTT": "ptt",
    "WBC": "wbc",
    "Fibrinogen": "fibrinogen",
    "Platelets": "platelets",
    "Age": "age",
    "Gender": "male",
    "Unit2": "surgical_icu",
    "HospAdmTime": "hours_before_icu",
}
_SITES = {"p0": "Hospital A", "p1": "Hospital B"}
_LABEL_LEAD_HOURS = 6
# Nearly every long record is septic, an artefact of sampling that a model must not learn.
_SEPSIS_SCORED_UNTIL = 48


@SOURCES.register
class PhysioNet2019(Source):
    name = "physionet2019"
    title = "PhysioNet 2019"
    help = "The challenge's archives, or the files in them."

    def read(self, task: Task) -> Records:
        return _read(self.paths)


def _read(paths: Sequence[Path]) -> Records:
    files = StayFiles(
        find_files(paths, r"[^/]+\.psv", "PhysioNet 2019 files (p000001.psv and so on)"),
        columns=dict.fromkeys([*_COLUMNS, "ICULOS", "SepsisLabel"], pa.float32()),
        required=["ICULOS"],
    )
    hours = files.table["ICULOS"].to_numpy().astype(np.float64)
    files.refuse(
        ~((hours >= 0) & (hours <= LONGEST_STAY_HOURS) & (hours == np.round(hours))),
        f"ICULOS must be a whole number of hours from 0 to {LONGEST_STAY_HOURS:,}",
    )
    times = pd.Series(hours).groupby(files.stay)
    start, end = times.min().to_numpy(), times.max().to_numpy()
    stays = {"stay_id": files.ids, "patient_id": files.ids, "start": start, "end": end}
    return Records(
        "PhysioNet 2019",
        pd.DataFrame(stays).assign(censored=False, site=pd.Index(files.ids).str[:2].map(_SITES)),
        long_table(_measurements(files, hours, start)),
        _labels(files, hours, start),
        Counter({"second copies of a file": files.copies}),
        recorded=_COLUMNS.values(),
    )


def _measurements(files: StayFiles, hours: Floats, start: Floats) -> Iterator[pd.DataFrame]:
    for column, variable in _COLUMNS.items():
        stay, time, value = files.stay, hours, files.table[column].to_numpy()
        if VARIABLES[variable].static:
            # Every row repeats it, but it is new only once.
            new = (hours == start[stay]) | (value != np.roll(value, 1))
            stay, time, value = stay[new], time[new], value[new]
        if column == "HospAdmTime":
            # Hospital admission relative to the ICU's. One that lies ahead is not known yet.
            value = np.maximum(-value, 0)
        if column == "Calcium":
            # Hospital B puts ionised calcium, in mmol/L, in the same column as total calcium.
            ionised = value < VARIABLES["calcium"].low
            yield measured("ionised_calcium", stay[ionised], time[ionised], value[ionised])
            value = np.where(ionised, np.nan, value)
        yield measured(variable, stay, time, value)


def _labels(files: StayFiles, hours: Floats, start: Floats) -> dict[str, Labels]:
    label = files.table["SepsisLabel"].to_numpy()
    if np.isnan(label).all():
        return {}
    files.refuse(~np.isin(label, (0, 1)), "SepsisLabel must be 0 or 1")
    first = pd.Series(hours[label == 1]).groupby(files.stay[label == 1]).min()
    stay, turned = first.index.to_numpy(), first.to_numpy()
    # A stay that is positive from its first row has no known onset: it is septic on arrival.
    onset = np.where(turned == start[stay], turned, turned + _LABEL_LEAD_HOURS)
    return {"sepsis": Labels(stay, onset, np.full(len(stay), np.nan), _SEPSIS_SCORED_UNTIL)}
