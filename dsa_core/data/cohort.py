"""A `Cohort`: stays on a grid with their values and events, whatever their source."""

import hashlib
import math
import pkgutil
import shlex
from collections import abc
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet
from numpy.typing import NDArray
from pydantic import Field

from dsa_core.data.mapping import Mapping
from dsa_core.data.records import Labels
from dsa_core.data.rules import MERGE_HOURS
from dsa_core.data.splits import digests
from dsa_core.data.tasks import Task, choose_task, task_from_rule
from dsa_core.data.tasks.released import upgraded_task
from dsa_core.data.values import Values, in_parquet, take
from dsa_core.data.variables import label_of
from dsa_core.support.errors import InputError
from dsa_core.support.progress import Progress, silent
from dsa_core.support.storage import Document, Frozen, checksums, verified
from dsa_core.support.stores import COHORTS, SCORE
from dsa_core.timeline import Events, Ints, Timeline

STAY_COLUMNS = ["stay_id", "patient_id", "split", "site"]
# The column of steps.parquet that is no variable.
ELIGIBLE = "eligible"
_DETAILS, _LABELS = "details.parquet", "labels.parquet"
# Found by name, as sources are, since it is built on this module.
_LOG_READER = "dsa_core.ward.trial:log_cohort"
_REMEDY = "Import the cohort again with dsa import."
PIECE_STEPS = 64_000


class ImportReport(Frozen):
    """What became of the source's values."""

    used: int
    # By variable: values outside its plausible range, which are treated as missing.
    impossible: dict[str, int] = Field(default_factory=dict)
    # By reason: whatever else was not used.
    set_aside: dict[str, int] = Field(default_factory=dict)
    rows_read: int | None = None
    # By what was done: values that were converted to another unit or form, or derived from others.
    converted: dict[str, int] = Field(default_factory=dict)
    events_left_out: int = 0
    # The median time from a lab's sample to its result, where the source gives both.
    result_delay_hours: float | None = None
    # What was assumed, or dealt with, that the user should check.
    notes: tuple[str, ...] = ()


class Trial(Frozen):
    """How a silent trial raised alarms from the score that it logged."""

    threshold: float
    silence: float


class Description(Document):
    """What `cohort.json` says of a cohort."""

    format_version: int = 2
    source: str
    # The command that makes it, up to `--out`, with PATH in place of the user's own paths.
    command: str
    task: Task
    # The tasks whose events the source has, or has the measurements to find.
    labels: tuple[str, ...]
    # Further tasks that it was imported for. Their events are found when they are needed.
    other_tasks: tuple[str, ...] = ()
    # Whether its event is the user's own choice, against which every model is judged.
    event_chosen: bool = False
    simulated: bool = False
    # The values are another pipeline's scaled features, and not in the vocabulary's units.
    scaled: bool = False
    # It brings somebody's score, as the variable `score`, to be judged in place of a model.
    own_score: bool = False
    # The user's name for that score, under which a policy for it fits other extracts too.
    score_name: str | None = None
    # If that score is a silent trial's.
    trial: Trial | None = None
    report: ImportReport
    # How its tables were read, so that a later export can be read in the same way.
    mapping: Mapping | None = None
    # By event in labels.parquet: the last hour that may be scored, if the source sets one.
    source_labels: dict[str, float | None] = Field(default_factory=dict)
    checksums: dict[str, str] = Field(default_factory=dict)

    @classmethod
    def upgraded(cls, content: dict[str, Any]) -> dict[str, Any]:
        return content | {"task": upgraded_task(content["task"])}

    @classmethod
    def of(cls, folder: Path) -> Self:
        return cls.read(folder / COHORTS.marker, _REMEDY)

    @property
    def is_log(self) -> bool:
        """Whether its folder is a silent trial's log, which may still grow, and no saved cohort."""
        return bool(self.trial and not self.checksums)


