"""What a rule can ask of one variable, and how that stands at each step."""

from collections.abc import Mapping
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray
from pydantic import NonNegativeFloat, PositiveFloat

from dsa_core.support.storage import Frozen
from dsa_core.timeline import LONGEST_STAY_HOURS, NEVER, Flags, Floats, Ints, Timeline, whole_steps

# By step: 1 for true, 0 for unknown and -1 for false. So `and` is a minimum, and `or` a maximum.
Truth = NDArray[np.int8]
# Numbers that differ by less than this share of their size are equal. Values are stored with
# seven digits, and may have been converted from another unit.
_ROUNDING = 4e-7


class Standing(NamedTuple):
    """By step: how a criterion stands, given what is known by then."""

    # The latest value, or its change, minus the limit, in the variable's unit. NaN before any.
    margin: Floats
    # The size of that limit, in the same unit.
    size: Floats | float
    # Whether the latest value satisfies the criterion, however old it is.
    beyond: Flags
    # The age of the latest value in steps (`NEVER` before any), and up to which age it holds.
    age: Ints
    hold: int

    @property
    def known(self) -> Flags:
        return self.age <= self.hold

    @property
    def met(self) -> Flags:
        return self.beyond & self.known

    @property
    def truth(self) -> Truth:
        return self.known.view(np.int8) * (np.int8(2) * self.beyond.view(np.int8) - np.int8(1))


class Comparison(Frozen):
    """The latest value against a limit. A value holds while it is at most `hold_hours` old."""

    variable: str
    operator: Literal["<", "<=", ">", ">="]
    limit: float
    hold_hours: NonNegativeFloat

    @property
    def above(self) -> bool:
        """Whether a larger margin is nearer to being met."""
        return self.operator.startswith(">")

    def standing(self, values: Mapping[str, Floats], timeline: Timeline) -> Standing:
        latest, age = timeline.latest(_column(self.variable, values, timeline))
        margin, allowance = latest - self.limit, _ROUNDING * abs(self.limit)
        excess = margin if self.above else -margin
        beyond = excess >= -allowance if self.operator.endswith("=") else excess > allowance
        hold = whole_steps(self.hold_hours, timeline.step_hours)
        return Standing(margin, abs(self.limit) or 1.0, beyond, age, hold)


class _UntilNextValue(Frozen):
    """A criterion that stands until its variable is recorded again."""

    variable: str

    @property
    def above(self) -> bool:
        return True

    @property
    def hold_hours(self) -> float:
        return LONGEST_STAY_HOURS


class State(_UntilNextValue):
    """Something that is on or off. Charts record when it starts, so until then it is off."""

    def standing(self, values: Mapping[str, Floats], timeline: Timeline) -> Standing:
        latest, age = timeline.latest(_column(self.variable, values, timeline))
        on = latest > 0
        return Standing(on - np.float32(0.5), 0.5, on, age, NEVER)


class Change(_UntilNextValue):
    """The latest value against the lowest, or the highest, of the `span_hours` up to it."""

    direction: Literal["rises", "falls"]
    amount: PositiveFloat
    # The amount is in the variable's unit, a factor, or a percentage of the earlier value.
    measure: Literal["unit", "x", "%"]
    span_hours: NonNegativeFloat

    def standing(self, values: Mapping[str, Floats], timeline: Timeline) -> Standing:
        column = _column(self.variable, values, timeline)
        measured, sign = ~np.isnan(column), 1 if self.direction == "rises" else -1
        steps = np.flatnonzero(measured)
        value = column[steps].astype(np.float64)
        start = timeline.starts[np.searchsorted(timeline.starts, steps, side="right") - 1]
        since = np.maximum(steps - whole_steps(self.span_hours, timeline.step_hours), start)
        earlier = sign * _lowest(sign * value, np.searchsorted(steps, since))
        moved, needed = sign * (value - earlier), self._needed(earlier)
        allowance = _ROUNDING * np.maximum(np.abs(value), np.abs(earlier))
        beyond = (moved > allowance) & (moved >= needed - allowance) & (needed >= 0)

        # By step: the number of its latest measurement, from 1, or 0 before any.
        age = timeline.steps_since(measured)
        latest = np.where(age == NEVER, 0, np.cumsum(measured))
        margin, size = np.r_[np.nan, moved - needed], np.r_[1, np.where(needed > 0, needed, 1)]
        return Standing(margin[latest], size[latest], np.r_[False, beyond][latest], age, NEVER - 1)

    def _needed(self, earlier: Floats) -> Floats:
        if self.measure == "unit":
            return np.full(len(earlier), self.amount)
        if self.measure == "%":
            return earlier * self.amount / 100
        return earlier * (self.amount - 1 if self.direction == "rises" else 1 - 1 / self.amount)


Criterion = Comparison | Change | State


def _column(name: str, values: Mapping[str, Floats], timeline: Timeline) -> Floats:
    return values[name] if name in values else np.full(timeline.steps, np.nan)


def _lowest(values: Floats, first: Ints) -> Floats:
    """For each i: the lowest of the values from `first[i]` to i.

    >>> _lowest(np.array([1.0, 4, 3, 5, 6]), np.array([0, 0, 0, 1, 3])).tolist()
    [1.0, 1.0, 1.0, 3.0, 5.0]
    """
    count, lowest = np.arange(len(values)) - first + 1, values.copy()
    # `table[i]` is the lowest of the `width` values up to i. Two of them cover a range.
    table, width = values, 1
    while (longer := count > width).any():
        i = np.flatnonzero(longer & (count <= 2 * width))
        lowest[i] = np.minimum(table[i], table[first[i] + width - 1])
        table, width = np.r_[table[:width], np.minimum(table[width:], table[:-width])], 2 * width
    return lowest
