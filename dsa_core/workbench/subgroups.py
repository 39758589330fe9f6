"""A policy's metrics by sex, age band and site."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from dsa_core.alarms.bootstrap import estimates
from dsa_core.alarms.counts import Unit
from dsa_core.alarms.policy import Policy
from dsa_core.data.cohort import Cohort
from dsa_core.timeline import Flags
from dsa_core.workbench.review import Review

LEAST_EVENTS = 10
# By heading: the variable, and where each of its groups begins.
_BANDS: dict[str, tuple[str, dict[str, float]]] = {
    "Sex": ("male", {"Female": 0, "Male": 0.5}),
    "Age": ("age", {"Under 45": 0, "45 to 64": 45, "65 to 79": 65, "80 and over": 80}),
}


def subgroups(review: Review, policy: Policy, unit: Unit | None = None) -> list[dict[str, Any]]:
    """A row for each group. With under `LEAST_EVENTS` events, its `figures` are None.

    Args:
        review: The model and the stays.
        policy: With a threshold.
        unit: The ward whose workload is reported.
    """
    counts = review.counts(policy)
    return [
        {
            "by": by,
            "group": group,
            "figures": estimates([counts.select(stays)], review.patients[stays], unit or Unit())[0]
            if counts.events[stays].sum() >= LEAST_EVENTS
            else None,
        }
        for by, group, stays in _groups(review.cohort)
        if stays.any()
    ]


def _groups(cohort: Cohort) -> Iterator[tuple[str, str, Flags]]:
    for by, (variable, bands) in _BANDS.items():
        value = np.full(cohort.timeline.stays, np.nan)
        if variable in cohort.values and not cohort.description.scaled:
            value = np.fmax.reduceat(cohort.values[variable], cohort.timeline.starts)
        band = np.where(np.isnan(value), -1, np.digitize(value, list(bands.values())) - 1)
        for number, group in enumerate(bands):
            yield by, group, band == number
        yield by, "Not recorded", band < 0
    sites = cohort.stays["site"].to_numpy()
    for site in sorted(set(sites)):
        yield "Site", site, sites == site
