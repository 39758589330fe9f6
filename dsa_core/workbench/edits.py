"""Read edits to measurements as a clinician types them."""

import re
from collections.abc import Collection, Mapping
from difflib import get_close_matches

from dsa_core.data.units import Conversion
from dsa_core.data.variables import (
    SPELLINGS,
    VARIABLES,
    Variable,
    find_variable,
    label_of,
    name_key,
    unit_of,
    variable_named,
)
from dsa_core.reporting.metrics import reading_in_words
from dsa_core.support.errors import InputError
from dsa_core.support.numerals import readings

_EDIT = re.compile(r"(.+?)(?:\s*[=:]\s*|\s+)(-?[\d.,]*\d)\s*([^\d.,].*|10.*)?")
_EXAMPLE = "Write a name and a value, such as: lactate 1.9, MAP 68."


def parse_edits(text: str, own: Collection[str] = ()) -> dict[str, float]:
    """Values by variable, in its own unit. Names and units are those that an import knows.

    Args:
        text: Names and values, each with an optional unit.
        own: A hospital's own variables.

    >>> parse_edits("lactate 1,9 mmol/L, MAP=68; HR 120 bpm and FiO2 50%")
    {'lactate': 1.9, 'map': 68.0, 'heart_rate': 120.0, 'fio2': 0.5}
    """
    edits = {}
    for part in filter(None, map(str.strip, re.split(r";|,(?!\d)|\band\b", text))):
        if not (match := _EDIT.fullmatch(part.replace("−", "-"))) or not readings(match[2]):
            raise InputError(f"“{part}” cannot be read. {_EXAMPLE}")
        spelling, number, unit = match.groups()
        if not (meaning := find_variable(spelling, own)):
            near = get_close_matches(name_key(spelling), SPELLINGS, 1)
            advice = f"Did you mean {SPELLINGS[near[0]].variable}?" if near else _EXAMPLE
            raise InputError(f"There is no measurement “{spelling}”. {advice}")
        variable = variable_named(meaning.variable)
        if meaning.variable in edits:
            raise InputError(f"{variable.label} is given twice. Give it once.")
        edits[meaning.variable] = _value(part, variable, number, unit or meaning.unit)
    return edits


def _value(part: str, variable: Variable, number: str, unit: str) -> float:
    if not (convert := variable.conversion(unit) if unit else Conversion()):
        raise InputError(
            f"“{part}” cannot be read. Give {variable.label} in "
            f"{' or '.join(variable.units) or 'no unit'}, and put commas between measurements."
        )
    values = [round(convert(each), 10) for each in readings(number)]
    possible = [value for value in values if variable.low <= value <= variable.high]
    if len(possible) > 1:
        either = " or ".join(f"{each:g}" for each in readings(number))
        raise InputError(f"“{part}” could mean {either}. Write the one that you mean.")
    return (possible or values)[0]


def check_edits(edits: Mapping[str, float], own: Collection[str] = ()) -> None:
    """Refuse an unknown variable, and a value that cannot be true."""
    if not edits:
        raise InputError(f"There is nothing to change. {_EXAMPLE}")
    for name, value in edits.items():
        if name not in (*VARIABLES, *own):
            raise InputError(f"There is no measurement “{name}”. {_EXAMPLE}")
        variable = variable_named(name)
        if not variable.low <= value <= variable.high:
            span = f"{variable.low:g} and {variable.high:g} {variable.unit}".strip()
            raise InputError(f"{variable.label} must lie between {span}, and {value:g} does not.")


def edits_in_words(edits: Mapping[str, float]) -> str:
    """
    >>> edits_in_words({"lactate": 1.9, "ph": 7.3})
    'Lactate 1.9 mmol/L, pH 7.3'
    """
    return ", ".join(
        f"{label_of(name)} {reading_in_words(value, unit_of(name), digits=6)}"
        for name, value in edits.items()
    )
