"""A table of text, which the terminal, the pages and the files all draw."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple, Self

# A text, and what stands beside it more quietly, such as its interval.
Cell = tuple[str, str]


class TextTable(NamedTuple):
    header: list[str]
    # A row that is shorter than the header says, in its last cell, why it has no values.
    rows: list[list[Cell]]
    notes: Sequence[str] = ()
    title: str = ""

    @classmethod
    def plain(
        cls,
        header: Iterable[str],
        rows: Iterable[Iterable[str]],
        notes: Sequence[str] = (),
        title: str = "",
    ) -> Self:
        """A table with nothing beside its texts."""
        return cls(list(header), [[(text, "") for text in row] for row in rows], notes, title)

    def lines(self, gap: str = "  ") -> list[list[str]]:
        """The full rows, with each cell's two parts joined by `gap`."""
        full = (row for row in self.rows if len(row) == len(self.header))
        return [[gap.join(filter(None, cell)) for cell in row] for row in full]

    def remarks(self) -> list[str]:
        """Why the short rows have no values, and then the notes."""
        short = (row for row in self.rows if len(row) < len(self.header))
        return [*(f"{row[0][0]}. {row[-1][1]}" for row in short), *self.notes]
