"""Colours and chart defaults. Each colour reads on the light and on the dark background."""

from typing import Any

ACCENT = "#2f80d8"
# For an edit, a pinned policy or a baseline. It differs from the accent for all eyes.
SECOND = "#d9901a"
EVENT = "#dc4b43"
NEUTRAL = "#7f8a99"


def faded(colour: str, opacity: float) -> str:
    """
    >>> faded("#ff8000", 0.5)
    'rgba(255,128,0,0.5)'
    """
    red, green, blue = bytes.fromhex(colour[1:])
    return f"rgba({red},{green},{blue},{opacity})"


def axis(title: str = "", **settings: Any) -> dict[str, Any]:
    return {
        "title": {"text": title, "standoff": 4, "font": {"size": 11}},
        "gridcolor": faded(NEUTRAL, 0.16),
        "linecolor": faded(NEUTRAL, 0.5),
        "zeroline": False,
        **settings,
    }


def layout(**settings: Any) -> dict[str, Any]:
    """A Plotly layout on a clear background. The browser adds the theme's text colour."""
    return {
        "paper_bgcolor": "rgba(0,0,0,0)",
        "plot_bgcolor": "rgba(0,0,0,0)",
        "showlegend": False,
        **settings,
    }
