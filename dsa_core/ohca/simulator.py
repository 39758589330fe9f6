"""A simulated registry with the published patient mix, whose true probabilities are known.

Each minute of CPR ends in one of three ways: circulation returns, the team stops, or CPR goes on.
Only a patient whose circulation returns can survive, and only a survivor can do well.
"""

from dataclasses import dataclass
from enum import IntEnum
from itertools import product

import numpy as np
from scipy.special import expit

from dsa_core.ohca import published
from dsa_core.ohca.case_mix import draw_arrivals
from dsa_core.ohca.patients import Flags, Floats, Indices, Patients, code
from dsa_core.ohca.schema import (
    HISTORIES,
    MINUTES,
    UNKNOWN,
    Outcome,
)

_LONGEST_CPR = 90
_PERIODS = ((30, _LONGEST_CPR), (20, 30), (10, 20), (0, 10))
_DRAWN_AT_ONCE = 15_000

# Log odds by minute for a patient whose effects are all zero, joined by straight lines. Up to
# minute 30 they are fitted to the published cohort, where stopping leaps at minute 20. Later
# values are assumptions.
_RETURN = {0: -7.67, 1: -6.01, 2: -5.52, 5: -4.35}
_RETURN |= {10: -4.53, 15: -4.88, 19: -5.56, 30: -5.7, 90: -6.7}
_STOP = {0: -9.0}
_STOP |= {10: -5.32, 19: -5.19, 20: -2.45, 21: -3.08, 29: -3.2, 30: -2.4, 31: -2.9, 90: -2.6}
_SURVIVE = {0: -1.83, 5: -3.29, 10: -3.37, 20: -3.34, 30: -1.95, 90: -2.95}
_GOOD = {0: -3.07, 30: -2.5, 90: -3.5}


class _Ending(IntEnum):
    DOES_WELL = 0
    SURVIVES_POORLY = 1
    DIES_AFTER_RETURN = 2
    TEAM_STOPS = 3


@dataclass(frozen=True)
class _Chances:
    """For each patient, in one minute of CPR."""

    circulation_returns: Floats
    team_stops_otherwise: Floats
    survives_return: Floats
    survivor_does_well: Floats


class _Course:
    """How each patient's resuscitation may go, from what is known at the door."""

    def __init__(self, patients: Patients) -> None:
        age, delay = patients["age"], patients["minutes_to_ed"]
        shockable = patients.has("prehospital_rhythm", "shockable")
        still_shockable = patients.has("ed_rhythm", "shockable")
        witnessed = patients.has("witnessed", "yes")
        youth = np.interp(
            age, [20, 40, 50, 60, 70, 80, 90], [0.8, 0.74, 0.58, 0.37, 0, -0.37, -0.71]
        )
        speed = np.interp(delay, [10, 15, 20, 25, 30, 40, 60], [1.14, 1.0, 0.8, 0.3, 0, -0.3, -0.4])
        self.viability = (
            youth
            + speed
            + 0.90 * shockable
            + 0.51 * patients.has("prehospital_rhythm", "pea")
            + 0.98 * still_shockable
            + 0.68 * patients.has("ed_rhythm", "pea")
            + 0.40 * patients.has("ed_rhythm", UNKNOWN)
            + 0.55 * witnessed
            + 0.19 * patients.has("place", "public")
            + 0.15 * (witnessed & patients.has("bystander_cpr", "yes"))
            + 0.15 * patients.has("prehospital_shock", "yes")
        )
        self.brain = 1.2 * youth + 0.6 * speed + 1.7 * shockable + 1.0 * still_shockable
        self.brain += 0.7 * witnessed - 0.8 * patients.has("cause", "non_cardiac")
        # Teams go on for longer with the young and with a rhythm that they can shock.
        self.persistence = 0.3 * (youth + (shockable | still_shockable) + 0.3 * witnessed)

    def chances(self, minute: int) -> _Chances:
        def base(knots: dict[int, float]) -> float:
            return float(np.interp(minute, list(knots), list(knots.values())))

        # What was known at the door says less as the minutes pass.
        viability = self.viability * np.interp(minute, [0, 30], [1, 0.62])
        stops = expit(base(_STOP) - self.persistence)
        return _Chances(
            expit(base(_RETURN) + 0.54 * viability),
            stops if minute < _LONGEST_CPR - 1 else np.ones_like(stops),
            expit(base(_SURVIVE) + 1.2 * viability),
            expit(base(_GOOD) + 1.04 * self.brain),
        )


