"""What surrounds every page: navigation, style, errors and the line on intended use."""

import re
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

import streamlit as st

from dsa_core.support.errors import USER_ERRORS, error_text
from dsa_core.support.stores import ROOT
from dsa_core.ui.server import imported
from dsa_core.ui.visitor import visitor

ASSETS = Path(__file__).parent

# The ICU pages, and then those of cardiac arrest. page.css sets the two groups apart.
_PAGES = {
    "early_warning.py": "ICU early warning",
    "ward.py": "Ward",
    "validation.py": "Validation",
    "alarm_policy.py": "Alarm policy",
    "models.py": "Models",
    "your_data.py": "Your data",
    "cardiac_arrest.py": "Cardiac arrest",
    "cardiac_arrest_models.py": "Cardiac arrest models",
    "cardiac_arrest_registry.py": "Your registry",
}
_INTENDED_USE = "For research, teaching and retrospective review. Not a medical device."


def navigate() -> None:
    """Draw the navigation and run the chosen page."""
    imported.wait()
    visitor().views.clear()
    st.set_page_config(page_icon=(ASSETS / "icon.svg").read_text(encoding="utf-8"), layout="wide")
    pages = [st.Page(ROOT / "pages" / file, title=title) for file, title in _PAGES.items()]
    st.navigation(pages, position="top").run()


@contextmanager
def page() -> Iterator[None]:
    """Wrap the body of a page script."""
    st.html(ASSETS / "page.css")
    with showing_errors():
        yield
    st.caption(_INTENDED_USE)


@contextmanager
def showing_errors() -> Iterator[None]:
    """Show what the user can mend as a message, in place of a traceback."""
    try:
        yield
    except USER_ERRORS as error:
        st.error(plain(error_text(error)))


def show_tabs(key: str, tabs: Mapping[str, Callable[[], None]]) -> None:
    """Only the open tab is computed."""
    for tab, show in zip(
        st.tabs(list(tabs), key=key, on_change="rerun"), tabs.values(), strict=True
    ):
        if tab.open:
            with tab, showing_errors():
                show()


def plain(text: str) -> str:
    """Users' text, escaped so that Streamlit's Markdown shows it as it is."""
    return re.sub(r"([!-/:-@\[-`{-~])", r"\\\1", text)
