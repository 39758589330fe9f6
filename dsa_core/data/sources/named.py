"""What a name means under a user's mapping, for the formats that take one."""

from dsa_core.data.cohort import ELIGIBLE
from dsa_core.data.mapping import IGNORE, Mapping
from dsa_core.data.variables import VARIABLES, Meaning, find_variable
from dsa_core.support.errors import InputError
from dsa_core.tables import column_key


def mapped(name: str, mapping: Mapping) -> Meaning | None:
    """The variable and unit of a name, or None if it is ignored. An unknown one is its own.

    >>> mapped("LAB//T", Mapping(names={"LAB//T": "temp"}, units={"LAB//T": "F"}))
    Meaning(variable='temperature', unit='F', fallback=False)
    """
    given = mapping.names.get(name, name).strip()
    if given == IGNORE:
        return None
    if not (meaning := find_variable(given)):
        own = column_key(given)
        return Meaning(f"{own}_" if own == ELIGIBLE else own)
    unit, variable = mapping.units.get(name, meaning.unit), VARIABLES[meaning.variable]
    if unit and not variable.conversion(unit):
        raise InputError(
            f"{name} is in {unit!r}, which is no known unit of {variable.label}. "
            f"Give one of: {', '.join(variable.units)}."
        )
    return meaning._replace(unit=unit)
