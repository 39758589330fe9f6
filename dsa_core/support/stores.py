"""Where shipped and users' own models and cohorts live, and how a name finds one."""

import hashlib
import json
import os
import re
import shutil
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

from platformdirs import user_data_path

from dsa_core.support.errors import InputError
from dsa_core.support.writing import check_free, recover, writing

Described = TypeVar("Described")

_PACKAGE = Path(__file__).resolve().parents[1]

# The folder with app.py, models/ and data_samples/: inside a wheel, or the checkout itself.
ROOT = _PACKAGE / "_bundle" if (_PACKAGE / "_bundle").is_dir() else _PACKAGE.parent


def home() -> Path:
    """The folder for users' own things: `DSA_HOME`, or the platform's user data folder."""
    return Path(os.environ.get("DSA_HOME") or user_data_path("dsa", appauthor=False)).expanduser()


def forecasts_folder() -> Path:
    """The forecast cache. Each file's name holds the `key_of` its cohort and of its model."""
    return home() / "forecasts"


def key_of(checksums: Mapping[str, str]) -> str:
    """A short name for a stored thing, from the checksums of its files."""
    return hashlib.sha256(json.dumps(checksums, sort_keys=True).encode()).hexdigest()[:16]


@dataclass(frozen=True)
class Store:
    """One kind of stored thing: folders that hold the file `marker`."""

    noun: str
    marker: str
    shipped: str
    own: str
    # Whether they hold patient data.
    private: bool = False
    # Names that mean something else wherever one of these is asked for.
    reserved: tuple[str, ...] = ()

    def known(self) -> dict[str, Path]:
        """Every folder by name. A user's own never hides a shipped one of the same name."""
        recover(home() / self.own, ".draft-")
        found: dict[str, Path] = {}
        for parent in (ROOT / self.shipped, home() / self.own):
            for marker in sorted(parent.glob(f"[!.]*/{self.marker}")):
                name = marker.parent.name
                taken = name in found or name in self.reserved
                found[f"own/{name}" if taken else name] = marker.parent
        return found

    def described(self, read: Callable[[Path], Described]) -> dict[str, Described]:
        """By name: what `read` makes of each known folder. Damaged ones are left out."""
        found = {}
        for name, folder in self.known().items():
            with suppress(InputError):
                found[name] = read(folder)
        return found

    def own_known(self) -> dict[str, Path]:
        return {
            name: path for name, path in self.known().items() if path.parent == home() / self.own
        }

    def own_folder(self, name: str) -> Path:
        """Where a thing of this name is kept in `DSA_HOME`. The name cannot lead anywhere else."""
        if not re.fullmatch(r"\w([\w .+-]{0,78}\w)?", name):
            raise InputError(
                f"{name!r} cannot name a {self.noun}. Use letters, digits and hyphens."
            )
        if (ROOT / self.shipped / name / self.marker).is_file():
            raise InputError(f"{name} is the name of a shipped {self.noun}. Choose another name.")
        if name in self.reserved:
            raise InputError(f"{name} is reserved, and cannot name a {self.noun}. Choose another.")
        return home() / self.own / name

    def delete(self, name: str) -> None:
        """Only a user's own can be deleted."""
        if folder := self.own_known().get(name):
            self._drop_forecasts(folder)
            shutil.rmtree(folder)

    def folder_of(self, name: str) -> Path:
        """The folder of a known name. Pages use this, since a visitor may name no other folder."""
        if folder := self.known().get(name):
            return folder
        raise InputError(f"There is no {self.noun} {name} here. It may have been deleted.")

    def find(self, name: str | Path) -> Path:
        """The folder meant by a path or a known name."""
        folder = Path(name).expanduser()
        recover(folder.resolve().parent)
        if (folder / self.marker).is_file():
            if isinstance(name, str) and (own := self.own_known().get(name)):
                self._refuse_namesake(name, own)
            return folder
        known = self.known()
        if str(name) in known:
            return known[str(name)]
        cause = f"it holds no {self.marker}" if folder.exists() else "there is no such folder"
        raise InputError(
            f"{name} is not a {self.noun}: {cause}. "
            f"Give a {self.noun} folder or a known name ({', '.join(known) or 'none yet'})."
        )

    def place(self, name: str | Path) -> Path:
        """Where to store. A bare name goes to `DSA_HOME`, where the app lists it."""
        text = str(name)
        if Path(text).name != text:
            return Path(text).expanduser()
        self._refuse_namesake(text, folder := self.own_folder(text))
        return folder

    def destination(self, name: str | Path, overwrite: bool = False) -> Path:
        """Its `place`, checked to be free and writable before any long work."""
        check_free(folder := self.place(name), overwrite, self.marker)
        return folder

    @contextmanager
    def writing(self, folder: str | Path, overwrite: bool = False) -> Iterator[Path]:
        """An empty draft folder, which becomes `folder` if the block succeeds."""
        with writing(Path(folder), overwrite, self.marker, self.private) as draft:
            yield draft
            self._drop_forecasts(Path(folder))

    def _drop_forecasts(self, folder: Path) -> None:
        """Delete the cached forecasts of what a folder holds, if it holds anything."""
        with suppress(OSError, ValueError, KeyError, TypeError):
            key = key_of(json.loads((folder / self.marker).read_bytes())["checksums"])
            for file in forecasts_folder().glob(f"*{key}-*"):
                file.unlink(missing_ok=True)

    def _refuse_namesake(self, name: str, own: Path) -> None:
        if Path(name, self.marker).is_file() and Path(name).resolve() != own.resolve():
            raise InputError(
                f"{name} could mean the {self.noun} in this folder, or the one in DSA_HOME. "
                f"Write .{os.sep}{name} or {own}."
            )


# Stands for a cohort's own score wherever a model is named, and is that score's variable.
SCORE = "score"
MODELS = Store("model", "card.json", shipped="models", own="models", reserved=(SCORE,))
COHORTS = Store("cohort", "cohort.json", shipped="data_samples", own="cohorts", private=True)
PRETRAINED = Store("pretrained network", "pretrained.json", shipped="models", own="models")
