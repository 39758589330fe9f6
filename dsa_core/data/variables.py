"""The vocabulary that every source is translated into, so that models travel between them."""

from typing import NamedTuple


class Variable(NamedTuple):
    """A value outside `low` to `high`, in `unit`, cannot be true and is treated as missing."""

    label: str
    unit: str
    low: float
    high: float
    # Describes the patient or the admission, and is recorded once.
    static: bool = False


VARIABLES = {
    "heart_rate": Variable("Heart rate", "/min", 10, 300),
    "map": Variable("Mean arterial pressure", "mmHg", 10, 300),
    "sbp": Variable("Systolic pressure", "mmHg", 20, 300),
    "dbp": Variable("Diastolic pressure", "mmHg", 5, 300),
    "resp_rate": Variable("Respiratory rate", "/min", 1, 100),
    "spo2": Variable("Pulse oximetry", "%", 20, 100),
    "temperature": Variable("Temperature", "°C", 20, 45),
    "etco2": Variable("End-tidal CO₂", "mmHg", 5, 100),
    "gcs": Variable("Glasgow coma scale", "points", 3, 15),
    "urine": Variable("Urine output", "mL", 0, 5000),
    "ventilated": Variable("Invasive ventilation", "yes = 1", 0, 1),
    "vasopressor": Variable("Vasopressor running", "yes = 1", 0, 1),
    "fio2": Variable("Inspired oxygen", "fraction", 0.2, 1),
    "ph": Variable("pH", "", 6.3, 8),
    "paco2": Variable("PaCO₂", "mmHg", 5, 200),
    "pao2": Variable("PaO₂", "mmHg", 10, 800),
    "sao2": Variable("Blood gas oxygen saturation", "%", 10, 100),
    "base_excess": Variable("Base excess", "mmol/L", -45, 50),
    "bicarbonate": Variable("Bicarbonate", "mmol/L", 2, 60),
    "lactate": Variable("Lactate", "mmol/L", 0.1, 40),
    "sodium": Variable("Sodium", "mmol/L", 90, 200),
    "potassium": Variable("Potassium", "mmol/L", 1, 12),
    "chloride": Variable("Chloride", "mmol/L", 50, 160),
    "calcium": Variable("Total calcium", "mg/dL", 2, 25),
    "ionised_calcium": Variable("Ionised calcium", "mmol/L", 0.3, 3),
    "magnesium": Variable("Magnesium", "mg/dL", 0.2, 12),
    "phosphate": Variable("Phosphate", "mg/dL", 0.1, 25),
    "glucose": Variable("Glucose", "mg/dL", 10, 2000),
    "bun": Variable("Urea nitrogen", "mg/dL", 1, 300),
    "creatinine": Variable("Creatinine", "mg/dL", 0.1, 40),
    "albumin": Variable("Albumin", "g/dL", 0.5, 7),
    "bilirubin": Variable("Total bilirubin", "mg/dL", 0, 90),
    "direct_bilirubin": Variable("Direct bilirubin", "mg/dL", 0, 60),
    "ast": Variable("AST", "U/L", 1, 40_000),
    "alt": Variable("ALT", "U/L", 1, 40_000),
    "alkaline_phosphatase": Variable("Alkaline phosphatase", "U/L", 1, 6000),
    "troponin_i": Variable("Troponin I", "ng/mL", 0, 1000),
    "troponin_t": Variable("Troponin T", "ng/mL", 0, 100),
    "haematocrit": Variable("Haematocrit", "%", 5, 80),
    "haemoglobin": Variable("Haemoglobin", "g/dL", 1.5, 26),
    "wbc": Variable("White cells", "10⁹/L", 0, 600),
    "platelets": Variable("Platelets", "10⁹/L", 1, 2500),
    "ptt": Variable("Partial thromboplastin time", "s", 10, 250),
    "fibrinogen": Variable("Fibrinogen", "mg/dL", 20, 2000),
    "age": Variable("Age", "years", 0, 120, static=True),
    "male": Variable("Sex", "male = 1", 0, 1, static=True),
    "surgical_icu": Variable("Surgical unit", "yes = 1", 0, 1, static=True),
    "hours_before_icu": Variable("Time in hospital before the ICU", "h", 0, 20_000, static=True),
}


def variable_named(name: str) -> Variable:
    """A variable outside the vocabulary has no unit, and any value is possible."""
    return VARIABLES.get(name) or Variable(name, "", -1e38, 1e38)


def label_of(name: str) -> str:
    return variable_named(name).label


def unit_of(name: str) -> str:
    return variable_named(name).unit
