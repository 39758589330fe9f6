"""Read edits to measurements as a clinician types them."""

import re
from collections.abc import Collection, Mapping

from dsa_core.data.typed import conversion_meant, value_meant, variable_meant
from dsa_core.data.variables import VARIABLES, label_of, unit_of, variable_named
from dsa_core.reporting.metrics import reading_in_words
from dsa_core.support.errors import InputError

_EDIT = re.compile(r"(.+?)(?:\s*[=:]\s*|\s+)(-?[\d.,]*\d)\s*([^\d.,].*|10.*)?")
_STATE = re.compile(r"(.+?)[\s=:]+(?:(on|yes)|off|no)", re.IGNORECASE)
_EXAMPLE = "Write a name and a value, such as: lactate 1.9, MAP 68."


def parse_edits(text: str, own: Collection[str] = ()) -> dict[str, float]:
    """Values by variable, in its own unit. Names and units are those that an import knows.

    Args:
        text: Names and values, each with an optional unit. A state may be on or off.
        own: A hospital's own variables.

    >>> parse_edits("lactate 1,9 mmol/L, MAP=68; HR 120 bpm and FiO2 50%")
    {'lactate': 1.9, 'map': 68.0, 'heart_rate': 120.0, 'fio2': 0.5}
    """
    edits = {}
    for part in filter(None, map(str.strip, re.split(r";|,(?!\d)|\band\b", text))):
        if state := _STATE.fullmatch(part):
            spelling, number, unit = state[1], "1" if state[2] else "0", ""
        elif match := _EDIT.fullmatch(part.replace("−", "-")):
            spelling, number, unit = match.groups()
        else:
            raise InputError(f"“{part}” cannot be read. {_EXAMPLE}")
        meaning = variable_meant(spelling, own, _EXAMPLE)
        variable = variable_named(meaning.variable)
        if meaning.variable in edits:
            raise InputError(f"{variable.label} is given twice. Give it once.")
        try:
            conversion = conversion_meant(variable, unit or meaning.unit)
        except InputError as error:
            advice = "Put commas between measurements."
            raise InputError(f"“{part}” cannot be read. {error} {advice}") from error
        edits[meaning.variable] = value_meant(number, conversion, variable.low, variable.high)
    return edits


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
