"""What is said about one patient: the result of `assess`, and of `dsa ohca predict --json`."""

from pydantic import Field

from dsa_core.ohca.rules import Finding
from dsa_core.ohca.schema import Outcome
from dsa_core.support.storage import Frozen

CLOCK = "minutes of CPR in the emergency department"
# The outcomes of a smaller group say little, and could point to a person.
SMALLEST_GROUP = 10


class Driver(Frozen):
    """What an entry multiplies the odds by, against leaving it blank."""

    field: str
    entry: str
    odds_ratio: dict[Outcome, float]


class Peers(Frozen):
    """Training patients with the same key entries who were still in CPR at the minute."""

    matched_on: list[str]
    # Both are None for a group of fewer than ten.
    patients: int | None
    positives: dict[Outcome, int] | None


class Assessment(Frozen):
    """The curves are None for a patient whom the study excludes."""

    clock: str = CLOCK
    simulated: bool
    excluded: list[str]
    contradictions: list[str]
    cautions: list[str]
    survival: list[float] | None = None
    good_outcome: list[float] | None = None
    low: dict[Outcome, list[float]] | None = None
    high: dict[Outcome, list[float]] | None = None
    reliable: dict[Outcome, list[bool]]
    registry_average: dict[Outcome, list[float | None]]
    # The minute that `drivers` and `similar` speak of.
    minute: int
    drivers: list[Driver] = Field(default_factory=list)
    similar: Peers | None = None
    rules: list[Finding]
    notes: list[str]

    def curves(self, outcome: Outcome) -> tuple[list[float], list[float], list[float]]:
        """The chance by minute, and the lower and upper edge of its band."""
        if not (self.low and self.high):
            raise ValueError("An excluded patient has no curves.")
        return getattr(self, outcome), self.low[outcome], self.high[outcome]
