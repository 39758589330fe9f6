"""Any rule in one fixed set of inputs, so that a single network can learn many rules.

Each of a rule's first criteria fills a slot, with what it asks and how it stands. Every variable
has two further inputs, which say whether the rule is about it. All are signed so that more is
nearer to the event.
"""

from collections.abc import Hashable, Iterator, Mapping, Sequence
from functools import reduce

import numpy as np

from dsa_core.data.rules import Comparison, Criterion, Rule, Standing
from dsa_core.data.rules.logic import Condition, Joined, Lasting, Not, progress, walk
from dsa_core.data.tasks import Task
from dsa_core.data.values import Values
from dsa_core.data.variables import VARIABLES
from dsa_core.models.context import recent_mean, time_channels
from dsa_core.timeline import Floats, Timeline

Channel = Floats | np.ndarray | float

_SLOTS, _OF_TIME, _OF_VARIABLE, _OF_SLOT, _OF_RULE = 3, 7, 2, 34, 16
# An excess is counted in spreads of its variable. Before the first value, it is this far off.
_FAR = 4.0
_FADING_HOURS = np.array([3.0, 12.0, 48.0])


def slot_names(variables: Sequence[str]) -> list[Hashable]:
    """A name for each input, in order."""
    groups: dict[Hashable, int] = {"time": _OF_TIME, "rule": _OF_RULE}
    groups |= dict.fromkeys(range(_SLOTS), _OF_SLOT)
    groups |= {("about", name): _OF_VARIABLE for name in variables}
    return [(group, place) for group, count in groups.items() for place in range(count)]


def slot_channels(
    task: Task, distributions: Mapping[str, Floats], values: Values, timeline: Timeline
) -> dict[Hashable, Channel]:
    """By name: the inputs that are not 0 throughout.

    Args:
        task: Its rule is read, unless that rests on a variable that no model may read.
        distributions: By variable, quantiles of its values in the training stays.
        values: Of the stays.
        timeline: Of the stays.
    """
    usual = Task(name=task.name, event=task.event, elapsed_input=task.elapsed_input)
    groups: dict[Hashable, Iterator[Channel]] = {"time": time_channels(usual, timeline, True)}
    if task.rule and not set(task.rule.variables) & set(task.hidden_inputs):
        groups |= _Slots(task.rule, distributions, values, timeline).groups()
    return {
        (group, place): channel
        for group, channels in groups.items()
        for place, channel in enumerate(channels)
    }


