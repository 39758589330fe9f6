"""How a search came to choose a policy. It travels with the policy, in files and in links."""

from collections.abc import Mapping
from typing import Any, Self

from pydantic import model_validator

from dsa_core.alarms.counts import Unit
from dsa_core.alarms.limits import BOUNDED, Limits
from dsa_core.support.storage import Frozen


class Sample(Frozen):
    """Some stays of the cohort, and what the best policy did on them."""

    stays: int
    events: int
    # By metric that a limit can bound.
    values: dict[str, float | None]
    intervals: dict[str, tuple[float, float] | None]

    @model_validator(mode="after")
    def _complete(self) -> Self:
        if not self.values.keys() == self.intervals.keys() == set(BOUNDED.values()):
            raise ValueError(f"the metrics must be {', '.join(BOUNDED.values())}")
        return self

    @classmethod
    def of(cls, metrics: Mapping[str, Any]) -> Self:
        """From what `Review.figures` gives."""
        return cls(
            stays=metrics["stays"],
            events=metrics["events"],
            values={name: metrics[name] for name in BOUNDED.values()},
            intervals={name: metrics["intervals"][name] for name in BOUNDED.values()},
        )


class Origin(Frozen):
    # The policy that this is true of. With any other settings it is dropped.
    settings: dict[str, float | bool | None]
    # The cohort's name and its `stays_digest`.
    cohort: str
    digest: str
    # The filters that its stays had passed.
    where: tuple[str, ...] = ()
    limits: Limits
    unit: Unit
    # Whether the policy is the search's best, or one that the user picked from its map.
    best: bool = True
    # Whether it is the one with the fewest alarms that catches nearly as many as the best.
    leaner: bool = False
    # Whether it meets the limits on the searched stays.
    met: bool
    searched: Sample
    # At most one of these, and neither where hardly any patient had an event.
    test: Sample | None
    cross_validated: Sample | None = None
