"""What a visitor is looking at. It outlives the page's widgets, and the URL restores it."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from urllib.parse import urlencode

import streamlit as st
from pydantic import ValidationError

from dsa_core.alarms.policy import Policy

PICKED = ("model", "cohort", "split", "device")


@dataclass
class View:
    # The choices in the row above the replay, by their names in `PICKED`.
    picked: dict[str, str] = field(default_factory=dict)
    # None stands for the model's tuned policy, and for an opening stay, time and signals.
    policy: Policy | None = None
    stay: str | None = None
    hours: float | None = None
    signals: list[str] | None = None

    @classmethod
    def from_query(cls, query: Mapping[str, str]) -> "View":
        """The view of a link. A part that cannot be read opens at its default, with a warning."""
        view = cls({name: query[name] for name in PICKED if name in query}, stay=query.get("stay"))
        if "signals" in query:
            view.signals = query["signals"].split(",")
        with suppress(KeyError, ValueError):
            view.hours = float(query["time"])
        if settings := {name: query[name] for name in Policy().settings() if name in query}:
            try:
                view.policy = Policy.model_validate(settings)
            except ValidationError:
                st.warning("The link's alarm settings cannot be read. The tuned ones are shown.")
        return view

    def query(self) -> str:
        settings = self.policy.settings() if self.policy else {}
        parts = (
            self.picked | {"stay": self.stay, "time": self.hours and f"{self.hours:.7g}"} | settings
        )
        parts["signals"] = self.signals and ",".join(self.signals)
        return urlencode(
            {k: v for k, v in parts.items() if v is not None and v is not False}, safe=","
        )


def current_view() -> View:
    if "view" not in st.session_state:
        st.session_state["view"] = View.from_query(st.query_params.to_dict())
    return st.session_state["view"]
