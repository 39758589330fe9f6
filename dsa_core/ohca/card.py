"""What is stored about a model: its card, and its scores on the test patients."""

from typing import Annotated

from pydantic import Field

from dsa_core.ohca.encoding import Encoding
from dsa_core.ohca.registry import Step
from dsa_core.ohca.schema import MINUTES, Outcome
from dsa_core.ohca.settings import Search, Settings
from dsa_core.support.storage import Document, Frozen

# A minute whose model saw fewer positive outcomes than this is flagged as unreliable.
RELIABLE_FROM = 20

ByMinute = Annotated[list[int], Field(min_length=len(MINUTES), max_length=len(MINUTES))]


class Cohort(Frozen):
    """How many patients were still in CPR at each minute, and how many had each outcome."""

    label: str
    in_cpr: ByMinute
    positives: dict[Outcome, ByMinute]

    def rate(self, outcome: Outcome) -> list[float | None]:
        pairs = zip(self.positives[outcome], self.in_cpr, strict=True)
        return [positives / patients if patients else None for positives, patients in pairs]

    def reliable(self, outcome: Outcome) -> list[bool]:
        return [positives >= RELIABLE_FROM for positives in self.positives[outcome]]


class Calibration(Frozen):
    """One figure of the simulator beside the published one. It validates nothing."""

    label: str
    published: float
    simulated: float | None
    tolerance: float

    @property
    def close(self) -> bool:
        return self.simulated is not None and abs(self.simulated - self.published) <= self.tolerance


class Card(Document):
    registry: str
    simulated: bool
    flow: list[Step]
    training: Cohort
    test: Cohort
    settings: Settings
    search: dict[Outcome, Search]
    encoding: Encoding
    simulator_calibration_not_validation: list[Calibration] = Field(default_factory=list)
    training_seconds: float
    checksums: dict[str, str] = Field(default_factory=dict)


class BaselineRow(Frozen):
    label: str
    level: bool = False
    training: str = ""
    test: str = ""
    p: float | None = None
    smd: float | None = None


class Interval(Frozen):
    value: float
    low: float
    high: float


class MinuteScore(Frozen):
    """The areas are undefined where the test patients all have the same outcome."""

    minute: int
    mean_prediction: float
    auroc: Interval | None = None
    auprc: Interval | None = None
    # The ROC and PR curves, as running counts. Only the model itself keeps them.
    true_positives: list[int] = Field(default_factory=list)
    false_positives: list[int] = Field(default_factory=list)


class TruthError(Frozen):
    """Distance from the simulator's true probabilities, over every minute of every test patient."""

    mean_absolute: float
    root_mean_square: float
    # The share of true probabilities that the 95% band holds.
    band_coverage: float


class Scores(Frozen):
    minutes: list[MinuteScore]
    truth_error: TruthError | None = None
    # The curve of the example patient.
    example: list[float] = Field(default_factory=list)

    def at(self, minute: int) -> MinuteScore | None:
        return next((score for score in self.minutes if score.minute == minute), None)


class Evaluation(Document):
    baseline: list[BaselineRow]
    model: dict[Outcome, Scores]
    comparisons: dict[str, dict[Outcome, Scores]] = Field(default_factory=dict)
    true_example: dict[Outcome, list[float]] = Field(default_factory=dict)
