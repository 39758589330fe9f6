"""Events that follow from the measurements themselves."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
from pydantic import Field, NonNegativeFloat, model_validator

from dsa_core.data.variables import find_variable, variable_named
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

    @model_validator(mode="before")
    @classmethod
    def _looked_up(cls, given: Any) -> Any:
        """A task file may name the variable by an alias, and leave the hold to the vocabulary."""
        if not (isinstance(given, dict) and isinstance(name := given.get("variable"), str)):
            return given
        if meaning := find_variable(name):
            if meaning.unit:
                raise ValueError(
                    f"leave the unit out of {name}, and give the limit in the usual one"
                )
            name = meaning.variable
        return {"hold_hours": variable_named(name).hold_hours} | given | {"variable": name}

    def standing(self, values: Mapping[str, Floats], timeline: Timeline) -> Standing:
        latest, age = timeline.latest(values.get(self.variable, np.full(timeline.steps, np.nan)))
        beyond = latest >= self.limit if self.above else latest <= self.limit
        return Standing(latest, beyond, whole_steps(self.hold_hours, timeline.step_hours) - age)


class Rule(Frozen):
    """The event is under way while every criterion is met, and across short gaps."""

    criteria: tuple[Criterion, ...] = Field(min_length=1)
    merge_hours: NonNegativeFloat = 2

    @property
    def variables(self) -> list[str]:
        return list(dict.fromkeys(criterion.variable for criterion in self.criteria))

    def events(self, values: Mapping[str, Floats], timeline: Timeline) -> Events:
        met = np.all([each.standing(values, timeline).met for each in self.criteria], axis=0)
        gap = whole_steps(self.merge_hours, timeline.step_hours)
        return Events.from_flags(met, timeline.lengths, gap)
