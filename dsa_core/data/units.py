"""Units that hospitals use, and how each converts to the vocabulary's."""

import re
import unicodedata
from typing import NamedTuple

from dsa_core.data.variables import VARIABLES


class Conversion(NamedTuple):
    """The vocabulary's value is (value + offset) × scale."""

    scale: float = 1
    offset: float = 0


FAHRENHEIT = Conversion(5 / 9, -32)
_KPA = {"kPa": Conversion(7.50062)}
_BILIRUBIN = {"µmol/L": Conversion(1 / 17.104)}
_TROPONIN = {"ng/L": Conversion(0.001), "pg/mL": Conversion(0.001)}
_PER_LITRE = {"g/L": Conversion(0.1)}
_PER_MICROLITRE = {"/µL": Conversion(0.001), "/mm3": Conversion(0.001)}
_SHARE = {"fraction": Conversion(100)}
_MONOVALENT = {"mEq/L": Conversion()}
_OTHER_UNITS: dict[str, dict[str, Conversion]] = {
    "temperature": {"°F": FAHRENHEIT, "K": Conversion(1, -273.15)},
    "fio2": {"%": Conversion(0.01)},
    "lactate": {"mg/dL": Conversion(1 / 9.008)} | _MONOVALENT,
    "creatinine": {"µmol/L": Conversion(1 / 88.42)},
    "glucose": {"mmol/L": Conversion(18.016)},
    "bun": {"mmol/L": Conversion(2.801)},
    "calcium": {"mmol/L": Conversion(4.008), "mEq/L": Conversion(2.004)},
    "ionised_calcium": {"mg/dL": Conversion(1 / 4.008), "mEq/L": Conversion(0.5)},
    "magnesium": {"mmol/L": Conversion(2.431), "mEq/L": Conversion(1.215)},
    "phosphate": {"mmol/L": Conversion(3.097)},
    "haemoglobin": _PER_LITRE | {"mmol/L": Conversion(1.611)},
    "haematocrit": _SHARE | {"L/L": Conversion(100)},
    "albumin": _PER_LITRE,
    "fibrinogen": {"g/L": Conversion(100)},
    "urine": {"L": Conversion(1000)},
    "hours_before_icu": {"min": Conversion(1 / 60), "days": Conversion(24)},
    **dict.fromkeys(["bilirubin", "direct_bilirubin"], _BILIRUBIN),
    **dict.fromkeys(["troponin_i", "troponin_t"], _TROPONIN),
    **dict.fromkeys(["wbc", "platelets"], _PER_MICROLITRE),
    **dict.fromkeys(["spo2", "sao2"], _SHARE),
    **dict.fromkeys(["pao2", "paco2", "etco2", "map", "sbp", "dbp"], _KPA),
    **dict.fromkeys(["sodium", "potassium", "chloride", "bicarbonate", "base_excess"], _MONOVALENT),
}
# Other spellings of a unit, as `_key` leaves them.
_SPELLINGS = {
    "/min": (
        "bpm 1/min beats/min breaths/min insp/min permin min-1 b/min beats/minute breaths/minute"
    ),
    "c": "degc celsius cel degreescelsius oc",
    "f": "degf fahrenheit degreesfahrenheit of",
    "%": "percent pct perc",
    "fraction": "frac ratio 1 decimal",
    "mmhg": "torr mm/hg",
    "109/l": "k/ul 103/ul k/mcl x109/l x103/ul /nl k/mm3 103/mm3 10e9/l 10e3/ul",
    "u/l": "iu/l units/l",
    "ng/ml": "ug/l mcg/l",
    "umol/l": "mcmol/l micromol/l",
    "s": "sec secs seconds",
    "h": "hr hours",
    "years": "y yr yrs year a",
    "ml": "cc",
    "": "units ph score points",
}
_SAME = {spelling: unit for unit, others in _SPELLINGS.items() for spelling in others.split()}
# Where another unit's values would still be possible: the range that the median must lie in.
USUAL_MEDIAN = {
    "lactate": (0.4, 8),
    "glucose": (40, 500),
    "calcium": (5, 14),
    "bilirubin": (0, 5),
    "pao2": (30, 500),
    "paco2": (15, 100),
    "etco2": (12, 80),
    "troponin_i": (0, 8),
    "troponin_t": (0, 5),
}


def units_of(variable: str) -> dict[str, Conversion]:
    """The vocabulary's own unit first."""
    return {VARIABLES[variable].unit: Conversion()} | _OTHER_UNITS.get(variable, {})


def conversion(variable: str, unit: str) -> Conversion | None:
    """None if the variable has no such unit.

    >>> conversion("temperature", "deg F") == FAHRENHEIT, conversion("lactate", "bpm")
    (True, None)
    """
    wanted = _key(unit).replace("/", "")
    return next(
        (how for name, how in units_of(variable).items() if _key(name).replace("/", "") == wanted),
        None,
    )


def _key(unit: str) -> str:
    plain = unicodedata.normalize("NFKC", unit).lower().replace("μ", "u").replace("_per_", "/")
    plain = re.sub(r"[^a-z0-9%/-]", "", plain)
    return _SAME.get(plain, _SAME.get(plain.replace("per", "/"), plain))
