"""The ward's requests and answers. Times are hours on the ward's clock.

Three shifts are sent at a time, so that the clock runs in the browser. A drag resends only what the
policy makes of them.
"""

from typing import Any, NotRequired, TypedDict

from pydantic import FiniteFloat

from dsa_core.ui.icu.messages import IcuRequest
from dsa_core.ui.live import Message


class Request(IcuRequest):
    # The cohort that the time and the unit were chosen for.
    cohort: str | None = None
    # None stands for where a cohort opens, and for a log's present.
    at: FiniteFloat | None = None
    # A time that was typed or is in a link, in place of `at`.
    typed: str | None = None
    unit: str | None = None
    reveal: bool = False
    # The key of the shifts that the browser has.
    drawing: str | None = None


class DrawnStay(TypedDict):
    id: str
    place: int
    admitted: float
    arrives: float
    leaves: float | None
    # The time of its first row here, where that lies in the arrays, and how many it has.
    first: float
    start: int
    rows: int


class Shifts(TypedDict):
    # The four changes of shift. The middle shift holds the time that was asked for.
    bounds: list[float]
    zone: str | None
    units: list[str]
    # By tile: its unit and bed.
    places: list[tuple[str, str]]
    stays: list[DrawnStay]
    step: float
    horizon: float
    staleHours: float
    # What the large figure is.
    figure: str
    givesRisk: bool
    # By step: that figure, its height in the chart (0 to 255), and the age of the newest value.
    value: Message
    height: Message
    age: Message
    # By step and part of the horizon: the PMF's height. It has no parts for a single score.
    pmf: Message


class DrawnAlarms(TypedDict):
    # By step: the status, the score's place on its meter (0 to 255), and minutes of silence left.
    status: Message
    level: Message
    silenced: Message
    # If asked for and known, by step: an alarm's outcome, and the minutes to the next event or 0.
    outcome: NotRequired[Message]
    onset: NotRequired[Message]


class Trial(TypedDict):
    # How many hours pass in one of the machine's.
    speed: float
    model: str
    # Each with its name, and what its tooltip says.
    facts: list[tuple[str, str, str]]
    stale: str
    problems: list[str]
    # A `TextTable` of the logged and the retrospective figures, or why there is none.
    table: NotRequired[Any]
    noTable: NotRequired[str]


class Answer(TypedDict):
    drawing: str
    cohort: str
    at: float
    span: tuple[float, float]
    unit: str | None
    arranged: bool
    simulated: bool
    note: str
    problem: str
    shifts: NotRequired[Shifts]
    alarms: NotRequired[DrawnAlarms]
    trial: NotRequired[Trial]
    query: NotRequired[str]
