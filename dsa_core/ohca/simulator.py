"""A simulated registry, drawn from the fitted population, whose true probabilities are known.

This module adds what the group counts say nothing of: minutes past 30, the neurological outcome,
and the effects of place, bystander CPR and a shock before hospital. All of that is assumed.
"""

from enum import IntEnum
from itertools import product

import numpy as np
from scipy.special import expit

from dsa_core.ohca import published
from dsa_core.ohca.case_mix import BYSTANDER_CPR, SHOCKED, draw_arrivals
from dsa_core.ohca.groups import LAST_MINUTE
from dsa_core.ohca.patients import Flags, Floats, Indices, Patients, code
from dsa_core.ohca.population import Columns, Population
from dsa_core.ohca.schema import HISTORIES, MINUTES, UNKNOWN, Outcome
from dsa_core.ohca.store import default_population

_LONGEST_CPR = 90
_PERIODS = ((30, _LONGEST_CPR), (20, 30), (10, 20), (0, 10))
_AT_ONCE = 15_000
_ALL_MINUTES = np.arange(_LONGEST_CPR)
# The hazards that CPR ends after minute 30, for survivors and for the others. Their difference
# lowers the odds of survival by 3% a minute.
_LATE_HAZARDS = (0.085, 0.055)
# The log odds that a survivor whose effects are all zero does well, by the minute that CPR ended.
_DOES_WELL = np.interp(_ALL_MINUTES, [0, 30, 90], [-3.0, -2.8, -4.5])
_PUBLIC_SHARE = 0.165


class _Ending(IntEnum):
    DOES_WELL = 0
    SURVIVES_POORLY = 1
    DIES = 2


def _assumed_effects(patients: Patients) -> Floats:
    """On the log odds of survival. Each averages zero, so that the fitted rates stand."""
    shocked = np.where(patients.has("prehospital_rhythm", "shockable"), *SHOCKED)
    helped = patients.has("bystander_cpr", "yes") - BYSTANDER_CPR
    return (
        0.19 * (patients.has("place", "public") - _PUBLIC_SHARE)
        + 0.15 * patients.has("witnessed", "yes") * helped
        + 0.15 * (patients.has("prehospital_shock", "yes") - shocked)
    )


def _brain(patients: Patients) -> Floats:
    """The assumed effects on a survivor's log odds of doing well."""
    return (
        np.interp(patients["age"], [30, 40, 60, 70, 90], [0.95, 0.9, 0.45, 0, -0.85])
        + np.interp(patients["minutes_to_ed"], [7, 20, 30, 60], [0.7, 0.5, 0, -0.25])
        + 1.8 * patients.has("prehospital_rhythm", "shockable")
        + 1.0 * patients.has("ed_rhythm", "shockable")
        + 0.7 * patients.has("witnessed", "yes")
        - 0.8 * patients.has("cause", "non_cardiac")
    )


def _ending_chances(population: Population, patients: Patients) -> Floats:
    """The chance that CPR ends in each way in each minute: `_Ending` × minutes × patients."""
    arrival, *hazards = population.course(Columns.of(patients))
    chance, ends = expit(arrival + _assumed_effects(patients)), []
    for cumulative, late in zip(hazards, _LATE_HAZARDS, strict=True):
        until_counted = cumulative.T[np.minimum(_ALL_MINUTES, LAST_MINUTE)]
        since = late * np.maximum(_ALL_MINUTES - LAST_MINUTE, 0)[:, None]
        ends.append(-np.diff(np.exp(-until_counted - since), axis=0, append=0))
    survives, well = chance * ends[0], expit(_DOES_WELL[:, None] + _brain(patients))
    return np.array([survives * well, survives * (1 - well), (1 - chance) * ends[1]])


def true_probabilities(
    patients: Patients, population: Population | None = None
) -> dict[Outcome, Floats]:
    """Each simulated patient's chance of each outcome if still in CPR, patients × minutes."""
    population, parts = population or default_population(), []
    for first in range(0, len(patients), _AT_ONCE):
        chances = _ending_chances(population, patients.take(slice(first, first + _AT_ONCE)))
        ahead = np.cumsum(chances[:, ::-1], axis=1)[:, ::-1][:, MINUTES]
        parts.append(ahead[: _Ending.DIES] / ahead.sum(axis=0))
    well, poorly = np.concatenate(parts, axis=2)
    return {"survival": (well + poorly).T, "good_outcome": well.T}


def simulate(count: int, seed: int, population: Population | None = None) -> Patients:
    """Adults whom the paper would include, spread over its years as its own patients were.

    Args:
        count: How many.
        seed: The same seed gives the same patients.
        population: By default, the one that the default model was fitted with.
    """
    population, rng = population or default_population(), np.random.default_rng(seed)
    patients = draw_arrivals(population, count, rng)
    last_training = count * published.TRAINING_PATIENTS / published.PATIENTS
    span = [published.FIRST_YEAR, published.TEST_YEAR]
    year = np.floor(np.interp(np.arange(count) + 0.5, [0, last_training], span))
    ending, minute = np.empty((2, count), np.intp)
    for each in np.unique(year):
        members = np.flatnonzero(year == each)
        for rows in np.array_split(members, len(members) // _AT_ONCE + 1):
            chances = _ending_chances(population, patients.take(rows))
            ending[rows], minute[rows] = _draw(chances, each == published.TEST_YEAR, rng)
    patients = patients.replace(
        year=year,
        cpr_minutes=(minute + rng.integers(1, 10, count) / 10).round(1),
        survival=_yes(ending != _Ending.DIES),
        good_outcome=_yes(ending == _Ending.DOES_WELL),
        simulated=_yes(np.ones(count, bool)),
        prehospital_rosc=_yes(np.zeros(count, bool)),
    )
    return _recorded_afterwards(patients, rng)


def _draw(chances: Floats, by_risk: bool, rng: np.random.Generator) -> tuple[Indices, Indices]:
    """Each patient's ending and its minute, by systematic sampling, the rarest endings first.

    Every patient keeps their own chances, but totals stay near their expectation whatever the seed.
    Sorting `by_risk` first steadies the AUROC too. Only the test year is sorted, since in training
    years that would make the truth easier to learn than it is.
    """
    count = chances.shape[-1]
    ending, minute = np.full(count, _Ending.DIES), np.full(count, -1)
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


def _recorded_afterwards(patients: Patients, rng: np.random.Generator) -> Patients:
    """Add what a registrar writes down later, which carries a trace of how things went."""
    count = len(patients)
    shock_chance = expit(
        -2.3
        + 0.03 * patients["cpr_minutes"]
        + 0.3 * patients.has("survival", "yes")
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
