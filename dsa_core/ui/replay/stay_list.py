"""Stays, grouped by what happened to them under a policy."""

import numpy as np

from dsa_core.alarms.scoring import Alarms
from dsa_core.support.numerals import counted
from dsa_core.ui.replay.messages import Group
from dsa_core.workbench.review import Review

_LISTED_A_GROUP = 150


def stay_groups(review: Review, raised: Alarms, current: int, search: str) -> list[Group]:
    """Long groups are cut short. The search finds any stay, and the current one is listed."""
    events, ids = review.forecast.windows.events_by_stay, review.cohort.stays["stay_id"]
    groups = {
        "Caught": (events > 0) & (raised.caught == events),
        "Missed": raised.caught < events,
        "False alarms" if review.cohort.labelled else "Alarmed": (events == 0)
        & (raised.alarms > 0),
        "Quiet": (events == 0) & (raised.alarms == 0),
    }
    wanted = ids.str.lower().str.contains(search.strip().lower(), regex=False).to_numpy()
    listing: list[Group] = []
    for name, members in groups.items():
        found = np.flatnonzero(members & wanted)
        shown = np.union1d(found[:_LISTED_A_GROUP], [current][: int(members[current])]).astype(int)
        cut = f", first {_LISTED_A_GROUP} shown" if len(found) > _LISTED_A_GROUP else ""
        stays = [
            (stay_id, f"{stay_id} · {_outcome(review, raised, stay)}")
            for stay, stay_id in zip(shown, ids.iloc[shown].tolist(), strict=True)
        ]
        if stays:
            listing.append({"label": f"{name} ({len(found):,}{cut})", "stays": stays})
    return listing


def _outcome(review: Review, raised: Alarms, stay: int) -> str:
    if not review.cohort.labelled:
        return counted(raised.alarms[stay], "alarm")
    parts = []
    if events := review.forecast.windows.events_by_stay[stay]:
        parts.append(f"caught {raised.caught[stay]} of {events}")
    elif stay in review.cohort.timeline.events.stay:
        parts.append("event not counted")
    if false_alarms := raised.alarms[stay] - raised.true_alarms[stay]:
        parts.append(counted(false_alarms, "false alarm"))
    return ", ".join(parts) or "quiet"


def opening_stay(review: Review, raised: Alarms) -> int:
    """A stay that is easy to read, with a caught event if any stay has one.

    It has few events, lasts about three days, and has no alarm for about a day.
    """
    timeline, events = review.cohort.timeline, review.forecast.windows.events_by_stay
    alarmed = np.flatnonzero(raised.state)
    stay, first = np.unique(
        np.searchsorted(timeline.starts, alarmed, "right") - 1, return_index=True
    )
    calm_steps = np.zeros(timeline.stays)
    calm_steps[stay] = alarmed[first] - timeline.starts[stay]
    hours, calm_hours = timeline.lengths * timeline.step_hours, calm_steps * timeline.step_hours
    awkward = np.abs(np.log(hours / 72)) + np.abs(np.log((1 + calm_hours) / 24))
    awkward += events + (events - raised.caught) + (raised.true_alarms < 2)
    return int(np.lexsort((awkward, raised.caught == 0, events == 0))[0])
