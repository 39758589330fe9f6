"""What an import read, used and set aside."""

from typing import Any

import numpy as np

from dsa_core.alarms.scoring import Windows
from dsa_core.data.cohort import Cohort
from dsa_core.data.variables import label_of


def import_report(cohort: Cohort) -> dict[str, Any]:
    """What `dsa import --json` prints. `coverage` is the share of stays with each variable.

    `warning` repeats the one note that makes the cohort unfit for judging alarms, if there is one.
    """
    timeline, report = cohort.timeline, cohort.description.report
    # A benchmark's features are filled in at every step, and too many to read again.
    measured = () if cohort.description.scaled else cohort.values
    coverage = {
        name: float(
            np.logical_or.reduceat(np.isfinite(cohort.values[name]), timeline.starts).mean()
        )
        for name in measured
    }
    notes = ["These stays are simulated."] if cohort.description.simulated else []
    notes += report.notes
    if (delay := report.result_delay_hours) is not None:
        notes.append(
            f"Labs enter when their result was known, a median of {60 * delay:,.0f} min after the "
            "sample. Entering them at the sample's time would flatter lead times by that much."
        )
    counted, warning = Windows(timeline, cohort.task.horizon).events, None
    if not cohort.labelled:
        warning = cohort.why_unlabelled()
    elif not counted:
        found = "No event can be counted" if len(timeline.events.stay) else "No event was found"
        warning = (
            f"{found}, so no alarm can be judged and no model trained on these stays. Check the "
            f"times, units and names behind {cohort.task.event}."
        )
    notes += [warning] if warning else []
    return report.model_dump() | {
        "values_read": report.used
        + sum(report.impossible.values())
        + sum(report.set_aside.values()),
        "stays": timeline.stays,
        "patients": int(cohort.stays["patient_id"].nunique()),
        "steps": timeline.steps,
        "longest_stay_hours": round(float(timeline.lengths.max() - 1) * timeline.step_hours, 2),
        "events": len(timeline.events.stay),
        "counted_events": counted,
        "stays_with_events": len(np.unique(timeline.events.stay)),
        "coverage": coverage,
        "notes": notes,
        "warning": warning,
    }


def counts_in_words(report: dict[str, Any]) -> dict[str, str]:
    counts = {
        "Rows read": report["rows_read"],
        "Values read": report["values_read"],
        "Values used": report["used"],
        **{f"Set aside: {reason}": count for reason, count in report["set_aside"].items()},
        **{f"Impossible: {label_of(name)}": count for name, count in report["impossible"].items()},
        **{f"Converted: {what}": count for what, count in report["converted"].items()},
        "Stays": report["stays"],
        "Patients": report["patients"],
        "Longest stay, h": round(report["longest_stay_hours"]),
        "Steps": report["steps"],
        "Events": report["events"],
        "Counted events": report["counted_events"],
        "Stays with events": report["stays_with_events"],
    }
    return {label: f"{count:,}" for label, count in counts.items() if count is not None}
