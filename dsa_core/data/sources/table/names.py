"""The usual names of columns and variables, and what a mapping adds to them."""

import re
from typing import NamedTuple

from dsa_core.data.mapping import IGNORE, Mapping
from dsa_core.data.mimic_codes import item_named
from dsa_core.data.units import conversion
from dsa_core.data.variables import VARIABLES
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

_VARIABLES = {
    "heart_rate": "hr pulse pulse_rate",
    "map": "mbp mean_bp abp_mean abpm mean_blood_pressure systemicmean",
    "sbp": "systolic systolic_bp systolic_blood_pressure sys_abp abps systemicsystolic",
    "dbp": "diastolic diastolic_bp diastolic_blood_pressure dias_abp abpd systemicdiastolic",
    "resp_rate": "rr resp respiration respiration_rate",
    "spo2": "o2sat o2_saturation oxygen_saturation",
    "temperature": "temp body_temperature",
    "gcs": "gcs_total glasgow_coma_score",
    "ventilated": "mech_vent ventilation mechanical_ventilation",
    "vasopressor": "vasopressors",
    "paco2": "pco2",
    "pao2": "po2",
    "base_excess": "be",
    "bicarbonate": "hco3 bicar bicarb",
    "lactate": "lact lac lactic_acid serum_lactate",
    "sodium": "na",
    "potassium": "k",
    "chloride": "cl",
    "calcium": "ca",
    "ionised_calcium": "cai ionized_calcium free_calcium",
    "magnesium": "mg",
    "phosphate": "phos phosphorus",
    "glucose": "glu blood_glucose",
    "bun": "blood_urea_nitrogen",
    "creatinine": "crea creat cr serum_creatinine",
    "albumin": "alb",
    "bilirubin": "bili bilirubin_total",
    "direct_bilirubin": "bili_dir bilirubin_direct",
    "ast": "sgot",
    "alt": "sgpt",
    "alkaline_phosphatase": "alp alk_phos alkalinephos",
    "troponin_i": "tni",
    "troponin_t": "tnt",
    "haematocrit": "hct hematocrit",
    "haemoglobin": "hb hgb hemoglobin",
    "wbc": "white_blood_cells leukocytes",
    "platelets": "plt platelet_count",
    "ptt": "aptt",
    "fibrinogen": "fgn",
    "male": "gender",
}
_CUFF = {
    "map": "nimap nibp_mean noninvasivemean",
    "sbp": "nisysabp nibp_systolic noninvasivesystolic",
    "dbp": "nidiasabp nibp_diastolic noninvasivediastolic",
}
SCORE = "score"
_SCORE_NAMES = "score risk risk_score vendor_score"
# Unless a mapping asks for them, these are no inputs: they identify, or they tell the outcome.
_NO_INPUT = re.compile(
    r"(^|_)(los|died|death|dead|event|events|outcome|target|unnamed|index)(_|$)|id$|offset$|label|mortality|expire|discharge"
)


def bare(name: str) -> str:
    return column_key(name).replace("_", "")


class Meaning(NamedTuple):
    variable: str
    # The unit that the name itself states.
    unit: str = ""
    fallback: bool = False


_USUAL = (
    {
        bare(spelling): Meaning(name)
        for name, each in VARIABLES.items()
        for spelling in (name, each.label, *_VARIABLES.get(name, "").split())
    }
    | {
        bare(spelling): Meaning(name, fallback=True)
        for name, spellings in _CUFF.items()
        for spelling in spellings.split()
    }
    | dict.fromkeys(map(bare, _SCORE_NAMES.split()), Meaning(SCORE))
)
_ANY_ROLE = {bare(name) for names in ROLES.values() for name in names}
_TIME_UNIT = re.compile(r"_(h|hrs?|hours|mins?|minutes|s|secs?|seconds|days|utc|local)$")


class Names:
    """Says what a header or a label means."""

    def __init__(self, mapping: Mapping) -> None:
        self._given = {bare(name): meaning.strip() for name, meaning in mapping.names.items()}
        self._units = {bare(name): unit for name, unit in mapping.units.items()}
        self.expected = [
            *(name for names in ROLES.values() for name in names),
            *_USUAL,
            *VARIABLES,
            *mapping.names,
        ]

    def roles(self, table: Table) -> dict[str, str]:
        """By role: the table's column."""
        found = {}
        for role, usual in ROLES.items():
            order, rank = list(map(bare, usual)), {}
            for column in table.frame.columns:
                name = bare(_TIME_UNIT.sub("", column) if role in TIME_ROLES else column)
                given = self._given.get(bare(column))
                if given == role or (given is None and name in order):
                    rank[column] = given is None, order.index(name) if name in order else -1
            if rank:
                found[role] = min(rank, key=rank.__getitem__)
        return found

    def is_role(self, column: str) -> bool:
        given = self._given.get(bare(column))
        return given in ROLES if given else bare(_TIME_UNIT.sub("", column)) in _ANY_ROLE

    def unit(self, name: str) -> str | None:
        """The unit that the mapping gives."""
        return self._units.get(bare(name))

    def is_given(self, name: str) -> bool:
        return bare(name) in self._given

    def known(self, name: str, mimic: bool = False) -> Meaning | None:
        """The variable that the mapping or custom gives this name. `mimic` allows item numbers."""
        item = item_named(name) if mimic else None
        usual = Meaning(item.variable, item.unit, item.fallback) if item else _usual(name)
        if (given := self._given.get(bare(name))) is None:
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
    """
    >>> _usual("Temp (°F)"), _usual("creatinine_umol_l").unit, _usual("heart rate alarm")
    (Meaning(variable='temperature', unit='°F', fallback=False), 'umol_l', None)
    """
    if stated := re.fullmatch(r"(.+?)\s*[(\[]([^()\[\]]+)[)\]]\s*", name):
        meaning = _USUAL.get(bare(stated[1]))
        return meaning._replace(unit=stated[2]) if meaning else None
    words = column_key(name.replace("%", " percent")).split("_")
    for cut in range(len(words), 0, -1):
        meaning, unit = _USUAL.get("".join(words[:cut])), "_".join(words[cut:])
        if meaning and (
            not unit or (meaning.variable in VARIABLES and conversion(meaning.variable, unit))
        ):
            return meaning._replace(unit=unit)
    return None
