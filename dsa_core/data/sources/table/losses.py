"""Whether so much of an export was lost that its cohort would mislead."""

from collections.abc import Iterator

import numpy as np

from dsa_core.data.cohort import Cohort, labels_for
from dsa_core.data.sources.table.cells import LEFT_OUT, NOT_CHOSEN, OTHER_SPECIMEN, WITHDRAWN
from dsa_core.data.variables import label_of, variable_named

# Values that were left out on purpose.
_UNASKED = LEFT_OUT, NOT_CHOSEN, OTHER_SPECIMEN, WITHDRAWN
# Where the ICU's stays are picked from a hospital's, most values and events may well lie elsewhere.
_MOST_LOST, _MOST_LOST_OF_A_HOSPITAL = 0.5, 0.95


def losses(cohort: Cohort, selected: bool) -> Iterator[str]:
    """Each reason to stop. `selected` says that only some of the hospital's stays were wanted."""
    report, most = cohort.description.report, _MOST_LOST_OF_A_HOSPITAL if selected else _MOST_LOST
    lost = {reason: n for reason, n in report.set_aside.items() if reason not in _UNASKED}
    lost |= {f"impossible values of {label_of(name)}": n for name, n in report.impossible.items()}
    if (count := sum(lost.values())) > most * (count + report.used):
        reason = max(lost, key=lost.__getitem__)
        yield (
            f"{count:,} of {count + report.used:,} values would be lost, {lost[reason]:,} of them "
            f"as {reason}. Check the ids, times and units."
        )
    labels = labels_for(cohort.task, cohort.source_labels)
    listed = report.events_left_out + (len(labels.stay) if labels else 0)
    if report.events_left_out > most * listed:
        reasons = " ".join(note for note in report.notes if note.startswith("Events left out"))
        yield f"{report.events_left_out:,} of {listed:,} events would be lost. {reasons}"


def missing_vitals(cohort: Cohort) -> Iterator[str]:
    """As `losses`. An export of labs alone is in order for a rule that reads nothing else."""
    timeline, rule = cohort.timeline, cohort.task.rule
    vitals = [name for name in cohort.values if variable_named(name).kind == "vital"]
    if (
        rule
        and not vitals
        and not any(variable_named(name).kind == "vital" for name in rule.variables)
    ):
        return
    charted = np.zeros(timeline.stays, bool)
    for name in vitals:
        charted |= np.logical_or.reduceat(np.isfinite(cohort.values[name]), timeline.starts)
    if charted.mean() < 0.5:
        yield (
            f"{(~charted).sum():,} of {timeline.stays:,} stays have no vital sign. Check that the "
            "vitals are among the files and are matched, and that the stays are the ICU's."
        )
