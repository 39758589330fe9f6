"""The Validation page's requests and answers."""

from typing import NotRequired, TypedDict

from dsa_core.support.storage import Frozen
from dsa_core.ui.icu.messages import IcuRequest, Outcome


class Calibrate(Frozen):
    """A press of "Recalibrate", with the new model's name and the token of the review on show."""

    at: float
    name: str
    review: str


class Request(IcuRequest):
    calibrate: Calibrate | None = None


class Answer(TypedDict):
    section: str
    # Both are None during a drag.
    findings: Outcome | None
    content: Outcome | None
    # By column of the stays that groups can be made from: its heading.
    columns: NotRequired[dict[str, str]]
    calibrated: NotRequired[Outcome]
    query: NotRequired[str]
