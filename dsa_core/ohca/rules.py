"""Published stopping rules and ECPR criteria, as a reference. None of them is advice.

For each patient a criterion is 1 if it holds, 0 if not, and ½ where the entries do not settle it.
So "and" is the minimum, and "not" is one minus.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

import numpy as np

from dsa_core.ohca.patients import Flags, Floats, Patients
from dsa_core.ohca.schema import ADULT
from dsa_core.support.storage import Frozen

Status = Literal["met", "not met", "cannot be judged", "does not apply"]
MET, OPEN, NOT_MET, NOT_FOR_THEM = 1.0, 0.5, 0.0, -1.0
_STATUS: dict[float, Status] = {
    MET: "met",
    OPEN: "cannot be judged",
    NOT_MET: "not met",
    NOT_FOR_THEM: "does not apply",
}


def _judged(true: Flags, false: Flags) -> Floats:
    """A criterion's value, from who is known to meet it and to fail it. Failing comes first."""
    return np.select([false, true], [NOT_MET, MET], OPEN)


def _is(p: Patients, name: str, level: str) -> Floats:
    return _judged(p.has(name, level), p.has(name, "no" if level == "yes" else "yes"))


def _shockable(p: Patients) -> Floats:
    name = "prehospital_rhythm"
    return _judged(p.has(name, "shockable"), p.has(name, "pea", "asystole", "non_shockable"))


def _asystole(name: str) -> Callable[[Patients], Floats]:
    """An AED's "non-shockable" may or may not be asystole."""
    return lambda p: _judged(p.has(name, "asystole"), p.has(name, "pea", "shockable"))


def _no_bystander_witness(p: Patients) -> Floats:
    """A witnessed arrest leaves this open, unless the crew is known not to have seen it."""
    by_bystander = p.has("witnessed", "yes") & p.has("ems_witnessed", "no")
    return _judged(p.has("witnessed", "no"), by_bystander)


def _no_ems_witness(p: Patients) -> Floats:
    unseen = p.has("ems_witnessed", "no") | p.has("witnessed", "no")
    return _judged(unseen, p.has("ems_witnessed", "yes"))


def _unwitnessed(p: Patients) -> Floats:
    seen = p.has("witnessed", "yes") | p.has("ems_witnessed", "yes")
    return _judged(p.has("witnessed", "no"), seen)


def _aged_18_to_75(p: Patients) -> Floats:
    return _judged(~np.isnan(p["age"]), (p["age"] < ADULT) | (p["age"] >= 76))


def _short_transfer(p: Patients) -> Floats:
    """The transfer is one part of the time from the call to the ED."""
    short = p.has("transfer_under_30", "yes") | (p["minutes_to_ed"] < 30)
    return _judged(short, p.has("transfer_under_30", "no"))


def _three_shocks(p: Patients) -> Floats:
    never = p.has("prehospital_shock", "no") & p.has("ed_shock", "no")
    restored = p.has("prehospital_rosc", "yes") | p.has("three_shocks", "no")
    return _judged(p.has("three_shocks", "yes"), never | restored)


@dataclass(frozen=True)
class Criterion:
    text: str
    holds: Callable[[Patients], Floats]


# The odds are for patients who arrive in CPR, so this holds unless the entries say otherwise.
_NO_ROSC = Criterion(
    "no return of circulation before arrival",
    lambda p: np.where(p.has("prehospital_rosc", "yes"), NOT_MET, MET),
)
_NO_EMS_WITNESS = Criterion("not witnessed by the crew", _no_ems_witness)
_NO_BYSTANDER_WITNESS = Criterion("not witnessed by a bystander", _no_bystander_witness)
_UNWITNESSED = Criterion("not witnessed", _unwitnessed)
_NO_SHOCK = Criterion("no shock before hospital", lambda p: _is(p, "prehospital_shock", "no"))
_NO_BYSTANDER_CPR = Criterion("no bystander CPR", lambda p: _is(p, "bystander_cpr", "no"))
_NOT_SHOCKABLE = Criterion("first rhythm not shockable", lambda p: 1 - _shockable(p))
_FIELD_ASYSTOLE = Criterion("asystole before hospital", _asystole("prehospital_rhythm"))
_ED_ASYSTOLE = Criterion("asystole in the ED", _asystole("ed_rhythm"))
_LONG_CPR = Criterion("crew’s CPR over 20 min", lambda p: _is(p, "ems_cpr_over_20", "yes"))


@dataclass(frozen=True)
class Rule:
    name: str
    kind: Literal["stopping", "ecpr"]
    source: str
    criteria: tuple[Criterion, ...]

    def outside(self, patients: Patients) -> dict[str, Flags]:
        """Whom the rule was not made for, and why."""
        found = {"after trauma": patients.has("cause", "trauma")}
        if self.kind == "ecpr":
            return found | {"after poisoning": patients.has("cause", "poisoning")}
        return found | {"to children": patients["age"] < ADULT}

    def judge(self, patients: Patients) -> Floats:
        """A rule is met when all of its criteria are, and not met as soon as one is not."""
        verdict = np.min([criterion.holds(patients) for criterion in self.criteria], axis=0)
        return np.where(np.any([*self.outside(patients).values()], axis=0), NOT_FOR_THEM, verdict)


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
        "Yannopoulos et al., Lancet 2020; design in Am Heart J 2020;229:29. The trial’s other "
        "exclusions are not checked here",
        (
            Criterion("age 18 to 75", _aged_18_to_75),
            Criterion("first rhythm VF or pulseless VT", _shockable),
            Criterion("no return of circulation after three shocks", _three_shocks),
            Criterion("fits a LUCAS device", lambda p: _is(p, "fits_cpr_device", "yes")),
            Criterion("transfer under 30 min", _short_transfer),
        ),
    ),
)


class Finding(Frozen):
    rule: str
    kind: str
    status: Status
    criteria: dict[str, Status]
    source: str
    # Why the rule does not apply.
    reason: str = ""


def check_rules(patient: Patients) -> list[Finding]:
    """What each published rule makes of one patient.

    Args:
        patient: From `patient_from`.
    """
    findings = []
    for rule in RULES:
        outside = " or ".join(why for why, who in rule.outside(patient).items() if who[0])
        criteria = {each.text: _STATUS[each.holds(patient)[0]] for each in rule.criteria}
        findings.append(
            Finding(
                rule=rule.name,
                kind=rule.kind,
                status=_STATUS[rule.judge(patient)[0]],
                criteria={} if outside else criteria,
                source=rule.source,
                reason=f"It does not apply {outside}." if outside else "",
            )
        )
    return findings
