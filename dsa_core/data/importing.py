"""From a source's files to a `Cohort`."""

import shlex
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any

from dsa_core.data.cohort import Cohort
from dsa_core.data.grid import build_cohort
from dsa_core.data.mapping import Mapping
from dsa_core.data.records import Records
from dsa_core.data.sources import (
    hirid_benchmark,
    meds,
    own_scores,
    physionet2012,
    physionet2019,
    yaib,
)
from dsa_core.data.sources.table.names import Names
from dsa_core.data.sources.table.reading import matched, records_of
from dsa_core.data.sources.table.sheets import Export, read_export
from dsa_core.data.tasks import (
    CHALLENGE_FORMAT,
    CHALLENGE_ONLY,
    SEPSIS_CHALLENGE,
    Task,
    choose_task,
)
from dsa_core.data.variables import label_of
from dsa_core.support.errors import InputError
from dsa_core.support.progress import Progress, silent

_READERS = {
    "physionet2019": physionet2019.read,
    "physionet2012": physionet2012.read,
    "meds": meds.read,
}
# By format that is read as tables: the source's name, unless the user gives one.
_TABLES = {"table": "own tables", "scores": "own scores", "yaib": "YAIB", "meds": "MEDS"}
# How the ids of the simulated stays in the templates begin.
_TEMPLATE_IDS = "SIM-"
FORMATS = tuple(dict.fromkeys([*_TABLES, *_READERS, "hirid-benchmark"]))


@dataclass(frozen=True)
class Import:
    """Folders, archives or files of one format. Look at `matches`, and then make the `cohort`."""

    source_format: str
    paths: Sequence[str | Path]
    # The first is the cohort's task. With `events` it may be a name of the user's own.
    tasks: Sequence[str]
    stays: Path | None = None
    events: Path | None = None
    mapping: Mapping = field(default_factory=Mapping)
    step_hours: float | None = None
    horizon_hours: float | None = None
    # For `scores`: how long a score stands without a newer one. By default, the horizon.
    hold_hours: float | None = None
    source: str | None = None

    def __post_init__(self) -> None:
        if self.source_format not in FORMATS:
            raise InputError(
                f"There is no format {self.source_format}. Choose one of: {', '.join(FORMATS)}."
            )
        if (self.stays or self.events) and self.source_format not in ("table", "scores"):
            raise InputError("--stays and --events are for the formats table and scores.")
        if self.mapping != Mapping() and self.source_format not in _TABLES:
            raise InputError(f"The format {self.source_format} is fixed, and takes no mapping.")

    @cached_property
    def _files(self) -> list[Path]:
        return [Path(path) for path in self.paths]

    @cached_property
    def _mapping(self) -> Mapping:
        return yaib.MAPPING.under(self.mapping) if self.source_format == "yaib" else self.mapping

    @cached_property
    def export(self) -> Export | None:
        """The tables, for a format that has them."""
        if self.source_format == "meds":
            return meds.read_mapped(self._files, self.mapping) if self.mapping.names else None
        if self.source_format == "yaib":
            return yaib.read(self._files, Names(self._mapping), self.tasks[0])
        if self.source_format in _TABLES:
            return read_export(self._files, self.stays, self.events, Names(self._mapping))
        return None

    @cached_property
    def matches(self) -> Mapping | None:
        """What each name in the tables is taken to mean."""
        if self.source_format == "meds":
            return self.mapping if self.mapping.names else None
        return matched(self.export, self._mapping) if self.export else None

    def cohort(self, progress: Progress = silent) -> Cohort:
        progress("Reading the files", None)
        own_events = bool(self.export and self.export.events) and self.source_format != "yaib"
        first, *others = dict.fromkeys(self.tasks)
        tasks = [
            choose_task(first, self.step_hours, self.horizon_hours, own_events),
            *map(choose_task, others),
        ]
        if tasks[0].is_challenge and (
            self.source_format != CHALLENGE_FORMAT or tasks[0] != SEPSIS_CHALLENGE
        ):
            raise InputError(CHALLENGE_ONLY)
        for other in tasks[1:]:
            if not other.rule or other.step_hours != tasks[0].step_hours:
                raise InputError(f"The task {other.name} cannot follow {first}. Import it apart.")
        if self.source_format == "hirid-benchmark":
            return hirid_benchmark.read(self._files, tasks[0], self._command(tasks))
        records = self._records(tasks[0])
        progress("Building the grid", None)
        cohort = build_cohort(records, tasks, self._command(tasks))
        simulated = bool(cohort.stays["stay_id"].str.startswith(_TEMPLATE_IDS).all())
        cohort = cohort.described(mapping=self.matches, simulated=simulated)
        return (
            own_scores.scored_while_fresh(cohort, self.hold_hours)
            if self.source_format == "scores"
            else cohort
        )

    def _records(self, task: Task) -> Records:
        if not self.export:
            records = _READERS[self.source_format](self._files)
            return replace(records, source=self.source or records.source)
        records = records_of(
            self.export, self._mapping, self.source or _TABLES[self.source_format], task.name
        )
        if task.rule and task.name not in (*records.rules, *records.labels):
            needed = " and ".join(label_of(criterion.variable) for criterion in task.rule.criteria)
            raise InputError(
                f"The task {task.name} needs {needed}. Map them, or give an events table."
            )
        return yaib.with_cut_offs(records) if self.source_format == "yaib" else records

    def _command(self, tasks: Sequence[Task]) -> str:
        words = ["dsa", "import", self.source_format, "PATH"]
        words += [word for task in tasks for word in ("--task", task.name)]
        options = {
            "--stays": self.stays and "STAYS",
            "--events": self.events and "EVENTS",
            "--mapping": "MAPPING" if self.mapping != Mapping() else None,
            "--step": self.step_hours,
            "--horizon": self.horizon_hours,
            "--hold": self.hold_hours,
            "--source": self.source,
        }
        return shlex.join(
            words + [str(word) for pair in options.items() if pair[1] for word in pair]
        )


def import_cohort(
    source_format: str,
    paths: Sequence[str | Path],
    task: str | Sequence[str],
    progress: Progress = silent,
    **options: Any,
) -> Cohort:
    """`Import(...).cohort()`, for one task or several. `options` are `Import`'s other fields."""
    return Import(
        source_format, paths, [task] if isinstance(task, str) else task, **options
    ).cohort(progress)
