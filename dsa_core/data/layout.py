"""How a source takes each of the user's tables, for the user to check and correct."""

from typing import NamedTuple

from dsa_core.data.mapping import Kind


class Entry(NamedTuple):
    """A column, a name in a long table, or a code in a column."""

    name: str
    # A few of its cells.
    examples: str
    # A role, a variable, `IGNORE` or `DETAIL`, or one of a code's `choices`.
    meaning: str
    unit: str
    # What a mapping calls it in `names`, and in `units`.
    key: str
    unit_key: str
    # What a code may mean.
    choices: tuple[str, ...] = ()


class Layout(NamedTuple):
    title: str
    # None if its columns do not tell.
    kind: Kind | None
    columns: list[Entry]
    labels: list[Entry]
    codes: list[Entry]
    # By header: the cells of each column that has few, by which rows can be chosen.
    choices: dict[str, list[str]]
    # By header: the cells of the rows that the user has chosen.
    only: dict[str, tuple[str, ...]]
