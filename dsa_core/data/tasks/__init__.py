"""What can be predicted. Each task is a TOML file: here, in `DSA_HOME/tasks`, or anywhere."""

import tomllib
from dataclasses import replace
from pathlib import Path
from typing import Any, Self

from pydantic import Field, NonNegativeFloat, NonNegativeInt, PositiveFloat, model_validator

from dsa_core.data.rules import Rule
from dsa_core.data.values import Values
from dsa_core.support.errors import InputError, checking, first_line
from dsa_core.support.storage import Frozen
from dsa_core.support.stores import home
from dsa_core.timeline import SAME_TIME_HOURS, Events, Timeline, horizon_in_steps

MOST_HORIZONS = 2016
_BUILT_IN = Path(__file__).parent
# The fields that decide a cohort's events and scored steps, and what a model may read.
_ESSENTIAL = {
    *("name", "step_hours", "horizon_hours", "rule"),
    *("elapsed_input", "hidden_inputs", "scored_from_hours"),
}


class Task(Frozen):
    """An event, its grid, and how it is learned. Cohorts and models each store their task."""

    name: str
    # The event's name in a sentence, what it means, and how to get data for it.
    event: str
    definition: str = ""
    advice: str = ""
    step_hours: PositiveFloat = 1
    horizon_hours: PositiveFloat = 12

    # What finds the events. Without a rule, the source must bring them, under this `source_label`
    # or the task's name. `implied_by` is then a rule that suffices for the event, for what-if.
    rule: Rule | None = None
    source_label: str | None = None
    implied_by: Rule | None = None
    scored_from_hours: NonNegativeFloat = 0
    # Whether to score rows that the source warns of, too.
    every_row: bool = False
    # The one format that it may be imported from, if its models would mislead on other data.
    only_format: str | None = None
    # Whether its models report the utility of the PhysioNet 2019 challenge.
    utility: bool = False

    # Variables that would give the event away, and that no model may read.
    hidden_inputs: tuple[str, ...] = ()
    # Whether a model may read the time since admission. If so, it also gets a soft step at each
    # mark, and a flag for each of that many hours from a record's start.
    elapsed_input: bool = True
    time_marks_hours: tuple[float, ...] = (4, 8, 12, 24, 36, 48)
    first_hours_input: NonNegativeInt = 0
    # The default smoothing of the objectives survtls and tls.
    lengthscale: PositiveFloat = 10
    tls_gamma: float = Field(0.2, ge=0, le=100)
    # The measurements that the replay draws first.
    signals: tuple[str, ...] = ()

    @model_validator(mode="after")
    def _has_a_grid(self) -> Self:
        if not 1 / 60 - SAME_TIME_HOURS <= self.step_hours <= 24:
            raise InputError("The step must be from one minute to 24 h")
        if self.horizon > MOST_HORIZONS:
            raise InputError(
                f"The horizon may be at most {MOST_HORIZONS:,} steps. Choose a longer step"
            )
        return self

    @classmethod
    def load(cls, file: str | Path) -> Self:
        """Read a task file. Its name is the file's, and it may give `step_minutes`."""
        file = Path(file)
        try:
            fields = tomllib.loads(file.read_text("utf-8-sig"))
        except ValueError as error:
            raise InputError(f"{file} is not valid TOML: {first_line(error)}.") from error
        if isinstance(fields.get("step_minutes"), int | float):
            fields["step_hours"] = fields.pop("step_minutes") / 60
        with checking(str(file)):
            return cls.model_validate({"name": file.stem, "event": file.stem} | fields)

    @property
    def horizon(self) -> int:
        """In steps."""
        return horizon_in_steps(self.horizon_hours, self.step_hours)

    @property
    def restriction(self) -> str:
        """Its `only_format`, in words."""
        return self.advice or f"The task {self.name} is only for the format {self.only_format}."

    def label(self, timeline: Timeline, values: Values) -> Timeline:
        """The timeline with this task's scored steps, and the events of its rule if it has one."""
        events = self.rule.events(values, timeline) if self.rule else Events.none()
        return replace(timeline, events=events, eligible=timeline.hours() >= self.scored_from_hours)

    def agrees_with(self, other: "Task") -> bool:
        """Whether it is the same event on the same grid, however it is worded."""
        return self.model_dump(include=_ESSENTIAL) == other.model_dump(include=_ESSENTIAL)


def known_tasks() -> dict[str, Task]:
    """By name: the built-in tasks, and those in `DSA_HOME/tasks`, which hide none of them."""
    folders = home() / "tasks", _BUILT_IN
    tasks = (Task.load(file) for folder in folders for file in folder.glob("[!.]*.toml"))
    return dict(sorted({task.name: task for task in tasks}.items()))


def choose_task(
    name: str | Task,
    step_hours: float | None = None,
    horizon_hours: float | None = None,
    own_events: bool = False,
) -> Task:
    """A task as the user asks for it.

    Args:
        name: A known name, the path of a task file, or a task.
        step_hours: Another step than the task's.
        horizon_hours: Another horizon than the task's.
        own_events: Whether an events table gives the events. Then any name will do.
    """
    if isinstance(name, Task):
        task = name
    elif name.lower().endswith(".toml"):
        task = Task.load(name)
    elif name in (known := known_tasks()):
        task = known[name]
    elif own_events and name.strip():
        task = Task(name=name, event=name)
    else:
        raise InputError(
            f"There is no task {name}. Give an events table, or choose one of: {', '.join(known)}."
        )
    changes: dict[str, Any] = {"definition": "As listed in the events table."} if own_events else {}
    if step_hours is not None:
        # 0.0833 h is five minutes.
        minutes = round(60 * step_hours, 0)
        changes["step_hours"] = (
            minutes / 60 if abs(60 * step_hours - minutes) < 0.03 else step_hours
        )
    if horizon_hours is not None:
        changes["horizon_hours"] = horizon_hours
    with checking("Task"):
        return Task.model_validate(task.model_dump() | changes)


def upgraded_task(stored: dict[str, Any]) -> dict[str, Any]:
    """A task as 0.1 and 0.2 stored it, with the fields that they kept in code for its name."""
    files = (file for file in _BUILT_IN.glob("*.toml") if file.stem == stored["name"])
    return next((Task.load(file).model_dump() for file in files), {}) | stored
