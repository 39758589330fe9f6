"""The paper's scaling and one-hot encoding, and the two ways in which entries go missing."""

from collections.abc import Sequence
from itertools import product
from typing import Self

import numpy as np
import pydantic

from dsa_core.ohca.patients import Flags, Floats, Patients
from dsa_core.ohca.schema import (
    ADULT,
    AGE,
    CHOICES,
    HISTORIES,
    SMALLEST_GROUP,
    UNKNOWN,
    Choice,
    Field,
)
from dsa_core.support.storage import Frozen

_DONORS_EITHER_SIDE = 100
# Patterns of blanks to draw from. Each costs the pooled model one small system of equations.
_FORMS = 3000
# A range is widened to a multiple of this, so that its ends are no one patient's values.
_RANGE_STEP = 5
# The predictors that interact in the real counts, and where a number's effect may bend in a pair.
_RHYTHMS = ("prehospital_rhythm", "ed_rhythm")
COARSE_KNOTS: dict[str, list[float]] = {"age": [30, 60, 90], "minutes_to_ed": [7, 25, 60]}
PAIRS = [*product(COARSE_KNOTS, _RHYTHMS), _RHYTHMS, ("age", "minutes_to_ed")]


class Scale(Frozen):
    centre: float
    spread: float
    # The range that training saw. Nothing is extrapolated past it.
    lowest: float
    highest: float
    # Where the pooled regression's line may bend.
    knots: list[float]

    def __call__(self, values: Floats) -> Floats:
        return (np.clip(values, self.lowest, self.highest) - self.centre) / self.spread


class Encoding(Frozen):
    """What a model knows of each predictor. A level that it hardly saw counts as not entered."""

    scales: dict[str, Scale]
    levels: dict[str, list[str]]
    # Predictors that act together in the pooled regression, and where a number may bend in a pair.
    pairs: list[tuple[str, str]] = pydantic.Field(default_factory=list)
    pair_knots: dict[str, list[float]] = pydantic.Field(default_factory=dict)

    @classmethod
    def fit(cls, patients: Patients, fields: Sequence[Field]) -> Self:
        """Age gets a standard scaler, and the time to the ED a robust one."""
        scales, levels = {}, {}
        for field in fields:
            seen = patients[field.name][~np.isnan(patients[field.name])]
            if not len(seen):
                continue
            if isinstance(field, Choice):
                counts = np.bincount(seen.astype(int))
                if common := [field.levels[i] for i in np.flatnonzero(counts >= SMALLEST_GROUP)]:
                    levels[field.name] = common
                continue
            lower, median, upper = np.percentile(seen, [25, 50, 75])
            centre, spread = (seen.mean(), seen.std()) if field is AGE else (median, upper - lower)
            lowest = _RANGE_STEP * np.floor(seen.min() / _RANGE_STEP)
            if field is AGE and np.sum(seen < ADULT) < SMALLEST_GROUP:
                lowest = max(lowest, ADULT)
            scales[field.name] = Scale(
                centre=round(centre, 1),
                spread=round(spread, 1) or 1,
                lowest=lowest,
                highest=_RANGE_STEP * np.ceil(seen.max() / _RANGE_STEP),
                knots=list(field.presets),
            )
        pairs = [pair for pair in PAIRS if set(pair) <= {*scales, *levels}]
        return cls(scales=scales, levels=levels, pairs=pairs, pair_knots=COARSE_KNOTS)

    @property
    def predictors(self) -> list[str]:
        return [*self.scales, *self.levels]

    @property
    def ages(self) -> tuple[float, float]:
        """The ages that the model knows. One that was never told an age is taken to know adults."""
        scale = self.scales.get(AGE.name)
        return (scale.lowest, scale.highest) if scale else (ADULT, AGE.highest)

    def outside_ages(self, patients: Patients) -> Flags:
        lowest, highest = self.ages
        return (patients[AGE.name] < lowest) | (patients[AGE.name] > highest)

    @property
    def features(self) -> list[str]:
        pairs = [f"{name}.{level}" for name, levels in self.levels.items() for level in levels]
        return [*self.scales, *pairs, "share_not_entered"]

    def one_hot(self, patients: Patients, name: str) -> Floats:
        codes = [CHOICES[name].levels.index(level) for level in self.levels[name]]
        hot = patients[name][:, None] == np.array(codes)
        return np.where(hot.any(axis=1, keepdims=True), hot, np.nan)

    def encode(self, patients: Patients) -> Floats:
        """Patients × `features`, with NaN in every column of a field that is not entered."""
        blocks = [scale(patients[name])[:, None] for name, scale in self.scales.items()]
        blocks += [self.one_hot(patients, name) for name in self.levels]
        blank = np.mean([np.isnan(block[:, 0]) for block in blocks], axis=0)
        return np.column_stack([*blocks, blank])


def masked(patients: Patients, names: Sequence[str], rng: np.random.Generator) -> Patients:
    """The same patients on half-filled forms. Each form loses fields at a rate of its own."""
    forms = rng.random((_FORMS, len(names))) < rng.uniform(0, 1.05, (_FORMS, 1))
    return patients.blanked(names, forms[rng.integers(_FORMS, size=len(patients))])


def without_unknown_histories(patients: Patients, rng: np.random.Generator) -> Patients:
    """Fill each unknown history from a random patient of about the same age.

    Then neither a missing history nor a known one can tell a model who lived to be asked.
    """
    by_age = np.lexsort([rng.random(len(patients)), patients[AGE.name]])
    filled = {}
    for field in HISTORIES:
        values = patients[field.name][by_age]
        known: Flags = ~(np.isnan(values) | patients.has(field.name, UNKNOWN)[by_age])
        if known.any():
            shift = rng.integers(-_DONORS_EITHER_SIDE, _DONORS_EITHER_SIDE, len(values))
            donors = np.abs(np.cumsum(known) + shift)
            donors = np.clip(np.minimum(donors, 2 * known.sum() - 1 - donors), 0, known.sum() - 1)
            values = np.where(known, values, values[known][donors])
        else:
            values = np.full(len(values), np.nan)
        filled[field.name] = values[np.argsort(by_age)]
    return patients.replace(**filled)
