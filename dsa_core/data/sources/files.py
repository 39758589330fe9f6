"""Find a format's files in folders and archives alike, without unpacking anything to disk."""

import io
import re
import tarfile
import zipfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path
from typing import Any

from dsa_core.support.errors import InputError, first_line
from dsa_core.tables.scan import DAMAGED, File, Scan, too_large, unpacked_limit

_ZIP = (".zip", ".whl")
_TAR = (".tar", ".tgz", ".tar.gz", ".tar.xz", ".tar.bz2")
_TABLE_ENDING = r"\.(?:parquet|csv(?:\.(?:gz|bz2|xz|zst))?)"


def find_files(paths: Sequence[Path], pattern: str, wanted: str) -> Iterator[tuple[str, bytes]]:
    """The place and content of many small files, in one pass over each archive.

    Args:
        paths: Files, folders or archives. Each must hold a file that is wanted.
        pattern: A regular expression for a file's name, in any case. Hidden files never match.
        wanted: What such files are called in a message.
    """
    with ExitStack() as archives:
        for place, _, opener in _walk(paths, pattern, wanted, archives):
            with _unpacking(place), opener() as stream:
                yield place, stream.read()


@contextmanager
def open_files(paths: Sequence[Path], pattern: str, wanted: str) -> Iterator[list[File]]:
    """As `find_files`, for large files. They can be opened in any order inside the block."""
    with ExitStack() as archives:
        found = _walk(paths, pattern, wanted, archives)
        files = {place: File(Path(place), size, opener) for place, size, opener in found}
        yield list(files.values())


@contextmanager
def open_tables(
    paths: Sequence[Path], title: str, names: Sequence[str], required: int = 1
) -> Iterator[dict[str, Scan]]:
    """A database's tables by name, as far as they are there. Each is one CSV or Parquet file.

    Args:
        paths: Files, folders or archives.
        title: The database's name, for messages.
        names: The tables that are read. A file has its table's name, in any case.
        required: How many of the first `names` must be there.
    """
    wanted = f"{title} tables ({', '.join(names[:3])} and so on)"
    with open_files(paths, f"(?:{'|'.join(names)}){_TABLE_ENDING}", wanted) as files:
        places, tables = {file.path for file in files}, dict[str, Scan]()
        # A packed file gives way to its unpacked copy beside it.
        files = [file for file in files if file.path.with_suffix("") not in places]
        for number, name in enumerate(names):
            own = [file for file in files if file.path.name.lower().startswith(f"{name.lower()}.")]
            if len(own) > 1:
                raise InputError(
                    f"{own[0].path} and {own[1].path} are both the table {name}. "
                    "Give the folder of one data set."
                )
            if own:
                tables[name] = Scan(own[0])
            elif number < required:
                raise InputError(
                    f"{', '.join(map(str, paths))} holds no table {name}, which {title} needs. "
                    "Add it, as CSV or Parquet."
                )
        yield tables


# A file's place, its size on disk, and what opens it.
_Found = tuple[str, int, Callable[[], Any]]


def _walk(
    paths: Sequence[Path], pattern: str, wanted: str, archives: ExitStack
) -> Iterator[_Found]:
    name = re.compile(rf"(.*/)?(?!\.)({pattern})", re.IGNORECASE)
    for path in paths:
        if not path.exists():
            raise InputError(f"{path} does not exist. Give a folder or an archive with {wanted}.")
        found = False
        for file in sorted(path.rglob("[!.]*")) if path.is_dir() else [path]:
            with _unpacking(file):
                for member in _members(file, name, archives):
                    found = True
                    yield member
        if not found and (len(paths) == 1 or path.is_dir()):
            raise InputError(f"{path} holds no {wanted}. Check the format and the path.")


@contextmanager
def _unpacking(place: Path | str) -> Iterator[None]:
    try:
        yield
    except PermissionError:
        raise
    except DAMAGED as error:
        cause = first_line(error).rstrip(":")
        raise InputError(f"{place} is damaged ({cause}). Download it again.") from error


def _members(file: Path, name: re.Pattern[str], archives: ExitStack) -> Iterator[_Found]:
    place = file.as_posix()
    if not place.lower().endswith(_ZIP + _TAR):
        if name.fullmatch(place) and file.is_file():
            yield place, file.stat().st_size, partial(file.open, "rb")
        return
    packed, unpacked = file.stat().st_size, 0
    for member, size, opener in _entries(file, archives):
        if (unpacked := unpacked + size) > unpacked_limit(packed):
            raise too_large(file, unpacked_limit(packed))
        if name.fullmatch(member):
            seeks = member.lower().endswith(".parquet")
            yield f"{place}/{member}", packed, partial(_in_memory, opener) if seeks else opener


def _entries(archive: Path, archives: ExitStack) -> Iterator[_Found]:
    """Each file in an archive, with its unpacked size."""
    if archive.name.lower().endswith(_ZIP):
        zipped = archives.enter_context(zipfile.ZipFile(archive))
        for info in zipped.infolist():
            yield info.filename, info.file_size, partial(zipped.open, info)
    else:
        tar = archives.enter_context(tarfile.open(archive))  # noqa: SIM115
        for entry in tar:
            if entry.isfile():
                yield entry.name, entry.size, partial(tar.extractfile, entry)


def _in_memory(opener: Callable[[], Any]) -> io.BytesIO:
    """Parquet is read from its end, and an archive would be unpacked again for each step back."""
    with opener() as stream:
        return io.BytesIO(stream.read())
