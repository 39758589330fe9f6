"""An import in the making: a visitor's files, what they have said of them, and how those read."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd

from dsa_core.data.cohort import Cohort
from dsa_core.data.importing import open_source, read_cohort
from dsa_core.data.layout import Layout
from dsa_core.data.mapping import Mapping
from dsa_core.data.source import SOURCES, Source
from dsa_core.data.tasks import Task
from dsa_core.support.errors import InputError
from dsa_core.support.progress import Progress
from dsa_core.tables.problems import Question, each_problem


class Event(NamedTuple):
    """The arguments of `read_cohort` that say what is to be predicted."""

    tasks: tuple[str | Task, ...]
    step_hours: float
    horizon_hours: float


@dataclass
class Reading:
    """What came of the files: a cohort, or else problems."""

    layouts: list[Layout] = field(default_factory=list)
    problems: list[InputError] = field(default_factory=list)
    cohort: Cohort | None = None
    # The stay whose rows were last asked for, and by table those rows.
    rows: tuple[str, dict[str, pd.DataFrame]] | None = None


@dataclass
class Draft:
    source_format: str = "table"
    files: dict[str, bytes] = field(default_factory=dict)
    mapping: Mapping = field(default_factory=Mapping)
    # By field of `Options`, other than the mapping.
    options: dict[str, Any] = field(default_factory=dict)
    _asked: object = None
    _reading: Reading = field(default_factory=Reading)

    def clear(self) -> None:
        """Let go of the files in place, since Streamlit keeps the callbacks of past controls."""
        vars(self).update(vars(Draft(self.source_format)))

    def takes(self, option: str) -> bool:
        return option in SOURCES[self.source_format].takes

    def add(self, files: list[tuple[str, bytes]]) -> None:
        """A file replaces an earlier one of its name. Namesakes that come together are numbered."""
        names = [Path(name).name for name, _ in files]
        for place, (name, (_, content)) in enumerate(zip(names, files, strict=True)):
            earlier = names[:place].count(name)
            self.files[f"{earlier + 1} {name}" if earlier else name] = content
        # The user insisted on other files.
        self.options.pop("force", None)

    def remove(self, name: str) -> None:
        self.files.pop(name, None)

    def say(self, setting: str, value: object) -> None:
        """Set a field of the mapping or of the options."""
        if setting in Mapping.model_fields:
            self.mapping = self.mapping.model_copy(update={setting: value or None})
        else:
            self.options[setting] = value

    def said(self, setting: str) -> Any:
        return getattr(self.mapping, setting, self.options.get(setting))

    def say_of(self, setting: str, name: str, value: object) -> None:
        """Set one entry of the mapping's `names`, `units`, `tables` or `only`, or remove it."""
        entries = {key: each for key, each in self.said(setting).items() if key != name}
        entries |= {name: value} if value else {}
        self.mapping = Mapping.model_validate(dict(self.mapping) | {setting: entries})

    def read(self, event: Event, progress: Progress) -> Reading:
        """The files are read again only after a change."""
        asked = self.source_format, dict(self.files), self.mapping, dict(self.options), event
        if asked != self._asked:
            self._asked, self._reading, reading = None, Reading(), Reading()
            try:
                with self._opened() as source:
                    source.progress = progress
                    reading.layouts = source.layouts
                    reading.cohort = read_cohort(source, *event, progress)
            except InputError as error:
                reading.problems = [each.with_traceback(None) for each in each_problem(error)]
            self._asked, self._reading = asked, reading
        return self._reading

    def rows_of(self, stay: pd.Series) -> dict[str, pd.DataFrame]:
        """By table: the rows of one stay of the latest reading."""
        reading = self._reading
        if not reading.rows or reading.rows[0] != stay["stay_id"]:
            with self._opened() as source:
                reading.rows = stay["stay_id"], source.rows_of(stay)
        return reading.rows[1]

    @contextmanager
    def _opened(self) -> Iterator[Source]:
        given = self.options | {"mapping": self.mapping}
        options = {name: value for name, value in given.items() if value and self.takes(name)}
        with on_disk(self.files) as paths:
            yield open_source(self.source_format, paths, **options)


@contextmanager
def on_disk(files: dict[str, bytes]) -> Iterator[list[Path]]:
    """The files in a private folder, which messages do not name and is gone when the block ends."""
    with tempfile.TemporaryDirectory() as folder:
        for name, content in files.items():
            Path(folder, name).write_bytes(content)
        try:
            yield [Path(folder, name) for name in files]
        except InputError as error:
            for each in (error, *each_problem(error)):
                each.args = (str(each).replace(folder + os.sep, ""),)
                if isinstance(each, Question):
                    each.text = each.text.replace(folder + os.sep, "")
            raise
