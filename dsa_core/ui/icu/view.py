"""What a visitor is looking at, on both ICU pages. It outlives widgets, and a URL restores it."""

import math
from collections import defaultdict
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any, TypeVar
from urllib.parse import urlencode

import streamlit as st

from dsa_core.alarms.counts import Unit
from dsa_core.alarms.lock import Lock
from dsa_core.alarms.policy import SETTINGS, Policy
from dsa_core.ui.icu.jobs import Job
from dsa_core.ui.live import Message
from dsa_core.workbench.tuning import Tuning

Result = TypeVar("Result")

PICKED = ("model", "cohort", "split", "device")


@dataclass
class View:
    # The choices in the row above the page, by their names in `PICKED`, and their review's token.
    picked: dict[str, str] = field(default_factory=dict)
    token: str | None = None
    # None stands for the model's tuned policy, and for an opening stay, time and signals.
    policy: Policy | None = None
    stay: str | None = None
    hours: float | None = None
    signals: list[str] | None = None
    # The lock, whether the threshold could hold it, and the browser's request that made it.
    lock: Lock | None = None
    held: bool = True
    lock_request: Message | None = None
    # The replay's what-if: its `text`, and the `hours` from which it applies.
    edit: Message | None = None
    # The policy page's unit, and its other inputs as the browser last sent them.
    unit: Unit = field(default_factory=Unit)
    desk: Message = field(default_factory=dict)
    # The last search of this model on this cohort.
    tuning: Tuning | None = None
    jobs: defaultdict[str, Job] = field(default_factory=lambda: defaultdict(Job))
    _remembered: dict[str, tuple[object, Any]] = field(default_factory=dict)

    @classmethod
    def from_query(cls, query: Mapping[str, str]) -> "View":
        """The view of a link. A part that cannot be read opens at its default, with a warning."""
        view = cls({name: query[name] for name in PICKED if name in query}, stay=query.get("stay"))
        if "signals" in query:
            view.signals = query["signals"].split(",")
        if "tab" in query:
            view.desk["tab"] = query["tab"]
        with suppress(KeyError, ValueError):
            view.hours = float(query["time"])
        with suppress(KeyError, ValueError):
            if math.isfinite(hours := float(query["from"])):
                view.edit = {"text": query["edit"], "hours": hours}
        try:
            if settings := {name: query[name] for name in SETTINGS if name in query}:
                view.policy = Policy.model_validate(settings)
            view.lock = Lock.parse(query["hold"]) if "hold" in query else None
        except ValueError:
            view.policy = None
            st.warning("The link's alarm settings cannot be read. The tuned ones are shown.")
        try:
            view.unit = Unit.model_validate({n: query[n] for n in Unit.model_fields if n in query})
        except ValueError:
            st.warning("The link's beds or occupancy cannot be read. The defaults are shown.")
        return view

    def query(self, **own: object) -> str:
        """What both pages share, and a page's `own` parts."""
        parts = self.picked | own | (self.policy.settings() if self.policy else {})
        parts |= self.unit.model_dump(exclude_defaults=True)
        parts["hold"] = self.lock and f"{self.lock.figure}={self.lock.value}"
        return urlencode(
            {k: v for k, v in parts.items() if v is not None and v is not False}, safe=","
        )

    def remember(self, name: str, key: object, work: Callable[[], Result]) -> Result:
        """`work`'s result, found again only when `key` changes."""
        if name not in self._remembered or self._remembered[name][0] != key:
            self._remembered[name] = key, work()
        return self._remembered[name][1]


def current_view() -> View:
    if "view" not in st.session_state:
        st.session_state["view"] = View.from_query(st.query_params.to_dict())
    return st.session_state["view"]
