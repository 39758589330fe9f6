"""A line chart as plain data, which the pages draw with Plotly and the dossier as SVG."""

from collections.abc import Iterable, Sequence
from typing import Literal, NamedTuple, Self

import numpy as np

Values = Sequence[float | None]
_STEPS = np.outer(10.0 ** np.arange(-12, 13), [1, 2, 5]).ravel()
_MOST_GAPS = 6


class Axis(NamedTuple):
    title: str
    low: float
    high: float
    # By position: its label.
    ticks: dict[float, str]

    @classmethod
    def of(cls, title: str, values: Iterable[float | None], share: bool = False) -> Self:
        """An axis with round ends that holds the values.

        >>> Axis.of("Risk", [0, None, 0.27], share=True).ticks
        {0.0: '0%', 0.05: '5%', 0.1: '10%', 0.15: '15%', 0.2: '20%', 0.25: '25%', 0.3: '30%'}
        """
        known = [value for value in values if value is not None] or [0]
        low, high = min(known), max(known)
        step = _STEPS[np.searchsorted(_STEPS, ((high - low) or 1) / _MOST_GAPS * 0.999)]
        first, last = np.floor(low / step + 1e-9), np.ceil(high / step - 1e-9)
        places = np.round(np.arange(first, max(last, first + 1) + 1) * step, 12).tolist()
        labels = (f"{100 * at:zg}%" if share else f"{at:zg}" for at in places)
        ticks = {at: label.replace("-", "−") for at, label in zip(places, labels, strict=True)}
        return cls(title, places[0], places[-1], ticks)

    @classmethod
    def named(cls, title: str, names: Sequence[str]) -> Self:
        """An axis on which the names stand at 0, 1, 2 and so on."""
        every = 1 + len(names) // _MOST_GAPS
        ticks = {float(at): names[at] for at in range(0, len(names), every)}
        return cls(title, -0.5, len(names) - 0.5, ticks)


class Series(NamedTuple):
    """None leaves a gap. A reference is drawn dashed and grey."""

    label: str
    x: Sequence[float]
    y: Values
    role: Literal["main", "second", "reference"] = "main"
    # By point: its 95% interval.
    intervals: Sequence[Sequence[float] | None] = ()
    # Whether its points are few and separate. Then they have dots, and bars in place of a band.
    dotted: bool = False

    def extent(self) -> list[float | None]:
        """All that an axis must hold of it."""
        return [*self.y, *(end for interval in self.intervals for end in interval or ())]

    def outline(self) -> list[tuple[float, float]]:
        """The corners of the band of its intervals."""
        known = [(x, ends) for x, ends in zip(self.x, self.intervals, strict=True) if ends]
        return [(x, ends[0]) for x, ends in known] + [(x, ends[1]) for x, ends in known[::-1]]


class Chart(NamedTuple):
    title: str
    x: Axis
    y: Axis
    series: list[Series]
