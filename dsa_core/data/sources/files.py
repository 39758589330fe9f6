"""Walk through folders and archives alike, without unpacking anything to disk."""

import lzma
import re
import tarfile
import zipfile
import zlib
from collections.abc import Iterator, Sequence
from pathlib import Path

from dsa_core.support.errors import InputError, first_line

_ZIP = (".zip", ".whl")
_TAR = (".tar", ".tgz", ".tar.gz", ".tar.xz", ".tar.bz2")
_DAMAGED = (tarfile.TarError, zipfile.BadZipFile, lzma.LZMAError, zlib.error, EOFError)


def find_files(paths: Sequence[Path], pattern: str, wanted: str) -> Iterator[tuple[str, bytes]]:
    """The place and content of each file whose name matches `pattern`. Every path must have one.

    Hidden files, such as the `._` twins that macOS adds to archives, are passed over.
    """
    name = re.compile(rf"(.*/)?(?!\.)({pattern})", re.IGNORECASE)
    for path in paths:
        if not path.exists():
            raise InputError(f"{path} does not exist. Give a folder or an archive with {wanted}.")
        found = False
        for file in sorted(path.rglob("[!.]*")) if path.is_dir() else [path]:
            try:
                for member in _members(file, name):
                    found = True
                    yield member
            except _DAMAGED as error:
                cause = first_line(error).rstrip(":")
                raise InputError(f"{file} is damaged ({cause}). Download it again.") from error
        if not found:
            raise InputError(f"{path} holds no {wanted}. Check the format and the path.")


def _members(file: Path, name: re.Pattern[str]) -> Iterator[tuple[str, bytes]]:
    place = file.as_posix()
    if place.lower().endswith(_ZIP):
        with zipfile.ZipFile(file) as zipped:
            for member in filter(name.fullmatch, zipped.namelist()):
                yield f"{place}/{member}", zipped.read(member)
    elif place.lower().endswith(_TAR):
        with tarfile.open(file) as tar:
            for entry in tar:
                if name.fullmatch(entry.name) and (content := tar.extractfile(entry)):
                    yield f"{place}/{entry.name}", content.read()
    elif name.fullmatch(place) and file.is_file():
        yield place, file.read_bytes()
