"""The contract of a format that can be imported, and the registry of them."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import ClassVar

import pandas as pd
from pydantic import Field, PositiveFloat

from dsa_core.data.cohort import Cohort
from dsa_core.data.grid import build_cohort
from dsa_core.data.layout import Layout
from dsa_core.data.mapping import Mapping
from dsa_core.data.records import Records
from dsa_core.data.tasks import Task, choose_task
from dsa_core.support.progress import Progress, silent
from dsa_core.support.registry import Registry
from dsa_core.support.storage import Frozen


class Options(Frozen):
    """What a user may say of the files. `SETTINGS` describes each field."""

    stays: Path | None = None
    transfers: Path | None = None
    events: Path | None = None
    mapping: Mapping = Field(default_factory=Mapping)
    hold_hours: PositiveFloat | None = None
    score_name: str | None = None
    source: str | None = None
    force: bool = False


class Source:
    """One format. A subclass with `@SOURCES.register` is offered by the command and the page.

    It defines `read`. A format that is already on a grid defines `cohort` instead.

    Args:
        paths: The user's files, folders or archives.
        options: Only those that the format `takes` are set.
    """

    # Its name in `dsa import`, its title on the page, and which files to give.
    name: ClassVar[str]
    title: ClassVar[str]
    help: ClassVar[str]
    # The fields of `Options` that apply to it.
    takes: ClassVar[tuple[str, ...]] = ("source",)

    def __init__(self, paths: Sequence[Path], options: Options) -> None:
        self.paths, self.options = paths, options
        self.progress: Progress = silent

    @property
    def matches(self) -> Mapping | None:
        """What each name in the files is taken to mean, if the user should confirm that."""
        return None

    @property
    def layouts(self) -> list[Layout]:
        """How each table is taken, if the user can correct that."""
        return []

    def rows_of(self, stay: pd.Series) -> dict[str, pd.DataFrame]:
        """By table: the rows of one of the cohort's `stays`, if they can be shown."""
        return {}

    @property
    def lists_events(self) -> bool:
        """Whether the user's own table gives the events, so that the task may have any name."""
        return False

    def task(self, name: str | Task, step_hours: float | None, horizon_hours: float | None) -> Task:
        """The task that the user means for these files. The arguments are `choose_task`'s."""
        return choose_task(name, step_hours, horizon_hours, self.lists_events)

    def read(self, task: Task) -> Records:
        """The stays, measurements and labels in the files."""
        raise NotImplementedError

    def cohort(self, tasks: Sequence[Task], command: str) -> Cohort:
        """The records on the grid of the first of the `tasks`. It stores the `command`."""
        records = self.read(tasks[0])
        named = replace(records, source=self.options.source or records.source)
        return build_cohort(named, tasks, command)


SOURCES = Registry[type[Source]]("format", "dsa_core.data.sources", "dsa.sources")
