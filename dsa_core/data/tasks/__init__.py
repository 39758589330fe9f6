"""What can be predicted. Each task is a TOML file: here, in `DSA_HOME/tasks`, or anywhere."""

import tomllib
from collections.abc import Collection
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any, Self

import numpy as np
from pydantic import Field, NonNegativeFloat, NonNegativeInt, PositiveFloat, model_validator

from dsa_core.data.rules import MERGE_HOURS, Rule
from dsa_core.data.rules.parsing import parse
from dsa_core.data.values import Values
from dsa_core.support.errors import InputError, checking, first_line
from dsa_core.support.storage import Frozen
from dsa_core.support.stores import home
from dsa_core.timeline import (
    NEVER,
    SAME_TIME_HOURS,
    Events,
    Flags,
    Timeline,
    horizon_in_steps,
    step_at_or_after,
)

MOST_HORIZONS = 2016
_BUILT_IN = Path(__file__).parent
# The fields that decide a cohort's events and scored steps, and then its grid and a model's inputs.
_DEFINING = {"rule", "scored_from_hours", "scored_from_first"}
_ESSENTIAL = {*_DEFINING, "name", "step_hours", "horizon_hours", "elapsed_input", "hidden_inputs"}
_USUAL_SIGNALS = "heart_rate", "map", "resp_rate", "spo2"


class Task(Frozen):
    """An event, its grid, and how it is learned. Cohorts and models each store their task."""

    name: str
    # The event's name in a sentence, what it means, and how to get data for it.
    event: str
    definition: str = ""
    advice: str = ""
    step_hours: PositiveFloat = 1
    horizon_hours: PositiveFloat = 12

    # The events are those that the source brings, under this `source_label` or the task's name.
    # Where it brings none, or with `rule_only`, the rule finds them. A task without a rule may be
    # `implied_by` one that suffices for the event, for what-if.
    rule: Rule | None = None
    rule_only: bool = False
    source_label: str | None = None
    implied_by: Rule | None = None
    # Scoring starts this long after admission, or after the first value of any of those variables.
    scored_from_hours: NonNegativeFloat = 0
    scored_from_first: tuple[str, ...] = ()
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
        """Read a task file. Its name is the file's, and it may give `step_minutes`.

        A rule is given as text, with its `merge_hours` and `first_only` beside it.
        """
        file = Path(file)
        try:
            fields = tomllib.loads(file.read_text("utf-8-sig"))
        except ValueError as error:
            raise InputError(f"{file} is not valid TOML: {first_line(error)}.") from error
        if isinstance(fields.get("step_minutes"), int | float):
            fields["step_hours"] = fields.pop("step_minutes") / 60
        for key in ("rule", "implied_by"):
            if isinstance(fields.get(key), str):
                beside = {name: fields.pop(name) for name in Rule.model_fields if name in fields}
                fields[key] = beside | {"condition": fields[key]}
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
        return replace(timeline, events=events, eligible=self._eligible(timeline, values))

    def _eligible(self, timeline: Timeline, values: Values) -> Flags:
        if not self.scored_from_first:
            return timeline.hours() >= self.scored_from_hours
        charted = np.zeros(timeline.steps, bool)
        for name in values.keys() & set(self.scored_from_first):
            charted |= ~np.isnan(values[name])
        begun = timeline.steps_since(charted) != NEVER
        since = np.cumsum(begun)
        since -= timeline.by_step((since - begun)[timeline.starts]) + 1
        return begun & (since >= step_at_or_after(self.scored_from_hours, timeline.step_hours))

    def without_rule(self) -> Self:
        """The same task for stays that bring their own events. Its rule then only implies one."""
        return self.model_copy(update={"rule": None, "implied_by": self.rule or self.implied_by})

    def same_event(self, other: "Task") -> bool:
        """Whether a model that learned this task has learned the event of the other."""
        if self.rule and other.rule:
            return self.model_dump(include=_DEFINING) == other.model_dump(include=_DEFINING)
        if self.rule_only or other.rule_only:
            return False
        names = ({task.name, task.source_label or task.name} for task in (self, other))
        return bool(set.intersection(*names))

    def as_options(self) -> list[str]:
        """What asks a command for this event."""
        words = ["--task", self.name]
        if self.rule and self.rule_only:
            words += ["--rule", self.rule.text]
            if self.rule.first_only:
                words.append("--first-only")
            elif self.rule.merge_hours != MERGE_HOURS:
                words += ["--merge-hours", f"{self.rule.merge_hours:g}"]
        return words

    def agrees_with(self, other: "Task") -> bool:
        """Whether it is the same event on the same grid, however it is worded."""
        return self.model_dump(include=_ESSENTIAL) == other.model_dump(include=_ESSENTIAL)


@cache
def built_in_tasks() -> dict[str, Task]:
    return _tasks_in(_BUILT_IN)


def own_tasks_folder() -> Path:
    return home() / "tasks"


def known_tasks() -> dict[str, Task]:
    """By name: the built-in tasks, and those in `DSA_HOME/tasks`, which hide none of them."""
    return dict(sorted((_tasks_in(own_tasks_folder()) | built_in_tasks()).items()))


def _tasks_in(folder: Path) -> dict[str, Task]:
    return {task.name: task for task in map(Task.load, folder.glob("[!.]*.toml"))}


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
    listed = own_events and not task.rule_only
    changes: dict[str, Any] = {"definition": "As listed in the events table."} if listed else {}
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


def task_from_rule(
    name: str,
    rule: str,
    own: Collection[str] | None = (),
    *,
    merge_hours: float = MERGE_HOURS,
    first_only: bool = False,
    **fields: Any,
) -> Task:
    """A task whose events a rule finds.

    Args:
        name: The task's name, and the event's unless `fields` give another.
        rule: The rule's text. A mistake in it raises a `RuleError`.
        own: A hospital's own variables. With None, any unknown name is taken for one.
        merge_hours: Episodes at most this far apart are one event.
        first_only: Whether only a stay's first episode is an event, lasting to the stay's end.
        fields: Further fields of `Task`, such as `step_hours` and `horizon_hours`.

    >>> task_from_rule("hypoxaemia", "sats < 90 for 2 h", horizon_hours=6).definition[:60]
    'Pulse oximetry is under 90% throughout the last 2 h. A value'
    """
    if not name.strip() or name.lower().endswith(".toml"):
        raise InputError("A rule needs a name for its event, such as hypoxaemia.")
    condition = parse(rule, own)
    with checking("Task"):
        parsed = Rule(condition=condition, merge_hours=merge_hours, first_only=first_only)
        signals = tuple(dict.fromkeys([*parsed.variables, *_USUAL_SIGNALS]))[:5]
        worded = {"event": name, "definition": parsed.words, "signals": signals}
        return Task(name=name, rule=parsed, rule_only=True, **worded | fields)
