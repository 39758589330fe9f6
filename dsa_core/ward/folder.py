"""The folder into which a hospital drops its extracts: what is in it, and what is complete."""

import hashlib
import re
import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from dsa_core.data.sources.table.sheets import TABLE_FILE
from dsa_core.support.errors import InputError

TABLES = "table"
# What programs call a file that they are still writing.
_DRAFT = re.compile(r"^[.~]|\.(tmp|temp|part|partial|filepart|crdownload)$", re.IGNORECASE)
_TEXT = ".csv", ".tsv", ".psv"
# The name of the extract that the files without a date make up.
_WHOLE = "the folder"
_MOST_WAITS = 6


class Item(NamedTuple):
    """What is read as one: a table, or a standard format's set of files."""

    name: str
    files: tuple[Path, ...]
    size: int
    # Unix time.
    changed: float

    def ends_line(self) -> bool | None:
        """Whether a text file's last line is ended. None for anything else."""
        if len(self.files) > 1 or self.files[0].suffix.lower() not in _TEXT or not self.size:
            return None
        with self.files[0].open("rb") as file:
            file.seek(max(self.size - 2, 0))
            return file.read().rstrip(b"\0").endswith((b"\n", b"\r"))

    def digest(self) -> str:
        digest = hashlib.sha256()
        for path in self.files:
            with path.open("rb") as file:
                digest.update(hashlib.file_digest(file, "sha256").digest())
        return digest.hexdigest()

    def unchanged(self) -> bool:
        return _item(self.name, self.files) == self


def format_of(folder: Path) -> str:
    """CLIF is known by its files' names. Any other standard format must be named."""
    return "clif" if any("clif_adt" in path.name.lower() for path in _files(folder)) else TABLES


def rested_items(folder: Path, source_format: str, seconds: float) -> dict[str, Item]:
    """As `items_in`, once nothing has changed for that long. A busy folder is taken as it is."""
    for _ in range(_MOST_WAITS):
        items = items_in(folder, source_format)
        quiet = time.time() - max((item.changed for item in items.values()), default=0)
        if not 0 <= quiet < seconds:
            return items
        time.sleep(seconds - quiet)
    return items_in(folder, source_format)


def items_in(folder: Path, source_format: str) -> dict[str, Item]:
    """By name, oldest first.

    Each of a hospital's own tables is an item. Of a standard format, each folder or archive with a
    digit in its name is one, and so are all other files together.
    """
    groups = defaultdict[str, list[Path]](list)
    for path in _files(folder):
        name = path.relative_to(folder).as_posix()
        if source_format != TABLES:
            top = name.partition("/")[0]
            groups[top if re.search(r"\d", top) and not TABLE_FILE.fullmatch(top) else _WHOLE] += [
                path
            ]
        elif TABLE_FILE.fullmatch(path.name):
            groups[name].append(path)
    items = filter(None, (_item(name, tuple(files)) for name, files in groups.items()))
    return {item.name: item for item in sorted(items, key=lambda item: (item.changed, item.name))}


def family_of(name: str) -> str:
    """What the versions of one table share.

    >>> family_of("2026-01-05/stays_0800.csv"), family_of("stays_0900.csv")
    ('stays_.csv', 'stays_.csv')
    """
    return re.sub(r"\d", "", name.rpartition("/")[2])


def stamp_of(name: str) -> str:
    """What the tables of one extract share."""
    return re.sub(r"\D", "", name)


def require_folder(folder: Path) -> None:
    if not folder.is_dir():
        cause = "is no folder" if folder.exists() else "does not exist"
        raise InputError(f"{folder} {cause}. Give the folder into which the extracts are dropped.")


def _files(folder: Path) -> Iterator[Path]:
    require_folder(folder)
    for path in sorted(folder.rglob("*")):
        if not any(map(_DRAFT.search, path.parts[len(folder.parts) :])) and path.is_file():
            yield path


def _item(name: str, files: tuple[Path, ...]) -> Item | None:
    """None if a file has just been moved away."""
    with suppress(FileNotFoundError):
        found = [path.stat() for path in files]
        return Item(name, files, sum(f.st_size for f in found), max(f.st_mtime for f in found))
    return None
