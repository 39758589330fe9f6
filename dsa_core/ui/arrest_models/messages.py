"""What the models page sends, and what it is sent."""

from typing import Any, Literal, NotRequired, TypedDict

from pydantic import BaseModel, Field

from dsa_core.ohca.schema import Outcome

Tab = Literal["groups", "performance", "comparisons", "patients", "card"]


class Request(BaseModel):
    # None asks for the default model, or for the model's first tab.
    model: str | None
    tab: Tab | None
    outcome: Outcome
    minute: int = Field(ge=0, le=60)


class Key(TypedDict):
    """One entry of a legend."""

    name: str
    colour: str
    dashed: bool


class Chart(TypedDict):
    title: str
    detail: str
    legend: list[Key]
    figure: dict[str, Any]


class Table(TypedDict):
    title: str
    header: list[str]
    rows: list[list[str]]
    note: str


class Answer(TypedDict):
    models: list[str]
    model: str
    # Each button's value and text.
    tabs: list[tuple[str, str]]
    outcomes: list[tuple[str, str]]
    tab: str
    charts: list[Chart]
    tables: list[Table]
    source: NotRequired[str]
    headline: NotRequired[str]
    hint: NotRequired[str]
