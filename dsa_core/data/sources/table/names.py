"""The usual names of columns and variables, and what a mapping adds to them."""

import re

from dsa_core.data.mapping import IGNORE, Mapping
from dsa_core.data.variables import SPELLINGS, VARIABLES, Meaning, codes_of, find_variable, name_key
from dsa_core.support.stores import SCORE
from dsa_core.tables import Table, column_key

# Where a table has several of a role's names, the first one here wins.
_ROLES = {
    "stay_id": (
        "stay icustay_id icu_stay_id patientunitstayid encounter_id encounter visit_id "
        "visit_occurrence_id admission_id case_id record_id csn"
    ),
    "patient_id": "patient subject_id uniquepid person_id mrn pid id",
    "time": (
        "timestamp charttime datetime date_time measurement_datetime measured_at recorded_at "
        "observed_at result_time score_time hours hour iculos minutes observationoffset "
        "labresultoffset respchartoffset nursingchartoffset"
    ),
    "date": "",
    "variable": (
        "parameter measurement labname test respchartvaluelabel nursingchartcelltypevalname "
        "itemid item code concept label name"
    ),
    "value": (
        "valuenum numeric_value value value_as_number result labresult respchartvalue "
        "nursingchartvalue"
    ),
    "unit": "units valueuom uom labmeasurenamesystem",
    "admission": (
        "intime in_time admitted admitted_at admit admit_time admittime admission_time "
        "admission_datetime icu_admission icu_in"
    ),
    "discharge": (
        "outtime out_time discharged discharged_at dischtime discharge_time "
        "discharge_datetime icu_discharge icu_out unitdischargeoffset"
    ),
    "start": "onset starttime start_time event_start event_time onset_time begin",
    "end": "endtime end_time event_end stop",
    "event": "event_type event_name",
    "site": "hospital hospital_id hospitalid ward first_careunit",
    "split": "",
}
ROLES = {
    role: tuple(dict.fromkeys(names.split() if role in names.split() else [role, *names.split()]))
    for role, names in _ROLES.items()
}
TIME_ROLES = ("time", "admission", "discharge", "start", "end")

_SCORE_NAMES = ("score", "risk", "risk_score", "vendor_score")
# Unless a mapping asks for them, these are no inputs: they identify, or they tell the outcome.
_NO_INPUT = re.compile(
    r"(^|_)(los|died|death|dead|event|events|outcome|target|unnamed|index)(_|$)|id$|offset$|label|mortality|expire|discharge"
)


_ANY_ROLE = {name_key(name) for names in ROLES.values() for name in names}
_TIME_UNIT = re.compile(r"_(h|hrs?|hours|mins?|minutes|s|secs?|seconds|days|utc|local)$")


class Names:
    """Says what a header or a label means."""

    def __init__(self, mapping: Mapping) -> None:
        self._given = {name_key(name): meaning.strip() for name, meaning in mapping.names.items()}
        self._units = {name_key(name): unit for name, unit in mapping.units.items()}
        self.expected = [
            *(name for names in ROLES.values() for name in names),
            *SPELLINGS,
            *_SCORE_NAMES,
            *VARIABLES,
            *mapping.names,
        ]

    def roles(self, table: Table) -> dict[str, str]:
        """By role: the table's column."""
        found = {}
        for role, usual in ROLES.items():
            order, rank = list(map(name_key, usual)), {}
            for column in table.frame.columns:
                name = name_key(_TIME_UNIT.sub("", column) if role in TIME_ROLES else column)
                given = self._given.get(name_key(column))
                if given == role or (given is None and name in order):
                    rank[column] = given is None, order.index(name) if name in order else -1
            if rank:
                found[role] = min(rank, key=rank.__getitem__)
        return found

    def is_role(self, column: str) -> bool:
        given = self._given.get(name_key(column))
        return given in ROLES if given else name_key(_TIME_UNIT.sub("", column)) in _ANY_ROLE

    def unit(self, name: str) -> str | None:
        """The unit that the mapping gives."""
        return self._units.get(name_key(name))

    def is_given(self, name: str) -> bool:
        return name_key(name) in self._given

    def known(self, name: str, mimic: bool = False) -> Meaning | None:
        """The variable that the mapping or custom gives this name. `mimic` allows item numbers."""
        usual = (codes_of("mimic").get(name) if mimic else None) or _usual(name)
        if (given := self._given.get(name_key(name))) is None:
            return usual
        if given == IGNORE or given in ROLES:
            return None
        meant = _usual(given) or Meaning(column_key(given))
        stated = re.search(r"[(\[]([^()\[\]]+)[)\]]\s*$", name)
        return (
            usual
            if usual and usual.variable == meant.variable
            else meant._replace(unit=stated[1] if stated else "")
        )

    def own(self, name: str) -> Meaning | None:
        """A name outside the vocabulary as a variable of its own, unless it should be no input."""
        key = column_key(name)
        return None if not key or self.is_given(name) or _NO_INPUT.search(key) else Meaning(key)


def _usual(name: str) -> Meaning | None:
    meaning = find_variable(name, _SCORE_NAMES)
    return (
        meaning._replace(variable=SCORE)
        if meaning and meaning.variable in _SCORE_NAMES
        else meaning
    )
