"""Alarms as they sound at the bedside, where nothing later is known, and how each turns out."""

from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from dsa_core.alarms import _kernels as kernels
from dsa_core.alarms.policy import Policy
from dsa_core.alarms.scoring import Scoring, Windows
from dsa_core.data.cohort import Cohort, labels_for
from dsa_core.data.variables import variable_named
from dsa_core.models.model import Model
from dsa_core.support.errors import InputError
from dsa_core.timeline import NEVER, Flags, Floats, Timeline

Codes = NDArray[np.uint8]

STATUSES = "quiet", "alarm", "silenced", "event", "unscored"
QUIET, ALARM, SILENCED, EVENT, UNSCORED = range(len(STATUSES))
# An alarm in a lull of an event, which then resumes, is neither true nor false.
OUTCOMES = "false", "true", "pending", "resumed"
FALSE, TRUE, PENDING, RESUMED = range(len(OUTCOMES))


class Verdicts(NamedTuple):
    """What a policy made of each step."""

    score: Floats
    status: Codes
    # For how many more hours no alarm can sound.
    silenced_hours: Floats


class Sequels(NamedTuple):
    """What followed each step."""

    # How an alarm there turns out.
    outcome: Codes
    # To the next event, if that comes within the horizon. Otherwise NaN.
    hours_to_onset: Floats


@dataclass(frozen=True, eq=False)
class Bedside:
    """What is known of the events at each step, and no later.

    Metrics leave out a record's last hours, and the lulls of an event that resumes. Nobody knows
    of either at the time, so alarms sound in both.
    """

    windows: Windows
    under_way: Flags

    @classmethod
    def of(cls, cohort: Cohort) -> Self:
        timeline, under_way = cohort.timeline, _under_way(cohort)
        onsets = timeline.events._replace(stop=timeline.events.onset + 1)
        known = replace(uncut(timeline), events=onsets, eligible=timeline.eligible & ~under_way)
        return cls(Windows(known, cohort.task.horizon), under_way)

    def verdicts(self, score: Floats, policy: Policy, sounded: Flags | None = None) -> Verdicts:
        """Raise the policy's alarms.

        Args:
            score: By step. Where it is NaN no alarm sounds.
            policy: With a threshold.
            sounded: By step, the alarms of earlier runs whose silence still counts.
        """
        timeline, windows, heard = self.windows.timeline, self.windows, score
        if sounded is not None:
            windows = Windows(replace(timeline, eligible=timeline.eligible | sounded), 1)
            heard = np.where(sounded, np.inf, score)
        silence = policy.silence_steps(timeline.step_hours)
        threshold = np.inf if policy.threshold is None else policy.threshold
        state = Scoring(heard, windows).alarms(threshold, silence).state
        alarm = np.isin(state, kernels.SOUNDED)
        status = np.select(
            [self.under_way, ~windows.scored, alarm, state == kernels.SILENCED],
            [EVENT, UNSCORED, ALARM, SILENCED],
            QUIET,
        )
        since = timeline.steps_since(alarm)
        running = (since < silence) & (since < timeline.steps_since(timeline.in_event))
        left = np.where(running & (silence > 1), (silence - since) * timeline.step_hours, 0.0)
        return Verdicts(score, status.astype(np.uint8), left)


def require_usable(policy: Policy, model: Model) -> None:
    if policy.threshold is None:
        raise InputError("The policy needs a threshold to raise alarms.")
    if not policy.fits(model.identity):
        raise InputError("The policy is for another model. To insist, use policy.replace().")


def uncut(timeline: Timeline) -> Timeline:
    """The timeline with the last steps of its cut-off records scored like any others."""
    return replace(timeline, censored=np.zeros(timeline.stays, bool))


def sequels(timeline: Timeline, horizon: int, observed: Floats) -> Sequels:
    """What is known to have followed each step.

    Args:
        timeline: The stays and their events.
        horizon: In steps.
        observed: By stay, how many of its rows are known. Infinite for one that has ended.
    """
    row = np.arange(timeline.steps) - timeline.by_step(timeline.starts)
    cases = timeline.in_event, timeline.distance <= horizon
    unknown = row + horizon >= timeline.by_step(observed)
    outcome = np.select([*cases, unknown], [RESUMED, TRUE, PENDING], FALSE).astype(np.uint8)
    hours = np.where(outcome == TRUE, timeline.distance * timeline.step_hours, np.nan)
    return Sequels(outcome, hours)


def hours_since_value(cohort: Cohort, variables: tuple[str, ...]) -> Floats:
    """By step: the age of the newest of those measurements, and infinite before the first."""
    timeline = cohort.timeline
    measured = np.zeros(timeline.steps, bool)
    for name in variables:
        variable = variable_named(name)
        if name in cohort.values and not variable.static and variable.kind != "state":
            measured |= ~np.isnan(cohort.values[name])
    steps = timeline.steps_since(measured)
    return np.where(steps == NEVER, np.inf, steps * timeline.step_hours)


def found_by_rule(cohort: Cohort) -> bool:
    """Whether the events are those that the task's rule finds."""
    rule, timeline = cohort.task.rule, cohort.timeline
    if not rule or labels_for(cohort.task, cohort.source_labels):
        return False
    return all(map(np.array_equal, rule.events(cohort.values, timeline), timeline.events))


def _under_way(cohort: Cohort) -> Flags:
    rule, timeline = cohort.task.rule, cohort.timeline
    if not (rule and found_by_rule(cohort)):
        return timeline.in_event
    episodes = rule.model_copy(update={"merge_hours": 0}).events(cohort.values, timeline)
    return replace(timeline, events=episodes).in_event
