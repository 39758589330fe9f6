"""What the server does as it starts, so that the first visitor does not wait for it."""

import ctypes
import gc
import platform
import sys
import threading
import time
import webbrowser
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from importlib import import_module

import streamlit as st

from dsa_core.support.errors import USER_ERRORS
from dsa_core.support.parallel import dragging

_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3
# Numba imports SciPy's linear algebra with its first kernel.
_FIRST_PAGE = "dsa_core.ui.icu.visit", "dsa_core.ui.replay.answers", "scipy.linalg"
_IDLE_SECONDS = 5

# Unset while the first page's modules load. Two threads that import a package with cycles at once
# can be handed half a module, so the pages wait for it.
imported = threading.Event()
imported.set()


@asynccontextmanager
async def lifespan(app: st.App) -> AsyncIterator[None]:
    """Prepare the process and the first page, and open a browser unless the server is headless."""
    _tune_process()
    imported.clear()
    threading.Thread(target=_prepare, daemon=True).start()
    if not st.get_option("server.headless"):
        threading.Thread(target=webbrowser.open, args=[_own_address()], daemon=True).start()
    yield


def _tune_process() -> None:
    """Set the collector, the interpreter and the allocator for many short runs."""
    # At its default of 700 objects, the collector takes a third of the time of importing PyTorch.
    gc.set_threshold(50_000)
    # A request needs the interpreter dozens of times, and waits this long for it beside other work.
    sys.setswitchinterval(0.0005)
    if platform.libc_ver()[0] == "glibc":
        # Each run has a new thread, and glibc would keep every thread's freed scores. With these,
        # large arrays go back to the system at once.
        for option, size in {_M_MMAP_THRESHOLD: 2**22, _M_TRIM_THRESHOLD: 2**23}.items():
            ctypes.CDLL(None).mallopt(option, size)


def _prepare() -> None:
    """Open the first page's review while the browser loads. Later, ready its model for what-if."""
    # Nearly all that is made here lasts, so the collector would only walk it again and again.
    gc.disable()
    try:
        for name in _FIRST_PAGE:
            import_module(name)
        imported.set()
        from dsa_core.ui.icu.reviews import usual_review

        review = usual_review()
        review.forecast.metrics(review.model.policy).as_dict()
    except USER_ERRORS:
        # A visitor who asks for the same is shown the error.
        return
    finally:
        imported.set()
        gc.enable()
    time.sleep(_IDLE_SECONDS)
    while dragging.within(_IDLE_SECONDS):
        time.sleep(1)
    review.model.predict(next(review.cohort.pieces(steps=1)), review.device)
    gc.freeze()


def _own_address() -> str:
    scheme = "https" if st.get_option("server.sslCertFile") else "http"
    host, port = st.get_option("browser.serverAddress"), st.get_option("server.port")
    return f"{scheme}://{host}:{port}/{st.get_option('server.baseUrlPath').strip('/')}"