@dataclass(frozen=True, eq=False)
class Cohort:
    name: str
    description: Description
    # One row a stay: `STAY_COLUMNS`, and then what else the source knows of it, which no model
    # reads, such as `admitted` (the calendar time of hour 0), `bed` and `unit`.
    stays: pd.DataFrame
    timeline: Timeline
    values: Values
    # The events that the source brought, by its name for each, whichever task they are for.
    source_labels: abc.Mapping[str, Labels] = field(default_factory=dict)

    @property
    def task(self) -> Task:
        return self.description.task

    @property
    def labelled(self) -> bool:
        """Whether the events are known. If not, the stays can only be replayed."""
        return self.task.name in self.description.labels

    def why_unlabelled(self) -> str:
        return self._why_not(self.task)

    def _why_not(self, task: Task) -> str:
        if task.rule and self.description.scaled:
            return f"Cohort {self.name} holds scaled features with no units, so no rule applies."
        lacking = " and ".join(map(label_of, self.lacks(task)))
        cause = f": the rule needs {lacking}, of which it has no value" if lacking else ""
        return f"Cohort {self.name} carries no {task.event} label{cause}. {task.advice}".strip()

    def require_labels(self) -> None:
        if not self.labelled:
            raise InputError(self.why_unlabelled())

    def described(self, **changes: Any) -> Self:
        """The same stays, with those fields of the description changed."""
        return replace(self, description=self.description.model_copy(update=changes))

    def noting(self, *notes: str) -> Self:
        """The same stays, with further notes in the report of their import."""
        report = self.description.report
        return self.described(report=report.model_copy(update={"notes": (*report.notes, *notes)}))

    def under(self, task: Task) -> Self:
        """The same stays under another task of the same step.

        Its events are the source's own if it brought any, and else those of the task's rule.
        """
        timeline, labels = task.label(self.timeline, self.values), self.description.labels
        # A source may record a variable of which these stays have no value.
        served = self.serves(task) or bool(task.rule and not task.rule_only and task.name in labels)
        if brought := labels_for(task, self.source_labels):
            stay, start, end, scored_until = brought
            eligible = timeline.eligible & (task.every_row | (timeline.hours() <= scored_until))
            events = timeline.events_between(stay, start, end)
            timeline = replace(timeline, events=events, eligible=eligible)
        elif not served:
            timeline = replace(timeline, events=Events.none())
        if self.description.own_score:
            # Steps without a score stay unscored.
            timeline = replace(timeline, eligible=timeline.eligible & self.timeline.eligible)
        if served != (task.name in labels):
            labels = (*labels, task.name) if served else tuple(set(labels) - {task.name})
        return replace(self.described(task=task, labels=tuple(sorted(labels))), timeline=timeline)

    def serves(self, task: Task) -> bool:
        """Whether its source brought the task's events, or it has every variable of its rule."""
        if labels_for(task, self.source_labels):
            return True
        return bool(task.rule) and not self.description.scaled and not self.lacks(task)

    def lacks(self, task: Task) -> list[str]:
        """The variables of the task's rule that these stays have no value of."""
        return (
            [name for name in task.rule.variables if name not in self.values] if task.rule else []
        )

    def with_event(
        self,
        task: str | Task,
        rule: str | None = None,
        *,
        horizon_hours: float | None = None,
        merge_hours: float = MERGE_HOURS,
        first_only: bool = False,
    ) -> Self:
        """The same stays with another event, against which every model is then judged.

        Args:
            task: A known task, a task file or, with a `rule`, a name for its event.
            rule: The text of a rule that finds the events.
            horizon_hours: Another horizon than the task's, which for a new rule is 12 h.
            merge_hours: As for `task_from_rule`.
            first_only: As for `task_from_rule`.
        """
        if rule is not None:
            name = task if isinstance(task, str) else task.name
            task = task_from_rule(
                name, rule, list(self.values), merge_hours=merge_hours, first_only=first_only
            )
        task = choose_task(task, self.task.step_hours, horizon_hours)
        if task.only_format not in (None, self.task.only_format):
            raise InputError(task.restriction)
        if self.serves(task) and (self.task.rule or not task.same_event(self.task)):
            changed = self.under(task)
        elif self.labelled and task.same_event(self.task):
            # These events came with the stays.
            kept = task if self.task.rule else task.without_rule()
            changed = self.described(task=kept, labels=(*self.description.labels, task.name))
        else:
            raise InputError(self._why_not(task))
        words = [
            "dsa",
            "event",
            self.name,
            *task.as_options(),
            "--horizon",
            f"{task.horizon_hours:g}",
        ]
        command = f"{self.description.command} --out {shlex.quote(self.name)}\n{shlex.join(words)}"
        return changed.described(command=command, other_tasks=(), event_chosen=True)

    def patients(self) -> NDArray[np.uint64]:
        """By stay: a digest of its patient, the same in every import of this source."""
        source = self.description.source
        return digests(f"{source}/{patient}" for patient in self.stays["patient_id"].tolist())

    def stays_digest(self, also: str = "") -> str:
        """Tells apart cohorts that differ in their stays, splits or events, or in `also`."""
        timeline, splits = self.timeline, self.stays["split"].to_numpy(str)
        digest = _digest([self.patients(), timeline.lengths, *timeline.events, splits])
        digest.update(also.encode())
        return digest.hexdigest()

    def values_digest(self, variables: Sequence[str] = ()) -> str:
        """Tells apart cohorts that differ in a value (of those `variables`) or a scored step."""
        timeline = self.timeline
        digest = _digest([timeline.first_hours, timeline.censored, timeline.eligible])
        for piece in self.pieces():
            for name in sorted(variables or piece.values):
                column = np.nan_to_num(piece.values[name], nan=np.inf)
                digest.update(name.encode() + column.tobytes())
        return digest.hexdigest()

    def select(self, stays: Ints) -> Self:
        timeline, steps = self.timeline.select(stays)
        chosen = self.stays.iloc[stays].reset_index(drop=True)
        labels = {name: each.select(stays) for name, each in self.source_labels.items()}
        values = take(self.values, steps)
        return replace(self, stays=chosen, timeline=timeline, values=values, source_labels=labels)

    def split(self, name: str) -> Self:
        return self.select(np.flatnonzero(self.stays["split"] == name))

    def pieces(
        self, progress: Progress = silent, doing: str = "", steps: int | None = None
    ) -> Iterator[Self]:
        """The stays in order, a few at a time, so that work on them needs little memory."""
        steps = steps or PIECE_STEPS
        piece = self.timeline.starts // steps
        for number in np.unique(piece):
            progress(doing, number * steps / self.timeline.steps)
            yield self.select(np.flatnonzero(piece == number))

    def save(
        self, folder: str | Path, overwrite: bool = False, progress: Progress = silent
    ) -> None:
        timeline = self.timeline
        stays: dict[str, Any] = {name: self.stays[name] for name in STAY_COLUMNS}
        stays |= {
            "steps": timeline.lengths,
            "first_hours": timeline.first_hours,
            "censored": timeline.censored,
        }
        # A score from format 1 stays in single precision, which is how its digits are told.
        kinds = dict.fromkeys(self.values, pa.float32())
        kinds |= {SCORE: pa.from_numpy_dtype(self.values[SCORE].dtype)} if SCORE in kinds else {}
        schema = pa.schema({ELIGIBLE: pa.bool_()} | kinds)
        with COHORTS.writing(folder, overwrite) as draft:
            pyarrow.parquet.write_table(pa.table(stays), draft / "stays.parquet")
            pyarrow.parquet.write_table(
                pa.table(timeline.events._asdict()), draft / "events.parquet"
            )
            with pyarrow.parquet.ParquetWriter(
                draft / "steps.parquet", schema, compression="zstd"
            ) as steps:
                for piece in self.pieces(progress, "Saving the cohort"):
                    columns = [piece.timeline.eligible, *piece.values.values()]
                    steps.write_table(
                        pa.table([pa.array(c, from_pandas=True) for c in columns], schema=schema)
                    )
            if len((details := self.stays.drop(columns=STAY_COLUMNS)).columns):
                details.to_parquet(draft / _DETAILS, index=False)
            limits = _save_labels(self.source_labels, draft / _LABELS)
            stored = self.described(source_labels=limits, checksums=checksums(draft))
            stored.description.write(draft / COHORTS.marker)

    @classmethod
    def load(cls, name: str | Path) -> Self:
        """Open a cohort, or a silent trial's log as it stands, by its folder or a known name."""
        folder = COHORTS.find(name).resolve()
        description = Description.of(folder)
        if description.is_log:
            return pkgutil.resolve_name(_LOG_READER)(folder)

        def checked(file: str) -> Path:
            return verified(folder / file, description.checksums.get(file), _REMEDY)

        stays, steps_file = _read(checked("stays.parquet")), checked("steps.parquet")
        events = _read(checked("events.parquet"))
        timeline = Timeline(
            description.task.step_hours,
            stays["steps"].to_numpy(),
            stays["first_hours"].to_numpy(),
            stays["censored"].to_numpy(),
            _read(steps_file, [ELIGIBLE])[ELIGIBLE].to_numpy(),
            Events(*(events[part].to_numpy() for part in Events._fields)),
        )
        names = pyarrow.parquet.read_schema(steps_file).names[1:]
        values = in_parquet(steps_file, names, timeline.steps, description.task.horizon)
        table = stays.select(STAY_COLUMNS).to_pandas()
        if _DETAILS in description.checksums:
            table = table.join(_read(checked(_DETAILS)).to_pandas())
        limits = description.source_labels
        labels = _load_labels(checked(_LABELS), limits) if limits else {}
        return cls(folder.name, description, table, timeline, values, labels)


