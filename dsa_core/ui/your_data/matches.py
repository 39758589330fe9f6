"""How each uploaded table is taken: its kind, and what its columns, names and codes mean."""

import math
from collections.abc import Sequence
from functools import partial
from typing import get_args

import streamlit as st

from dsa_core.data.layout import Entry, Layout
from dsa_core.data.mapping import DETAIL, IGNORE, Kind
from dsa_core.data.settings import SETTINGS
from dsa_core.data.sources.table.names import FORMS, entry_of
from dsa_core.data.sources.table.roles import ROLES
from dsa_core.data.variables import VARIABLES
from dsa_core.support.stores import SCORE
from dsa_core.tables import column_key
from dsa_core.ui.shell import plain, show_tabs
from dsa_core.ui.your_data.controls import bound
from dsa_core.ui.your_data.draft import Draft

_ROWS_A_PAGE = 15
_TWO_ROLES = "discharge+death", "discharge+start"
_WORDS = {
    IGNORE: "Not read",
    DETAIL: "Kept with the stay, no input",
    SCORE: "The score",
    **{name: each.label for name, each in (VARIABLES | FORMS | ROLES).items()},
}
_KINDS = {None: "Not known"} | {
    each: _WORDS.get(each, each.capitalize()) for each in get_args(Kind)
}


def show_layouts(draft: Draft, layouts: Sequence[Layout]) -> None:
    kinds = (f"{each.title}: {_KINDS[each.kind].lower()}" for each in layouts)
    st.markdown(f"**Check how each table is read** :gray[{plain(' · '.join(kinds))}]")
    show_tabs("tables", {plain(each.title): partial(_layout, draft, each) for each in layouts})


def show_codes(draft: Draft, codes: Sequence[Entry], key: str) -> None:
    """A control for each code, such as a sex of 2."""
    with st.container(horizontal=True):
        for code in codes:
            # A label's Markdown escapes would be read aloud.
            box = st.container(width=170, gap="xxsmall")
            box.caption(plain(code.name))
            bound(
                box.selectbox,
                code.name,
                code.meaning if code.meaning in code.choices else None,
                partial(draft.say_of, "names", code.key),
                f"code {key} {code.key}",
                options=code.choices,
                index=None,
                placeholder="choose",
                label_visibility="collapsed",
            )


def _layout(draft: Draft, layout: Layout) -> None:
    with st.container(horizontal=True):
        bound(
            st.selectbox,
            SETTINGS["tables"].label,
            layout.kind,
            partial(draft.say_of, "tables", layout.title),
            f"kind {layout.title}",
            options=get_args(Kind),
            index=None,
            format_func=_KINDS.get,
            placeholder=_KINDS[None],
            width=190,
        )
        if layout.kind != IGNORE:
            _only(draft, layout)
    if layout.kind == IGNORE:
        return
    _entries(draft, layout.title, "Column", layout.columns, [*ROLES, *_TWO_ROLES, DETAIL])
    if layout.labels:
        _entries(draft, layout.title, "Measurement", layout.labels, [])
    show_codes(draft, layout.codes, layout.title)


def _only(draft: Draft, layout: Layout) -> None:
    def choose(columns: list[str]) -> None:
        for column in layout.only.keys() - set(columns):
            for name in (column, f"{layout.title}: {column}"):
                draft.say_of("only", name, None)
        st.session_state[f"choosing {layout.title}"] = columns

    waiting = st.session_state.get(f"choosing {layout.title}", [])
    choices = {column: [*cells] for column, cells in layout.only.items()}
    choices |= {
        c: [*dict.fromkeys(each + choices.get(c, []))] for c, each in layout.choices.items()
    }
    columns = [c for c in dict.fromkeys([*waiting, *layout.only]) if c in choices]
    only, key = SETTINGS["only"], f"only {layout.title}"
    bound(
        st.multiselect,
        only.label,
        columns,
        choose,
        key,
        options=list(choices),
        placeholder="all rows",
        help="Keep some rows only, such as those of ICUs.",
        width=230,
    )
    for column in columns:
        bound(
            st.multiselect,
            plain(f"{column} is"),
            list(layout.only.get(column, ())),
            partial(draft.say_of, "only", f"{layout.title}: {column}"),
            f"{key} {column}",
            options=choices[column],
            placeholder="anything",
            accept_new_options=True,
            width=260,
        )


def _entries(draft: Draft, title: str, noun: str, entries: list[Entry], roles: list[str]) -> None:
    """A row for each entry, a page at a time."""
    key = f"{noun} {title}"
    if len(entries) > _ROWS_A_PAGE:
        with st.container(horizontal=True, vertical_alignment="bottom"):
            label = f"Find among {len(entries):,} {noun.lower()}s"
            wanted = st.text_input(label, key=f"find {key}", width=230).casefold()
            entries = [each for each in entries if wanted in each.name.casefold()]
            pages = max(1, math.ceil(len(entries) / _ROWS_A_PAGE))
            page = st.pagination(pages, key=f"page {key} {pages}")
        entries = entries[(page - 1) * _ROWS_A_PAGE :][:_ROWS_A_PAGE]
    widths = 3, 3, 4, 2
    with st.container(key=f"entries-{noun}", gap="xsmall"):
        headings = noun, "Values", SETTINGS["names"].label, SETTINGS["units"].label
        for cell, heading in zip(st.columns(widths), headings, strict=True):
            cell.caption(heading)
        for entry in entries:
            name, values, meaning, unit = st.columns(widths, vertical_alignment="center")
            name.markdown(plain(entry.name))
            values.caption(plain(entry.examples))
            own = column_key(entry.name) or IGNORE
            meanings = [IGNORE, *roles, *VARIABLES, *FORMS, SCORE, own, entry.meaning]
            bound(
                meaning.selectbox,
                f"Meaning of {entry.name}",
                entry.meaning,
                partial(draft.say_of, "names", entry.key),
                f"meaning {key} {entry.unit_key}",
                options=list(dict.fromkeys(meanings)),
                format_func=_in_words,
                label_visibility="collapsed",
            )
            if (
                len(units := [each for each in entry_of(entry.meaning).units if each]) > 1
                or entry.unit
            ):
                bound(
                    unit.selectbox,
                    f"Unit of {entry.name}",
                    entry.unit or None,
                    partial(draft.say_of, "units", entry.unit_key),
                    f"unit {key} {entry.unit_key}",
                    options=list(dict.fromkeys([*units, *filter(None, [entry.unit])])),
                    index=None,
                    placeholder="unit",
                    label_visibility="collapsed",
                )


def _in_words(meaning: str) -> str:
    if all(part in _WORDS for part in meaning.split("+")):
        return " and ".join(_WORDS[part] for part in meaning.split("+"))
    return f"Own variable: {meaning}"
