"""What a label or a header measures: by the vocabulary, by custom, or by the user's mapping."""

import re

from dsa_core.data.mapping import DETAIL, IGNORE, Mapping
from dsa_core.data.sources.table.roles import ROLES
from dsa_core.data.units import Conversion
from dsa_core.data.variables import (
    SPELLINGS,
    VARIABLES,
    Meaning,
    Variable,
    codes_of,
    find_variable,
    name_key,
    stated_unit,
    variable_named,
)
from dsa_core.support.stores import SCORE
from dsa_core.tables import column_key

# Things that exports hold and the vocabulary keeps in another form. A blood pressure is split into
# systolic and diastolic, and urea becomes its nitrogen.
PRESSURE, UREA = "blood_pressure", "urea"
FORMS = {
    PRESSURE: VARIABLES["sbp"].model_copy(update={"label": "Blood pressure, as 120/80"}),
    UREA: Variable(
        label="Urea",
        kind="lab",
        unit="mmol/L",
        low=0.4,
        high=107,
        usual_median=(2, 16),
        conversions={"mg/dL": Conversion(per=6.006), "g/L": Conversion(times=16.65)},
    ),
}
_CUFF = ("nibp", "nbp", "cuff_pressure", "noninvasive_bp", "noninvasive_blood_pressure")
_SLASHED = (
    "bp",
    "abp",
    "ibp",
    "art_bp",
    "blutdruck",
    "sbp_dbp",
    "bp_sys_dia",
    "systolic_diastolic",
)
_OTHER_NAMES = {
    **dict.fromkeys(("score", "risk", "risk_score", "vendor_score"), SCORE),
    **dict.fromkeys((PRESSURE, *_SLASHED, *_CUFF), PRESSURE),
    **dict.fromkeys((UREA, "harnstoff"), UREA),
}
# Unless a mapping asks for them, these are no inputs: they identify, or they tell the outcome.
_NO_INPUT = re.compile(
    r"(^|_)(los|died|death|dead(?!_space)|event|events|outcome|target|unnamed|id|uu?id)(_|$)"
    r"|(?<!flu)(?<!liqu)(?<!ac)(?<!lip)(?<!o)id$|^(row_?)?index(_level_\d)?$|offset$|label|mortality|expire"
    r"|discharge|^(hospital|icu)_?los"
)


class Names:
    """Says what a header or a label means.

    Args:
        mapping: What the user says. A name may be confined to one table, as in "labs.csv: Time".
        title: That of the table whose names are asked about.
    """

    def __init__(self, mapping: Mapping, title: str = "") -> None:
        self.mapping, self._title = mapping, title
        self._given = {name_key(name): meaning.strip() for name, meaning in mapping.names.items()}
        self._units = {name_key(name): unit for name, unit in mapping.units.items()}
        self._only = {name_key(name): cells for name, cells in mapping.only.items()}

    @property
    def expected(self) -> list[str]:
        """The names that a header row may hold."""
        usual = (name for role in ROLES.values() for name in role.names)
        return [*usual, *SPELLINGS, *_OTHER_NAMES, *VARIABLES, *self.mapping.names]

    def given(self, name: str) -> str | None:
        """The meaning that the mapping gives."""
        return self._given.get(name_key(f"{self._title} {name}"), self._given.get(name_key(name)))

    def place(self, name: str) -> int:
        """Where the mapping gives its meaning. Of two columns with one role, the later has it."""
        keys = list(self._given)
        return keys.index(
            own if (own := name_key(f"{self._title} {name}")) in keys else name_key(name)
        )

    def given_roles(self, name: str) -> list[str]:
        """One column may have several, as in "discharge+death"."""
        parts = [part.strip() for part in re.split("[+,]", self.given(name) or "")]
        return [{"date": "time"}.get(part, part) for part in parts if part in (*ROLES, "date")]

    def only(self, name: str, anywhere: bool = True) -> tuple[str, ...]:
        """The cells of the rows to keep: as said of this table's column, or else of any table's."""
        usual = self._only.get(name_key(name), ()) if anywhere else ()
        return self._only.get(name_key(f"{self._title} {name}"), usual)

    def unit(self, name: str) -> str | None:
        """The unit that the mapping gives."""
        return self._units.get(name_key(name))

    def known(self, name: str, mimic: bool = False) -> Meaning | None:
        """The variable that the mapping or custom gives this name. `mimic` allows item numbers."""
        usual = (codes_of("mimic").get(name) if mimic else None) or _usual(name)
        if (given := self.given(name)) is None:
            return usual
        if given in (IGNORE, DETAIL) or self.given_roles(name):
            return None
        meant = _usual(given) or Meaning(column_key(given))
        if usual and usual.variable == meant.variable:
            return usual
        stated = stated_unit(name)
        return meant._replace(unit=stated[1] if stated else "")

    def own(self, name: str) -> Meaning | None:
        """A name outside the vocabulary as a variable of its own, unless it should be no input."""
        key = column_key(name)
        return None if not key or self.given(name) or _NO_INPUT.search(key) else Meaning(key)


def entry_of(variable: str) -> Variable:
    """As `variable_named`, for the `FORMS` too."""
    return FORMS.get(variable) or variable_named(variable)


def is_own(variable: str) -> bool:
    return variable not in VARIABLES and variable not in FORMS


def _usual(name: str) -> Meaning | None:
    if (meaning := find_variable(name, _OTHER_NAMES)) and meaning.variable in _OTHER_NAMES:
        return Meaning(
            _OTHER_NAMES[meaning.variable],
            meaning.unit,
            meaning.fallback or meaning.variable in _CUFF,
        )
    # A unit without brackets, as in urea_mmol_l.
    for form, entry in FORMS.items():
        if not meaning and (rest := re.fullmatch(f"{form}_(.+)", column_key(name))):
            return Meaning(form, rest[1]) if entry.conversion(rest[1]) else None
    return meaning
