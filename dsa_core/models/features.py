"""What the network reads at each step. Nothing at a step depends on a later one."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
from numpy.typing import NDArray

from dsa_core.data.cohort import Cohort
from dsa_core.data.tasks import Task
from dsa_core.data.values import Values
from dsa_core.data.variables import variable_named
from dsa_core.models.context import NearRule, time_channels
from dsa_core.models.rule_slots import slot_channels, slot_names
from dsa_core.support.compiling import kernel
from dsa_core.timeline import Floats, Ints, Timeline

# By variable, all 0 until it is first measured: the latest value's rank among the training values,
# whether it is new, how fresh it is, how it differs from the recent ones, how often it is measured.
RANK, NEW, FRESH, TREND, RATE = range(5)
CHANNELS = 5
_KNOTS = 129
_FRESH_HOURS, _TREND_HOURS, _RATE_HOURS = 6.0, 6.0, 24.0


@dataclass(frozen=True, eq=False)
class Encoder:
    variables: tuple[str, ...]
    # By variable: quantiles of its values in the training stays. Scaled features have none.
    quantiles: Floats
    task: Task
    detailed: bool
    # Whether it reads another pipeline's features, which pass through as they are.
    scaled: bool = False
    # Whether the time and the rule take the form that the pretrained network reads.
    slots: bool = False

    @classmethod
    def fit(cls, training: Sequence[Cohort], detailed: bool = True, slots: bool = False) -> Self:
        task = training[0].task
        present = dict.fromkeys(name for cohort in training for name in cohort.values)
        names = [name for name in present if name not in task.hidden_inputs]
        if training[0].description.scaled:
            return cls(tuple(names), np.empty((0, _KNOTS), np.float32), task, detailed, scaled=True)
        quantiles = {}
        for name in names:
            values = np.concatenate([c.values[name] for c in training if name in c.values])
            if len(known := values[~np.isnan(values)]):
                quantiles[name] = np.quantile(known, np.linspace(0, 1, _KNOTS))
        table = np.array(list(quantiles.values()), np.float32).reshape(-1, _KNOTS)
        return cls(tuple(quantiles), table, task, detailed, slots=slots)

    def for_trees(self) -> Self:
        """Trees learn one rule, and do best with the inputs that are made for it."""
        return replace(self, slots=False)

    @property
    def distributions(self) -> dict[str, Floats]:
        """By variable: its `quantiles`."""
        return dict(zip(self.variables, self.quantiles, strict=False))

    @cached_property
    def width(self) -> int:
        if self.scaled:
            return len(self.variables)
        if self.slots:
            return len(self._places)
        one_step = Timeline.plain(np.ones(1, np.int64), self.task.step_hours)
        return len(self.variables) * CHANNELS + len(self._context({}, one_step))

    @cached_property
    def _places(self) -> dict[Hashable, int]:
        return input_places(self.variables)

    @cached_property
    def _scales(self) -> list[tuple[Floats, Floats]]:
        return [_rank_scale(quantiles) for quantiles in self.quantiles]

    def encode(self, cohort: Cohort) -> NDArray[np.float32]:
        """Steps × `width`: each variable's channels, the time since admission, the task's rule."""
        timeline = cohort.timeline
        if self.scaled:
            never = np.zeros(timeline.steps, np.float32)
            return np.nan_to_num(
                np.stack([cohort.values.get(name, never) for name in self.variables], 1)
            )
        ranks = np.full((len(self.variables), timeline.steps), np.nan, np.float32)
        for row, name, scale in zip(ranks, self.variables, self._scales, strict=True):
            if (column := cohort.values.get(name)) is not None:
                known = np.flatnonzero(~np.isnan(column))
                row[known] = np.interp(column[known], *scale)
        # The age of a value that is recorded on admission would tell the time.
        timeless = self.detailed and not self.task.elapsed_input
        ages = np.array([not (timeless and variable_named(n).static) for n in self.variables])
        features = np.zeros((timeline.steps, self.width), np.float32)
        hours = ages[:, None] * float(timeline.step_hours)
        decays = np.exp(-hours / [_FRESH_HOURS, _TREND_HOURS, _RATE_HOURS])
        _fill_channels(ranks, decays, timeline.lengths, features)
        if self.slots:
            filled = slot_channels(self.task, self.distributions, cohort.values, timeline)
            for slot, channel in filled.items():
                features[:, self._places[slot]] = channel
        else:
            features[:, len(ranks) * CHANNELS :] = self._context(cohort.values, timeline).T
        return features

    def near_rule(self, values: Values, timeline: Timeline) -> NearRule | None:
        """The task's rule on these stays, unless it rests on a variable that is no input."""
        rule = self.task.rule
        if self.scaled or not rule or not set(rule.variables) <= set(self.variables):
            return None
        spreads = self.quantiles[:, 3 * _KNOTS // 4] - self.quantiles[:, _KNOTS // 4]
        by_name = {
            name: spread or 1.0 for name, spread in zip(self.variables, spreads, strict=True)
        }
        return NearRule(rule, by_name, values, timeline)

    def _context(self, values: Values, timeline: Timeline) -> NDArray[np.float32]:
        channels = list(time_channels(self.task, timeline, self.detailed))
        if near := self.near_rule(values, timeline):
            channels += [np.float32(2) * channel for channel in near.channels(self.detailed)]
        return np.array(channels, np.float32)


def input_places(variables: Sequence[str]) -> dict[Hashable, int]:
    """By a name that means the same for any `variables`: an input's place, with rule slots."""
    own = [(("value", name), channel) for name in variables for channel in range(CHANNELS)]
    return {name: place for place, name in enumerate([*own, *slot_names(variables)])}


def _rank_scale(quantiles: Floats) -> tuple[Floats, Floats]:
    """The distinct quantiles and their logistic scores, of about unit variance.

    Ties share their middle.

    >>> _rank_scale(np.arange(5.0))[1].round(2).tolist()
    [-1.21, -0.47, 0.0, 0.47, 1.21]
    """
    knots, first, ties = np.unique(quantiles, return_index=True, return_counts=True)
    share = (first + ties / 2) / len(quantiles)
    return knots, 0.55 * np.log(share / (1 - share))


@kernel
def _fill_channels(ranks: Floats, decays: Floats, lengths: Ints, features: Floats) -> None:
    """`decays` is by variable: what a step leaves of its freshness, its trend and its rate."""
    start = 0
    for length in lengths:
        for variable in range(len(ranks)):
            fresh_decay = decays[variable, 0]
            trend_decay, rate_decay = decays[variable, 1], decays[variable, 2]
            latest = fresh = usual = count = 0.0
            seen = False
            for t in range(start, start + length):
                new = not np.isnan(ranks[variable, t])
                fresh, count = fresh * fresh_decay, count * rate_decay
                if new:
                    latest, fresh, count = ranks[variable, t], 1.0, count + 1
                    usual = usual if seen else latest
                    seen = True
                if seen:
                    at = variable * CHANNELS
                    features[t, at + RANK], features[t, at + NEW] = latest, new
                    features[t, at + FRESH], features[t, at + TREND] = fresh, latest - usual
                    # It takes half the time of log1p, and is as exact in single precision.
                    features[t, at + RATE] = 0.5 * np.log(1 + count)
                    usual = latest + (usual - latest) * trend_decay
        start += length


def measured_per_day(cohorts: Sequence[Cohort], variables: Sequence[str]) -> dict[str, float]:
    """By variable: at how many steps of a patient-day it has a new value."""
    days = sum(cohort.timeline.steps * cohort.timeline.step_hours for cohort in cohorts) / 24
    counts = {
        name: sum(int(np.isfinite(c.values[name]).sum()) for c in cohorts if name in c.values)
        for name in variables
    }
    return {name: float(f"{count / days:.3g}") for name, count in counts.items()}
