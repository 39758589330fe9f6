"""The policy page's requests and answers."""

from typing import Literal, NotRequired, TypedDict

from dsa_core.support.storage import Frozen
from dsa_core.ui.icu.messages import IcuRequest, Outcome, Settings, Tile


class Download(Frozen):
    at: float
    ending: Literal["policy.json", "alarms.csv"]


class Upload(Frozen):
    at: float
    name: str
    text: str


class Request(IcuRequest):
    # When the search was asked for whose result the browser has drawn.
    drawnSearch: float | None = None
    download: Download | None = None
    upload: Upload | None = None


class File(TypedDict):
    at: float
    name: str
    text: str


class Loaded(TypedDict):
    at: float
    note: str
    policy: Settings | None


class Answer(TypedDict):
    unitProblem: str
    workload: list[Tile]
    tab: str
    # None while the tab waits for the end of a drag.
    content: Outcome | None
    basis: NotRequired[str]
    download: NotRequired[File]
    upload: NotRequired[Loaded]
    query: NotRequired[str]
