"""The implementations of one contract, by name."""

import pkgutil
from collections.abc import Iterator, Mapping
from importlib import import_module
from importlib.metadata import entry_points
from typing import Protocol, TypeVar

from dsa_core.support.errors import InputError


class _Named(Protocol):
    name: str


Entry = TypeVar("Entry", bound=_Named)


class Registry(Mapping[str, Entry]):
    """Classes that register themselves when their module is imported.

    Args:
        noun: What users call one of them.
        package: The package whose modules hold the built-in ones.
        group: The entry point group under which other packages name their modules.
    """

    def __init__(self, noun: str, package: str, group: str) -> None:
        self._noun, self._package, self._group = noun, package, group
        self._entries: dict[str, Entry] = {}

    def register(self, entry: Entry) -> Entry:
        """A class decorator."""
        self._entries[entry.name] = entry
        return entry

    def named(self, name: str) -> Entry:
        """As indexing, with an error that lists the choices."""
        if name not in self:
            raise InputError(f"There is no {self._noun} {name}. Choose one of: {', '.join(self)}.")
        return self[name]

    def __getitem__(self, name: str) -> Entry:
        # A module of the same name is tried alone first, so that no other's libraries are loaded.
        for only in (name.replace("-", "_"), None):
            if name not in self._entries:
                self._import(only)
        return self._entries[name]

    def __iter__(self) -> Iterator[str]:
        self._import(None)
        return iter(sorted(self._entries))

    def __len__(self) -> int:
        return len(list(iter(self)))

    def _import(self, only: str | None) -> None:
        for module in pkgutil.iter_modules(import_module(self._package).__path__):
            if only in (None, module.name):
                import_module(f"{self._package}.{module.name}")
        for point in () if only else entry_points(group=self._group):
            point.load()
