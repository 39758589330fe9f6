"""The fields of an arrest. The reader, the form and the models all follow this one list."""

import re
import unicodedata
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np

from dsa_core.ohca import spellings as spelt

# Minutes of CPR in the emergency department. Each has a model for each outcome.
MINUTES = np.arange(61)

Outcome = Literal["survival", "good_outcome"]
OUTCOMES: dict[Outcome, str] = {
    "survival": "Survival to discharge",
    "good_outcome": "Good neurological outcome",
}
SHORT_OUTCOMES: dict[Outcome, str] = {"survival": "Survival", "good_outcome": "Good outcome"}
CURVE_COLUMNS = [f"{outcome}_{minute}" for outcome in OUTCOMES for minute in MINUTES]
UNKNOWN = "unknown"
ADULT = 18
# The outcomes of a smaller group say little, and could point to a person.
SMALLEST_GROUP = 10


def plain_key(text: object) -> str:
    """A name or level without its case, spacing and punctuation.

    >>> plain_key(" Non-shockable "), plain_key("-1")
    ('nonshockable', '-1')
    """
    text = unicodedata.normalize("NFKC", str(text)).strip().casefold()
    # A sign and a decimal point count, and so does a cell of nothing but punctuation.
    return re.sub(r"(?!^-\d|\.\d)[\W_]", "", text) or text


def in_sentence(label: str) -> str:
    """A label as it stands inside a sentence.

    >>> in_sentence("No CPR in the ED")
    'no CPR in the ED'
    """
    return label[0].lower() + label[1:]


@dataclass(frozen=True, eq=False)
class Number:
    name: str
    label: str
    unit: str
    highest: float
    # Values that the form offers as buttons, and where the pooled model may bend.
    presets: tuple[int, ...] = ()
    aliases: tuple[str, ...] = ()

    @property
    def accepted(self) -> str:
        return f"a number from 0 to {self.highest:g} ({self.unit})"

    def describe(self, value: float) -> str:
        return f"{value:g} {self.unit}"


@dataclass(frozen=True, eq=False)
class Choice:
    """A field with levels. A value is a level's position, and the last level is "unknown"."""

    name: str
    label: str
    known: spelt.Levels
    aliases: tuple[str, ...] = ()
    # Valid codes that do not settle this field.
    unsettled: str = ""

    @cached_property
    def levels(self) -> tuple[str, ...]:
        return (*self.known, UNKNOWN)

    @cached_property
    def codes(self) -> dict[str, float]:
        """The value of every accepted spelling, by its `plain_key`."""
        spellings = [f"{level}|{label}|{more}" for level, (label, more) in self.known.items()]
        codes = {
            plain_key(spelling): float(code)
            for code, group in enumerate(
                [*spellings, f"{UNKNOWN}|{spelt.UNKNOWN}|{self.unsettled}"]
            )
            for spelling in group.split("|")
        }
        return codes | {plain_key(spelling): np.nan for spelling in spelt.EMPTY.split("|")}

    @property
    def accepted(self) -> str:
        """Each level, with its first other spellings."""
        shown = []
        for level, (_, more) in self.known.items():
            others = ", ".join(filter(None, more.split("|")[:4]))
            shown.append(f"{level} ({others})" if others else level)
        return f"one of {', '.join(shown)} or {UNKNOWN}"

    def describe(self, value: float) -> str:
        level = self.levels[int(value)]
        return self.known[level][0] if level in self.known else "Unknown"


Field = Number | Choice


def _yes_no(name: str, label: str, *aliases: str) -> Choice:
    return Choice(name, label, spelt.yes_no(), aliases)


