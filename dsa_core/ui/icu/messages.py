"""The state that the browser holds for both ICU pages, and the shared part of each answer."""

from typing import Any, Literal, NotRequired, TypedDict

from pydantic import BaseModel, Field

from dsa_core.support.storage import Frozen
from dsa_core.ui.live import Message

# The fields of a `Policy`, as the user left them. They may be no valid policy.
Settings = dict[str, Any]


class Hold(Frozen):
    """The lock. It holds a `value`, or what was `typed`, or else what the `anchor` reaches."""

    figure: Literal["alarms_per_day", "event_recall", "alarm_precision"]
    value: float | None = None
    typed: str | None = None
    anchor: Settings | None = None


class Edit(Frozen):
    """A what-if. Without `hours` it applies from where the stay opens."""

    text: str
    hours: float | None = None


class Box(Frozen):
    label: str
    text: str


class Search(Frozen):
    """A press of "Find the best policy", with the inputs of that moment."""

    at: float
    limits: dict[str, Box]
    silence: float | None
    beds: str
    occupancy: str


class Cases(Frozen):
    kind: Literal["missed-events", "false-alarm-stays"] = "missed-events"
    sort: str | None = None
    descending: bool = True
    pages: int = 1


class Accepted(Frozen):
    """The last picks and policy that Python accepted, which the rest of the state refers to."""

    model: str | None = None
    cohort: str | None = None
    where: list[str] = Field(default_factory=list)
    policy: Settings | None = None


class State(BaseModel):
    """All that a visitor has chosen. None stands for a default, which Python fills in."""

    model: str | None = None
    cohort: str | None = None
    # A known task whose event is judged, or nothing for the usual one of that model and cohort.
    event: str = ""
    split: str = "unseen"
    device: str = "auto"
    where: list[str] = []
    accepted: Accepted = Accepted()
    policy: Settings | None = None
    lock: Hold | None = None
    beds: str = "20"
    occupancy: str = "85"

    stay: str | None = None
    hours: float | None = None
    signals: list[str] | None = None
    edit: Edit | None = None

    tab: str = "tradeOff"
    pinned: Settings | None = None
    search: Search | None = None
    cases: Cases = Cases()
    # The user's own comparators: rules as text, and models by name.
    rules: list[str] = []
    rivals: list[str] = []

    section: str = "accuracy"
    by: str | None = None
    intended_use: str = ""


class IcuRequest(BaseModel):
    state: State = Field(default_factory=State)
    # The query of a link that was just opened. It replaces the state.
    link: str | None = None
    dragging: bool = False
    # The token of the review that the browser is set up for.
    review: str | None = None
    # Whether "About this model" is open.
    about: bool = False
    # Whether the form that adds a filter is.
    filtering: bool = False


class Working(TypedDict):
    doing: str
    done: float | None


class Outcome(TypedDict, total=False):
    """Long work gives one of these."""

    result: Any
    problem: str
    working: Working


class Tile(TypedDict):
    name: str
    label: str
    value: str
    detail: str
    meaning: str


class Setup(TypedDict):
    """What changes only with the review."""

    tuned: Settings
    step: float
    horizon: float
    labelled: bool
    scale: tuple[float, float] | None
    singleScore: bool
    simulated: bool
    whichStays: str
    # Each filter in force, and the same in words.
    filters: list[tuple[str, str]]
    notes: str
    # What to say if the model learned another event.
    otherEvent: str


class Column(TypedDict):
    """One that the stays can be filtered by."""

    name: str
    label: str
    groups: list[str]
    # What a limit on it looks like, or nothing if it has no order.
    example: str


class About(TypedDict):
    lines: list[str]
    commands: str
    devices: dict[str, str]


class Panel(TypedDict):
    policy: Settings
    priority: str
    problem: str
    # Settings that were made for another model, which the user may insist on.
    refused: Settings | None
    # The held value and its unit.
    held: tuple[str, str] | None
    tiles: list[Tile]
    uncounted: str
    tuningNote: str


class IcuAnswer(TypedDict):
    # The fields of the state that Python filled in or had to change, and why.
    corrected: Message
    notices: list[str]
    # By picker: its choices. They are left out during a drag.
    choices: NotRequired[dict[str, dict[str, str]]]
    # Until the model has run, or if it cannot, there is nothing but this.
    opening: NotRequired[Outcome]
    review: NotRequired[str]
    setup: NotRequired[Setup]
    about: NotRequired[About]
    columns: NotRequired[list[Column]]
    panel: NotRequired[Panel]
    # One page's own answer.
    page: NotRequired[Any]
