"""Units as hospitals spell them, and conversions between units."""

import re
import unicodedata
from typing import TypeVar

from dsa_core.support.storage import Frozen
from dsa_core.timeline import Floats

Value = TypeVar("Value", float, Floats)

# Other spellings of a unit, as `unit_key` leaves them.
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
    "ml": "cc mls",
    "mg/dl": "mg% mg/100ml",
    "": "units ph score points",
}
_SAME = {spelling: unit for unit, others in _SPELLINGS.items() for spelling in others.split()}


class Conversion(Frozen):
    """From another unit to a variable's own: (value + offset) × times / per."""

    times: float = 1
    per: float = 1
    offset: float = 0

    def __call__(self, value: Value) -> Value:
        return (value + self.offset) * (self.times / self.per)

    def inverse(self, value: Value) -> Value:
        return value * (self.per / self.times) - self.offset


def unit_key(unit: str) -> str:
    """What all spellings of one unit have in common.

    >>> unit_key("deg F") == unit_key("°F"), unit_key("bpm") == unit_key("/min")
    (True, True)
    """
    plain = unicodedata.normalize("NFKC", unit).lower().replace("μ", "u").replace("_per_", "/")
    plain = re.sub(r"[^a-z0-9%/-]", "", plain)
    return _SAME.get(plain, _SAME.get(plain.replace("per", "/"), plain)).replace("/", "")
