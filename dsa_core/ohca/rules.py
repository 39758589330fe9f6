"""Published stopping rules and ECPR criteria, as a reference. None of them is advice.

A criterion is True, False, or None where the entries do not settle it.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

import numpy as np

from dsa_core.ohca.patients import Patients
from dsa_core.support.storage import Frozen

Answer = bool | None
Status = Literal["met", "not met", "cannot be judged"]


def _among(patient: Patients, name: str, true: tuple[str, ...], false: tuple[str, ...]) -> Answer:
    return True if patient.has(name, *true)[0] else False if patient.has(name, *false)[0] else None


def _is(patient: Patients, name: str, level: str) -> Answer:
    return _among(patient, name, (level,), ("no" if level == "yes" else "yes",))


def _both(*answers: Answer) -> Answer:
    return False if False in answers else None if None in answers else True


def _not(answer: Answer) -> Answer:
    return None if answer is None else not answer


def _shockable(patient: Patients) -> Answer:
    return _among(
        patient, "prehospital_rhythm", ("shockable",), ("pea", "asystole", "non_shockable")
    )


def _asystole(name: str) -> Callable[[Patients], Answer]:
    """An AED's "non-shockable" may or may not be asystole."""
    return lambda patient: _among(patient, name, ("asystole",), ("pea", "shockable"))


def _no_bystander_witness(patient: Patients) -> Answer:
    """A witnessed arrest leaves this open, unless the crew is known not to have seen it."""
    if _is(patient, "witnessed", "no"):
        return True
    by_bystander = _both(_is(patient, "witnessed", "yes"), _is(patient, "ems_witnessed", "no"))
    return False if by_bystander else None


def _no_ems_witness(patient: Patients) -> Answer:
    stated = _is(patient, "ems_witnessed", "no")
    return True if stated is None and _is(patient, "witnessed", "no") else stated


def _aged_18_to_75(patient: Patients) -> Answer:
    age = patient["age"][0]
    return None if np.isnan(age) else bool(18 <= age < 76)


def _short_transfer(patient: Patients) -> Answer:
    """The transfer is one part of the time from the call to the ED."""
    return True if patient["minutes_to_ed"][0] < 30 else _is(patient, "transfer_under_30", "yes")


def _three_shocks(patient: Patients) -> Answer:
    never = _both(_is(patient, "prehospital_shock", "no"), _is(patient, "ed_shock", "no"))
    return False if never else _is(patient, "three_shocks", "yes")


@dataclass(frozen=True)
class Criterion:
    text: str
    holds: Callable[[Patients], Answer]


# The odds are for patients who arrive in CPR, so this holds unless the entries say otherwise.
_NO_ROSC = Criterion(
    "no return of circulation before arrival", lambda p: not p.has("prehospital_rosc", "yes")[0]
)
_NO_EMS_WITNESS = Criterion("not witnessed by the crew", _no_ems_witness)
_NO_BYSTANDER_WITNESS = Criterion("not witnessed by a bystander", _no_bystander_witness)
_UNWITNESSED = Criterion(
    "not witnessed",
    lambda p: False if _is(p, "ems_witnessed", "yes") else _is(p, "witnessed", "no"),
)
_NO_SHOCK = Criterion("no shock before hospital", lambda p: _is(p, "prehospital_shock", "no"))
_NO_BYSTANDER_CPR = Criterion("no bystander CPR", lambda p: _is(p, "bystander_cpr", "no"))
_NOT_SHOCKABLE = Criterion("first rhythm not shockable", lambda p: _not(_shockable(p)))
_FIELD_ASYSTOLE = Criterion("asystole before hospital", _asystole("prehospital_rhythm"))
_ED_ASYSTOLE = Criterion("asystole in the ED", _asystole("ed_rhythm"))
_LONG_CPR = Criterion("crew’s CPR over 20 min", lambda p: _is(p, "ems_cpr_over_20", "yes"))


@dataclass(frozen=True)
class Rule:
    name: str
    kind: Literal["stopping", "ecpr"]
    source: str
    criteria: tuple[Criterion, ...]


_KOCARC = "KoCARC, synapse.koreamed.org/articles/1121879"
RULES = (
    Rule(
        "BLS (universal)",
        "stopping",
        "Morrison et al., N Engl J Med 2006, doi:10.1056/NEJMoa052620. A rule for the field: in "
        "Seoul, 4.1% of the patients who met it survived (PMC4278016)",
        (_NO_EMS_WITNESS, _NO_SHOCK, _NO_ROSC),
    ),
    Rule(
        "ALS",
        "stopping",
        f"A rule for the field, as listed by {_KOCARC}",
        (_UNWITNESSED, _NO_BYSTANDER_CPR, _NO_SHOCK, _NO_ROSC),
    ),
    Rule(
        "Goto",
        "stopping",
        "Goto et al., Crit Care 2013;17:R235",
        (_NO_BYSTANDER_WITNESS, _NOT_SHOCKABLE, _NO_ROSC),
    ),
    Rule(
        "Modified Goto",
        "stopping",
        "Crit Care 2022, doi:10.1186/s13054-022-03999-x",
        (_NO_BYSTANDER_WITNESS, _FIELD_ASYSTOLE, _LONG_CPR, _NO_ROSC),
    ),
    Rule(
        "SOS-KANTO",
        "stopping",
        f"J Emerg Med 2017;53:345, as listed by {_KOCARC}",
        (_NO_BYSTANDER_WITNESS, _FIELD_ASYSTOLE, _ED_ASYSTOLE),
    ),
    Rule("KoCARC model 1", "stopping", _KOCARC, (_NO_BYSTANDER_WITNESS, _FIELD_ASYSTOLE, _NO_ROSC)),
    Rule("KoCARC model 2", "stopping", _KOCARC, (_NO_BYSTANDER_WITNESS, _ED_ASYSTOLE, _NO_ROSC)),
    Rule(
        "ARREST trial (ECPR)",
        "ecpr",
        "Yannopoulos et al., Lancet 2020; design in Am Heart J 2020;229:29. The trial’s exclusions "
        "are not checked here",
        (
            Criterion("age 18 to 75", _aged_18_to_75),
            Criterion("first rhythm VF or pulseless VT", _shockable),
            Criterion("no return of circulation after three shocks", _three_shocks),
            Criterion("fits a LUCAS device", lambda p: _is(p, "fits_cpr_device", "yes")),
            Criterion("transfer under 30 min", _short_transfer),
        ),
    ),
)
_STATUS: dict[Answer, Status] = {True: "met", False: "not met", None: "cannot be judged"}


class Finding(Frozen):
    rule: str
    kind: str
    status: Status
    criteria: dict[str, Status]
    source: str


def check_rules(patient: Patients) -> list[Finding]:
    """A rule is met when all of its criteria are, and not met as soon as one is not."""
    findings = []
    for rule in RULES:
        answers = {criterion.text: criterion.holds(patient) for criterion in rule.criteria}
        findings.append(
            Finding(
                rule=rule.name,
                kind=rule.kind,
                status=_STATUS[_both(*answers.values())],
                criteria={text: _STATUS[answer] for text, answer in answers.items()},
                source=rule.source,
            )
        )
    return findings
