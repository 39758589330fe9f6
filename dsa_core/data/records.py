"""The contract between a source and the grid: stays, one long table of measurements, labels."""

import math
from collections import Counter
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

from dsa_core.data.values import precision_of
from dsa_core.data.variables import VARIABLES
from dsa_core.support.errors import InputError
from dsa_core.timeline import Floats, Ints, ranges


class Labels(NamedTuple):
    """Events that a source brings, in hours. An `end` of NaN is the stay's end."""

    stay: Ints
    start: Floats
    end: Floats
    scored_until: float = math.inf

    def select(self, stays: Ints) -> "Labels":
        """The events of some stays, which are numbered anew in the order given."""
        order = np.argsort(self.stay, kind="stable")
        first = np.searchsorted(self.stay[order], stays)
        counts = np.searchsorted(self.stay[order], stays, side="right") - first
        rows = order[ranges(first, counts)]
        stay = np.repeat(np.arange(len(stays)), counts)
        return Labels(stay, self.start[rows], self.end[rows], self.scored_until)


class Delays(Counter[int]):
    """By whole minutes: how many lab results were known that long after their sample."""

    def add(self, hours: Floats) -> None:
        minutes = np.rint(60 * hours[~np.isnan(hours)].clip(min=0)).astype(np.int64)
        distinct, counts = np.unique(minutes, return_counts=True)
        self.update(dict(zip(distinct.tolist(), counts.tolist(), strict=True)))

    def median_hours(self) -> float | None:
        if not self:
            return None
        minutes = np.quantile(list(self), 0.5, weights=list(self.values()), method="inverted_cdf")
        return float(minutes) / 60


@dataclass(frozen=True)
class Records:
    """What a source holds, in the vocabulary's names and units, with times in hours.

    `stays` has `stay_id`, `patient_id`, `start`, `end`, `censored`, and `split` and `site` if the
    source brings its own. Its further columns are kept with the cohort, and are never model inputs:
    `admitted` (the calendar time of hour 0, without a zone), `stay_hours` (from then to a recorded
    discharge), `bed`, `unit`, and any others.

    `measurements` is made by `long_table`, and its `stay` is a row of `stays`. `labels` are by the
    source's name for each event, such as "death". `recorded` names variables that the source
    records even where these files hold no value of them, so that rules on them apply.
    `superseded` counts values that were read, and dropped because a later one in their step wins.
    """

    source: str
    stays: pd.DataFrame
    measurements: pd.DataFrame
    labels: dict[str, Labels] = field(default_factory=dict)
    set_aside: Counter[str] = field(default_factory=Counter)
    recorded: Collection[str] = ()
    rows_read: int | None = None
    notes: tuple[str, ...] = ()
    superseded: int = 0
    # The variables whose values within one step are summed.
    amounts: Collection[str] = tuple(name for name, each in VARIABLES.items() if each.adds_up)
    # Whether a step with a systolic and a diastolic pressure, and no mean, gets one from them.
    derive_map: bool = False
    # These go into the `ImportReport`, which describes them.
    converted: Counter[str] = field(default_factory=Counter)
    events_left_out: int = 0
    result_delay_hours: float | None = None

    def without_backward_stays(self) -> "Records":
        """Leave out the stays that end before they begin, and say so."""
        kept = (self.stays["end"] >= self.stays["start"]).to_numpy()
        if kept.all():
            return self
        if not kept.any():
            raise InputError("Every stay ends before it begins. Check the admission and discharge.")
        number, rows = np.cumsum(kept) - 1, self.measurements[kept[self.measurements["stay"]]]
        labels = {name: each.select(np.flatnonzero(kept)) for name, each in self.labels.items()}
        return replace(
            self,
            stays=self.stays[kept].reset_index(drop=True),
            measurements=rows.assign(stay=number[rows["stay"]]),
            labels=labels,
            set_aside=self.set_aside
            + Counter({"values outside an ICU stay": len(self.measurements) - len(rows)}),
            notes=(*self.notes, f"Stays left out, which end before they begin: {(~kept).sum():,}."),
        )


def measured(
    variable: str,
    stay: NDArray[np.integer],
    hours: ArrayLike,
    value: ArrayLike,
    *,
    fallback: bool = False,
) -> pd.DataFrame:
    """Rows of the long table. A `fallback` (a cuff pressure) yields to others of its time."""
    value = np.asarray(value, precision_of(variable))
    known = ~np.isnan(value)
    columns = {
        "stay": stay[known],
        "hours": np.broadcast_to(np.asarray(hours, np.float64), value.shape)[known],
        "variable": pd.Categorical.from_codes(np.zeros(known.sum(), np.int8), pd.Index([variable])),
        "value": value[known],
        "fallback": fallback,
    }
    return pd.DataFrame(columns, copy=False)


def long_table(parts: Iterable[pd.DataFrame]) -> pd.DataFrame:
    if not (filled := [part for part in parts if len(part)]):
        raise InputError("The files hold no value of any known variable. Check the format.")
    own = {name for part in filled for name in part["variable"].cat.categories} - VARIABLES.keys()
    names = [*VARIABLES, *sorted(own)]
    parts = (part.assign(variable=part["variable"].cat.set_categories(names)) for part in filled)
    return pd.concat(parts, ignore_index=True)
