"""A population of arrests, in a form that can be fitted to group counts and drawn from.

It has three parts: who arrives, who survives, and how long CPR lasts for those who survive and for
those who die. By Bayes' rule, a patient who is still in CPR at minute t has the log odds

    arrival's log odds − survivors' cumulative hazard(t) + the others' cumulative hazard(t).
"""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cache, reduce
from itertools import product

import numpy as np
from scipy import sparse

from dsa_core.ohca.encoding import COARSE_KNOTS, PAIRS
from dsa_core.ohca.groups import LAST_MINUTE, LEVELS
from dsa_core.ohca.patients import Floats, Patients, code

# The first whole value of each band of the case mix, and the end of the last.
BANDS = {
    "age": np.array(
        [0, 6, 18, 28, 34, 40, 46, 54, 57, 60, 63, 68, 75, 78, 81, 85, 89, 93, 98, 105]
    ),
    "minutes_to_ed": np.array(
        [1, 2, 4, 7, 11, 15, 19, 22, 24, 28, 30, 35, 40, 46, 58, 80, 130, 180, 300, 545, 721]
    ),
}
# Where the effects of a number may bend. They are flat beyond the ends.
KNOTS: dict[str, list[float]] = {
    "age": [30, 40, 50, 60, 70, 80, 90],
    "minutes_to_ed": [7, 15, 20, 25, 30, 40, 60, 120],
}
# A hazard has effects of its own at these minutes, and blends them in between.
PERIODS = [0, 10, 20, 30]
BLEND = np.array([np.interp(range(LAST_MINUTE), PERIODS, unit) for unit in np.eye(len(PERIODS))]).T

# A term is a product of factors. Each has the prior standard deviation of its weights.
Terms = Mapping[tuple[str, ...], float]
_AGE, _DELAY, _FIELD, _ED = "age", "minutes_to_ed", "prehospital_rhythm", "ed_rhythm"
MIX_TERMS: Terms = {
    **{(name,): 3 for name in (f"{_AGE} band", f"{_DELAY} band", *LEVELS)},
    **dict.fromkeys(product([_AGE, _DELAY], LEVELS), 0.3),
    **dict.fromkeys(product([_FIELD, _ED], ["witnessed", "sex", "place"]), 0.3),
    **dict.fromkeys([(_AGE, _DELAY), ("witnessed", "place"), ("sex", "place")], 0.3),
    (_FIELD, _ED): 1,
}
# Those whose effects on survival are fitted. Only a few groups inform the last.
COUNTED_PREDICTORS = (_AGE, _DELAY, _FIELD, _ED, "witnessed")
_MAIN = [(name,) for name in COUNTED_PREDICTORS]
_PAIRS = [tuple(f"{name} coarse" if name in KNOTS else name for name in pair) for pair in PAIRS]
SURVIVAL_TERMS: Terms = {
    (): 5,
    **dict.fromkeys(_MAIN, 0.5),
    (_AGE,): 0.15,
    (_DELAY,): 0.15,
    **dict.fromkeys(_PAIRS, 0.4),
}
HAZARD_TERMS: Terms = {**dict.fromkeys(_MAIN, 0.4), **dict.fromkeys(_PAIRS, 0.2)}


@dataclass(frozen=True)
class Duration:
    """The hazard that CPR ends, in each minute before the last counted one."""

    log_baseline: Floats
    # `HAZARD_TERMS`' columns × `PERIODS`.
    effects: Floats

    @property
    def weights(self) -> Floats:
        return np.append(self.log_baseline, self.effects)

    @classmethod
    def of(cls, weights: Floats) -> "Duration":
        return cls(weights[:LAST_MINUTE], weights[LAST_MINUTE:].reshape(-1, len(PERIODS)))

    @property
    def exposure(self) -> Floats:
        """Minutes 0 to 30 × `PERIODS`: the baseline built up under each period's effects."""
        steps = np.exp(self.log_baseline)[:, None] * BLEND
        return np.cumsum(np.vstack([np.zeros(len(PERIODS)), steps]), axis=0)

    def cumulative(self, x: Floats) -> Floats:
        """Patients × minutes 0 to 30, for the columns of `HAZARD_TERMS`."""
        return np.exp(x @ self.effects) @ self.exposure.T


@dataclass(frozen=True)
class Population:
    mix: Floats
    survival: Floats
    survivors: Duration
    deaths: Duration

    def cell_sizes(self) -> Floats:
        """How many patients arrive in each of `cells`."""
        return np.exp(mix_columns() @ self.mix)

    @property
    def survival_weights(self) -> Floats:
        """Those that only the counts of survivors inform."""
        return np.append(self.survival, self.survivors.weights)

    def with_survival(self, weights: Floats) -> "Population":
        survival, survivors = np.split(weights, [len(self.survival)])
        return replace(self, survival=survival, survivors=Duration.of(survivors))

    def course(self, x: "Columns") -> tuple[Floats, Floats, Floats]:
        """The log odds of survival on arrival, and both groups' cumulative hazards."""
        arrival = x.survival @ self.survival
        return arrival, self.survivors.cumulative(x.hazard), self.deaths.cumulative(x.hazard)


@dataclass(frozen=True)
class Columns:
    """Patients as the columns of `SURVIVAL_TERMS` and of `HAZARD_TERMS`."""

    survival: Floats
    hazard: Floats

    @classmethod
    def of(cls, patients: Patients) -> "Columns":
        terms = {factors: term(patients, factors) for factors in {*SURVIVAL_TERMS, *HAZARD_TERMS}}
        return cls(
            *(np.hstack([terms[f] for f in part]) for part in (SURVIVAL_TERMS, HAZARD_TERMS))
        )


@cache
def cells() -> Patients:
    """A patient for each combination of bands and levels. Sex and place vary fastest."""
    axes = {name: (edges[:-1] + edges[1:] - 1) / 2 for name, edges in BANDS.items()}
    for name, levels in LEVELS.items():
        axes[name] = np.array([code(name, own[0]) for own in levels.values()])
    grid = [values.ravel() for values in np.meshgrid(*axes.values(), indexing="ij")]
    return Patients(len(grid[0]), dict(zip(axes, grid, strict=True)))


@cache
def mix_columns() -> sparse.csr_array:
    return sparse.hstack([sparse.csr_array(term(cells(), f)) for f in MIX_TERMS], format="csr")


def term(patients: Patients, factors: tuple[str, ...]) -> Floats:
    def times(left: Floats, right: Floats) -> Floats:
        return (left[:, :, None] * right[:, None, :]).reshape(len(patients), -1)

    return reduce(times, (_basis(patients, f) for f in factors), np.ones((len(patients), 1)))


def _basis(patients: Patients, factor: str) -> Floats:
    """A column for each level, band or knot. A row adds up to one."""
    name, _, form = factor.partition(" ")
    if name in LEVELS:
        return np.column_stack([patients.has(name, *own) for own in LEVELS[name].values()]).astype(
            float
        )
    if form == "band":
        return np.eye(len(BANDS[name]) - 1)[np.digitize(patients[name], BANDS[name]) - 1]
    knots = (COARSE_KNOTS if form else KNOTS)[name]
    return np.column_stack([np.interp(patients[name], knots, unit) for unit in np.eye(len(knots))])
