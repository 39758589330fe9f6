"""Read edits to measurements as a clinician types them."""

import re
from collections.abc import Mapping
from difflib import get_close_matches

from dsa_core.data.variables import VARIABLES
from dsa_core.reporting.metrics import reading_in_words
from dsa_core.support.errors import InputError

_SHORT_NAMES = {
    "heart_rate": ("hr", "pulse"),
    "resp_rate": ("rr",),
    "spo2": ("sats", "spo₂"),
    "temperature": ("temp",),
    "sbp": ("systolic",),
    "dbp": ("diastolic",),
    "lactate": ("lac",),
    "haemoglobin": ("hb", "hemoglobin"),
    "haematocrit": ("hct", "hematocrit"),
    "sodium": ("na",),
    "potassium": ("k",),
    "bicarbonate": ("hco3",),
    "fio2": ("fio₂",),
}
_NAMES = {
    spelling.lower(): name
    for name, variable in VARIABLES.items()
    for spelling in (name, name.replace("_", " "), variable.label, *_SHORT_NAMES.get(name, ()))
}
_EDIT = re.compile(r"(.+?)(?:\s*[=:]\s*|\s+)(-?\d*[.,]?\d+)\s*(\D.*|10.*)?")
_EXAMPLE = "Write a name and a value, such as: lactate 1.9, MAP 68."


def parse_edits(text: str) -> dict[str, float]:
    """Values by variable. A unit may follow a value, if it is the variable's own.

    >>> parse_edits("lactate 1,9 mmol/L, MAP=68; SpO2 97%")
    {'lactate': 1.9, 'map': 68.0, 'spo2': 97.0}
    """
    edits = {}
    for part in filter(None, map(str.strip, re.split(r";|,(?!\d)|\band\b", text))):
        if not (match := _EDIT.fullmatch(part.replace("−", "-"))):
            raise InputError(f"“{part}” cannot be read. {_EXAMPLE}")
        spelling, number, unit = match.groups()
        if not (name := _NAMES.get(spelling.lower())):
            near = get_close_matches(spelling.lower(), _NAMES, 1)
            advice = f"Did you mean {near[0]}?" if near else _EXAMPLE
            raise InputError(f"There is no measurement “{spelling}”. {advice}")
        variable = VARIABLES[name]
        if unit and unit.lower().lstrip("°") != variable.unit.lower().lstrip("°"):
            raise InputError(
                f"“{part}” cannot be read. Give {variable.label} in {variable.unit or 'no unit'}, "
                "and put commas between measurements."
            )
        if name in edits:
            raise InputError(f"{variable.label} is given twice. Give it once.")
        edits[name] = float(number.replace(",", "."))
    return edits


def check_edits(edits: Mapping[str, float]) -> None:
    if not edits:
        raise InputError(f"There is nothing to change. {_EXAMPLE}")
    for name, value in edits.items():
        if name not in VARIABLES:
            raise InputError(f"There is no measurement “{name}”. {_EXAMPLE}")
        label, unit, low, high, _ = VARIABLES[name]
        if not low <= value <= high:
            span = f"{low:g} and {high:g} {unit}".strip()
            raise InputError(f"{label} must lie between {span}, and {value:g} does not.")


def edits_in_words(edits: Mapping[str, float]) -> str:
    """
    >>> edits_in_words({"lactate": 1.9, "ph": 7.3})
    'Lactate 1.9 mmol/L, pH 7.3'
    """
    return ", ".join(
        f"{VARIABLES[name].label} {reading_in_words(value, VARIABLES[name].unit, digits=6)}"
        for name, value in edits.items()
    )
