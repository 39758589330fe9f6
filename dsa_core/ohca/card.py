"""What is stored about a model: its card, and its scores on the test patients."""

from typing import Annotated, Any, Literal, Self

from pydantic import Field

from dsa_core.ohca.adaptation import Adaptation
from dsa_core.ohca.encoding import Encoding
from dsa_core.ohca.registry import Step
from dsa_core.ohca.schema import MINUTES, SMALLEST_GROUP, Outcome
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
    # Survivors whose neurological outcome is not recorded.
    ungraded: ByMinute = Field(default_factory=lambda: [0] * len(MINUTES))

    def rate(self, outcome: Outcome) -> list[float | None]:
        """By minute. For a good outcome, the graded survivors stand in for the ungraded."""
        rates = []
        for minute, patients in enumerate(self.in_cpr):
            alive, share = self.positives["survival"][minute], 1.0
            if outcome == "good_outcome" and alive:
                share = 1 - self.ungraded[minute] / alive
            counted = patients * share
            rates.append(self.positives[outcome][minute] / counted if counted > 0 else None)
        return rates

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


def last_minute(in_cpr: list[int]) -> int:
    """The last minute with enough patients in CPR to learn from."""
    return max(sum(count >= SMALLEST_GROUP for count in in_cpr) - 1, 0)


class Card(Document):
    format_version: int = 2
    registry: str
    simulated: bool
    # How many real groups it was fitted to, if any. It is then scored on simulated patients.
    fitted_to: int | None = None
    adaptation: Adaptation | None = None
    # Exact counts are rounded when they are saved. Published ones may be read by anyone.
    counts: Literal["exact", "rounded", "published"] = "exact"
    # Names the file in `DSA_HOME` that has the exact counts.
    private_file: str | None = Field(None, pattern="^[0-9a-f]{32}$")
    flow: list[Step]
    training: Cohort
    test: Cohort
    last_minute: int = Field(ge=0, lt=len(MINUTES))
    settings: Settings
    search: dict[Outcome, Search]
    encoding: Encoding
    simulator_calibration_not_validation: list[Calibration] = Field(default_factory=list)
    training_seconds: float
    checksums: dict[str, str] = Field(default_factory=dict)

    @classmethod
    def upgraded(cls, content: dict[str, Any]) -> dict[str, Any]:
        return content | {"last_minute": last_minute(content["training"]["in_cpr"])}

    def reliably_scored(self, outcome: Outcome) -> list[bool]:
        """By minute: whether enough training patients and enough test patients had the outcome."""
        return [*map(min, self.training.reliable(outcome), self.test.reliable(outcome))]

    @property
    def rests_on_simulation(self) -> bool:
        """Whether it learned from simulated patients, or was adapted to some."""
        return self.simulated or bool(self.adaptation and self.adaptation.simulated)

    @property
    def tested_on_simulation(self) -> bool:
        return self.simulated or bool(self.fitted_to)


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

    @classmethod
    def of(cls, value: float, low: float, high: float) -> Self:
        return cls(value=value, low=low, high=high)


class MinuteScore(Frozen):
    """The areas are undefined where fewer than five test patients have either outcome."""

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
