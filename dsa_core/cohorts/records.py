"""The contract between a source and the grid: stays, one long table of measurements, labels."""

import math
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from dsa_core.cohorts.variables import VARIABLES
from dsa_core.errors import InputError
from dsa_core.timeline import Floats, Ints

VARIABLE_TYPE = pd.CategoricalDtype(list(VARIABLES))


class Labels(NamedTuple):
    """Events that a source brings, in hours. An `end` of NaN is the stay's end."""

    stay: Ints
    start: Floats
    end: Floats
    scored_until: float = math.inf


@dataclass(frozen=True)
class Records:
    """What a source holds, in the vocabulary's names and units, with times in hours.

    `stays` has `stay_id`, `patient_id`, `start`, `end`, `censored`, and `split` and `site` if the
    source brings its own. `measurements` is made by `long_table`, and its `stay` is a row of
    `stays`. `rules` names the tasks whose rule can be applied, because the source records what it
    reads.
    """

    source: str
    stays: pd.DataFrame
    measurements: pd.DataFrame
    rules: tuple[str, ...]
    labels: dict[str, Labels] = field(default_factory=dict)
    set_aside: Counter[str] = field(default_factory=Counter)


def measured(
    variable: str, stay: Ints, hours: ArrayLike, value: ArrayLike, *, fallback: bool = False
) -> pd.DataFrame:
    """Rows of the long table. A `fallback` (a cuff pressure) yields to others of its time."""
    value = np.asarray(value, np.float32)
    known = ~np.isnan(value)
    codes = np.full(known.sum(), VARIABLE_TYPE.categories.get_loc(variable), np.int8)
    columns = {
        "stay": stay[known],
        "hours": np.broadcast_to(np.asarray(hours, np.float64), value.shape)[known],
        "variable": pd.Categorical.from_codes(codes, dtype=VARIABLE_TYPE),
        "value": value[known],
        "fallback": fallback,
    }
    return pd.DataFrame(columns, copy=False)


def long_table(parts: Iterable[pd.DataFrame]) -> pd.DataFrame:
    if not (filled := [part for part in parts if len(part)]):
        raise InputError("The files hold no value of any known variable. Check the format.")
    return pd.concat(filled, ignore_index=True)
