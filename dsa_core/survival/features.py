"""What the network reads at each step. Nothing at a step depends on a later one."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from numba import njit
from numpy.typing import NDArray

from dsa_core.cohorts.cohort import Cohort
from dsa_core.cohorts.rules import Rule
from dsa_core.cohorts.tasks import Task
from dsa_core.timeline import Flags, Floats, Ints, whole_steps

# By variable, all 0 until it is first measured: the latest value's rank among the training values,
# whether it is new, how fresh it is, how it differs from the recent ones, how often it is measured.
RANK, NEW, FRESH, TREND, RATE = range(5)
CHANNELS = 5
_CRITERION_CHANNELS = 7
_KNOTS = 129
_FRESH_HOURS, _TREND_HOURS, _RATE_HOURS = 6.0, 6.0, 24.0
_ELAPSED_HOURS = 24.0


@dataclass(frozen=True, eq=False)
class Encoder:
    variables: tuple[str, ...]
    # By variable: quantiles of its values in the training stays. Scaled features have none.
    quantiles: Floats
    task: Task

    @classmethod
    def fit(cls, training: Sequence[Cohort]) -> Self:
        task = training[0].task
        present = dict.fromkeys(name for cohort in training for name in cohort.values)
        names = [name for name in present if name not in task.hidden_inputs]
        if training[0].description.scaled:
            return cls(tuple(names), np.empty((0, _KNOTS), np.float32), task)
        quantiles = {}
        for name in names:
            values = np.concatenate([c.values[name] for c in training if name in c.values])
            if len(known := values[~np.isnan(values)]):
                quantiles[name] = np.quantile(known, np.linspace(0, 1, _KNOTS))
        table = np.array(list(quantiles.values()), np.float32).reshape(-1, _KNOTS)
        return cls(tuple(quantiles), table, task)

    @property
    def scaled(self) -> bool:
        """Whether it reads another pipeline's features, which pass through as they are."""
        return not len(self.quantiles)

    @property
    def rule(self) -> Rule | None:
        """The task's rule, unless it rests on a variable that is no input."""
        rule = self.task.rule
        return rule if rule and all(c.variable in self.variables for c in rule.criteria) else None

    @property
    def width(self) -> int:
        if self.scaled:
            return len(self.variables)
        rule = _CRITERION_CHANNELS * len(self.rule.criteria) + 2 if self.rule else 0
        return len(self.variables) * CHANNELS + 1 + rule

    def encode(self, cohort: Cohort) -> NDArray[np.float32]:
        """Steps × `width`: each variable's channels, the time since admission, the task's rule."""
        timeline = cohort.timeline
        if self.scaled:
            never = np.zeros(timeline.steps, np.float32)
            return np.nan_to_num(
                np.stack([cohort.values.get(name, never) for name in self.variables], 1)
            )
        ranks = np.full((len(self.variables), timeline.steps), np.nan, np.float32)
        for row, name, quantiles in zip(ranks, self.variables, self.quantiles, strict=True):
            if name in cohort.values:
                known = ~np.isnan(cohort.values[name])
                row[known] = _rank(cohort.values[name][known], quantiles)
        features = np.zeros((timeline.steps, self.width), np.float32)
        _fill_channels(ranks, timeline.lengths, timeline.step_hours, features)
        elapsed = len(self.variables) * CHANNELS
        if self.task.elapsed_input:
            features[:, elapsed] = np.exp(-timeline.hours() / _ELAPSED_HOURS)
        if self.rule:
            channels = np.array(list(self._rule_channels(self.rule, cohort)), np.float32)
            features[:, elapsed + 1 :] = 2 * channels.T
        return features

    def _rule_channels(self, rule: Rule, cohort: Cohort) -> Iterator[Floats | Flags]:
        """How near each criterion is to being met. Ranks alone blur the limits that define it."""
        timeline, every = cohort.timeline, []

        def recently(flags: Flags) -> Floats:
            return np.exp(-timeline.steps_since(flags) * timeline.step_hours / _FRESH_HOURS)

        for criterion in rule.criteria:
            standing = criterion.standing(cohort.values, timeline)
            hold = whole_steps(criterion.hold_hours, timeline.step_hours)
            quantiles = self.quantiles[self.variables.index(criterion.variable)]
            spread = quantiles[3 * _KNOTS // 4] - quantiles[_KNOTS // 4] or 1.0
            margin = np.nan_to_num(standing.latest - criterion.limit) / spread
            every.append(standing.met)
            yield from (standing.beyond, standing.met, standing.beyond & (standing.steps_left > 0))
            yield standing.met * (standing.steps_left + 1) / (hold + 1)
            yield from (np.tanh(2 * margin), np.tanh(6 * margin), recently(standing.met))
        all_met = np.all(every, axis=0)
        yield from (all_met, recently(all_met))


def _rank(values: Floats, quantiles: Floats) -> Floats:
    """Values as standard logistic scores, scaled to about unit variance. Ties share their middle.

    >>> _rank(np.array([0.0, 2.0, 9.0]), np.arange(5.0)).round(2).tolist()
    [-1.21, 0.0, 1.21]
    """
    knots, first, ties = np.unique(quantiles, return_index=True, return_counts=True)
    share = (first + ties / 2) / len(quantiles)
    return np.interp(values, knots, 0.55 * np.log(share / (1 - share)))


@njit(cache=True, nogil=True)
def _fill_channels(ranks: Floats, lengths: Ints, step_hours: float, features: Floats) -> None:
    fresh_decay = np.exp(-step_hours / _FRESH_HOURS)
    trend_decay = np.exp(-step_hours / _TREND_HOURS)
    rate_decay = np.exp(-step_hours / _RATE_HOURS)
    start = 0
    for length in lengths:
        for variable in range(len(ranks)):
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
                    features[t, at + RATE] = 0.5 * np.log1p(count)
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
