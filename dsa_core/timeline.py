"""Stays on a grid of steps, their events, and which steps are scored.

Arrays "by step" run over all stays end to end. This module holds every convention on time, so
that labels, training targets and metrics cannot disagree.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from dsa_core.support.errors import InputError

Ints = NDArray[np.int64]
Floats = NDArray[np.floating]
Flags = NDArray[np.bool_]

# The distance to the next onset where there is none.
NEVER = np.iinfo(np.int32).max
# Times closer than this (a third of a second) are the same, whatever rounding did to them.
SAME_TIME_HOURS = 1e-4
LONGEST_STAY_HOURS = 2 * 365 * 24


def step_at_or_after(
    hours: "Floats | float", step_hours: float, tolerance: float = SAME_TIME_HOURS
) -> Ints:
    """The first grid point at or after a time: the step at which it becomes known.

    >>> step_at_or_after(np.array([0.0, 0.2, 1.0, 1.01]), 1.0).tolist()
    [0, 1, 1, 2]
    """
    return np.ceil((np.asarray(hours) - tolerance) / step_hours).astype(np.int64)


def whole_steps(hours: float, step_hours: float) -> int:
    """How many whole steps fit into a duration."""
    return int((hours + SAME_TIME_HOURS) // step_hours)


def horizon_in_steps(hours: float, step_hours: float) -> int:
    steps = whole_steps(hours, step_hours) if 0 < hours <= LONGEST_STAY_HOURS else 0
    if steps < 1 or abs(steps * step_hours - hours) > SAME_TIME_HOURS:
        raise InputError(f"The horizon of {hours:g} h must be a multiple of {step_hours:g} h.")
    return steps


def ranges(starts: Ints, lengths: Ints) -> Ints:
    """Several runs of consecutive integers, end to end.

    >>> ranges(np.array([10, 0]), np.array([2, 3])).tolist()
    [10, 11, 0, 1, 2]
    """
    return np.repeat(starts - (np.cumsum(lengths) - lengths), lengths) + np.arange(lengths.sum())


class Events(NamedTuple):
    """Events in order. Each covers its stay's rows from `onset` up to, not including, `stop`.

    Either may lie outside the stay's rows.
    """

    stay: Ints
    onset: Ints
    stop: Ints

    @classmethod
    def none(cls) -> Self:
        return cls(*np.zeros((3, 0), np.int64))

    @classmethod
    def merged(cls, stay: Ints, onset: Ints, stop: Ints, gap: int = 0) -> Self:
        """Events in any order, joined where at most `gap` steps lie between them."""
        if not len(stay):
            return cls.none()
        order = np.lexsort((onset, stay))
        stay, onset, stop = stay[order], onset[order], np.maximum(stop, onset + 1)[order]
        apart = stay * (stop.max() - onset.min() + gap + 1)
        reach = np.maximum.accumulate(stop + apart)
        first = np.flatnonzero(np.r_[True, (onset + apart)[1:] > reach[:-1] + gap])
        return cls(stay[first], onset[first], np.maximum.reduceat(stop, first))

    @classmethod
    def from_flags(cls, in_event: Flags, lengths: Ints, gap: int = 0) -> Self:
        """Runs of flagged steps."""
        steps, ends = np.flatnonzero(in_event), np.cumsum(lengths)
        stay = np.searchsorted(ends, steps, side="right")
        row = steps - (ends - lengths)[stay]
        return cls.merged(stay, row, row + 1, gap)

    def with_onsets_after(self, lengths: Ints, after: Ints) -> "Events":
        """Add, by stay, an onset that many steps `after` its last row. 0 adds none."""
        stay = np.flatnonzero(after)
        onset = (lengths - 1 + after)[stay]
        return self.merged(*np.hstack([self, (stay, onset, onset + 1)]))


@dataclass(frozen=True, eq=False)
class Timeline:
    step_hours: float
    lengths: Ints
    # By stay: the time of its first row, and whether its record is cut off rather than ended.
    first_hours: Floats
    censored: Flags
    # By step: whether the task and the source allow it to be trained on and scored.
    eligible: Flags
    events: Events

    @classmethod
    def plain(cls, lengths: Ints, step_hours: float, events: Events | None = None) -> Self:
        """Stays that start at hour 0, end in discharge, and are eligible throughout."""
        stays, eligible = len(lengths), np.ones(lengths.sum(), bool)
        events = Events.none() if events is None else events
        return cls(step_hours, lengths, np.zeros(stays), np.zeros(stays, bool), eligible, events)

    @classmethod
    def joined(cls, parts: Sequence["Timeline"]) -> Self:
        """Timelines of one step size, end to end."""
        before = np.cumsum([0, *(part.stays for part in parts[:-1])])
        events = [
            p.events._replace(stay=p.events.stay + n) for p, n in zip(parts, before, strict=True)
        ]
        return cls(
            parts[0].step_hours,
            np.concatenate([part.lengths for part in parts]),
            np.concatenate([part.first_hours for part in parts]),
            np.concatenate([part.censored for part in parts]),
            np.concatenate([part.eligible for part in parts]),
            Events(*np.hstack(events)),
        )

    @property
    def stays(self) -> int:
        return len(self.lengths)

    @property
    def steps(self) -> int:
        return len(self.eligible)

    @cached_property
    def starts(self) -> Ints:
        return np.cumsum(self.lengths) - self.lengths

    def span(self, stay: int) -> slice:
        return slice(int(self.starts[stay]), int(self.starts[stay] + self.lengths[stay]))

    def by_step(self, by_stay: np.ndarray) -> np.ndarray:
        return np.repeat(by_stay, self.lengths)

    def hours_at(self, stay: "Ints | int", row: "Ints | int") -> Floats:
        return np.round(self.first_hours[stay] + row * self.step_hours, 9)

    def hours(self) -> Floats:
        """By step: its time."""
        rows = ranges(np.zeros_like(self.lengths), self.lengths)
        return self.hours_at(self.by_step(np.arange(self.stays)), rows)

    def steps_left(self) -> Ints:
        """By step: how many more rows its stay has."""
        return self.by_step(self.starts + self.lengths - 1) - np.arange(self.steps)

    def steps_since(self, flags: Flags) -> Ints:
        """By step: how many steps ago its stay was last flagged (0 for now), or `NEVER`."""
        steps = np.arange(self.steps)
        latest = np.maximum.accumulate(np.where(flags, steps, -1))
        return np.where(latest >= self.by_step(self.starts), steps - latest, NEVER)

    def latest(self, values: Floats) -> tuple[Floats, Ints]:
        """By step: its stay's latest value (NaN before the first), and its age in steps."""
        age = self.steps_since(~np.isnan(values))
        carried = values[np.maximum(np.arange(self.steps) - age, 0)]
        return np.where(age == NEVER, np.nan, carried), age

    def step_of(self, stay: Ints, row: Ints) -> Ints:
        """Where a row lies among all steps, with rows outside a stay moved to its edges."""
        return self.starts[stay] + np.clip(row, 0, self.lengths[stay])

    def events_between(
        self, stay: Ints, start: Floats, end: Floats, tolerance: float = SAME_TIME_HOURS
    ) -> Events:
        """Put events given in hours on the grid. An end of NaN is the stay's end."""
        first, open_ended = self.first_hours[stay], np.isnan(end)
        onset = step_at_or_after(start - first, self.step_hours, tolerance)
        stop = step_at_or_after(np.where(open_ended, 0, end - first), self.step_hours, tolerance)
        return Events.merged(stay, onset, np.where(open_ended, self.lengths[stay], stop))

    @cached_property
    def in_event(self) -> Flags:
        stay, onset, stop = self.events
        begin, end = self.step_of(stay, onset), self.step_of(stay, stop)
        flags = np.zeros(self.steps, bool)
        flags[ranges(begin, end - begin)] = True
        return flags

    @cached_property
    def episodes(self) -> Ints:
        """Bounds of the stretches that stays fall into when they are cut at each onset."""
        cuts = self.step_of(self.events.stay, self.events.onset)
        return np.unique(np.r_[self.starts, cuts, self.steps])

    @cached_property
    def distance(self) -> NDArray[np.int32]:
        """By step: D, the number of steps to the next onset in its stay, or `NEVER`."""
        stay, onset, _ = (field[self.events.onset > 0] for field in self.events)
        end, first = np.unique(self.step_of(stay, onset), return_index=True)
        begin = self.episodes[np.searchsorted(self.episodes, end) - 1]
        steps = ranges(begin, end - begin)
        distance = np.full(self.steps, NEVER, np.int32)
        distance[steps] = np.repeat((self.starts[stay] + onset)[first], end - begin) - steps
        return distance

    def at_risk(self) -> Flags:
        """By step: eligible and outside every event. Hazard objectives train on these."""
        return self.eligible & ~self.in_event

    def scored(self, horizon: int) -> Flags:
        """By step: at risk, and not within `horizon` steps of a record's cut-off."""
        return self.at_risk() & ~(self.by_step(self.censored) & (self.steps_left() < horizon))

    def select(self, stays: Ints) -> tuple["Timeline", Ints]:
        """Some of the stays, in the order given, and where their steps lie in this timeline."""
        steps = ranges(self.starts[stays], self.lengths[stays])
        first = np.searchsorted(self.events.stay, stays)
        counts = np.searchsorted(self.events.stay, stays, side="right") - first
        _, onset, stop = (field[ranges(first, counts)] for field in self.events)
        part = Timeline(
            self.step_hours,
            self.lengths[stays],
            self.first_hours[stays],
            self.censored[stays],
            self.eligible[steps],
            Events(np.repeat(np.arange(len(stays)), counts), onset, stop),
        )
        return part, steps
