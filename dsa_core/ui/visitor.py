"""What Python keeps for one browser tab. The page's script and its live view both reach it."""

import secrets
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import Any, TypeVar
from weakref import WeakValueDictionary

import streamlit as st

Value = TypeVar("Value")


@dataclass
class Visitor:
    """It lives as long as Streamlit's session does."""

    # Only Streamlit's own connection tells the browser this, so it admits nobody else.
    token: str = field(default_factory=secrets.token_hex)
    kept: dict[str, Any] = field(default_factory=dict)
    # By the token of the page's latest run: what replies to its live view.
    views: dict[str, Callable[[object], dict[str, Any]]] = field(default_factory=dict)
    _turn: threading.Lock = field(default_factory=threading.Lock)

    @contextmanager
    def served(self) -> Iterator[None]:
        """Work for this visitor outside the page's script, one request at a time."""
        with self._turn:
            before = _served.set(self)
            try:
                yield
            finally:
                _served.reset(before)


by_token = WeakValueDictionary[str, Visitor]()
_served = ContextVar[Visitor | None]("served", default=None)


def visitor() -> Visitor:
    """Whom this thread works for."""
    found = _served.get() or st.session_state.setdefault("visitor", Visitor())
    return by_token.setdefault(found.token, found)


def kept(name: str, make: Callable[[], Value]) -> Value:
    """The visitor's own value of that name, which is made on first use."""
    values = visitor().kept
    return values[name] if name in values else values.setdefault(name, make())
