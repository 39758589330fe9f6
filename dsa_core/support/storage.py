"""Checked reads of everything that is stored: validated JSON, and files with a checksum."""

import hashlib
import json
from contextlib import suppress
from pathlib import Path
from typing import Any, Self

from pydantic import BaseModel, ConfigDict, ValidationError

from dsa_core.support.errors import InputError, first_line, first_problem


class Frozen(BaseModel):
    """Validated, immutable settings or results."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)


class Document(Frozen):
    """Data that is stored as a JSON file.

    A subclass that changes raises its own `format_version`, and says how older ones are `upgraded`.
    """

    format_version: int = 1

    @classmethod
    def read(cls, path: Path, remedy: str) -> Self:
        """Read and validate `path`. An error ends with `remedy`."""
        try:
            content = json.loads(path.read_bytes())
        except OSError as error:
            raise InputError(f"{path}: {error.strerror}. {remedy}") from error
        except ValueError as error:
            raise InputError(f"{path} is not valid JSON: {first_line(error)}. {remedy}") from error
        version = content.get("format_version") if isinstance(content, dict) else None
        current = cls.model_fields["format_version"].default
        if isinstance(version, int) and version > current:
            raise InputError(f"{path} has the newer format {version}. Upgrade dsa to open it.")
        if isinstance(version, int) and version < current:
            # Content that is too damaged to upgrade is named by the validation.
            with suppress(KeyError, TypeError):
                content = cls.upgraded(content) | {"format_version": current}
        try:
            return cls.model_validate(content)
        except ValidationError as error:
            raise InputError(f"{path}: {first_problem(error)}. {remedy}") from error

    @classmethod
    def upgraded(cls, content: dict[str, Any]) -> dict[str, Any]:
        """The content of an older format, in the current one."""
        return content

    def write(self, path: Path) -> None:
        path.write_text(self.model_dump_json(indent=2) + "\n", encoding="utf-8")


def checksums(folder: Path) -> dict[str, str]:
    """By name, for each file in a folder."""
    return {file.name: _file_checksum(file) for file in sorted(folder.iterdir())}


def _file_checksum(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def verified(path: Path, expected: str | None, remedy: str) -> Path:
    """`path`, provided that it is the file whose checksum was recorded."""
    if not path.is_file():
        raise InputError(f"{path} is missing. {remedy}")
    if _file_checksum(path) != expected:
        raise InputError(f"{path} is damaged: its checksum does not match. {remedy}")
    return path


def read_checked(path: Path, expected: str | None, remedy: str) -> bytes:
    return verified(path, expected, remedy).read_bytes()
