"""What can be predicted: each task's event, step and horizon."""

from pydantic import PositiveFloat

from dsa_core.cohorts.rules import Criterion, Rule
from dsa_core.errors import InputError
from dsa_core.storage import Record
from dsa_core.timeline import horizon_in_steps


class Task(Record):
    """Cohorts and models each store their task, and fit each other when the two agree."""

    name: str
    event: str
    definition: str
    step_hours: PositiveFloat
    horizon_hours: PositiveFloat
    # Without a rule, the source must bring the events.
    rule: Rule | None = None
    # Whether a model may read the time since admission.
    elapsed_input: bool = True

    @property
    def horizon(self) -> int:
        return horizon_in_steps(self.horizon_hours, self.step_hours)

    def agrees_with(self, other: "Task") -> bool:
        """The same event on the same grid, however it is worded."""
        wording = {"event", "definition"}
        return self.model_dump(exclude=wording) == other.model_dump(exclude=wording)


CIRCULATORY = Task(
    name="circulatory",
    event="circulatory failure",
    definition="MAP ≤ 65 mmHg with lactate ≥ 2 mmol/L. It ignores vasopressors and needs a "
    "measured lactate.",
    step_hours=1,
    horizon_hours=12,
    rule=Rule(
        criteria=(
            Criterion(variable="map", limit=65, above=False, hold_hours=1),
            Criterion(variable="lactate", limit=2, above=True, hold_hours=6),
        ),
        merge_hours=2,
    ),
)
SEPSIS = Task(
    name="sepsis",
    event="sepsis",
    definition="Sepsis-3 onset as labelled in PhysioNet 2019, where only the first 48 h of a stay "
    "are scored.",
    step_hours=1,
    horizon_hours=12,
    elapsed_input=False,
)
TASKS = {task.name: task for task in (CIRCULATORY, SEPSIS)}

HOW_TO_GET_SEPSIS_LABELS = (
    "For sepsis labels, download the training sets of PhysioNet 2019 "
    "(physionet.org/content/challenge-2019) and run: "
    "dsa import physionet2019 FOLDER --task sepsis --out sepsis-2019"
)


def find_task(name: str) -> Task:
    if name not in TASKS:
        raise InputError(f"There is no task {name}. Choose one of: {', '.join(TASKS)}.")
    return TASKS[name]
