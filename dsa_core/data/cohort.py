"""A `Cohort`: stays on a grid with their values and events, whatever their source."""

import hashlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet
from numpy.typing import NDArray
from pydantic import Field

from dsa_core.data.mapping import Mapping
from dsa_core.data.splits import digests
from dsa_core.data.tasks import Task, upgraded_task
from dsa_core.data.values import Values, in_parquet, take
from dsa_core.support.errors import InputError
from dsa_core.support.progress import Progress, silent
from dsa_core.support.storage import Document, Frozen, checksums, verified
from dsa_core.support.stores import COHORTS
from dsa_core.timeline import Events, Ints, Timeline

STAY_COLUMNS = ["stay_id", "patient_id", "split", "site"]
# The column of steps.parquet that is no variable.
ELIGIBLE = "eligible"
_REMEDY = "Import the cohort again with dsa import."
_PIECE_STEPS = 64_000


class ImportReport(Frozen):
    """What became of the source's values."""

    used: int
    # By variable: values outside its plausible range, which are treated as missing.
    impossible: dict[str, int] = Field(default_factory=dict)
    # By reason: whatever else was not used.
    set_aside: dict[str, int] = Field(default_factory=dict)
    rows_read: int | None = None
    # What was assumed, or dealt with, that the user should check.
    notes: tuple[str, ...] = ()


class Description(Document):
    """What `cohort.json` says of a cohort."""

    format_version: int = 2
    source: str
    # The command that makes it, up to `--out`, with PATH in place of the user's own paths.
    command: str
    task: Task
    # The tasks whose events the source has, or has the measurements to find.
    labels: tuple[str, ...]
    # Further tasks that it was imported for. Their rules find their events when they are needed.
    other_tasks: tuple[str, ...] = ()
    simulated: bool = False
    # The values are another pipeline's scaled features, and not in the vocabulary's units.
    scaled: bool = False
    # It brings somebody's score, as the variable `score`, to be judged in place of a model.
    own_score: bool = False
    # The user's name for that score, under which a policy for it fits other extracts too.
    score_name: str | None = None
    report: ImportReport
    # How its tables were read, so that a later export can be read in the same way.
    mapping: Mapping | None = None
    checksums: dict[str, str] = Field(default_factory=dict)

    @classmethod
    def upgraded(cls, content: dict[str, Any]) -> dict[str, Any]:
        return content | {"task": upgraded_task(content["task"])}

    @classmethod
    def of(cls, folder: Path) -> Self:
        return cls.read(folder / COHORTS.marker, _REMEDY)


@dataclass(frozen=True, eq=False)
class Cohort:
    name: str
    description: Description
    # One row a stay, with `STAY_COLUMNS`.
    stays: pd.DataFrame
    timeline: Timeline
    values: Values

    @property
    def task(self) -> Task:
        return self.description.task

    @property
    def labelled(self) -> bool:
        """Whether the events are known. If not, the stays can only be replayed."""
        return self.task.name in self.description.labels

    def why_unlabelled(self) -> str:
        return f"Cohort {self.name} carries no {self.task.event} label. {self.task.advice}".strip()

    def require_labels(self) -> None:
        if not self.labelled:
            raise InputError(self.why_unlabelled())

    def described(self, **changes: Any) -> Self:
        """The same stays, with those fields of the description changed."""
        return replace(self, description=self.description.model_copy(update=changes))

    def under(self, task: Task) -> Self:
        """The same stays under another task of the same step, with the events of its rule."""
        return replace(self.described(task=task), timeline=task.label(self.timeline, self.values))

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
        return replace(self, stays=chosen, timeline=timeline, values=take(self.values, steps))

    def split(self, name: str) -> Self:
        return self.select(np.flatnonzero(self.stays["split"] == name))

    def pieces(self, progress: Progress = silent, doing: str = "") -> Iterator[Self]:
        """The stays in order, a few at a time, so that work on them needs little memory."""
        piece = self.timeline.starts // _PIECE_STEPS
        for number in np.unique(piece):
            progress(doing, number * _PIECE_STEPS / self.timeline.steps)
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
        schema = pa.schema({ELIGIBLE: pa.bool_()} | dict.fromkeys(self.values, pa.float32()))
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
            description = self.description.model_copy(update={"checksums": checksums(draft)})
            description.write(draft / COHORTS.marker)

    @classmethod
    def load(cls, name: str | Path) -> Self:
        """Open a cohort by its folder or a known name."""
        folder = COHORTS.find(name).resolve()
        description = Description.of(folder)
        stays_file, steps_file, events_file = (
            verified(folder / file, description.checksums.get(file), _REMEDY)
            for file in ("stays.parquet", "steps.parquet", "events.parquet")
        )
        stays, events = _read(stays_file), _read(events_file)
        timeline = Timeline(
            description.task.step_hours,
            stays["steps"].to_numpy(),
            stays["first_hours"].to_numpy(),
            stays["censored"].to_numpy(),
            _read(steps_file, [ELIGIBLE])[ELIGIBLE].to_numpy(),
            Events(*(events[field].to_numpy() for field in Events._fields)),
        )
        names = pyarrow.parquet.read_schema(steps_file).names[1:]
        values = in_parquet(steps_file, names, timeline.steps, description.task.horizon)
        return cls(
            folder.name, description, stays.select(STAY_COLUMNS).to_pandas(), timeline, values
        )


def _digest(arrays: list[np.ndarray]) -> "hashlib._Hash":
    return hashlib.sha256(b"".join(array.tobytes() for array in arrays))


def _read(path: Path, columns: list[str] | None = None) -> pa.Table:
    with pyarrow.parquet.ParquetFile(path) as file:
        return file.read(columns)
