"""The reviews that visitors share, kept within a budget of memory."""

import gc
import threading
from collections import OrderedDict
from collections.abc import Callable, Hashable
from typing import TYPE_CHECKING
from weakref import WeakValueDictionary

if TYPE_CHECKING:
    from dsa_core.workbench.review import Review

# Beyond this many, or this much, reviews live only while a visitor has them open.
_MOST_KEPT, _MOST_BYTES = 4, 500_000_000

_alive: WeakValueDictionary[Hashable, "Review"] = WeakValueDictionary()
_recent: OrderedDict[Hashable, "Review"] = OrderedDict()
_opening: WeakValueDictionary[Hashable, threading.Semaphore] = WeakValueDictionary()
_bookkeeping = threading.Lock()


def shared_review(key: Hashable, open_review: Callable[[], "Review"]) -> "Review":
    """Visitors who ask for the same at once wait for one run of the model."""
    with _bookkeeping:
        turn = _opening.setdefault(key, threading.Semaphore())
    with turn:
        if not (review := _alive.get(key)):
            with _bookkeeping:
                _trim(keep=0)
            _alive[key] = review = open_review()
            # Otherwise Python's collector would walk every imported object in the middle of a drag.
            gc.freeze()
    with _bookkeeping:
        _recent[key] = review
        _recent.move_to_end(key)
        _trim(keep=1)
    return review


def forget_reviews() -> None:
    """Keep none but those that a visitor has open."""
    with _bookkeeping:
        _recent.clear()


def _trim(keep: int) -> None:
    while len(_recent) > keep and (
        len(_recent) > _MOST_KEPT
        or sum(review.forecast.risk.nbytes for review in _recent.values()) > _MOST_BYTES
    ):
        _recent.popitem(last=False)
