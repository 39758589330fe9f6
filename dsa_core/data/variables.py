"""The vocabulary that every source is translated into, so that models travel between them.

Its entries are in `variables.toml`. One lookup serves imports, rules and what-if.
"""

import re
import tomllib
from collections.abc import Iterable
from functools import cache, lru_cache
from pathlib import Path
from typing import Literal, NamedTuple

from pydantic import Field

from dsa_core.data.units import Conversion, unit_key
from dsa_core.support.storage import Frozen
from dsa_core.tables.table import column_key
from dsa_core.timeline import Flags, Floats


class Variable(Frozen):
    """A measurement or a state. The defaults are those of a hospital's own variable."""

    label: str
    unit: str = ""
    # A value outside this range cannot be true, and is treated as missing.
    low: float = -1e38
    high: float = 1e38
    # Whether it describes the patient or the admission, and is recorded once.
    static: bool = False
    # A vital sign is charted every hour or so. A lab is known some time after its sample is taken.
    # A state is on or off, and any dose of it counts as on.
    kind: Literal["vital", "lab", "state", "other"] = "other"
    # How long a value stands for a rule, unless the rule says otherwise.
    hold_hours: float = 6
    # Whether the values within one step are summed. Otherwise the last one wins.
    adds_up: bool = False
    aliases: tuple[str, ...] = ()
    # Names of readings that yield to others of the same time, as a cuff's does to an artery's.
    fallback_aliases: tuple[str, ...] = ()
    # Words that may follow one of its names, as "rate" may follow a drug's.
    endings: tuple[str, ...] = ()
    # By coding system: `loinc`, `mimic` (MIMIC-IV's item ids), `eicu` and `clif`.
    codes: dict[str, tuple[str, ...]] = Field(default_factory=dict)
    # Those of its codes that yield to others of the same time.
    fallback_codes: tuple[str, ...] = ()
    # By code: the unit of its values, where that is not the variable's own.
    code_units: dict[str, str] = Field(default_factory=dict)
    # By other unit.
    conversions: dict[str, Conversion] = Field(default_factory=dict)
    # Where another unit's values would be possible too: the range that the median must lie in.
    usual_median: tuple[float, float] | None = None

    @property
    def units(self) -> dict[str, Conversion]:
        """Its own unit first."""
        return {self.unit: Conversion()} | self.conversions

    def possible(self, values: Floats) -> Flags:
        return (values >= self.low) & (values <= self.high)

    def conversion(self, unit: str) -> Conversion | None:
        """From a unit in any spelling, or None if the variable has no such unit."""
        key = unit_key(unit)
        return next((how for name, how in self.units.items() if unit_key(name) == key), None)


class Meaning(NamedTuple):
    """What a name stands for."""

    variable: str
    # The unit that the name itself states.
    unit: str = ""
    fallback: bool = False


def name_key(name: str) -> str:
    """A name without its case, spacing and punctuation."""
    return column_key(name).replace("_", "")


VARIABLES = {
    name: Variable(**entry)
    for name, entry in tomllib.loads(Path(__file__).with_suffix(".toml").read_text("utf-8")).items()
}
SPELLINGS = {
    name_key(spelling): Meaning(name, fallback=spelling in each.fallback_aliases)
    for name, each in VARIABLES.items()
    for spelling in (name, each.label, *each.aliases, *each.fallback_aliases)
}


_UNITS = {unit_key(unit) for each in VARIABLES.values() for unit in each.units} - {""}
# Words that say where or how a value was taken, and leave it the same variable.
_QUALIFIERS = {
    *("patient", "measured", "total", "spontaneous", "monitor", "bedside", "poc", "level", "ecg"),
    *("spont", "observed", "actual", "calculated", "manual", "finger", "line", "radial", "abg"),
    *("arterial", "art", "invasive", "serum", "plasma", "whole", "blood", "lab"),
    *("oral", "axillary", "rectal", "tympanic", "core", "bladder", "oesophageal", "esophageal"),
}
# Words that make it something else.
_OTHER_THINGS = {"venous", "urine", "csf", "skin", "set", "target", "alarm", "limit", "high", "low"}
_CUFF = {"cuff", "noninvasive", "nibp"}


def is_unit(text: str) -> bool:
    """Whether some variable has that unit."""
    return unit_key(text) in _UNITS


@cache
def codes_of(system: str) -> dict[str, Meaning]:
    """By code: its meaning in one coding system.

    >>> codes_of("mimic")["223761"]
    Meaning(variable='temperature', unit='°F', fallback=False)
    """
    return {
        code: Meaning(name, each.code_units.get(code, ""), code in each.fallback_codes)
        for name, each in VARIABLES.items()
        for code in each.codes.get(system, ())
    }


def variable_named(name: str) -> Variable:
    """The entry of a variable's exact name. One outside the vocabulary has the defaults."""
    return VARIABLES.get(name) or Variable(label=name)


def find_variable(text: str, own: Iterable[str] = ()) -> Meaning | None:
    """The variable that a name, an alias, a label or a LOINC code means. A unit may follow a name.

    Args:
        text: As a user or a file's header writes it.
        own: A hospital's own variables, to be known beside the vocabulary.

    >>> find_variable("Temp (°F)"), find_variable("creat_umol_l").unit, find_variable("HR alarm")
    (Meaning(variable='temperature', unit='°F', fallback=False), 'umol_l', None)
    >>> find_variable("RR (patient)"), find_variable("Arterial lactate").variable
    (Meaning(variable='resp_rate', unit='', fallback=False), 'lactate')
    >>> find_variable("LOINC:14682-9")
    Meaning(variable='creatinine', unit='µmol/L', fallback=False)
    """
    if loinc := re.fullmatch(r"(?:loinc_?)?(\d{1,6})_(\d)", column_key(text)):
        return codes_of("loinc").get(f"{loinc[1]}-{loinc[2]}")
    known = _spellings(tuple(own))
    name, unit = text, ""
    if stated := stated_unit(text):
        name, unit = stated
    every = _words(name)
    for dropped in (set(), _CUFF, _QUALIFIERS | _CUFF):
        words = [word for word in every if word not in dropped]
        for cut in range(len(words), len(words) - 1 if unit else 0, -1):
            meaning, rest = known.get("".join(words[:cut])), "_".join(words[cut:])
            if meaning and (not rest or variable_named(meaning.variable).conversion(rest)):
                fallback = meaning.fallback or bool(_CUFF.intersection(every))
                return Meaning(meaning.variable, unit or rest, fallback)
    if (first := known.get(every[0])) and {*every[1:]} <= {*variable_named(first.variable).endings}:
        return first._replace(unit=unit)
    return None


@lru_cache(8)
def _spellings(own: tuple[str, ...]) -> dict[str, Meaning]:
    return SPELLINGS | {name_key(name): Meaning(name) for name in own}


def stated_unit(text: str) -> tuple[str, str] | None:
    """A name, and the unit in the brackets that end it. Known words there are part of the name.

    >>> stated_unit("Hb [mmol]"), stated_unit("pH (urine)")
    (('Hb', 'mmol'), None)
    """
    found = re.fullmatch(r"(.+?)\s*[(\[]([^()\[\]]+)[)\]]\s*", text)
    if found and not {*_words(found[2])} <= _QUALIFIERS | _CUFF | _OTHER_THINGS:
        return found[1], found[2]
    return None


def _words(text: str) -> list[str]:
    key = column_key(text.replace("%", " percent"))
    return key.replace("non_invasive", "noninvasive").split("_")


def label_of(name: str) -> str:
    return variable_named(name).label


def unit_of(name: str) -> str:
    return variable_named(name).unit
