"""What the form sends, and what it is sent."""

from typing import Any, Literal, NotRequired, TypedDict

from pydantic import BaseModel, Field


class Request(BaseModel):
    # None asks for the default model.
    model: str | None
    entries: dict[str, str]
    pinned: dict[str, str] | None
    # The minute that is looked at. The clock is the browser's alone.
    minute: int = Field(ge=0, le=60)


class Control(TypedDict):
    name: str
    label: str
    # Each button's value and text.
    options: list[tuple[str, str]]
    # A number also has a box for its exact value.
    unit: NotRequired[str]


class Section(TypedDict):
    name: str
    title: str
    controls: list[Control]


class Odds(TypedDict):
    title: str
    shortTitle: str
    # By the `data-text` of the element that shows it.
    texts: dict[str, str]
    figure: dict[str, Any]


class Effect(TypedDict):
    entry: str
    direction: Literal["raises", "lowers", "same"]
    ratio: str
    length: float


class Rule(TypedDict):
    rule: str
    status: str
    criteria: dict[str, str]
    source: str


class Answer(TypedDict):
    models: list[str]
    model: str
    minute: int
    sections: list[Section]
    # Why there are no odds.
    refusal: NotRequired[str]
    source: NotRequired[str]
    alerts: NotRequired[list[str]]
    notes: NotRequired[str]
    # By field: what to say beside its label.
    marks: NotRequired[dict[str, str]]
    outcomes: NotRequired[list[Odds]]
    pinnedEntries: NotRequired[str]
    drivers: NotRequired[list[Effect]]
    similar: NotRequired[str]
    rules: NotRequired[list[Rule]]
