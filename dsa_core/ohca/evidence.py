"""What a model that was fitted to real group counts keeps of them."""

from typing import Self

import numpy as np

from dsa_core.ohca.groups import Group
from dsa_core.ohca.population import Duration, Population
from dsa_core.support.storage import Document, Frozen

# A predicted rate counts as close within this factor of the real one.
CLOSE = 1.25
# Chance alone moves the rate of a group with fewer survivors than this by more than a seventh.
MANY_SURVIVORS = 50


class Evidence(Document):
    source: str
    # Those whose survivors are known.
    groups: list[Group]
    # For each group: the model's mean over its simulated members.
    predicted: list[float | None]
    # For each group: its rate in a population that was fitted without its kind, at any minute.
    held_out: list[float | None]
    weights: dict[str, list[float]]

    @property
    def population(self) -> Population:
        mix, survival, survivors, deaths = (
            np.array(self.weights[part]) for part in ("mix", "survival", "survivors", "deaths")
        )
        return Population(mix, survival, Duration.of(survivors), Duration.of(deaths))


def weights_of(population: Population) -> dict[str, list[float]]:
    parts = vars(population).items()
    return {n: (p.weights if isinstance(p, Duration) else p).round(5).tolist() for n, p in parts}


class Agreement(Frozen):
    """How near some predicted rates come to the groups' real ones."""

    groups: int
    share_close: float
    # The largest factor between the two, among groups with many survivors.
    worst_factor: float | None

    @classmethod
    def of(cls, groups: list[Group], rates: list[float | None]) -> Self | None:
        """Groups without a predicted rate, or without a survivor, are left out."""
        pairs = [(g, rate) for g, rate in zip(groups, rates, strict=True) if rate and g.survivors]
        if not pairs:
            return None
        factors = np.array([max(rate / g.rate, g.rate / rate) for g, rate in pairs])
        large = factors[[(g.survivors or 0) >= MANY_SURVIVORS for g, _ in pairs]]
        worst = max(large, default=None)
        return cls(groups=len(pairs), share_close=np.mean(factors <= CLOSE), worst_factor=worst)
