"""Where shipped and users' own models and cohorts live, and how a name finds one."""

import os
from dataclasses import dataclass
from pathlib import Path

from platformdirs import user_data_path

from dsa_core.errors import InputError

_PACKAGE = Path(__file__).resolve().parent

# The folder with app.py, models/ and data_samples/: inside a wheel, or the checkout itself.
ROOT = _PACKAGE / "_bundle" if (_PACKAGE / "_bundle").is_dir() else _PACKAGE.parent


def home() -> Path:
    """The folder for users' own things: `DSA_HOME`, or the platform's user data folder."""
    return Path(os.environ.get("DSA_HOME") or user_data_path("dsa", appauthor=False)).expanduser()


@dataclass(frozen=True)
class Shelf:
    """One kind of stored thing: folders that hold the file `marker`."""

    noun: str
    marker: str
    shipped: str
    own: str

    def known(self) -> dict[str, Path]:
        """Every folder by name. A user's own never hides a shipped one of the same name."""
        found: dict[str, Path] = {}
        for parent in (ROOT / self.shipped, home() / self.own):
            for marker in sorted(parent.glob(f"[!.]*/{self.marker}")):
                name = marker.parent.name
                found[f"own/{name}" if name in found else name] = marker.parent
        return found

    def find(self, name: str | Path) -> Path:
        """The folder meant by a path or a known name."""
        folder = Path(name).expanduser()
        if (folder / self.marker).is_file():
            return folder
        known = self.known()
        if str(name) in known:
            return known[str(name)]
        cause = f"it holds no {self.marker}" if folder.exists() else "there is no such folder"
        raise InputError(
            f"{name} is not a {self.noun}: {cause}. "
            f"Give a {self.noun} folder or a known name ({', '.join(known) or 'none yet'})."
        )

    def destination(self, name: str | Path) -> Path:
        """Where to store: a bare name goes to `DSA_HOME`, where the app lists it; a path as is."""
        text = str(name)
        if Path(text).name != text or text == "..":
            return Path(text).expanduser()
        if (ROOT / self.shipped / text / self.marker).is_file():
            raise InputError(f"{text} is the name of a shipped {self.noun}. Choose another name.")
        return home() / self.own / text


MODELS = Shelf("model", "card.json", shipped="models", own="models")
COHORTS = Shelf("cohort", "cohort.json", shipped="data_samples", own="cohorts")
