"""Who arrives at the simulated emergency department.

Sex, age and the shockable shares follow the paper. Other shares follow the counts in its authors'
released models where those show them, and are assumptions otherwise.
"""

import numpy as np
from scipy.special import expit

from dsa_core.ohca.patients import Flags, Floats, Patients, code

_AGE_QUANTILES = {0: 18, 0.03: 30, 0.1: 44, 0.25: 57, 0.5: 70, 0.75: 79, 0.9: 86, 0.99: 95, 1: 102}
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


def draw_arrivals(count: int, rng: np.random.Generator) -> Patients:
    """Everything that is true of `count` patients at the door."""
    columns: dict[str, Floats] = {}

    def choose(name: str, **weights: float | Floats) -> Flags:
        """Draw a level in proportion to `weights`, and return who got the first one."""
        edges = np.cumsum([np.broadcast_to(weight, count) for weight in weights.values()], axis=0)
        chosen = np.sum(rng.random(count) * edges[-1] > edges, axis=0)
        columns[name] = np.array([code(name, level) for level in weights])[chosen]
        return chosen == 0

    def answer(name: str, chance: float | Floats) -> Flags:
        return choose(name, yes=chance, no=1 - chance)

    age = np.interp(rng.random(count), list(_AGE_QUANTILES), list(_AGE_QUANTILES.values())).round()
    decades = (age - 70) / 10
    male = choose("sex", male=np.exp(0.55 - 0.25 * decades), female=1)
    public = choose(
        "place", public=np.exp(-2.1 - 0.3 * decades + 0.4 * male), private=1, unknown=0.1
    )
    cardiac = choose("cause", cardiac=93, non_cardiac=7)
    witnessed = choose("witnessed", yes=60.9, no=31.7, unknown=7.4)
    bystander = choose("bystander_cpr", yes=np.where(witnessed, 48.0, 36), no=42, unknown=12)
    answer("prehospital_cpr", np.where(bystander, 1, 0.96))
    out = np.where(public, 6.0, 1)
    choose(
        "activity", daily_life=75, work=2 * out, leisure=out, travel=2 * out, in_care=7, unknown=8
    )

    shockable = choose(
        "prehospital_rhythm",
        shockable=np.exp(
            0.5 - 0.3 * decades + 0.5 * male + 0.8 * witnessed + 0.5 * public + 0.7 * cardiac
        ),
        pea=np.where(witnessed, 13.5, 5),
        asystole=50,
        non_shockable=14,
        unknown=17,
    )
    pea = columns["prehospital_rhythm"] == code("prehospital_rhythm", "pea")
    answer("prehospital_shock", np.where(shockable, 0.95, 0.1))
    delay = np.clip(rng.lognormal(np.log(30.5) - 0.12 * public, 0.42), 4, 240).round()
    choose(
        "ed_rhythm",
        shockable=np.where(shockable, 25.0, 2.4),
        pea=np.where(pea, 30, 8.3) * (30 / delay) ** 0.5,
        asystole=60,
        non_shockable=1.5,
        unknown=24,
    )
    for name, prevalence in _HISTORIES.items():
        answer(name, expit(prevalence + 0.4 * decades))
    return Patients(count, columns | {"age": age, "minutes_to_ed": delay})