def labels_for(task: Task, labels: abc.Mapping[str, Labels]) -> Labels | None:
    """Those of a source's labels that are the task's events."""
    if task.rule_only:
        return None
    return labels.get(task.name) or labels.get(task.source_label or "")


def _save_labels(labels: abc.Mapping[str, Labels], path: Path) -> dict[str, float | None]:
    """Write the events, and return what `Description.source_labels` says of them."""
    if labels:
        parts = (
            pd.DataFrame({"label": name, "stay": each.stay, "start": each.start, "end": each.end})
            for name, each in labels.items()
        )
        pd.concat(parts).to_parquet(path, index=False)
    limits = {name: each.scored_until for name, each in labels.items()}
    return {name: None if math.isinf(hours) else hours for name, hours in limits.items()}


def _load_labels(path: Path, limits: dict[str, float | None]) -> dict[str, Labels]:
    table, labels = _read(path).to_pandas(), {}
    for name, limit in limits.items():
        rows = table[table["label"] == name]
        start, end = rows["start"].to_numpy(float), rows["end"].to_numpy(float)
        until = math.inf if limit is None else limit
        labels[name] = Labels(rows["stay"].to_numpy(np.int64), start, end, until)
    return labels


def _digest(arrays: list[np.ndarray]) -> "hashlib._Hash":
    return hashlib.sha256(b"".join(array.tobytes() for array in arrays))


def _read(path: Path, columns: list[str] | None = None) -> pa.Table:
    with pyarrow.parquet.ParquetFile(path) as file:
        return file.read(columns)