class _Slots:
    def __init__(
        self, rule: Rule, distributions: Mapping[str, Floats], values: Values, timeline: Timeline
    ) -> None:
        self.rule, self.distributions, self.timeline = rule, distributions, timeline
        self.standings = rule.standings(values, timeline)
        self.signs = {c: 1 if c.above == wanted else -1 for c, wanted in rule.criteria.items()}
        self.excess = {c: self._excess(c, standing) for c, standing in self.standings.items()}

    def groups(self) -> dict[Hashable, Iterator[Channel]]:
        places = {name: place for place, name in enumerate(VARIABLES)}
        criteria = sorted(self.standings, key=lambda each: places.get(each.variable, len(places)))
        groups: dict[Hashable, Iterator[Channel]] = {"rule": self._of_rule()}
        groups |= {slot: self._of_slot(each) for slot, each in enumerate(criteria[:_SLOTS])}
        for each in criteria:
            if each.variable in self.distributions:
                nearness = 1 + np.tanh(self.excess[each] / 2)
                groups["about", each.variable] = iter([2.0 * self.signs[each], 2 * nearness])
        return groups

    def _of_rule(self) -> Iterator[Channel]:
        rule, timeline = self.rule, self.timeline
        met, excess = rule.met(self.standings, timeline), self._folded(rule.condition, True)
        since = timeline.steps_since(met) * float(timeline.step_hours)
        yield from (1.0, float(rule.first_only), np.log1p(rule.merge_hours), 2.0 * met)
        yield from (1 + np.tanh(excess * steepness) for steepness in (0.5, 2, 6))
        yield from (2 * np.exp(-since / hours) for hours in _FADING_HOURS)
        yield from (2.0 * (since <= rule.merge_hours + more) for more in (-1, 0, 1))
        yield from self._faded(1 + np.tanh(excess), np.ones(timeline.steps, bool))

    def _of_slot(self, criterion: Criterion) -> Iterator[Channel]:
        standing, excess, step = self.standings[criterion], self.excess[criterion], self.timeline
        age, known = standing.age * float(step.step_hours), ~np.isnan(standing.margin)
        above = [part for part, _ in walk(self.rule.condition) if _holds(part, criterion)]
        lasting = next((part for part in above[::-1] if isinstance(part, Lasting)), None)
        joins = [part.by for part in above if isinstance(part, Joined)]
        wanted = self.rule.criteria[criterion]

        # What it asks.
        yield from (1.0, self.signs[criterion], float(not isinstance(criterion, Comparison)))
        yield from (float("and" in joins), float(joins[-1:] == ["or"]), self._rarity(criterion))
        yield np.log1p(min(criterion.hold_hours, 48)) / 2
        yield np.log1p(getattr(criterion, "span_hours", 0)) / 2
        yield np.log1p(lasting.for_hours) if lasting else 0.0
        # How it stands.
        yield 2 * progress(lasting, self.standings, step) if lasting else 0.0
        yield from (known, 2.0 * (standing.truth == (1 if wanted else -1)))
        yield from (1 + np.tanh(excess * steepness) for steepness in (0.25, 0.75, 2, 6))
        yield 2.0 * (known & (standing.beyond == wanted))
        yield standing.known * np.tanh((standing.hold - standing.age + 1) * step.step_hours / 4)
        # When the next value is due.
        yield from (np.exp(-age / hours) for hours in (1, 4, 16))
        yield from (np.exp(-(((age - hours) / 3) ** 2)) for hours in (11, 23))
        # How it stood at the earlier values.
        new = standing.age == 0
        yield self._faded(new.astype(float), np.ones_like(new))[1]
        yield from self._faded(2.0 * (excess >= 0), new)
        means = self._faded(1 + np.tanh(excess / 2), new)
        yield from (*means, self._faded(1 + np.tanh(2 * excess), new)[1])
        yield from 4 * self._faded(np.abs(1 + np.tanh(excess / 2) - means[1]), new)[1:]
        yield 2 * np.exp(-step.steps_since(excess >= 0) * float(step.step_hours) / 12)

    def _excess(self, criterion: Criterion, standing: Standing) -> Floats:
        spread = standing.size
        if isinstance(criterion, Comparison) and criterion.variable in self.distributions:
            low, high = np.quantile(self.distributions[criterion.variable], [0.1, 0.9])
            spread = (high - low) / 2 or spread
        excess = self.signs[criterion] * standing.margin / spread
        return np.nan_to_num(excess, nan=-_FAR).astype(np.float32)

    def _rarity(self, criterion: Criterion) -> float:
        """The log odds against a value in training being beyond the limit, in quarters."""
        quantiles = self.distributions.get(criterion.variable)
        if quantiles is None or not isinstance(criterion, Comparison):
            return 0.0
        beyond = np.sum(self.signs[criterion] * (quantiles - criterion.limit) >= 0) + 0.5
        return np.log((len(quantiles) + 1 - beyond) / beyond) / 4

    def _folded(self, condition: Condition, wanted: bool) -> Floats:
        """The excess of a whole condition: the least of an `and`, and the most of an `or`."""
        match condition:
            case Joined(by=by, parts=parts):
                each = (self._folded(part, wanted) for part in parts)
                return reduce(np.minimum if (by == "and") == wanted else np.maximum, each)
            case Not(opposite_of=part):
                return self._folded(part, not wanted)
            case Lasting(part=part):
                return self._folded(part, wanted)
        return self.excess[condition]

    def _faded(self, values: Floats, counted: np.ndarray) -> Floats:
        decays = np.exp(-self.timeline.step_hours / _FADING_HOURS)
        values = values.astype(np.float32)
        return np.array([recent_mean(values, counted, self.timeline.lengths, d) for d in decays])


def _holds(condition: Condition, criterion: Criterion) -> bool:
    return any(part == criterion for part, _ in walk(condition))
