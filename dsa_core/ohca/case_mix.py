"""Who arrives at the simulated emergency department.

Age, sex, place, witness, both rhythms and the time to the ED are drawn from the fitted population.
The other entries are assumptions.
"""

import numpy as np
from scipy.special import expit

from dsa_core.ohca.groups import LEVELS
from dsa_core.ohca.patients import Flags, Floats, Patients, code
from dsa_core.ohca.population import BANDS, Population, cells
from dsa_core.ohca.schema import ADULT

# The counts put these levels in with others. Each takes this share of that mixed level.
_SPLIT_OFF = {
    ("prehospital_rhythm", "non_shockable"): 0.45,
    ("ed_rhythm", "non_shockable"): 0.06,
    ("place", "unknown"): 0.09,
}
# How often there is a shock before hospital, with a shockable rhythm and without.
SHOCKED = (0.95, 0.1)
# How often bystanders give CPR in a witnessed arrest.
BYSTANDER_CPR = 0.47
# Prevalence at age 70 as log odds. A history has no effect of its own on the simulated outcome.
_HISTORIES = {
    "hypertension": 0.7,
    "diabetes": -0.5,
    "heart_disease": -1.1,
    "renal_disease": -2.2,
    "respiratory_disease": -2.1,
    "stroke": -1.8,
    "dyslipidemia": -2.6,
}


def draw_arrivals(population: Population, count: int, rng: np.random.Generator) -> Patients:
    """Everything that is true of `count` adults at the door."""
    sizes = population.cell_sizes() * (cells()["age"] >= ADULT)
    drawn = cells().take(rng.choice(len(sizes), count, p=sizes / sizes.sum()))
    columns = dict(drawn.columns)
    for name, edges in BANDS.items():
        band = np.digitize(drawn[name], edges)
        columns[name] = rng.integers(edges[band - 1], edges[band]).astype(float)
    for (name, level), share in _SPLIT_OFF.items():
        split = drawn.has(name, *LEVELS[name]["other"]) & (rng.random(count) < share)
        columns[name] = np.where(split, code(name, level), drawn[name])

    def choose(name: str, **weights: float | Floats) -> Flags:
        """Draw a level in proportion to `weights`, and return who got the first one."""
        edges = np.cumsum([np.broadcast_to(weight, count) for weight in weights.values()], axis=0)
        chosen = np.sum(rng.random(count) * edges[-1] > edges, axis=0)
        columns[name] = np.array([code(name, level) for level in weights])[chosen]
        return chosen == 0

    def answer(name: str, chance: float | Floats) -> Flags:
        return choose(name, yes=chance, no=1 - chance)

    choose("cause", cardiac=93, non_cardiac=7)
    helped = np.where(drawn.has("witnessed", "yes"), BYSTANDER_CPR, 0.4)
    bystander = choose("bystander_cpr", yes=helped, no=0.88 - helped, unknown=0.12)
    answer("prehospital_cpr", np.where(bystander, 1, 0.96))
    out = np.where(drawn.has("place", "public"), 6.0, 1)
    choose(
        "activity", daily_life=75, work=2 * out, leisure=out, travel=2 * out, in_care=7, unknown=8
    )
    answer("prehospital_shock", np.where(drawn.has("prehospital_rhythm", "shockable"), *SHOCKED))
    for name, prevalence in _HISTORIES.items():
        answer(name, expit(prevalence + 0.04 * (columns["age"] - 70)))
    return Patients(count, columns)
