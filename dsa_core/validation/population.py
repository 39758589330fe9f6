"""Who was studied: the flow of stays into a validation, and a table of them."""

import numpy as np

from dsa_core.reporting.text_table import TextTable
from dsa_core.support.numerals import DASH, counted
from dsa_core.timeline import Flags
from dsa_core.validation.results import Validation
from dsa_core.workbench.columns import LEAST_PATIENTS
from dsa_core.workbench.filters import filters_in_words
from dsa_core.workbench.review import Review
from dsa_core.workbench.subgroups import groups_of

# Of a column with more groups, the largest are listed.
_MOST_GROUPS = 8


def flow(review: Review) -> list[tuple[str, list[str]]]:
    """Each stage, with what is left out on the way to the next."""
    timeline, windows = review.cohort.timeline, review.forecast.windows
    total, chosen = review.whole.timeline.stays, (review.unfiltered or review).cohort.timeline.stays
    unseen = review.split == "unseen"
    why = (
        "that the model was trained or tuned on" if unseen else f"outside the {review.split} split"
    )
    left_out = {
        why: total - chosen,
        f"that fail the filter: {filters_in_words(review.where)}": chosen - timeline.stays,
    }
    unscored = {
        "inside an event": int(timeline.in_event.sum()),
        "outside the hours that are scored": int((~timeline.in_event & ~timeline.eligible).sum()),
        "too near the end of a record that is cut off": int(
            (timeline.at_risk() & ~windows.scored).sum()
        ),
    }
    patients, events = len(np.unique(review.patients)), len(timeline.events.stay)
    with_event = int(np.count_nonzero(windows.events_by_stay))

    def listed(noun: str, counts: dict[str, int]) -> list[str]:
        return [f"{counted(count, noun)} {reason}" for reason, count in counts.items() if count]

    return [
        (f"{counted(total, 'stay')} in {review.cohort.name}", listed("stay", left_out)),
        (
            f"{counted(timeline.stays, 'stay')} of {counted(patients, 'patient')}, with "
            f"{counted(timeline.steps, 'step')} and {counted(events, 'event')}",
            listed("step", unscored)
            + listed("event", {"on arrival or in unscored time": events - windows.events}),
        ),
        (
            f"{counted(int(windows.scored.sum()), 'scored step')} ({windows.scored_days:,.0f} "
            f"patient-days), and {counted(windows.events, 'event')} in "
            f"{counted(with_event, 'stay')}",
            [],
        ),
    ]


def cohort_table(validation: Validation) -> TextTable:
    """All stays, and those with and without an event. Small cells are hidden."""
    review, timeline = validation.review, validation.review.cohort.timeline
    event = review.forecast.windows.events_by_stay > 0
    sides = np.ones_like(event), event, ~event

    def few(stays: Flags) -> bool:
        return 0 < len(np.unique(review.patients[stays])) < LEAST_PATIENTS

    def counts(label: str, stays: Flags) -> list[str]:
        cells = [
            f"{(stays & side).sum():,} ({stays[side].sum() / max(side.sum(), 1):.0%})"
            for side in sides
        ]
        if few(stays & event) or few(stays & ~event):
            cells[1:] = DASH, DASH
        return [label, DASH if few(stays) else cells[0], *cells[1:]]

    def quartiles(label: str, values: np.ndarray) -> list[str]:
        parts = (side & ~np.isnan(values) for side in sides)
        return [label] + [
            "{1:.0f} ({0:.0f} to {2:.0f})".format(*np.quantile(values[part], [0.25, 0.5, 0.75]))
            if part.any() and not few(part)
            else DASH
            for part in parts
        ]

    rows = [["Stays", *(f"{side.sum():,}" for side in sides)]]
    rows.append(quartiles("Hours of record", timeline.lengths * timeline.step_hours))
    if (age := review.columns.quantities("age")) is not None and age.notna().any():
        rows.append(quartiles("Age in years", age.to_numpy()[review.places]))
    columns: dict[str, dict[str, Flags]] = {}
    for by, group, stays in groups_of(review, validation.by):
        columns.setdefault(by, {})[group] = stays
    for by, groups in columns.items():
        largest = sorted(groups, key=lambda group: -groups[group].sum())[:_MOST_GROUPS]
        rows += [counts(f"{by}: {group}", groups[group]) for group in groups if group in largest]
        if rest := [stays for group, stays in groups.items() if group not in largest]:
            rows.append(counts(f"{by}: {len(rest):,} more", np.any(rest, axis=0)))
    note = (
        "Medians with their quartiles, and stays with their share of the column. A dash hides a "
        f"cell of under {LEAST_PATIENTS} patients, and its neighbour in the row."
    )
    return TextTable.plain(["", "All", "With an event", "Without"], rows, [note])
