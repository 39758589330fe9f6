"""The PhysioNet/CinC Challenge 2012: one `Time,Parameter,Value` file a stay, up to hour 48."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa

from dsa_core.data.records import Records, long_table, measured
from dsa_core.data.source import SOURCES, Source
from dsa_core.data.sources.files import find_files
from dsa_core.data.sources.stay_files import StayFiles
from dsa_core.data.tasks import Task
from dsa_core.timeline import Floats

_PARAMETERS = {
    "hr": "heart_rate",
    "map": "map",
    "nimap": "map",
    "sysabp": "sbp",
    "nisysabp": "sbp",
    "diasabp": "dbp",
    "nidiasabp": "dbp",
    "resprate": "resp_rate",
    "temp": "temperature",
    "gcs": "gcs",
    "urine": "urine",
    "mechvent": "ventilated",
    "fio2": "fio2",
    "ph": "ph",
    "paco2": "paco2",
    "pao2": "pao2",
    "sao2": "sao2",
    "hco3": "bicarbonate",
    "lactate": "lactate",
    "na": "sodium",
    "k": "potassium",
    "mg": "magnesium",
    "glucose": "glucose",
    "bun": "bun",
    "creatinine": "creatinine",
    "albumin": "albumin",
    "bilirubin": "bilirubin",
    "ast": "ast",
    "alt": "alt",
    "alp": "alkaline_phosphatase",
    "troponini": "troponin_i",
    "troponint": "troponin_t",
    "hct": "haematocrit",
    "wbc": "wbc",
    "platelets": "platelets",
    "age": "age",
    "gender": "male",
    "icutype": "surgical_icu",
}
_CUFF = {"nimap", "nisysabp", "nidiasabp"}
_SURGICAL_UNITS = (2, 4)
_MISSING = -1
_CUT_OFF_HOURS = 48
# The challenge left out stays under 48 h, so no record ends in discharge. One that falls silent
# before this hour is cut off at its last value, since no later event could be seen.
_STILL_CHARTED_HOURS = 44


@SOURCES.register
class PhysioNet2012(Source):
    name = "physionet2012"
    title = "PhysioNet 2012"
    help = "The challenge's archives, or the files in them."

    def read(self, task: Task) -> Records:
        return _read(self.paths)


def _read(paths: Sequence[Path]) -> Records:
    # The outcomes come with the records, but say nothing about the first 48 h.
    paths = [path for path in paths if not path.name.startswith("Outcomes")] or paths
    text = pa.dictionary(pa.int32(), pa.string())
    files = StayFiles(
        find_files(paths, r"\d+\.txt", "PhysioNet 2012 files (132539.txt and so on)"),
        columns={"Time": text, "Parameter": text, "Value": pa.float32()},
        required=["Time", "Parameter", "Value"],
    )
    rows = files.table.to_pandas()
    hours, values = _hours(rows["Time"]), rows["Value"].to_numpy()
    files.refuse(~(hours <= _CUT_OFF_HOURS), "Time must be HH:MM, from 00:00 to 48:00")

    parts, set_aside = [], Counter({"second copies of a file": files.copies})
    for spelling, chosen in rows.groupby("Parameter", observed=True).indices.items():
        parameter = str(spelling).strip().lower()
        known = chosen[values[chosen] != _MISSING]
        if parameter in _PARAMETERS:
            value = values[known]
            parts.append(
                measured(
                    _PARAMETERS[parameter],
                    files.stay[known],
                    hours[known],
                    np.isin(value, _SURGICAL_UNITS) if parameter == "icutype" else value,
                    fallback=parameter in _CUFF,
                )
            )
        elif parameter != "recordid":
            set_aside["values outside the vocabulary"] += len(known)

    last = pd.Series(hours).groupby(files.stay).max().to_numpy()
    end = np.where(last >= _STILL_CHARTED_HOURS, _CUT_OFF_HOURS, last)
    stays = pd.DataFrame({"stay_id": files.ids, "patient_id": files.ids, "censored": True})
    stays = stays.assign(start=0.0, end=end)
    return Records(
        "PhysioNet 2012",
        stays,
        long_table(parts),
        recorded=_PARAMETERS.values(),
        set_aside=set_aside,
        # The shipped models learned from the last urine reading of each step.
        amounts=(),
    )


def _hours(times: pd.Series) -> Floats:
    """HH:MM as hours, and NaN for anything else. A spreadsheet adds :00 seconds."""
    clock = times.cat.categories.str.extract(r"^\s*(\d+):([0-5]\d)(?::00)?\s*$").astype(float)
    return (clock[0] + clock[1] / 60).to_numpy()[times.cat.codes]
