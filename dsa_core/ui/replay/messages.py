"""The replay's requests and answers. What a drag cannot change is sent once, and then left out."""

from typing import NotRequired, TypedDict

from dsa_core.ui.icu.messages import IcuRequest, Outcome
from dsa_core.ui.live import Message


class Request(IcuRequest):
    # The keys of the stay and of the edit that the browser has drawn.
    drawing: str | None = None
    editing: str | None = None
    # Part of an id to list stays by, and whether "What drove this?" is open.
    find: str = ""
    drivers: bool = False


class Setup(TypedDict):
    # By status: its text and its kind.
    statuses: dict[int, tuple[str, str]]
    variables: list[tuple[str, str]]


class Signal(TypedDict):
    name: str
    readings: list[str]


class DrawnStay(TypedDict):
    id: str
    cursor: float | None
    hours: Message
    # By step and horizon: the risk, hazard and PMF. By step: the top of their axis.
    curves: dict[str, Message]
    outlooks: list[tuple[str, str]]
    heatTop: str
    signals: list[Signal]
    signalsFigure: Message
    hazardFigure: Message


class DrawnEdit(TypedDict, total=False):
    problem: str
    partial: bool
    summary: str
    row: int
    curves: dict[str, Message]
    outlooks: list[str]
    signalTraces: list[Message]
    hazardFigure: Message


class DrawnAlarms(TypedDict):
    status: Message
    editedStatus: Message | None
    score: Message
    weights: Message
    triggers: Message
    figure: Message
    riskFigure: Message


class Drivers(Outcome):
    stay: str
    hours: float


class Group(TypedDict):
    label: str
    stays: list[tuple[str, str]]


class Answer(TypedDict):
    drawing: str
    editing: str
    alarms: DrawnAlarms
    curve: NotRequired[Message]
    setup: NotRequired[Setup]
    stay: NotRequired[DrawnStay]
    edit: NotRequired[DrawnEdit]
    drivers: NotRequired[Drivers]
    stays: NotRequired[list[Group]]
    query: NotRequired[str]
