"""Policies and alarms on their way to and from the visitor's browser. Nothing is kept."""

from pathlib import Path
from tempfile import TemporaryDirectory

from dsa_core.alarms.policy import Policy
from dsa_core.support.errors import InputError
from dsa_core.tables import write_table
from dsa_core.ui.live import Message
from dsa_core.workbench.cases import alarms_frame
from dsa_core.workbench.review import Review, mismatch


def file_name(review: Review, ending: str) -> str:
    return f"{review.model.name}-{'simulated-' * review.simulated}{ending}"


def download(review: Review, policy: Policy, ending: str) -> Message:
    """`ending` is policy.json or alarms.csv. They are written as the commands write them."""
    with TemporaryDirectory() as folder:
        if ending == "policy.json":
            policy.save(path := Path(folder, "policy.json"), review.model.name)
        else:
            write_table(alarms_frame(review, policy), path := Path(folder, "alarms.csv"))
        return {"name": file_name(review, path.name), "text": path.read_text(encoding="utf-8")}


def upload(review: Review, name: str, text: str) -> Message:
    """The file's `policy` if it can be used, and a `note` on it either way."""
    with TemporaryDirectory() as folder:
        (path := Path(folder, "policy.json")).write_text(text, encoding="utf-8")
        try:
            policy = Policy.load(path)
            review.forecast.alarms(policy)
        except InputError as error:
            return {"note": f"Not loaded. {error}".replace(str(path), name)}
    note = f"Loaded {name}. {mismatch(policy, review.model)}"
    return {"policy": policy.settings(), "note": note.strip()}
