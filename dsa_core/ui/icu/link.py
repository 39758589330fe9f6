"""The state as the query of a link, and back."""

import base64
import zlib
from contextlib import suppress
from typing import Any
from urllib.parse import parse_qsl, urlencode

from pydantic import FiniteFloat, TypeAdapter

from dsa_core.alarms.lock import Lock
from dsa_core.alarms.origin import Origin
from dsa_core.alarms.policy import SETTINGS, Policy
from dsa_core.ui.icu.messages import Edit, Hold, State
from dsa_core.ui.icu.typed import unit_of

_AS_THEY_ARE = ("model", "cohort", "event", "split", "device", "stay", "tab", "section", "by")
_MOST_ORIGIN_BYTES = 10_000


def query_of(state: State, policy: Policy, **own: object) -> str:
    """What both pages share, and a page's `own` parts."""
    parts = (
        state.model_dump(include={"model", "cohort", "split", "device"}) | own | policy.settings()
    )
    with suppress(ValueError):
        parts |= unit_of(state.beds, state.occupancy).model_dump(exclude_defaults=True)
    parts["event"] = state.event or None
    parts["hold"] = state.lock and f"{state.lock.figure}={state.lock.value}"
    parts["for"] = policy.model_identity
    if policy.origin:
        packed = zlib.compress(policy.origin.model_dump_json().encode())
        parts["origin"] = base64.urlsafe_b64encode(packed).decode()
    given = [(name, part) for name, part in parts.items() if part is not None and part is not False]
    return urlencode(given + [("where", text) for text in state.where], safe=",")


def state_of(query: str, notices: list[str]) -> State:
    """A part that cannot be read opens at its default, with a notice."""
    link = dict(pairs := parse_qsl(query.removeprefix("?")))
    state = State.model_validate({name: link[name] for name in _AS_THEY_ARE if name in link})
    state.where = [text for name, text in pairs if name == "where"]
    state.signals = link["signals"].split(",") if "signals" in link else None
    with suppress(KeyError, ValueError):
        state.hours = TypeAdapter(FiniteFloat).validate_python(link["time"])
    with suppress(KeyError, ValueError):
        state.edit = Edit.model_validate({"text": link["edit"], "hours": link["from"]})
    try:
        state.policy = _policy(link)
        if "hold" in link:
            state.lock = Hold(**Lock.parse(link["hold"]).model_dump(), anchor=state.policy)
    except (ValueError, zlib.error):
        state.policy = None
        notices.append("The link's alarm settings cannot be read. The tuned ones are shown.")
    try:
        occupancy = (
            f"{100 * float(link['occupancy']):g}" if "occupancy" in link else state.occupancy
        )
        unit_of(beds := link.get("beds", state.beds), occupancy)
        state.beds, state.occupancy = beds, occupancy
    except ValueError:
        notices.append("The link's beds or occupancy cannot be read. The defaults are shown.")
    return state


def _policy(link: dict[str, str]) -> dict[str, Any] | None:
    if not (fields := dict[str, Any]((name, link[name]) for name in SETTINGS if name in link)):
        return None
    fields |= {"made_for": link.get("model"), "model_identity": link.get("for")}
    if "origin" in link:
        packed = base64.urlsafe_b64decode(link["origin"])
        text = zlib.decompressobj().decompress(packed, _MOST_ORIGIN_BYTES)
        fields["origin"] = Origin.model_validate_json(text)
    return Policy.model_validate(fields).model_dump(mode="json")
