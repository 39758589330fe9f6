"""A policy's metrics by sex, age band, site, and any other column of the stays."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from dsa_core.alarms.bootstrap import estimates
from dsa_core.alarms.counts import Unit
from dsa_core.alarms.policy import Policy
from dsa_core.timeline import Flags, Ints
from dsa_core.workbench.columns import LEAST_EVENTS, LEAST_PATIENTS, heading
from dsa_core.workbench.review import Review

_ALWAYS = ("sex", "age", "site")
# Ten recurrences in one or two patients would be figures about them.
_LEAST_WITH_AN_EVENT = 5


def subgroups(
    review: Review, policy: Policy, unit: Unit | None = None, by: Sequence[str] = ()
) -> list[dict[str, Any]]:
    """A row for each group. With too few events or patients, its `figures` are None.

    Args:
        review: The model and the stays.
        policy: With a threshold.
        unit: The ward whose workload is reported.
        by: Columns of the stays to group by, beside sex, age and site.
    """
    counts, unit = review.counts(policy), unit or Unit()
    return [
        {
            "by": column,
            "group": group,
            "figures": estimates([counts.select(stays)], review.resamples.select(stays), unit)[0]
            if large_enough(review, stays)
            else None,
        }
        for column, group, stays in groups_of(review, by)
    ]


def groups_of(review: Review, by: Sequence[str] = ()) -> Iterator[tuple[str, str, Flags]]:
    """Each group's heading, its name, and by chosen stay whether that belongs to it."""
    for name in dict.fromkeys([*_ALWAYS, *map(review.columns.named, by)]):
        for group, stays in review.columns.groups(name, review.places, review.patients):
            yield heading(name), group, stays


def large_enough(review: Review, stays: Flags, events: Ints | None = None) -> bool:
    """Whether figures on some stays may be shown. `events` counts by stay, by default all."""
    events = review.forecast.windows.events_by_stay if events is None else events
    patients, with_event = (
        len(np.unique(review.patients[each])) for each in (stays, stays & (events > 0))
    )
    enough = events[stays].sum() >= LEAST_EVENTS and patients >= LEAST_PATIENTS
    return enough and with_event >= _LEAST_WITH_AN_EVENT
