"""Who lay in which bed, and when: from a cohort's calendar, or dealt into the unit's beds."""

import heapq
import re
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd

from dsa_core.alarms.counts import Unit
from dsa_core.data.cohort import Cohort
from dsa_core.support.errors import InputError
from dsa_core.support.numerals import counted
from dsa_core.timeline import SAME_TIME_HOURS, Flags, Floats, Ints
from dsa_core.ward.clock import Clock

# Where nothing tells of a discharge, a patient is taken to have left after this long unheard of.
UNHEARD_HOURS = 24
_YEAR_HOURS = 365.25 * 24
# No unit's records span this long. Over the shorter span, none stands empty most of the time.
_SHIFTED_HOURS, _SPARSE_HOURS = 30 * _YEAR_HOURS, _YEAR_HOURS / 4
# An arrangement opens in its first night.
_OPENING_HOUR = 26.0


@dataclass(frozen=True, eq=False)
class Census:
    """Stays on a ward's clock.

    Attributes:
        stays: A row for each stay, under its number in the cohort: `stay_id`, `unit` and `bed`
            ("" if unknown), `admitted` (the time of its hour 0), `arrives`, `leaves` (infinite
            while it is open), and `place`, which is its row in `places`.
        places: The `unit` and `bed` of each tile, in order.
        span: The first and the last time that is known.
        arrangement: In words, if the stays were dealt into beds.
    """

    clock: Clock
    stays: pd.DataFrame
    places: pd.DataFrame
    span: tuple[float, float]
    arrangement: str = ""

    @classmethod
    def of(cls, cohort: Cohort, unit: Unit, seed: int = 0, dated: bool | None = None) -> Self:
        """A cohort as it was if it has a calendar, and otherwise an arrangement.

        Args:
            cohort: The stays.
            unit: The beds that an arrangement fills.
            seed: Of the order in which they are dealt.
            dated: Whether to go by the dates. By default, if the cohort `has_calendar`.
        """
        if has_calendar(cohort) if dated is None else dated:
            return cls._as_it_was(cohort)
        return cls._dealt(cohort, unit, seed)

    @classmethod
    def placed(cls, clock: Clock, stays: pd.DataFrame, span: tuple[float, float]) -> Self:
        """Give each stay the place of its bed. Those without one get the first that is free."""
        stays = stays.assign(**stays.reindex(columns=["unit", "bed"]).astype("str").fillna(""))
        spare = pd.Series(-1, stays.index)
        for _, own in stays[stays["bed"] == ""].sort_values("arrives").groupby("unit"):
            spare[own.index] = np.array(_first_free(list(own["arrives"]), list(own["leaves"])))
        keys = list(zip(stays["unit"], spare, stays["bed"], strict=True))
        ordered = sorted(set(keys), key=lambda key: (_natural(key[0]), key[1], _natural(key[2])))
        number = {key: place for place, key in enumerate(ordered)}
        places = pd.DataFrame(ordered, columns=["unit", "spare", "bed"]).drop(columns="spare")
        return cls(clock, stays.assign(place=[number[key] for key in keys]), places, span)

    @cached_property
    def units(self) -> list[str]:
        return [name for name in self.places["unit"].unique() if name]

    def of_unit(self, name: str | None) -> Self:
        """One of the `units`, or with None all of them."""
        if name is None:
            return self
        if name not in self.units:
            known = ", ".join(self.units) or "these stays name none"
            raise InputError(f"There is no unit {name}. The units are: {known}.")
        stays, places = (each[each["unit"] == name] for each in (self.stays, self.places))
        stays = stays.assign(place=stays["place"] - places.index[0])
        return replace(self, stays=stays, places=places.reset_index(drop=True))

    def between(self, start: float, end: float) -> pd.DataFrame:
        """The `stays` that are present at any time from `start` to `end`."""
        arrived = self.stays["arrives"] <= end + SAME_TIME_HOURS
        return self.stays[arrived & (self.stays["leaves"] > start + SAME_TIME_HOURS)]

    def opening(self) -> float:
        """The time to show first: now if patients are still there, and else the busiest one."""
        first, last = self.span
        if self.arrangement:
            return min(_OPENING_HOUR, (first + last) / 2 // 1)
        arrives, leaves = (np.sort(self.stays[name]) for name in ("arrives", "leaves"))
        if not len(arrives) or np.isinf(leaves[-1]):
            return last
        present = np.arange(1, len(arrives) + 1) - np.searchsorted(leaves, arrives, "right")
        return float(arrives[present.argmax()])

    @classmethod
    def _as_it_was(cls, cohort: Cohort) -> Self:
        clock, timeline = _clock_of(cohort), cohort.timeline
        admitted, last = _admitted(cohort), _last_rows(cohort)
        discharged = admitted + cohort.stays.reindex(columns=["stay_hours"]).to_numpy(float)[:, 0]
        leaves = np.where(np.isnan(discharged), last + timeline.step_hours, discharged)
        stays = cohort.stays.reindex(columns=["stay_id", "unit", "bed"]).assign(
            admitted=admitted, arrives=admitted + timeline.first_hours, leaves=leaves
        )
        ends = vacated(stays, last - timeline.step_hours)
        stays["leaves"] = np.where(still_open(cohort, dated=True), ends, leaves)
        stays = stays.dropna(subset="admitted")
        return cls.placed(clock, stays, (stays["arrives"].min(), float(np.nanmax(last))))

    @classmethod
    def _dealt(cls, cohort: Cohort, unit: Unit, seed: int) -> Self:
        timeline = cohort.timeline
        bed, step = deal(timeline.lengths, unit, seed)
        arrives = step * timeline.step_hours
        stays = pd.DataFrame(
            {
                "stay_id": cohort.stays["stay_id"],
                "unit": "",
                "bed": (bed + 1).astype(str),
                "admitted": arrives - timeline.first_hours,
                "arrives": arrives,
                "leaves": (step + timeline.lengths) * timeline.step_hours,
                "place": bed,
            }
        )
        places = pd.DataFrame({"unit": "", "bed": np.arange(1, unit.beds + 1).astype(str)})
        cause = "shifted dates" if "admitted" in cohort.stays else "no dates"
        words = (
            f"An arrangement, not a ward as it was. These stays have {cause}, so they are dealt "
            f"into {counted(unit.beds, 'bed')} in a fixed random order."
        )
        last = stays["leaves"].max() - timeline.step_hours
        return cls(Clock(), stays, places, (0.0, float(last)), words)


def deal(lengths: Ints, unit: Unit, seed: int) -> tuple[Ints, Ints]:
    """By stay: its bed, and the step at which it arrives. The first are under way at step 0.

    Each takes the bed that is free first. Beds stand empty between stays for so long that the
    unit has its occupancy, until the stays run out.
    """
    rng, stays = np.random.default_rng(seed), len(lengths)
    gaps = rng.uniform(0, 2, stays) * lengths.mean() * (1 / unit.occupancy - 1)
    bed, arrival, free = np.zeros(stays, np.int64), np.zeros(stays, np.int64), list[tuple]()
    for turn, stay in enumerate(rng.permutation(stays)):
        if turn < unit.beds:
            arrival[stay], bed[stay] = -int(rng.random() * lengths[stay] / 2), turn
        else:
            arrival[stay], bed[stay] = heapq.heappop(free)
        heapq.heappush(free, (int(arrival[stay] + lengths[stay] + round(gaps[stay])), bed[stay]))
    return bed, arrival


def has_calendar(cohort: Cohort) -> bool:
    """Whether the stays have dates, and these were not shifted for each patient to hide them."""
    if "admitted" not in cohort.stays or cohort.stays["admitted"].isna().all():
        return False
    timeline, admitted = cohort.timeline, _admitted(cohort)
    span = np.nanmax(admitted) - np.nanmin(admitted)
    sparse = span > max(_SPARSE_HOURS, timeline.steps * timeline.step_hours)
    return not (span > _SHIFTED_HOURS or (sparse and "bed" not in cohort.stays))


def still_open(cohort: Cohort, dated: bool | None = None) -> Flags:
    """By stay: whether its end is not known.

    That is a record that is cut off. In an export that tells of no discharge, it is also any stay
    with a value in the export's last day. `dated` is as for `Census.of`.
    """
    censored = cohort.timeline.censored
    if cohort.description.own_score or not (has_calendar(cohort) if dated is None else dated):
        return censored
    if "stay_hours" in cohort.stays or censored.any():
        return censored
    last = _last_rows(cohort)
    return last > np.nanmax(last) - UNHEARD_HOURS


def vacated(stays: pd.DataFrame, newest: "Floats | pd.Series") -> Floats:
    """By stay: when another patient took its bed after its `newest` value, or else infinity."""
    order = stays.sort_values("arrives").dropna(subset="bed")
    successor = order.groupby(["unit", "bed"], dropna=False)["arrives"].shift(-1)
    taken = successor.reindex(stays.index).to_numpy(float)
    return np.where(taken > newest, taken, np.inf)


def _clock_of(cohort: Cohort) -> Clock:
    mapping = cohort.description.mapping
    return Clock((mapping and mapping.timezone) or "UTC")


def _admitted(cohort: Cohort) -> Floats:
    return _clock_of(cohort).hours_of(cohort.stays["admitted"])


def _last_rows(cohort: Cohort) -> Floats:
    timeline = cohort.timeline
    return _admitted(cohort) + timeline.hours_at(np.arange(timeline.stays), timeline.lengths - 1)


def _first_free(arrives: list[float], leaves: list[float]) -> list[int]:
    """For stays in order of arrival: the lowest number that no stay under way has."""
    taken, free, numbers = list[tuple[float, int]](), list[int](), list[int]()
    for start, end in zip(arrives, leaves, strict=True):
        while taken and taken[0][0] <= start:
            heapq.heappush(free, heapq.heappop(taken)[1])
        numbers.append(heapq.heappop(free) if free else len(taken))
        heapq.heappush(taken, (end, numbers[-1]))
    return numbers


def _natural(name: str) -> tuple[str, str]:
    """Sorts bed 2 before bed 10."""
    return re.sub(r"\d+", lambda digits: digits[0].zfill(12), name.lower()), name
