"""MIMIC-IV's item numbers, as its MEDS codes carry them (`LAB//220045//bpm`)."""

import re
from typing import NamedTuple


class Meaning(NamedTuple):
    variable: str
    # Where it is not the vocabulary's own.
    unit: str = ""
    fallback: bool = False
    # For a code that carries no number, such as the start of a procedure.
    constant: float | None = None


# The coma scale is charted in three parts, which the reader adds up.
GCS_PARTS = ("gcs_eyes", "gcs_verbal", "gcs_motor")

_PLAIN = {
    "heart_rate": (220045,),
    "map": (220052, 225312),
    "sbp": (220050, 225309),
    "dbp": (220051, 225310),
    "resp_rate": (220210,),
    "spo2": (220277,),
    "temperature": (223762,),
    "etco2": (228640,),
    "gcs_eyes": (220739,),
    "gcs_verbal": (223900,),
    "gcs_motor": (223901,),
    "urine": (226559, 226560),
    "ph": (50820,),
    "paco2": (50818,),
    "pao2": (50821,),
    "sao2": (50817,),
    "base_excess": (50802,),
    "bicarbonate": (50882,),
    "lactate": (50813,),
    "sodium": (50983, 50824),
    "potassium": (50971, 50822),
    "chloride": (50902, 50806),
    "calcium": (50893,),
    "ionised_calcium": (50808,),
    "magnesium": (50960,),
    "phosphate": (50970,),
    "glucose": (50931, 50809, 225664),
    "bun": (51006,),
    "creatinine": (50912,),
    "albumin": (50862,),
    "bilirubin": (50885,),
    "direct_bilirubin": (50883,),
    "ast": (50878,),
    "alt": (50861,),
    "alkaline_phosphatase": (50863,),
    "troponin_t": (51003,),
    "haematocrit": (51221, 50810),
    "haemoglobin": (51222, 50811),
    "wbc": (51301,),
    "platelets": (51265,),
    "ptt": (51275,),
    "fibrinogen": (51214,),
}
_ITEMS = {item: Meaning(name) for name, items in _PLAIN.items() for item in items} | {
    220181: Meaning("map", fallback=True),
    220179: Meaning("sbp", fallback=True),
    220180: Meaning("dbp", fallback=True),
    223761: Meaning("temperature", "°F"),
    223835: Meaning("fio2", "%"),
}
_WHOLE_CODES = {
    "PROCEDURE//START//225792": Meaning("ventilated", constant=1),
    "PROCEDURE//END//225792": Meaning("ventilated", constant=0),
}
SURGICAL_UNIT = r"//(?!Medical/).*(?:Surgical|SICU|CVICU)"


def item_named(name: str) -> Meaning | None:
    """The variable of a bare item number, as MIMIC-IV's own tables have it."""
    meaning = _ITEMS.get(int(name)) if name.isdecimal() else None
    return None if meaning and meaning.variable in GCS_PARTS else meaning


def meaning_of(code: str) -> Meaning | None:
    """
    >>> meaning_of("LAB//220045//bpm").variable
    'heart_rate'
    """
    item = re.match(r"(?:LAB|SUBJECT_FLUID_OUTPUT)//(\d+)(?://|$)", code)
    return _ITEMS.get(int(item[1])) if item else _WHOLE_CODES.get(code)
