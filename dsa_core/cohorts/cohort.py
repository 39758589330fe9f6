"""A `Cohort`: stays on a grid with their values and events, whatever their source."""

import io
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet
from numpy.typing import NDArray
from pydantic import Field

from dsa_core.cohorts.splits import digests
from dsa_core.cohorts.tasks import HOW_TO_GET_SEPSIS_LABELS, SEPSIS, Task
from dsa_core.errors import InputError
from dsa_core.locations import COHORTS
from dsa_core.storage import Document, Record, checksum, read_checked, writing
from dsa_core.timeline import Events, Ints, Timeline

_REMEDY = "Import the cohort again with dsa import."
_PIECE_STEPS = 100_000


class ImportReport(Record):
    """What became of the source's values."""

    used: int
    # By variable: values outside its plausible range, which are treated as missing.
    impossible: dict[str, int]
    # By reason: whatever else was not used.
    set_aside: dict[str, int]


class Description(Document):
    source: str
    # The command that makes it, up to `--out`, with PATH in place of the user's own paths.
    command: str
    task: Task
    # The tasks that the source brings its own events for.
    labels: tuple[str, ...]
    report: ImportReport
    checksums: dict[str, str] = Field(default_factory=dict)


@dataclass(frozen=True, eq=False)
class Cohort:
    name: str
    description: Description
    # One row a stay: `stay_id`, `patient_id` and `split`.
    stays: pd.DataFrame
    timeline: Timeline
    # By variable, by step: the value that entered at that step, or NaN.
    values: dict[str, NDArray[np.float32]]

    @property
    def task(self) -> Task:
        return self.description.task

    @property
    def labelled(self) -> bool:
        """Whether the events are known. If not, the stays can only be replayed."""
        return self.could_label(self.task)

    def could_label(self, task: Task) -> bool:
        return task.rule is not None or task.name in self.description.labels

    def why_unlabelled(self) -> str:
        remedy = HOW_TO_GET_SEPSIS_LABELS if self.task.name == SEPSIS.name else ""
        return f"Cohort {self.name} carries no {self.task.event} label. {remedy}".strip()

    def require_labels(self) -> None:
        if not self.labelled:
            raise InputError(self.why_unlabelled())

    def patients(self) -> NDArray[np.uint64]:
        """By stay: a digest of its patient, the same in every import of this source."""
        source = self.description.source
        return digests(f"{source}/{patient}" for patient in self.stays["patient_id"].tolist())

    def select(self, stays: Ints) -> Self:
        timeline, steps = self.timeline.select(stays)
        return replace(
            self,
            stays=self.stays.iloc[stays].reset_index(drop=True),
            timeline=timeline,
            values={name: column[steps] for name, column in self.values.items()},
        )

    def split(self, name: str) -> Self:
        return self.select(np.flatnonzero(self.stays["split"] == name))

    def pieces(self) -> Iterator[Self]:
        """The stays in order, a few at a time, so that work on them needs little memory."""
        piece = self.timeline.starts // _PIECE_STEPS
        return (self.select(np.flatnonzero(piece == number)) for number in np.unique(piece))

    def save(self, folder: str | Path, overwrite: bool = False) -> None:
        timeline = self.timeline
        tables: dict[str, dict[str, Any]] = {
            "stays": {name: self.stays[name] for name in ("stay_id", "patient_id", "split")}
            | {
                "steps": timeline.lengths,
                "first_hours": timeline.first_hours,
                "censored": timeline.censored,
            },
            "steps": {"eligible": timeline.eligible} | self.values,
            "events": timeline.events._asdict(),
        }
        with writing(Path(folder), overwrite, COHORTS.marker) as draft:
            checksums = {}
            for name, columns in tables.items():
                file = draft / f"{name}.parquet"
                arrays = {key: pa.array(cells, from_pandas=True) for key, cells in columns.items()}
                pyarrow.parquet.write_table(pa.table(arrays), file, compression="zstd")
                checksums[file.name] = checksum(file.read_bytes())
            description = self.description.model_copy(update={"checksums": checksums})
            description.write(draft / COHORTS.marker)

    @classmethod
    def load(cls, name: str | Path) -> Self:
        """Open a cohort by its folder or a known name."""
        folder = COHORTS.find(name)
        description = Description.read(folder / COHORTS.marker, _REMEDY)

        def read(file: str) -> pa.Table:
            content = read_checked(folder / file, description.checksums.get(file), _REMEDY)
            return pyarrow.parquet.ParquetFile(io.BytesIO(content)).read()

        stays, steps, events = read("stays.parquet"), read("steps.parquet"), read("events.parquet")
        timeline = Timeline(
            description.task.step_hours,
            stays["steps"].to_numpy(),
            stays["first_hours"].to_numpy(),
            stays["censored"].to_numpy(),
            steps["eligible"].to_numpy(),
            Events(*(events[field].to_numpy() for field in Events._fields)),
        )
        values = {key: steps[key].to_numpy() for key in steps.column_names if key != "eligible"}
        identities = stays.select(["stay_id", "patient_id", "split"]).to_pandas()
        return cls(folder.resolve().name, description, identities, timeline, values)
