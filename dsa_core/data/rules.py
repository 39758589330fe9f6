"""Events that follow from the measurements themselves."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
from pydantic import Field, NonNegativeFloat

from dsa_core.support.storage import Frozen
from dsa_core.timeline import Events, Flags, Floats, Ints, Timeline, whole_steps


class Standing(NamedTuple):
    """By step: how a criterion stands, given what is known by then."""

    latest: Floats
    beyond: Flags
    # For how many more steps the latest value holds. Negative once it is too old.
    steps_left: Ints

    @property
    def met(self) -> Flags:
        return self.beyond & (self.steps_left >= 0)


class Criterion(Frozen):
    """A variable at or beyond a limit. A value holds while it is at most `hold_hours` old."""

    variable: str
    limit: float
    above: bool
    hold_hours: NonNegativeFloat

    def standing(self, values: Mapping[str, Floats], timeline: Timeline) -> Standing:
        latest, age = timeline.latest(values.get(self.variable, np.full(timeline.steps, np.nan)))
        beyond = latest >= self.limit if self.above else latest <= self.limit
        return Standing(latest, beyond, whole_steps(self.hold_hours, timeline.step_hours) - age)


class Rule(Frozen):
    """The event is under way while every criterion is met, and across short gaps."""

    criteria: tuple[Criterion, ...] = Field(min_length=1)
    merge_hours: NonNegativeFloat

    def events(self, values: Mapping[str, Floats], timeline: Timeline) -> Events:
        met = np.all([each.standing(values, timeline).met for each in self.criteria], axis=0)
        gap = whole_steps(self.merge_hours, timeline.step_hours)
        return Events.from_flags(met, timeline.lengths, gap)