def true_probabilities(patients: Patients) -> dict[Outcome, Floats]:
    """Each simulated patient's chance of each outcome if still in CPR, patients × minutes."""
    course = _Course(patients)
    curves = np.empty((len(MINUTES), 2, len(patients)))
    ahead = np.zeros((2, len(patients)))
    for minute in reversed(range(_LONGEST_CPR)):
        now = course.chances(minute)
        survives = now.circulation_returns * now.survives_return
        goes_on = (1 - now.circulation_returns) * (1 - now.team_stops_otherwise)
        ahead = np.array([survives, survives * now.survivor_does_well]) + goes_on * ahead
        if minute in MINUTES:
            curves[minute] = ahead
    return {"survival": curves[:, 0].T, "good_outcome": curves[:, 1].T}


def simulate(count: int, seed: int) -> Patients:
    """Patients whom the paper would include, spread over its years as its own were."""
    rng = np.random.default_rng(seed)
    patients = draw_arrivals(count, rng)
    last_training = count * published.TRAINING_PATIENTS / published.PATIENTS
    span = [published.FIRST_YEAR, published.TEST_YEAR]
    year = np.floor(np.interp(np.arange(count) + 0.5, [0, last_training], span))
    ending, minute = np.empty((2, count), np.intp)
    for each in np.unique(year):
        members = np.flatnonzero(year == each)
        for rows in np.array_split(members, len(members) // _DRAWN_AT_ONCE + 1):
            chances = _ending_chances(_Course(patients.take(rows)))
            ending[rows], minute[rows] = _draw(chances, each == published.TEST_YEAR, rng)
    patients = patients.replace(
        year=year,
        cpr_minutes=(minute + rng.integers(1, 10, count) / 10).round(1),
        survival=_yes(ending <= _Ending.SURVIVES_POORLY),
        good_outcome=_yes(ending == _Ending.DOES_WELL),
        simulated=_yes(np.ones(count, bool)),
        prehospital_rosc=_yes(np.zeros(count, bool)),
    )
    return _recorded_afterwards(patients, ending != _Ending.TEAM_STOPS, rng)


def _ending_chances(course: _Course) -> Floats:
    """The chance that CPR ends in each way in each minute: `_Ending` × minutes × patients."""
    in_cpr, minutes = np.ones_like(course.viability), []
    for minute in range(_LONGEST_CPR):
        now = course.chances(minute)
        returns = in_cpr * now.circulation_returns
        survives = returns * now.survives_return
        does_well = survives * now.survivor_does_well
        stops = (in_cpr - returns) * now.team_stops_otherwise
        minutes.append([does_well, survives - does_well, returns - survives, stops])
        in_cpr = in_cpr - returns - stops
    return np.array(minutes).swapaxes(0, 1)


def _draw(chances: Floats, by_risk: bool, rng: np.random.Generator) -> tuple[Indices, Indices]:
    """Each patient's ending and its minute, by systematic sampling, the rarest endings first.

    Every patient keeps their own chances, but totals stay near their expectation whatever the seed.
    Lined up `by_risk`, so does an AUROC that rests on twenty outcomes. That is for the test year
    only: in training years it would make the truth easier to learn than it is.
    """
    count = chances.shape[-1]
    ending, minute = np.full(count, _Ending.TEAM_STOPS), np.full(count, -1)
    chance_left = np.ones(count)
    for way, (first, stop) in product(_Ending, _PERIODS):
        by_then = np.cumsum(chances[way, first:stop], axis=0)
        chance = np.minimum(by_then[-1] / np.maximum(chance_left, 1e-12), 1) * (minute < 0)
        order = np.argsort(chance) if by_risk else np.arange(count)
        marks = np.floor(np.cumsum(np.append(rng.random(), chance[order])))
        chosen = order[np.diff(marks) > 0]
        point = rng.random(len(chosen)) * by_then[-1, chosen]
        ending[chosen], minute[chosen] = way, first + np.sum(by_then[:, chosen] < point, axis=0)
        chance_left -= by_then[-1]
    return ending, np.maximum(minute, 0)


def _yes(flags: Flags) -> Floats:
    return np.where(flags, code("survival", "yes"), code("survival", "no"))


def _recorded_afterwards(patients: Patients, returned: Flags, rng: np.random.Generator) -> Patients:
    """Add what a registrar writes down later, which carries a trace of how things went."""
    count = len(patients)
    shock_chance = expit(
        -2.3
        + 0.03 * patients["cpr_minutes"]
        + 0.3 * returned
        + 1.2 * patients.has("prehospital_shock", "yes")
    )
    ed_shock = patients.has("ed_rhythm", "shockable") | (rng.random(count) < shock_chance)
    first_shock = np.select(
        [patients.has("prehospital_shock", "yes"), ed_shock],
        [code("first_shock_place", "prehospital"), code("first_shock_place", "ed")],
        code("first_shock_place", "none"),
    )
    no_history = rng.random(count) < 0.48 - 0.1 * patients.has("survival", "yes")
    histories = {
        field.name: np.where(no_history, code(field.name, UNKNOWN), patients[field.name])
        for field in HISTORIES
    }
    return patients.replace(ed_shock=_yes(ed_shock), first_shock_place=first_shock, **histories)
