"""Somebody else's score, imported as a table and then held until the next one."""

from dataclasses import replace

import numpy as np

from dsa_core.data.cohort import Cohort
from dsa_core.data.sources.table.names import SCORE
from dsa_core.data.variables import VARIABLES
from dsa_core.support.errors import InputError
from dsa_core.timeline import whole_steps


def scored_while_fresh(cohort: Cohort, hold_hours: float | None) -> Cohort:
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
