"""Run work that releases the GIL over several cores.

Numba's own `parallel=True` is not used: its default threading layer aborts when two visitors
call it at once, and OpenMP's idle spinning takes a core from the browser.
"""

import math
import os
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from itertools import pairwise
from typing import TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")

USABLE_CORES = (
    len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
)
# Memory is saturated well before this many threads.
CORES = min(USABLE_CORES, 8)
_WORK_WORTH_A_PART = 1_000_000
_helpers = ThreadPoolExecutor(CORES)


class _Dragging:
    """When somebody last moved a slider that this process answers."""

    _last = -math.inf

    def note(self) -> None:
        self._last = time.monotonic()

    def within(self, seconds: float) -> bool:
        return time.monotonic() - self._last < seconds


dragging = _Dragging()


def in_parts(
    kernel: Callable[[int, int], Result], size: int, work: int, parts_a_core: int = 8
) -> list[Result]:
    """Call `kernel(start, stop)` on parts of `range(size)`. `work` counts its simple operations.

    Each thread takes the next part when it is free, so a core that the browser is using holds
    nothing up. The results are in no order.
    """
    parts = max(1, min(parts_a_core * CORES, work // _WORK_WORTH_A_PART))
    waiting = iter(list(pairwise(size * part // parts for part in range(parts + 1))))

    def take() -> list[Result]:
        return [kernel(*part) for part in waiting]

    helping = [_helpers.submit(take) for _ in range(min(CORES, parts) - 1)]
    return take() + [result for each in helping if not each.cancel() for result in each.result()]


def in_order(work: Callable[[Item], Result], items: Iterable[Item]) -> Iterator[Result]:
    """`map` on every core, which runs no further ahead of its reader than that takes.

    While somebody drags a slider, it leaves one core to them.

    >>> list(in_order(abs, [-3, 1, -2]))
    [3, 1, 2]
    """
    running = deque[Future[Result]]()
    with ThreadPoolExecutor(CORES) as threads:
        for item in items:
            running.append(threads.submit(work, item))
            while len(running) >= max(CORES - dragging.within(1), 1):
                yield running.popleft().result()
        while running:
            yield running.popleft().result()
