"""Run a kernel that releases the GIL over several cores.

Numba's own `parallel=True` is not used: its default threading layer aborts when two visitors
call it at once, and OpenMP's idle spinning takes a core from the browser.
"""

import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise
from typing import TypeVar

Result = TypeVar("Result")

# Memory is saturated well before this many threads.
CORES = min(
    len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1, 8
)
_WORK_WORTH_A_THREAD = 1_000_000


def in_parts(kernel: Callable[[int, int], Result], size: int, work: int) -> list[Result]:
    """Call `kernel(start, stop)` on parts of `range(size)`. `work` counts its simple operations."""
    parts = max(1, min(CORES, work // _WORK_WORTH_A_THREAD))
    own, *others = pairwise(size * part // parts for part in range(parts + 1))
    with ThreadPoolExecutor(parts) as pool:
        futures = [pool.submit(kernel, *part) for part in others]
        return [kernel(*own), *(future.result() for future in futures)]
