"""A variable's name and a value of it, as a clinician types them in a rule or a what-if."""

from collections.abc import Collection
from difflib import get_close_matches

from dsa_core.data.units import Conversion
from dsa_core.data.variables import SPELLINGS, Meaning, Variable, find_variable, name_key
from dsa_core.support.errors import InputError
from dsa_core.support.numerals import readings


def variable_meant(spelling: str, own: Collection[str], example: str) -> Meaning:
    """As `find_variable`. An unknown name is refused, with a similar one or else the `example`."""
    if meaning := find_variable(spelling, own):
        return meaning
    names = {key: each.variable for key, each in SPELLINGS.items()} | {name_key(n): n for n in own}
    near = get_close_matches(name_key(spelling), names, 1)
    advice = f"Did you mean {names[near[0]]}?" if near else example
    raise InputError(f"There is no measurement “{spelling}”. {advice}")


def conversion_meant(variable: Variable, unit: str) -> Conversion:
    """From the `unit` that was typed, if any, to the variable's own."""
    if conversion := variable.conversion(unit) if unit else Conversion():
        return conversion
    units = " or ".join(filter(None, variable.units)) or "no unit"
    raise InputError(f"“{unit}” is no unit of {variable.label}. Give it in {units}.")


def value_meant(number: str, conversion: Conversion, low: float, high: float) -> float:
    """A typed number, converted. Of two readings of a comma, the one from `low` to `high` wins.

    >>> value_meant("1,200", Conversion(), 10, 2000), value_meant("1,200", Conversion(), 0, 40)
    (1200.0, 1.2)
    """
    if not (values := [round(conversion(each), 10) for each in readings(number)]):
        raise InputError(f"“{number}” is not a number.")
    possible = [value for value in values if low <= value <= high]
    if len(possible) > 1:
        either = " or ".join(f"{each:g}" for each in readings(number))
        raise InputError(f"“{number}” could mean {either}. Write the one that you mean.")
    return (possible or values)[0]
