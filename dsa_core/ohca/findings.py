"""What is said about one patient: the result of `assess`, and of `dsa ohca predict --json`."""

from typing import Literal

from pydantic import Field

from dsa_core.ohca.rules import Finding
from dsa_core.ohca.schema import Outcome
from dsa_core.support.storage import Frozen

CLOCK = "minutes of CPR in the emergency department"


class Driver(Frozen):
    """What an entry multiplies the odds by, against leaving it blank."""

    field: str
    entry: str
    odds_ratio: dict[Outcome, float]


class Peers(Frozen):
    """Patients like this one who were still in CPR: a real group, or training patients."""

    minute: int
    matched_on: list[str]
    # Both are None for a group of fewer than ten. A real group has no count of good outcomes.
    patients: int | None
    positives: dict[Outcome, int | None] | None
    real_group: bool = False
    simulated: bool = False
    # Whether the count of survivors is exact.
    exact: bool = True


class Basis(Frozen):
    """What a figure rests on."""

    kind: Literal["groups", "registry", "assumed", "simulated"]
    text: str
    detail: str = ""


class Assessment(Frozen):
    """The curves are None for a patient who is `excluded`: by the study, or by age."""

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
    # The minute that `basis`, `drivers` and `similar` speak of.
    minute: int
    basis: dict[Outcome, Basis] = Field(default_factory=dict)
    drivers: list[Driver] = Field(default_factory=list)
    similar: Peers | None = None
    rules: list[Finding]
    notes: list[str]

    def curves(self, outcome: Outcome) -> tuple[list[float], list[float], list[float]]:
        """The chance by minute, and the lower and upper edge of its band."""
        if not (self.low and self.high):
            raise ValueError("An excluded patient has no curves.")
        return getattr(self, outcome), self.low[outcome], self.high[outcome]
