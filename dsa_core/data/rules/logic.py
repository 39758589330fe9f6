"""Criteria joined by `and`, `or`, `not` and `for`, in a logic of true, false and unknown."""

from collections.abc import Iterator, Mapping
from functools import reduce
from typing import Literal

import numpy as np
from pydantic import Field, NonNegativeFloat

from dsa_core.data.rules.criteria import Criterion, Standing, Truth
from dsa_core.support.storage import Frozen
from dsa_core.timeline import Ints, Timeline, whole_steps

Standings = Mapping[Criterion, Standing]


class Joined(Frozen):
    by: Literal["and", "or"]
    parts: tuple["Condition", ...] = Field(min_length=2)


class Not(Frozen):
    opposite_of: "Condition"


class Lasting(Frozen):
    """True at this step, and at every step of the `for_hours` before it."""

    part: "Condition"
    for_hours: NonNegativeFloat

    def steps(self, timeline: Timeline) -> int:
        """How many steps in a row that takes."""
        return whole_steps(self.for_hours, timeline.step_hours) + 1


Condition = Criterion | Joined | Not | Lasting


def walk(condition: Condition, wanted: bool = True) -> Iterator[tuple[Condition, bool]]:
    """A condition and all within it, each with whether the whole needs it true or false."""
    yield condition, wanted
    match condition:
        case Joined(parts=parts):
            for part in parts:
                yield from walk(part, wanted)
        case Not(opposite_of=part):
            yield from walk(part, not wanted)
        case Lasting(part=part):
            yield from walk(part, wanted)


def truth(condition: Condition, standings: Standings, timeline: Timeline) -> Truth:
    match condition:
        case Joined(by=by, parts=parts):
            each = (truth(part, standings, timeline) for part in parts)
            return reduce(np.minimum if by == "and" else np.maximum, each)
        case Not(opposite_of=part):
            return -truth(part, standings, timeline)
        case Lasting(part=part):
            inner, steps = truth(part, standings, timeline), condition.steps(timeline)
            broken = timeline.steps_since(inner < 0) < steps
            return (_run(inner, timeline) >= steps).view(np.int8) - broken.view(np.int8)
    return standings[condition].truth


def progress(lasting: Lasting, standings: Standings, timeline: Timeline) -> np.ndarray:
    """By step: the share of its steps that a `for` has behind it."""
    run = _run(truth(lasting.part, standings, timeline), timeline)
    return np.minimum(run / lasting.steps(timeline), 1)


def _run(inner: Truth, timeline: Timeline) -> Ints:
    """By step: for how many steps in a row it has been true."""
    rows = np.arange(1, timeline.steps + 1) - timeline.by_step(timeline.starts)
    return np.minimum(timeline.steps_since(inner <= 0), rows)
