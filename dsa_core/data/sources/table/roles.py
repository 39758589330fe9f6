"""The parts that a column can play other than a variable's, and the headers that show them."""

import re
from typing import NamedTuple

from dsa_core.data.variables import name_key


class Role(NamedTuple):
    label: str
    # Its usual headers. Where a table has several, the first one here wins.
    usual: str = ""
    # What other headers of it match. For a time, the words for date and time are taken out first.
    pattern: str = "(?!)"

    @property
    def names(self) -> list[str]:
        return self.usual.split()


_ID = "_?(id|key|no|nr|num|number|nummer)$"
ROLES = {
    "stay_id": Role(
        "Stay",
        "stay_id stay icustay_id icu_stay_id patientunitstayid encounter_id encounter visit_id "
        "visit_occurrence_id admission_id case_id record_id csn hadm_id hospitalization_id fall",
        f"(stay|encounter|enc|csn|visit|case|admission|episode|fall|aufenthalt|sejour){_ID}",
    ),
    "patient_id": Role(
        "Patient",
        "patient_id patient subject_id uniquepid person_id mrn pid id",
        f"(patient|patienten|pat|subject|person){_ID}",
    ),
    "time": Role(
        "Time",
        "time timestamp charttime datetime date_time measurement_datetime measured_at recorded_at "
        "observed_at score_time hours hour iculos minutes observationoffset labresultoffset "
        "respchartoffset nursingchartoffset date",
        "^$|since|elapsed|chart|^obs|measur|record|collect|specimen|draw|sampl|taken|score|"
        "predict|effective|perform|^vitals?$|^lab$|mess|abnahme|entnahme",
    ),
    "result_time": Role(
        "Time of the result",
        "result_time storetime resulted resulted_at issued",
        "result|store|verif|report|releas|final|validat|availab|authori|issued|befund|freigabe",
    ),
    "variable": Role(
        "Name of the measurement",
        "variable parameter measurement labname test respchartvaluelabel "
        "nursingchartcelltypevalname itemid item code concept label name loinc loinc_code "
        "test_name lab_name component analyte observation",
        "^(lab|vital|obs|observation|measurement|item|test)_(name|category|type|code)$",
    ),
    "value": Role(
        "Value",
        "valuenum numeric_value value value_as_number result labresult respchartvalue "
        "nursingchartvalue wert messwert ergebnis valeur",
        "(^|_)(value|val|result)(_num|_numeric)?$",
    ),
    "unit": Role(
        "Unit of the value",
        "unit units valueuom uom labmeasurenamesystem einheit unité",
        "(result|value|val|obs|lab|test|measure|measurement)_?(units?|uom)|units?_of_meas|uom",
    ),
    "status": Role(
        "Status of the result",
        "status result_status error",
        "(result|obs|observation|lab|test|value|record|order|entry)_?(status|state)$|validity|"
        "^(is_?)?(entered_)?(in_)?(error|deleted|cancell?ed|void|voided|withdrawn|retracted|"
        "rejected|storniert|invalid|valid|active)(_flag|_yn|_ind)?$",
    ),
    "specimen": Role("Specimen", "specimen specimen_type sample_type material"),
    "admission": Role(
        "Admission",
        "admission intime in_time admitted admitted_at admit admit_time admittime admission_time "
        "admission_datetime icu_admission icu_in",
        "adm(i|$|_)|^((icu|unit|transfer)_)?in$|arriv|aufnahme|eintritt",
    ),
    "discharge": Role(
        "Discharge",
        "discharge outtime out_time discharged discharged_at dischtime discharge_time "
        "discharge_datetime icu_discharge icu_out unitdischargeoffset",
        "disch|^((icu|unit|transfer)_)?out$|depart|entlass|austritt",
    ),
    "death": Role(
        "Time of death",
        "deathtime death_time time_of_death",
        "death|died|deceased|^dod$|expir|^tod|sterbe",
    ),
    "disposition": Role(
        "How the stay ended",
        "unitdischargestatus disposition discharge_disposition discharge_status icu_outcome",
        "^((icu|unit)_)?(disch[a-z]*_)?(dispo[a-z]*|destination)$|^(icu|unit|disch[a-z]*)_outcome$"
        "|entlass[a-z]*(art|grund)"
        "|^(icu|unit)_(death|died|mortality|expire)|^(died|death)_in_icu|^discharged_to$",
    ),
    "start": Role(
        "Start",
        "start onset starttime start_time event_start event_time onset_time begin",
        "start|onset|begin|^event$|^from$|^von$",
    ),
    "end": Role("End", "end endtime end_time event_end stop", "(^|_)(end|ende|stop)(_|$)|^bis$"),
    "event": Role("Kind of event", "event event_type event_name"),
    "site": Role("Hospital", "site hospital hospital_id hospitalid"),
    "ward": Role(
        "Ward or unit",
        "ward first_careunit careunit location_category department location station unittype",
        "^(care|nursing|icu|hospital)_unit|^(ward|unit|dept|department|location)_(name|type|code)$",
    ),
    "bed": Role("Bed", "bed bett", f"^bed({_ID}|_label$|_name$)"),
    "split": Role("Split", "split"),
}
# In the order in which their patterns are tried.
TIME_ROLES = ("death", "discharge", "admission", "result_time", "end", "start", "time")
# The roles whose cells are the same throughout a stay.
STAY_ROLES = (
    *("stay_id", "patient_id", "admission", "discharge", "death", "disposition"),
    *("site", "ward", "bed", "split"),
)

_USUAL = {name: role.usual.replace("_", "").split() for name, role in ROLES.items()}
_TIME_UNIT = re.compile(r"_(h|hrs?|hours|mins?|minutes|s|secs?|seconds|days|utc|local)$")
_TIME_WORD = re.compile(
    r"(date|timestamp|time|datum|uhrzeit|zeitpunkt|zeit|heure)|(?<![^_])(dt|tm|dttm|dtm|ts)(?![^_])"
)
_FILLER = re.compile(r"(?<![^_])(at|on|of|day|hour)(?![^_])")


def usual_rank(column: str, role: str) -> int | None:
    """Where a column's key stands among the role's usual headers."""
    key = name_key(_TIME_UNIT.sub("", column) if role in TIME_ROLES else column)
    return _USUAL[role].index(key) if key in _USUAL[role] else None


def names_a_time(column: str) -> bool:
    """Whether a column's key says that it holds times, rather than durations or amounts."""
    since = re.search(r"(hours?|minutes|mins|days|seconds)_(since|from|after)|elapsed", column)
    return bool(since or (_TIME_WORD.search(column) and "_to_" not in column))


def time_role(column: str) -> str | None:
    """The role of a column of times, by the words in its key.

    >>> [time_role(key) for key in ("admit_date", "obs_time", "hours_since_admission", "birthdate")]
    ['admission', 'time', 'time', None]
    """
    if re.search("_(since|from|after)_|elapsed", column):
        return "time"
    stem = _FILLER.sub("", _TIME_WORD.sub("", _TIME_UNIT.sub("", column)))
    stem = re.sub("_+", "_", stem).strip("_")
    return next((role for role in TIME_ROLES if re.search(ROLES[role].pattern, stem)), None)
