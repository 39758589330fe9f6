"""Policies and alarms on their way to and from the visitor's browser. Nothing is kept."""

from pathlib import Path
from tempfile import TemporaryDirectory

from dsa_core.alarms.policy import Policy
from dsa_core.reporting.evidence import mismatch
from dsa_core.support.errors import InputError
from dsa_core.tables import write_table
from dsa_core.ui.workbench.messages import Download, File, Loaded, Upload
from dsa_core.workbench.cases import alarms_frame
from dsa_core.workbench.review import Review


def file_name(review: Review, ending: str) -> str:
    return f"{review.model.name}-{'simulated-' if review.simulated else ''}{ending}"


def download(review: Review, policy: Policy, wanted: Download) -> File:
    """A file as the commands write it."""
    with TemporaryDirectory() as folder:
        path = Path(folder, wanted.ending)
        if path.suffix == ".json":
            policy.save(path)
        else:
            write_table(alarms_frame(review, policy), path)
        text = path.read_text(encoding="utf-8")
    return {"at": wanted.at, "name": file_name(review, path.name), "text": text}


def upload(review: Review, file: Upload) -> Loaded:
    """The file's `policy` if it can be read, and a `note` on it either way."""
    with TemporaryDirectory() as folder:
        (path := Path(folder, "policy.json")).write_text(file.text, encoding="utf-8")
        try:
            policy = Policy.load(path)
            review.forecast.alarms(policy.replace())
        except InputError as error:
            note = f"Not loaded. {error}".replace(str(path), file.name)
            return {"at": file.at, "note": note, "policy": None}
    # The panel refuses one that is for another model, and lets the user insist.
    done = f"Loaded {file.name}." if policy.fits(review.model.identity) else "Not loaded."
    note = f"{done} {mismatch(policy, review.model)}".strip()
    return {"at": file.at, "note": note, "policy": policy.model_dump(mode="json")}
