"""A cohort's values: in memory, or left on disk when there are too many."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import numpy as np
import pyarrow.parquet
from numpy.typing import NDArray

from dsa_core.support.stores import SCORE
from dsa_core.timeline import Ints

Column = NDArray[np.floating]
# By variable, by step: the value that entered at that step, or NaN.
Values = Mapping[str, Column]

_MOST_CELLS_IN_MEMORY = 200_000_000


def precision_of(variable: str) -> type[np.floating]:
    """Somebody's score is judged by its order, which may lie in the eighth digit."""
    return np.float64 if variable == SCORE else np.float32


@dataclass(frozen=True, eq=False)
class OnDisk(Values):
    """Values that are read each time they are asked for."""

    names: tuple[str, ...]
    # Where each step lies in the file, and what reads some variables at some of those places.
    places: Ints
    read: Callable[[Sequence[str], Ints], dict[str, Column]]
    # A forecast takes this many more cells a step, and they must fit beside the values.
    horizon: int

    def __getitem__(self, name: str) -> Column:
        if name not in self:
            raise KeyError(name)
        return self.read([name], self.places)[name]

    def __contains__(self, name: object) -> bool:
        return name in self.names

    def __iter__(self) -> Iterator[str]:
        return iter(self.names)

    def __len__(self) -> int:
        return len(self.names)

    def loaded_if_small(self) -> Values:
        small = (len(self.names) + self.horizon) * len(self.places) <= _MOST_CELLS_IN_MEMORY
        return self.read(self.names, self.places) if small else self


def take(values: Values, steps: Ints) -> Values:
    if isinstance(values, OnDisk):
        return replace(values, places=values.places[steps]).loaded_if_small()
    return {name: column[steps] for name, column in values.items()}


def in_parquet(path: Path, names: Sequence[str], steps: int, horizon: int) -> Values:
    read = partial(_read_parquet, path)
    return OnDisk(tuple(names), np.arange(steps, dtype=np.int32), read, horizon).loaded_if_small()


def _read_parquet(path: Path, names: Sequence[str], places: Ints) -> dict[str, Column]:
    with pyarrow.parquet.ParquetFile(path) as file:
        kinds = {field.name: field.type.to_pandas_dtype() for field in file.schema_arrow}
        columns = {name: np.empty(len(places), kinds[name]) for name in names}
        sizes = [file.metadata.row_group(group).num_rows for group in range(file.num_row_groups)]
        for group, wanted, rows in by_block(places, np.cumsum([0, *sizes])):
            # Each of Arrow's threads would keep memory of its own.
            table = file.read_row_group(group, list(names), use_threads=False)
            for name, column in columns.items():
                column[wanted] = table[name].to_numpy()[rows]
    return columns


def by_block(places: Ints, bounds: Ints) -> Iterator[tuple[int, Ints, Ints]]:
    """Each block of a file that holds some of `places`: its number, which they are, and their rows.

    >>> blocks = by_block(np.array([7, 1]), np.array([0, 3, 6, 9]))
    >>> [(block, wanted.tolist(), rows.tolist()) for block, wanted, rows in blocks]
    [(0, [1], [1]), (2, [0], [1])]
    """
    order = np.argsort(places, kind="stable")
    cuts = np.searchsorted(places[order], bounds)
    for block in np.flatnonzero(np.diff(cuts)):
        wanted = order[cuts[block] : cuts[block + 1]]
        yield int(block), wanted, places[wanted] - bounds[block]
