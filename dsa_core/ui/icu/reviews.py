"""The reviews that visitors share, kept within a budget of memory."""

import gc
import threading
from pathlib import Path
from typing import TYPE_CHECKING

from cachetools import LRUCache, cached

from dsa_core.data.cohort import Cohort
from dsa_core.data.tasks import Task
from dsa_core.support.progress import Progress, silent
from dsa_core.support.stores import COHORTS, MODELS

if TYPE_CHECKING:
    from dsa_core.workbench.review import Review

# A folder, and when each of its files last changed.
Version = tuple[Path, tuple[int, ...]]

USUAL_MODEL, USUAL_COHORT = "circulatory", "mimic-iv-demo"
# Beyond this many, or this much, a review lives only while a visitor has it open.
_MOST_KEPT, _MOST_BYTES = 4, 500_000_000


def version_of(folder: Path) -> Version:
    return folder, tuple(file.stat().st_mtime_ns for file in sorted(folder.iterdir()))


def _size(review: "Review") -> int:
    return min(max(review.forecast.risk.nbytes, _MOST_BYTES // _MOST_KEPT), _MOST_BYTES)


def _key(*given: object, event: Task | None = None) -> tuple[object, ...]:
    return *given[:-1], event


@cached(LRUCache(_MOST_BYTES, _size), _key, condition=threading.Condition())
def shared_review(
    model: Version | str,
    cohort: Version,
    split: str,
    device: str,
    progress: Progress,
    *,
    event: Task | None = None,
) -> "Review":
    """Visitors who ask for the same at once wait for one run of the model."""
    from dsa_core.workbench.review import Review

    name = model if isinstance(model, str) else model[0]
    stays = Cohort.load(cohort[0]).with_event(event) if event else cohort[0]
    review = Review.open(name, stays, split, device, progress)
    # Otherwise Python's collector would walk every imported object in the middle of a drag.
    gc.freeze()
    return review


def usual_review() -> "Review":
    """The one that the ICU pages open on."""
    model, cohort = MODELS.folder_of(USUAL_MODEL), COHORTS.folder_of(USUAL_COHORT)
    return shared_review(version_of(model), version_of(cohort), "unseen", "auto", silent)


def forget_reviews() -> None:
    """Keep none but those that a visitor has open."""
    shared_review.cache_clear()
