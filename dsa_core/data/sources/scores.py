"""Somebody else's score, imported as a table and then held until the next one."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from dsa_core.data.cohort import Cohort
from dsa_core.data.source import SOURCES
from dsa_core.data.sources.table import Tables
from dsa_core.data.tasks import Task
from dsa_core.data.variables import VARIABLES
from dsa_core.support.errors import InputError
from dsa_core.support.stores import SCORE
from dsa_core.timeline import whole_steps


@SOURCES.register
class Scores(Tables):
    name = "scores"
    title = "Somebody's score"
    help = "A table of stay, time and score, a table of events, and optionally one of stays."
    takes = (*Tables.takes, "hold_hours", "score_name")
    origin = "own scores"

    def cohort(self, tasks: Sequence[Task], command: str) -> Cohort:
        cohort = super().cohort(tasks, command).described(score_name=self.options.score_name)
        return _scored_while_fresh(cohort, self.options.hold_hours)


def _scored_while_fresh(cohort: Cohort, hold_hours: float | None) -> Cohort:
    """Steps before a stay's first score, and long after its last, have none to judge."""
    values, timeline = dict(cohort.values), cohort.timeline
    own = [name for name in values if name not in VARIABLES]
    if SCORE not in values:
        if len(own) != 1:
            raise InputError(
                f"Which column is the score: {', '.join(own) or 'none has numbers'}? Say so "
                "(--map NAME=score)."
            )
        values[SCORE] = values.pop(own[0])
    hold = hold_hours or cohort.task.horizon_hours
    fresh = timeline.steps_since(~np.isnan(values[SCORE])) <= whole_steps(hold, timeline.step_hours)
    note = (
        f"A score stands until the next, for at most {hold:g} h. Steps without one, which are "
        f"not scored: {(~fresh).sum():,}."
    )
    report = cohort.description.report
    report = report.model_copy(update={"notes": (*report.notes, note)})
    return replace(
        cohort.described(report=report, own_score=True),
        values=values,
        timeline=replace(timeline, eligible=timeline.eligible & fresh),
    )
