"""A hospital's own tables of measurements, stays and events."""

from functools import cached_property
from typing import ClassVar

from dsa_core.data.mapping import Mapping
from dsa_core.data.records import Records
from dsa_core.data.source import SOURCES, Source
from dsa_core.data.sources.table.names import Names
from dsa_core.data.sources.table.reading import matched, records_of
from dsa_core.data.sources.table.sheets import Export, read_export
from dsa_core.data.tasks import Task


@SOURCES.register
class Tables(Source):
    name = "table"
    title = "Measurements"
    help = "Measurements in long or wide form, and optionally tables of stays and of events."
    takes: ClassVar[tuple[str, ...]] = ("stays", "events", "mapping", "source")
    # The cohort's source, unless the user names one.
    origin = "own tables"

    @cached_property
    def mapping(self) -> Mapping:
        return self.options.mapping

    @cached_property
    def export(self) -> Export:
        return read_export(self.paths, self.options.stays, self.options.events, Names(self.mapping))

    @cached_property
    def matches(self) -> Mapping:
        return matched(self.export, self.mapping)

    @property
    def lists_events(self) -> bool:
        return bool(self.export.events)

    def read(self, task: Task) -> Records:
        return records_of(self.export, self.mapping, self.options.source or self.origin, task.name)
