"""Somebody else's score, imported as a table and then held until the next one."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np

from dsa_core.data.cohort import Cohort
from dsa_core.data.mapping import Mapping
from dsa_core.data.source import SOURCES
from dsa_core.data.sources.table import Tables
from dsa_core.data.sources.table.losses import losses
from dsa_core.data.sources.table.names import is_own
from dsa_core.data.sources.table.reading import Export
from dsa_core.data.tasks import Task
from dsa_core.support.errors import InputError
from dsa_core.support.stores import SCORE
from dsa_core.tables.problems import Question
from dsa_core.timeline import whole_steps


@SOURCES.register
class Scores(Tables):
    name = "scores"
    title = "Somebody's score"
    help = "A table of stay, time and score, a table of events, and optionally one of stays."
    takes = (*Tables.takes, "hold_hours", "score_name")
    origin = "own scores"

    @cached_property
    def export(self) -> Export:
        """Where no column is named as the score, it is the one variable outside the vocabulary."""
        export = self.read_through(self.options.mapping)
        streams = [stream for rows in export.measured for stream in rows.cells.streams]
        own = {
            each.name: each.meaning.variable for each in streams if is_own(each.meaning.variable)
        }
        if SCORE in own.values() or export.problems.found:
            return export
        if len(own) == 1:
            named = Mapping(names=dict.fromkeys(own, SCORE))
            return self.read_through(self.options.mapping.under(named))
        text = f"Which column is the score: {', '.join(own) or 'none has numbers'}?"
        export.problems.add(Question(text, "--map", "NAME=score"))
        return export

    def cohort(self, tasks: Sequence[Task], command: str) -> Cohort:
        cohort = super().cohort(tasks, command).described(score_name=self.options.score_name)
        if SCORE not in cohort.values:
            raise InputError("No score lies within a stay. Check the ids and times.")
        return _scored_while_fresh(cohort, self.options.hold_hours)

    def doubts(self, cohort: Cohort) -> Iterator[str]:
        return losses(cohort, self.export.selected)


def _scored_while_fresh(cohort: Cohort, hold_hours: float | None) -> Cohort:
    """Steps before a stay's first score, and long after its last, have none to judge."""
    values, timeline = cohort.values, cohort.timeline
    hold = hold_hours or cohort.task.horizon_hours
    fresh = timeline.steps_since(~np.isnan(values[SCORE])) <= whole_steps(hold, timeline.step_hours)
    note = (
        f"A score stands until the next, for at most {hold:g} h. Steps without one, which are "
        f"not scored: {(~fresh).sum():,}."
    )
    return replace(
        cohort.noting(note).described(own_score=True),
        timeline=replace(timeline, eligible=timeline.eligible & fresh),
    )
