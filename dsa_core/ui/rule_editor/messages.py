"""What the rule editor sends, and what it is sent."""

from typing import Literal, NotRequired, TypedDict

from pydantic import BaseModel

from dsa_core.support.storage import Frozen
from dsa_core.ui.icu.messages import Tile, Working
from dsa_core.ui.live import Message


class Definition(Frozen):
    """An event as it was typed. The numbers may be no numbers."""

    name: str = ""
    rule: str = ""
    merge: str = "2"
    firstOnly: bool = False
    horizon: str = "12"


class Press(Frozen):
    """A press of a button, with the inputs of that moment. It acts once, however often it comes."""

    at: float
    button: Literal["task", "replace", "cohort", "import"]
    definition: Definition
    cohort: str | None
    # The cohort to make.
    saveAs: str


class Request(BaseModel):
    definition: Definition = Definition()
    cohort: str | None = None
    # Which of the stays with an event to draw. It wraps around.
    example: int = 0
    press: Press | None = None


class Start(TypedDict):
    """A known task to start from."""

    definition: Message
    own: bool


class Mistake(TypedDict):
    problem: str
    # The rule's text before the mistake, the mistake, and the rest.
    parts: tuple[str, str, str]


class Example(TypedDict):
    title: str
    caption: str
    # How many stays there are to step through.
    stays: int
    rows: int
    figure: Message


class Done(TypedDict):
    """What came of a press."""

    text: str
    failed: bool
    # The new cohort, as the pages list it.
    cohort: NotRequired[str]
    # Whether the import took the rule, so that its page must run again.
    used: NotRequired[bool]


class Answer(TypedDict):
    # Whether the import page hosts it, which has one cohort and its own horizon.
    importing: bool
    cohorts: list[str]
    cohort: str | None
    starts: list[Start]
    # The cohort's variables: each one's text in a rule, and its label and unit.
    variables: list[tuple[str, str]]
    simulated: bool
    working: NotRequired[Working]
    mistake: NotRequired[Mistake]
    # What is wrong that has no place in the rule.
    problem: NotRequired[str]
    words: NotRequired[str]
    tiles: NotRequired[list[Tile]]
    example: NotRequired[Example]
    done: NotRequired[Done]
