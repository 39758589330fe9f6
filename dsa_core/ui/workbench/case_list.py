"""Lists of events and stays, each of which opens the replay at its moment."""

from collections.abc import Callable, Sequence
from typing import Any

from dsa_core.alarms.policy import Policy
from dsa_core.ui.icu.messages import Cases
from dsa_core.ui.live import Message
from dsa_core.workbench.cases import LISTS
from dsa_core.workbench.review import Review

_HOUR = "{:.5g} h".format
_SCORE = "{:.3g}".format
_COLUMNS: dict[str, dict[str, tuple[str, Callable[[Any], str]]]] = {
    "missed-events": {
        "stay_id": ("Stay", str),
        "onset": ("Onset", _HOUR),
        "top_score": ("Highest score", _SCORE),
        "hours_before_onset": ("Reached before onset", _HOUR),
        "silenced": ("Why", lambda silenced: "Silenced" if silenced else "Under the threshold"),
    },
    "false-alarm-stays": {
        "stay_id": ("Stay", str),
        "false_alarms": ("False alarms", "{:,}".format),
        "time": ("First at", _HOUR),
        "top_score": ("Highest score", _SCORE),
        "events": ("Events in the stay", str),
    },
}
_FIRST_SORT = {"missed-events": "top_score", "false-alarm-stays": "false_alarms"}
_PAGE = 100


def case_list(review: Review, policy: Policy, wanted: Cases) -> Message:
    """The whole list is sorted, and `pages` of it are sent."""
    kind = wanted.kind
    frames = {name: LISTS[name](review, policy) for name in _COLUMNS}
    sort, descending = (
        wanted.sort if wanted.sort in _COLUMNS[kind] else _FIRST_SORT[kind],
        wanted.descending,
    )
    ordered = frames[kind].sort_values(sort, ascending=not descending, kind="stable")
    rows: list[Any] = ordered.head(_PAGE * wanted.pages).to_dict("records")
    return {
        "kind": kind,
        "counts": {name: f"{len(frame):,}" for name, frame in frames.items()},
        "columns": [(name, label) for name, (label, _) in _COLUMNS[kind].items()],
        "sort": sort,
        "descending": descending,
        "rows": [
            _moment(row) | {"cells": [show(row[n]) for n, (_, show) in _COLUMNS[kind].items()]}
            for row in rows
        ],
        "more": len(rows) < len(ordered),
    }


def event_links(events: Sequence[Message]) -> list[Message]:
    return [_moment(row) | {"text": f"{row['stay_id']} at {_HOUR(row['onset'])}"} for row in events]


def _moment(row: Message) -> Message:
    return {"stay": row["stay_id"], "hours": row["time"]}
