"""Inputs that belong to no one variable: the time, and the nearness to the event's rule."""

from collections.abc import Iterable, Iterator, Mapping

import numpy as np

from dsa_core.data.rules import Comparison, Criterion, Rule
from dsa_core.data.rules.logic import Condition, Joined, Lasting, progress, truth, walk
from dsa_core.data.tasks import Task
from dsa_core.support.compiling import kernel
from dsa_core.timeline import SAME_TIME_HOURS, Flags, Floats, Ints, Timeline

Channels = Iterator[Floats | Flags]

_ELAPSED_HOURS, _RECENT_HOURS = 24.0, 6.0
# How far a limit is loosened: in interquartile ranges of its variable, or as a share of a change.
_LOOSENINGS = (-0.25, 0.25, 0.5)
_SHARE_HOURS = (3, 12)


def time_channels(task: Task, timeline: Timeline, detailed: bool) -> Channels:
    """The time since admission: a decay and, if `detailed`, a soft step at each of the marks."""
    hours = timeline.hours()
    yield np.exp(-hours / _ELAPSED_HOURS) * task.elapsed_input
    if not (detailed and task.elapsed_input):
        return
    for mark in task.time_marks_hours:
        yield np.tanh((hours - mark) / (1 + mark / 10), dtype=np.float32)
    if task.first_hours_input:
        first = timeline.by_step(timeline.first_hours)
        yield np.log1p(first)
        yield from (2.0 * flags for flags in _whole_hours(hours - first, task.first_hours_input))


class NearRule:
    """A rule on some stays. `spreads` has the interquartile range of each variable in training."""

    def __init__(
        self,
        rule: Rule,
        spreads: Mapping[str, float],
        values: Mapping[str, Floats],
        timeline: Timeline,
    ) -> None:
        self.rule, self.timeline = rule, timeline
        self.standings = rule.standings(values, timeline)
        self.margins = {
            each: standing.margin
            / (spreads[each.variable] if isinstance(each, Comparison) else standing.size)
            for each, standing in self.standings.items()
        }
        self.met = rule.met(self.standings, timeline)

    def channels(self, detailed: bool) -> Channels:
        """How near each criterion is to being met, which the ranks of the values do not show."""
        for criterion, standing in self.standings.items():
            margin, steps_left = (
                np.nan_to_num(self.margins[criterion]),
                standing.hold - standing.age,
            )
            yield from (standing.beyond, standing.met, standing.beyond & (steps_left > 0))
            if isinstance(criterion, Comparison):
                yield standing.met * (steps_left + 1) / (standing.hold + 1)
            else:
                # It stands until the next value, which is the more due the older this one is.
                yield np.exp(-standing.age * self.timeline.step_hours / _ELAPSED_HOURS)
            yield from (np.tanh(2 * margin), np.tanh(6 * margin), self._recently(standing.met))
        yield from (self.met, self._recently(self.met))
        for part in self._parts():
            yield truth(part, self.standings, self.timeline) > 0
            if isinstance(part, Lasting):
                yield progress(part, self.standings, self.timeline)
        if detailed:
            for criterion in self.standings:
                yield from self._details(criterion)
            since = self._hours_since(self.met)
            yield from _whole_hours(since - 1, min(int(self.rule.merge_hours), 11) + 1)

    def relatives(self) -> Iterator[Flags]:
        """By step: states that resemble the event, and are mostly far more common."""
        for criterion, standing in self.standings.items():
            for by in _LOOSENINGS:
                yield self._met_if_loosened([criterion], by)
            new = standing.age == 0
            yield from (standing.met, new, new & standing.met)
        yield self._met_if_loosened(self.standings, _LOOSENINGS[1])
        yield from (truth(part, self.standings, self.timeline) > 0 for part in self._parts())

    def _parts(self) -> list[Condition]:
        """The brackets within the rule, and every `for`."""
        whole = self.rule.condition
        return [
            part
            for part, _ in walk(whole)
            if isinstance(part, Lasting) or (isinstance(part, Joined) and part is not whole)
        ]

    def _details(self, criterion: Criterion) -> Channels:
        timeline, age = self.timeline, self.standings[criterion].age
        yield from _whole_hours(age * timeline.step_hours, min(int(criterion.hold_hours), 9) + 3)
        for by in _LOOSENINGS:
            yield np.nan_to_num(np.tanh(5 * self._excess(criterion, by))) / 2
        for by in (0, _LOOSENINGS[1]):
            beyond = self._excess(criterion, by) >= 0
            for hours in _SHARE_HOURS:
                decay = np.exp(-timeline.step_hours / hours)
                yield 1.5 * recent_mean(beyond, age == 0, timeline.lengths, decay)

    def _excess(self, criterion: Criterion, loosened: float) -> Floats:
        """How far the latest value lies beyond the loosened limit. NaN before the first."""
        return self.margins[criterion] * (1 if criterion.above else -1) + loosened

    def _met_if_loosened(self, criteria: Iterable[Criterion], by: float) -> Flags:
        """Under a `not`, a limit moves the other way, so that the rule is still easier to meet."""
        wanted, standings = self.rule.criteria, dict(self.standings)
        for each in criteria:
            beyond = self._excess(each, by if wanted[each] else -by) >= 0
            standings[each] = standings[each]._replace(beyond=beyond)
        return self.rule.met(standings, self.timeline)

    def _hours_since(self, flags: Flags) -> Floats:
        return self.timeline.steps_since(flags) * float(self.timeline.step_hours)

    def _recently(self, flags: Flags) -> Floats:
        return np.exp(-self._hours_since(flags) / _RECENT_HOURS)


def _whole_hours(hours: Floats, count: int) -> Iterator[Flags]:
    """A flag for each of the first few hours."""
    whole = np.floor(hours + SAME_TIME_HOURS)
    return (whole == hour for hour in range(count))


def recent_mean(values: Floats | Flags, measured: Flags, lengths: Ints, decay: float) -> Floats:
    """By step: the mean of its stay's measured values so far, with old ones fading."""
    means = values.astype(np.float64)
    _average(means, measured, lengths, decay)
    return means


@kernel
def _average(values: Floats, measured: Flags, lengths: Ints, decay: float) -> None:
    start = 0
    for length in lengths:
        latest = weight = 0.0
        for t in range(start, start + length):
            weight *= decay
            if measured[t]:
                weight += 1
                latest += (values[t] - latest) / weight
            values[t] = latest
        start += length
