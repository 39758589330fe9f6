"""Atomic writes that replace nothing unasked, and the recovery of those that were killed.

A stored thing is a folder with a JSON file, its marker, that lists the checksums of its other
files. It is written into a draft folder beside its place, and renamed when it is complete.
"""

import json
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from uuid import uuid4

from filelock import FileLock, Timeout

from dsa_core.support.errors import InputError

_DRAFT, _PREVIOUS = ".draft-dsa-", ".previous"
_MARKERS = ("cohort.json", "card.json", "tacom.json")


def stored_files(marker: Path) -> list[str]:
    """The names of a stored thing's files, or none if `marker` was not written by this program."""
    with suppress(OSError, ValueError, KeyError, TypeError):
        content = json.loads(marker.read_bytes())
        if isinstance(content["format_version"], int) and {"checksums", "plan"} & set(content):
            return [marker.name, *content.get("checksums", ())]
    return []


def check_free(path: Path, overwrite: bool, marker: str | None = None) -> None:
    """Refuse a path that `writing` would refuse. Call it before long work too.

    Args:
        path: The file to write or, with a `marker`, the folder.
        overwrite: Whether a file, or a stored thing of the same kind, may be replaced.
        marker: The name of the JSON file that marks this kind of stored thing.
    """
    parent = next(folder for folder in path.resolve().parents if folder.exists())
    try:
        tempfile.TemporaryFile(dir=parent).close()
    except OSError as error:
        raise InputError(f"{path} cannot be written: {parent}: {error.strerror}.") from error
    recover(path.resolve().parent)
    if not path.exists() or (marker and path.is_dir() and not any(path.iterdir())):
        return
    if not (stored_files(path / marker) if marker else path.is_file()):
        raise InputError(f"{path} already exists and holds something else. Choose another path.")
    real = path.resolve()
    if not marker and any(real.name in stored_files(real.with_name(each)) for each in _MARKERS):
        raise InputError(f"{path} is part of a stored cohort or model. Choose another path.")
    if not overwrite:
        raise InputError(f"{path} already exists. Choose another path, or pass --overwrite.")


@contextmanager
def writing(
    path: Path, overwrite: bool = False, marker: str | None = None, private: bool = False
) -> Iterator[Path]:
    """Yield a draft that becomes `path` only if the block succeeds.

    Args:
        path: The file or folder to write. One that is replaced keeps its permissions.
        overwrite: As for `check_free`.
        marker: With one the draft is an empty folder, and otherwise the name of a file to write.
        private: Whether it holds patient data, and is for its owner alone to read.
    """
    check_free(path, overwrite, marker)
    path = path.resolve()
    path.parent.mkdir(parents=True, exist_ok=True)
    scratch = path.with_name(_DRAFT + uuid4().hex)
    with _lock(scratch):
        try:
            scratch.mkdir(mode=0o700)
            draft = scratch / path.name
            if marker:
                draft.mkdir()
            yield draft
            check_free(path, overwrite, marker)
            if path.exists():
                shutil.copymode(path, draft)
            for each in (draft, *draft.rglob("*")) if private else ():
                each.chmod(0o700 if each.is_dir() else 0o600)
            if marker and path.is_dir():
                _keep_users_files(path, draft, stored_files(path / marker))
                path.rename(scratch / (path.name + _PREVIOUS))
            draft.replace(path)
        finally:
            _clear(scratch)


def recover(parent: Path, prefix: str = _DRAFT) -> None:
    """Clear away the drafts of killed writes in a folder. Those still under way are locked."""
    for scratch in parent.glob(f"{prefix}*/"):
        with suppress(Timeout, OSError), _lock(scratch).acquire(blocking=False):
            _clear(scratch)


def _lock(scratch: Path) -> FileLock:
    return FileLock(f"{scratch}.lock")


def _clear(scratch: Path) -> None:
    """Remove a draft. If it had already moved the old folder aside, that one goes back."""
    for previous in scratch.glob(f"*{_PREVIOUS}"):
        if not (place := scratch.with_name(previous.name.removesuffix(_PREVIOUS))).exists():
            previous.rename(place)
    shutil.rmtree(scratch, ignore_errors=True)
    with suppress(OSError):
        Path(_lock(scratch).lock_file).unlink()


def _keep_users_files(old: Path, draft: Path, stored: list[str]) -> None:
    for kept in old.iterdir():
        if kept.name not in stored and not (draft / kept.name).exists():
            (shutil.copytree if kept.is_dir() else shutil.copy2)(kept, draft / kept.name)
