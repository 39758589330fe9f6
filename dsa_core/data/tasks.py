"""What can be predicted: each task's event, step and horizon."""

from dataclasses import replace
from typing import Any

from pydantic import NonNegativeFloat, PositiveFloat

from dsa_core.data.rules import Criterion, Rule
from dsa_core.data.values import Values
from dsa_core.support.errors import InputError
from dsa_core.support.storage import Frozen
from dsa_core.timeline import (
    LONGEST_STAY_HOURS,
    SAME_TIME_HOURS,
    Events,
    Timeline,
    horizon_in_steps,
)

MOST_HORIZONS = 2016


class Task(Frozen):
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
    # Variables that would give the event away, and that no model may read.
    hidden_inputs: tuple[str, ...] = ()
    scored_from_hours: NonNegativeFloat = 0

    @property
    def horizon(self) -> int:
        return horizon_in_steps(self.horizon_hours, self.step_hours)

    @property
    def is_challenge(self) -> bool:
        return self.name == SEPSIS_CHALLENGE.name

    def label(self, timeline: Timeline, values: Values) -> Timeline:
        """The timeline with this task's scored steps, and the events of its rule if it has one."""
        events = self.rule.events(values, timeline) if self.rule else Events.none()
        return replace(timeline, events=events, eligible=timeline.hours() >= self.scored_from_hours)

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
SEPSIS_CHALLENGE = Task(
    name="sepsis-challenge",
    event="sepsis",
    definition="Sepsis-3 onset on every row of PhysioNet 2019, for comparison with published "
    "results. Nearly all of its long records are septic, so its models fit no other data.",
    step_hours=1,
    horizon_hours=12,
)
VENTILATION = Task(
    name="ventilation",
    event="invasive ventilation",
    definition="Charting lags arrival, so scoring starts at hour 4 and an earlier start is present "
    "on arrival.",
    step_hours=1,
    horizon_hours=12,
    rule=Rule(
        criteria=(
            Criterion(variable="ventilated", limit=1, above=True, hold_hours=LONGEST_STAY_HOURS),
        ),
        merge_hours=0,
    ),
    # In PhysioNet 2012, only patients who are never ventilated have a respiratory rate.
    hidden_inputs=("ventilated", "fio2", "resp_rate"),
    scored_from_hours=4,
)
CIRCULATORY_5MIN = Task(
    name="circulatory-5min",
    event="circulatory failure",
    definition="Lactate ≥ 2 mmol/L with MAP ≤ 65 mmHg or vasopressors.",
    step_hours=5 / 60,
    horizon_hours=12,
)
VENTILATION_5MIN = Task(
    name="ventilation-5min",
    event="invasive ventilation",
    definition="The start of each spell on the ventilator.",
    step_hours=5 / 60,
    horizon_hours=12,
    hidden_inputs=("ventilated", "fio2"),
)
DECOMPENSATION = Task(
    name="decompensation",
    event="death",
    definition="Death in the ICU.",
    step_hours=1,
    horizon_hours=24,
)
TASKS = {
    task.name: task
    for task in (
        CIRCULATORY,
        SEPSIS,
        SEPSIS_CHALLENGE,
        VENTILATION,
        CIRCULATORY_5MIN,
        VENTILATION_5MIN,
        DECOMPENSATION,
    )
}

CHALLENGE_FORMAT = "physionet2019"
CHALLENGE_ONLY = (
    "The task sepsis-challenge is only for PhysioNet 2019, at its own step and horizon: "
    "dsa import physionet2019 FOLDER --task sepsis-challenge --out sepsis-challenge-2019. "
    "For other data, use sepsis."
)
HOW_TO_GET_SEPSIS_LABELS = (
    "For sepsis labels, download the training sets of PhysioNet 2019 "
    "(physionet.org/content/challenge-2019) and run: "
    "dsa import physionet2019 FOLDER --task sepsis --out sepsis-2019"
)


def choose_task(
    name: str,
    step_hours: float | None = None,
    horizon_hours: float | None = None,
    own_events: bool = False,
) -> Task:
    """A built-in task, on another grid if one is given. With `own_events`, any name will do."""
    if name not in TASKS and not (own_events and name.strip()):
        raise InputError(
            f"There is no task {name}. Give an events table, or choose one of: {', '.join(TASKS)}."
        )
    usual = TASKS.get(name) or Task(
        name=name, event=name, definition="", step_hours=1, horizon_hours=12
    )
    changes: dict[str, Any] = {"definition": "As listed in the events table."} if own_events else {}
    if step_hours is not None:
        if not 1 / 60 - SAME_TIME_HOURS <= step_hours <= 24:
            raise InputError("The step must be from one minute to 24 h.")
        # 0.0833 h is five minutes.
        changes["step_hours"] = (
            round(60 * step_hours) / 60
            if abs(60 * step_hours - round(60 * step_hours)) < 0.03
            else step_hours
        )
    task = usual.model_copy(
        update=changes | ({} if horizon_hours is None else {"horizon_hours": horizon_hours})
    )
    if task.horizon > MOST_HORIZONS:
        raise InputError(
            f"The horizon may be at most {MOST_HORIZONS:,} steps. Choose a longer step."
        )
    return task
