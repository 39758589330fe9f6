"""How long work reports its progress, to a terminal or a page alike."""

from collections.abc import Callable

# Called with what is being done, and the share of it that is finished (None if unknown).
Progress = Callable[[str, float | None], None]


def silent(doing: str, done: float | None) -> None:
    """Report nothing."""
