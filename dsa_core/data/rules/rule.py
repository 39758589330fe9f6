"""A `Rule`: a condition, and how the steps at which it is true become events."""

import re
from collections.abc import Collection, Mapping
from typing import Any, Self

import numpy as np
from pydantic import Field, model_validator

from dsa_core.data.rules.criteria import Comparison, Criterion, Standing
from dsa_core.data.rules.logic import Condition, Standings, truth, walk
from dsa_core.data.rules.parsing import parse
from dsa_core.data.rules.wording import as_text, holds_in_words, in_words, span_in_words
from dsa_core.support.storage import Frozen
from dsa_core.timeline import LONGEST_STAY_HOURS, Events, Flags, Floats, Timeline, whole_steps

MERGE_HOURS = 2.0


class Rule(Frozen):
    """The event is under way while the condition is true, and across gaps of `merge_hours`.

    It is stored as parsed, with every name, unit and hold resolved, so that no later change to the
    vocabulary changes its meaning.
    """

    condition: Condition
    merge_hours: float = Field(MERGE_HOURS, ge=0, le=LONGEST_STAY_HOURS)
    # Whether only a stay's first episode is an event. That one then lasts to the stay's end.
    first_only: bool = False

    @classmethod
    def parse(cls, text: str, own: Collection[str] | None = (), **fields: Any) -> Self:
        """Read a rule's text, or raise a `RuleError` that says where it is wrong.

        Args:
            text: In the vocabulary's names, aliases and units.
            own: A hospital's own variables. With None, any unknown name is taken for one.
            fields: `merge_hours` and `first_only`.

        >>> Rule.parse("(MAP ≤ 65 or vasopressors) and temp > 100.4 °F within 90 min").text
        '(map <= 65 or vasopressor) and temperature > 38 within 90 min'
        """
        return cls(condition=parse(text, own), **fields)

    @model_validator(mode="before")
    @classmethod
    def _from_text(cls, given: Any) -> Any:
        """A rule, or its condition, may be given as text."""
        given = {"condition": given} if isinstance(given, str) else given
        if isinstance(given, dict) and isinstance(text := given.get("condition"), str):
            return given | {"condition": parse(text, None)}
        if isinstance(given, dict) and "criteria" in given:
            return _from_list(**given)
        return given

    @property
    def text(self) -> str:
        """The condition as it would be typed."""
        return as_text(self.condition)

    @property
    def words(self) -> str:
        """The whole rule in sentences."""
        if self.first_only:
            episodes = "Only a stay's first episode is an event, and it lasts to the stay's end."
        elif self.merge_hours:
            episodes = f"Episodes at most {span_in_words(self.merge_hours)} apart are one event."
        else:
            episodes = "Each episode is an event."
        words = re.sub("^not", "Not", in_words(self.condition))
        sentences = f"{words}.", holds_in_words(self.criteria), episodes
        return " ".join(filter(None, sentences))

    @property
    def criteria(self) -> dict[Criterion, bool]:
        """Its criteria in order, each with whether the rule wants it met (False under a `not`)."""
        return {part: want for part, want in walk(self.condition) if isinstance(part, Criterion)}

    @property
    def variables(self) -> list[str]:
        return list(dict.fromkeys(criterion.variable for criterion in self.criteria))

    @property
    def limits(self) -> dict[str, float]:
        """By variable that is compared with a limit: that limit, or the last of several."""
        return {each.variable: each.limit for each in self.criteria if isinstance(each, Comparison)}

    def standings(
        self, values: Mapping[str, Floats], timeline: Timeline
    ) -> dict[Criterion, Standing]:
        """How each criterion stands. One whose variable is not among `values` is unknown."""
        return {criterion: criterion.standing(values, timeline) for criterion in self.criteria}

    def met(self, standings: Standings, timeline: Timeline) -> Flags:
        """By step: whether the condition is true. To loosen a limit, replace its `beyond`."""
        return truth(self.condition, standings, timeline) > 0

    def events(self, values: Mapping[str, Floats], timeline: Timeline) -> Events:
        met = self.met(self.standings(values, timeline), timeline)
        gap = whole_steps(self.merge_hours, timeline.step_hours)
        events = Events.from_flags(met, timeline.lengths, gap)
        if not self.first_only:
            return events
        stay, first = np.unique(events.stay, return_index=True)
        return Events(stay, events.onset[first], timeline.lengths[stay])


def _from_list(criteria: list[dict[str, Any]], **fields: Any) -> dict[str, Any]:
    """A rule as 0.1 and 0.2 stored it: a list of limits that must all be reached."""
    parts = [
        {key: value for key, value in each.items() if key != "above"}
        | {"operator": ">=" if each.get("above") else "<="}
        for each in criteria
    ]
    return fields | {"condition": parts[0] if len(parts) == 1 else {"by": "and", "parts": parts}}