AGE = Number("age", "Age", "years", 120, (30, 40, 50, 60, 70, 80, 90), ("age_years", "ePatient.15"))
MINUTES_TO_ED = Number(
    "minutes_to_ed", "Ambulance call to ED", "min", 720, (10, 15, 20, 25, 30, 40, 60)
)
KEY_PREDICTORS: tuple[Field, ...] = (
    Choice(
        "prehospital_rhythm",
        "First rhythm before hospital",
        spelt.RHYTHM,
        ("first_monitored_rhythm", "eArrest.11"),
    ),
    Choice(
        "ed_rhythm", "First rhythm in the ED", spelt.RHYTHM, ("eArrest.17",), spelt.NO_ARREST_RHYTHM
    ),
    Choice("witnessed", "Witnessed", spelt.WITNESSED, ("arrest_witness_status", "eArrest.04")),
    AGE,
    MINUTES_TO_ED,
)
CIRCUMSTANCES: tuple[Field, ...] = (
    Choice(
        "prehospital_shock",
        "Shock before hospital",
        spelt.SHOCK,
        ("eArrest.07",),
        spelt.NO_BYSTANDER_SHOCK,
    ),
    Choice(
        "bystander_cpr",
        "Bystander CPR",
        spelt.BYSTANDER_CPR,
        ("initiated_cpr", "eArrest.20", "eArrest.05"),
    ),
    Choice("sex", "Sex", spelt.SEX, ("ePatient.25", "gender", "ePatient.13"), spelt.OTHER_SEX),
    Choice("place", "Place", spelt.PLACE, ("location_type",)),
    Choice("cause", "Cause", spelt.CAUSE, ("presumed_cardiac_arrest_etiology", "eArrest.02")),
    Choice("prehospital_cpr", "Any CPR before hospital", spelt.PREHOSPITAL_CPR, ("eArrest.03",)),
    Choice("activity", "Activity", spelt.ACTIVITY),
)
# Registries learn a history from those who live to be admitted, so "unknown" hints at a death.
HISTORIES: tuple[Choice, ...] = (
    _yes_no("hypertension", "Hypertension"),
    _yes_no("diabetes", "Diabetes"),
    _yes_no("heart_disease", "Heart disease"),
    _yes_no("renal_disease", "Kidney disease"),
    _yes_no("respiratory_disease", "Lung disease"),
    _yes_no("stroke", "Stroke"),
    _yes_no("dyslipidemia", "Dyslipidaemia", "dyslipidaemia"),
)
# Recorded once the resuscitation is over: the shock may come after the minute that is asked about.
AFTER_THE_FACT: tuple[Field, ...] = (
    Choice("ed_shock", "Shock in the ED", spelt.SHOCK),
    Choice("first_shock_place", "First shock", spelt.SHOCK_PLACE),
)
PREDICTORS = (*KEY_PREDICTORS, *CIRCUMSTANCES, *HISTORIES, *AFTER_THE_FACT)

ROSC = Choice(
    "prehospital_rosc", "Circulation restored before arrival", spelt.ROSC, ("eArrest.12",)
)
# No model sees these. The published rules ask for them.
RULE_FIELDS: tuple[Field, ...] = (
    Choice(
        "ems_witnessed", "Witnessed by the crew", spelt.EMS_WITNESSED, ("eArrest.01",), "3001001"
    ),
    _yes_no("ems_cpr_over_20", "Crew’s CPR over 20 min"),
    _yes_no("three_shocks", "Three shocks without effect"),
    _yes_no("transfer_under_30", "Transfer under 30 min"),
    _yes_no("fits_cpr_device", "Fits a LUCAS device"),
)
PATIENT_FIELDS = (*PREDICTORS, ROSC, *RULE_FIELDS)

COURSE: tuple[Field, ...] = (
    Number("year", "Year", "calendar year", 2200),
    Number("cpr_minutes", "CPR in the ED", "min", 720),
    Choice("survival", OUTCOMES["survival"], spelt.SURVIVED, ("survived", "hospital_outcome")),
    Choice("good_outcome", OUTCOMES["good_outcome"], spelt.GOOD_OUTCOME),
)
CPC = Choice(
    "cpc", "Cerebral Performance Category", spelt.CPC, ("neurological_outcome", "eArrest.13")
)
AGE_UNIT = Choice("age_unit", "Unit of age", spelt.AGE_UNIT, ("age_modifier", "ePatient.16"))
ED_CPR = Choice("ed_cpr", "CPR in the ED", spelt.ED_CPR, ("eArrest.18",), spelt.HANDED_ON)
SIMULATED = _yes_no("simulated", "Simulated")
REGISTRY_FIELDS = (*PATIENT_FIELDS, *COURSE, CPC, AGE_UNIT, ED_CPR, SIMULATED)

FIELDS: dict[str, Field] = {field.name: field for field in REGISTRY_FIELDS}
CHOICES = {name: field for name, field in FIELDS.items() if isinstance(field, Choice)}
