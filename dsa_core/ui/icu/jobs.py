"""One visitor's long work, done beside a live view so that the view keeps answering."""

from collections.abc import Callable
from concurrent.futures import CancelledError, Future, ThreadPoolExecutor, wait
from typing import Any

from dsa_core.support.errors import USER_ERRORS, error_text
from dsa_core.support.progress import Progress
from dsa_core.ui.icu.messages import Outcome, Working

# Work that ends this soon is answered at once. For other work the browser asks again.
_PATIENCE_SECONDS = 0.12


class Job:
    """The latest piece of one kind of work. A new `key` replaces it, and the same one reuses it."""

    def __init__(self) -> None:
        self._worker = ThreadPoolExecutor(1)
        self._key: object = None
        self._future: Future | None = None
        self._progress: Working = {"doing": "", "done": None}

    def holds(self, key: object) -> bool:
        """Whether that work is the latest, done or not."""
        return key == self._key

    def run(
        self,
        key: object,
        work: Callable[[Progress], Any],
        patience: float | None = _PATIENCE_SECONDS,
    ) -> Outcome:
        """Start the work if it is new, and wait for it for `patience` seconds, or without limit."""
        if self._future is None or not self.holds(key):
            state: Working = {"doing": "Working", "done": None}
            self._key, self._progress = key, state

            def progress(doing: str, done: float | None) -> None:
                if self._progress is not state:
                    raise CancelledError
                state["doing"], state["done"] = doing, done

            if self._future:
                self._future.cancel()
            self._future = self._worker.submit(work, progress)
            wait([self._future], patience)
        if not self._future.done():
            return {"working": self._progress.copy()}
        try:
            return {"result": self._future.result()}
        except USER_ERRORS as error:
            return {"problem": error_text(error)}
