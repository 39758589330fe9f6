"""What the registry page's tabs share."""

from html import escape

import streamlit as st

from dsa_core.ohca.store import DEFAULT_MODEL, MODELS
from dsa_core.reporting.text_table import Cell, TextTable
from dsa_core.ui.shell import ASSETS


def choose_model() -> str:
    """The choice is kept in the address, so it outlasts a reload."""
    names = sorted(MODELS.known(), key=lambda name: name != DEFAULT_MODEL)
    return st.selectbox("Model", names, key="arrest_model", bind="query-params", width=280)


def show_tables(tables: list[TextTable]) -> None:
    def row(cells: list[Cell], tag: str) -> str:
        texts = (
            f"<{tag}>{escape(text)} <small>{escape(aside)}</small></{tag}>" for text, aside in cells
        )
        return f"<tr>{''.join(texts)}</tr>"

    def section(table: TextTable) -> str:
        title, head = escape(table.title), row([(text, "") for text in table.header], "th")
        body, note = (
            "".join(row(cells, "td") for cells in table.rows),
            escape(" ".join(table.notes)),
        )
        return (
            f'<section aria-label="{title}"><h2>{title}</h2>'
            f'<div tabindex="0"><table>{head}{body}</table></div><p>{note}</p></section>'
        )

    st.html(ASSETS / "arrest_registry" / "tables.css")
    st.html(f'<div class="audit">{"".join(map(section, tables))}</div>')
