"""What a study stores: its plan, and the test metrics of each run that has finished."""

from pathlib import Path
from typing import Any, NamedTuple, Self

from dsa_core.data.tasks import Task
from dsa_core.data.tasks.released import upgraded_task
from dsa_core.models.settings import OF_FORMAT_1, Settings
from dsa_core.support.storage import Document, Frozen
from dsa_core.support.stores import Store

STUDIES = Store("study", "study.json", shipped="models/studies", own="studies")
# Curves are stored at these event recalls, so that seeds can be averaged.
RECALLS = tuple(step / 50 for step in range(1, 51))


class Variant(NamedTuple):
    label: str
    changes: dict[str, Any]
    # The truncation in horizons, where it is neither the horizon nor the longest stay.
    horizons: int | None = None


VARIANTS = {
    "eep": Variant("EEP", {"objective": "eep"}),
    "tls": Variant("TLS", {"objective": "tls"}),
    "survival-no-bias": Variant(
        "Survival, longest stay",
        {"objective": "survival", "truncation": "longest", "bias_init": False},
    ),
    "survival-longest": Variant(
        "+ bias initialisation", {"objective": "survival", "truncation": "longest"}
    ),
    "survival": Variant("Survival, truncated", {"objective": "survival"}),
    "survtls": Variant("survTLS", {"objective": "survtls"}),
    "survival-censored": Variant(
        "Survival, censored at discharge", {"objective": "survival", "censor_discharge": True}
    ),
    "survival-2h": Variant("Survival, two horizons", {"objective": "survival"}, horizons=2),
    "survival-4h": Variant("Survival, four horizons", {"objective": "survival"}, horizons=4),
    "lightgbm": Variant("LightGBM", {"predictor": "trees", "objective": "eep"}),
}
# The survTLS networks again, under the policy tuned on validation stays.
PRIORITY = "priority"
LABELS = {name: variant.label for name, variant in VARIANTS.items()} | {
    PRIORITY: "survTLS + priority"
}


class Plan(Frozen):
    """Runs may share a study only if all of this is the same."""

    source: str
    simulated: bool
    task: Task
    # A digest of the stays, their splits and their events.
    fingerprint: str
    # A digest of their values, which formats 1 and 2 lack.
    values: str | None = None
    stays: dict[str, int]
    # The cohort's training stays, of which `stays["train"]` are used.
    available_training_stays: int
    test_events: int
    longest_stay_hours: float
    settings: Settings

    def settings_of(self, variant: str, seed: int) -> Settings:
        _, changes, horizons = VARIANTS[variant]
        truncation = {"truncation": horizons * self.task.horizon_hours} if horizons else {}
        return Settings(**self.settings.model_dump() | changes | truncation | {"seed": seed})


class Run(Frozen):
    """One variant and seed, on the test stays."""

    variant: str
    seed: int
    policy: dict[str, Any]
    step_auprc: float
    event_auprc: float
    # By least precision: event recall and lead time in hours, or None if it is not reached.
    at_precision: dict[str, tuple[float, float] | None]
    # At each of `RECALLS`, as far as they are reached.
    precision: tuple[float, ...]
    lead_hours: tuple[float, ...]
    device: str
    seconds: float


class Study(Document):
    format_version: int = 3
    plan: Plan
    command: str
    runs: tuple[Run, ...] = ()

    @classmethod
    def load(cls, name: str | Path) -> Self:
        return cls.read(STUDIES.find(name) / STUDIES.marker, "Run it again with --overwrite.")

    @classmethod
    def upgraded(cls, content: dict[str, Any]) -> dict[str, Any]:
        plan = content["plan"]
        changes = {"settings": OF_FORMAT_1 | plan["settings"], "task": upgraded_task(plan["task"])}
        return content | {"plan": plan | changes}

    def runs_of(self, variant: str) -> list[Run]:
        return [run for run in self.runs if run.variant == variant]
