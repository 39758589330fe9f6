"""What the codes of a MEDS data set mean: in MIMIC-IV, or by a user's code map."""

import re
from collections.abc import Callable

import numpy as np

from dsa_core.data.mapping import Mapping
from dsa_core.data.sources.cells import number
from dsa_core.data.sources.mimic_items import item_meaning
from dsa_core.data.sources.named import mapped
from dsa_core.data.variables import Meaning, variable_named

CodeMap = Callable[[str], Meaning | None]
# Columns of MIMIC-IV's hospital admissions, which newer versions of its ETL write as codes.
KEPT = "race", "insurance", "language", "marital_status"
# What a code can mean besides a variable. The rows of these are few, and are read first.
ROLES = {
    *("admission", "discharge", "event", "death", "birth", "hospital_admission"),
    *("hospital_discharge", "start", "end", *KEPT),
}
_MIMIC_CODES = {
    "ICU_ADMISSION": "admission",
    "ICU_DISCHARGE": "discharge",
    "HOSPITAL_ADMISSION": "hospital_admission",
    "HOSPITAL_DISCHARGE": "hospital_discharge",
    "MEDS_BIRTH": "birth",
    "MEDS_DEATH": "death",
    "GENDER": "male",
    **{name.upper(): name for name in KEPT},
}
# Each version of MIMIC_IV_MEDS has spelled these in its own way.
_MIMIC_VALUE = re.compile(r"(?:LAB(?://RESULT)?|ICU_CHART|SUBJECT_FLUID_OUTPUT)//(\d+)(?://|$)")
MIMIC_EDGE = re.compile(r"(?:PROCEDURE|INFUSION)(?://|_)(START|END)//(\d+)(?://|$)")
_WORDS = {"m": 1, "male": 1, "f": 0, "female": 0, "yes": 1, "true": 1, "no": 0, "false": 0}


def mimic_meaning(code: str) -> Meaning | None:
    """
    >>> [mimic_meaning(c).variable for c in ("LAB//RESULT//50813//mmol/L", "INFUSION_END//221906")]
    ['lactate', 'end']
    """
    if value := _MIMIC_VALUE.match(code):
        return item_meaning(value[1])
    if edge := MIMIC_EDGE.match(code):
        return item_meaning(edge[2]) and Meaning(edge[1].lower())
    name = _MIMIC_CODES.get(code.partition("//")[0])
    return Meaning(name) if name else None


def mapped_meaning(mapping: Mapping, code: str) -> Meaning | None:
    """A name in the mapping stands for that code and the codes under it. The longest one wins."""
    parts = code.split("//")
    names = ("//".join(parts[:count]) for count in range(len(parts), 0, -1))
    if not (name := next((name for name in names if name in mapping.names), None)):
        return None
    meaning = mapped(name, mapping)
    # Many codes end in their unit.
    if meaning and not meaning.unit and variable_named(meaning.variable).conversion(parts[-1]):
        return meaning._replace(unit=parts[-1])
    return meaning


def role_of(code_map: CodeMap, code: str) -> str:
    return meaning.variable if (meaning := code_map(code)) and meaning.variable in ROLES else ""


def is_value(code_map: CodeMap, code: str) -> bool:
    return (meaning := code_map(code)) is not None and meaning.variable not in ROLES


def value_in_code(code: str, meaning: Meaning) -> float:
    """Only a yes or no, such as a sex, can be told from an item's number or a unit."""
    last = code.rpartition("//")[2].lower()
    if variable_named(meaning.variable).high == 1 and not meaning.unit:
        return _WORDS.get(last, number(last) if last in {"0", "1"} else np.nan)
    return np.nan
