"""What a visitor has brought and not saved. It is theirs alone, and ends with the visit."""

import gc
import threading
import time
from collections.abc import Callable
from typing import TYPE_CHECKING

import streamlit as st
from streamlit.runtime import get_instance
from streamlit.runtime.scriptrunner import ScriptRunContext, get_script_run_ctx

from dsa_core.data.cohort import Cohort
from dsa_core.ui.visitor import kept

if TYPE_CHECKING:
    from streamlit.runtime.uploaded_file_manager import UploadedFile

UNSAVED = " (unsaved)"


def uploads() -> dict[str, Cohort]:
    """The cohorts, by the name under which the pages list them."""
    return kept("uploads", dict)


def take_over(file: "UploadedFile") -> bytes:
    """A file's content, of which Streamlit then keeps no copy."""
    context = _context()
    context.uploaded_file_mgr.remove_file(context.session_id, file.file_id)  # type: ignore[attr-defined]
    return file.getvalue()


def wipe_when_over(wipe: Callable[[], None]) -> None:
    """Once the browser can no longer reconnect, call `wipe` and empty the visit's state.

    Streamlit itself frees a visit only when a later one ends.
    """
    threading.Thread(target=_watch, args=[_context(), wipe], daemon=True).start()


def _context() -> ScriptRunContext:
    context = get_script_run_ctx()
    assert context
    return context


def _watch(context: ScriptRunContext, wipe: Callable[[], None]) -> None:
    patience, seen = st.get_option("server.disconnectedSessionTTL"), time.monotonic()
    while time.monotonic() - seen <= patience + 1:
        time.sleep(1)
        if get_instance().is_active_session(context.session_id):
            seen = time.monotonic()
    wipe()
    for key in context.session_state.filtered_state:
        del context.session_state[key]
    context.uploaded_file_mgr.remove_session_files(context.session_id)
    # Opening a review exempts everything that is alive from collection.
    gc.unfreeze()
    gc.collect()
