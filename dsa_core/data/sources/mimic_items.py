"""MIMIC-IV's items, in its own tables and in MEDS alike.

The coma scale and urine follow the concepts `gcs` and `urine_output` of MIT-LCP/mimic-code.
"""

import re

import numpy as np
import pandas as pd

from dsa_core.data.sources.collecting import Collector, Placed, groups
from dsa_core.data.variables import Meaning, codes_of
from dsa_core.timeline import Floats

SOURCE = "MIMIC-IV"
VERBAL_ITEM = "223900"
# Items that are no variable of their own.
_PARTS = {
    "220739": "gcs_eyes",
    VERBAL_ITEM: "gcs_verbal",
    "223901": "gcs_motor",
    "227488": "irrigant_in",
    "227489": "urine",
}
_NORMAL_GCS = {"gcs_eyes": 4, "gcs_verbal": 5, "gcs_motor": 6}
_GCS_PART_HOLDS_HOURS = 6
_LONGEST_PUSH_SECONDS = 60


def item_meaning(item: str) -> Meaning | None:
    """
    >>> item_meaning("220045").variable, item_meaning("220739").variable, item_meaning("1")
    ('heart_rate', 'gcs_eyes', None)
    """
    item = item.removesuffix(".0")
    return Meaning(_PARTS[item]) if item in _PARTS else codes_of("mimic").get(item)


def is_surgical(unit: str) -> bool:
    return bool(re.match(r"(?!Medical/).*(Surgical|SICU|CVICU)", unit))


def without_pushes(infusions: pd.DataFrame) -> pd.DataFrame:
    """A single dose is charted as a minute without a `rate`, and is no running infusion."""
    brief = infusions["end"] - infusions["start"] <= _LONGEST_PUSH_SECONDS
    return infusions[~(brief & infusions["rate"].isna())]


class Items:
    """Passes values on to a collector, except the parts of a total, which wait for `finish`."""

    def __init__(self, collector: Collector) -> None:
        self._collector = collector
        self._coma, self._urine = list[pd.DataFrame](), list[pd.DataFrame]()

    def add(self, meaning: Meaning, placed: Placed, values: Floats) -> None:
        name = meaning.variable
        if name not in {*_NORMAL_GCS, "urine", "irrigant_in"}:
            self._collector.add(meaning, placed, values)
            return
        usable = self._collector.usable(placed, values)
        rows = pd.DataFrame(placed.take(usable)._asdict()).assign(value=values[usable])
        if name in _NORMAL_GCS:
            self._coma.append(rows.rename(columns={"value": name}).astype({name: np.float32}))
        else:
            self._urine.append(rows.assign(value=-abs(rows["value"])) if name != "urine" else rows)

    def add_items(self, items: pd.Categorical, placed: Placed, values: Floats) -> None:
        """Add rows whose `items` all have a meaning."""
        for (item,), rows in groups(items):
            if meaning := item_meaning(item):
                self.add(meaning, placed.take(rows), values[rows])

    def finish(self) -> None:
        if self._coma:
            parts = pd.concat(self._coma).groupby(["stay", "hours"]).max()
            self._add_total("gcs", _gcs(parts.reindex(columns=list(_NORMAL_GCS))))
        if self._urine:
            self._add_total(
                "urine", pd.concat(self._urine).groupby(["stay", "hours"])["value"].sum()
            )

    def _add_total(self, variable: str, total: pd.Series) -> None:
        placed = Placed(*(total.index.get_level_values(name).to_numpy() for name in Placed._fields))
        self._collector.add(Meaning(variable), placed, total.to_numpy(float))


def _gcs(parts: pd.DataFrame) -> pd.Series:
    """The total at each stay and time. A verbal score of 0 marks a tube, and makes the total 15.

    A part that is missing comes from the entry before, if that is recent and without a tube.
    Otherwise it is normal.
    """
    hours = pd.Series(parts.index.get_level_values("hours"), parts.index)
    recent = hours.groupby("stay").diff() < _GCS_PART_HOLDS_HOURS
    before = parts.groupby("stay").shift().where(recent, axis=0)
    tube = parts["gcs_verbal"].fillna(before["gcs_verbal"]) == 0
    filled = parts.fillna(before.where(before["gcs_verbal"] != 0, axis=0)).fillna(_NORMAL_GCS)
    return filled.sum(axis=1).mask(tube, sum(_NORMAL_GCS.values()))
