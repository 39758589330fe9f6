"""Controls whose value outlives them, so that it is still there after another tab or page."""

from collections.abc import Callable, Collection, Iterable
from itertools import count
from typing import Any

import streamlit as st

from dsa_core.ui.icu.visit import forget_work
from dsa_core.ui.rule_editor.answers import forget_opened
from dsa_core.ui.shell import plain


def bound(
    widget: Callable[..., object],
    label: str,
    value: object,
    change: Callable[[Any], object],
    key: str,
    **options: Any,
) -> None:
    """Show a `value` that is kept elsewhere. The user's new one goes to `change`."""
    if key not in st.session_state or st.session_state[key] != value:
        st.session_state[key] = value
    widget(label, key=key, on_change=lambda: change(st.session_state[key]), **options)


def picked() -> dict[str, str]:
    """By picker: the name that it shows."""
    return st.session_state.setdefault("picked", {})


def pick(label: str, names: Iterable[str], key: str, **options: Any) -> str:
    """One of some `names`. If another visitor deletes it, it stays picked, and is not swapped."""
    names = list(names)
    name = picked().setdefault(key, names[0])
    names = list(dict.fromkeys([*names, name]))
    bound(
        st.selectbox,
        label,
        name,
        lambda new: picked().update({key: new}),
        key,
        options=names,
        **options,
    )
    return name


def free_name(usual: str, taken: Collection[str]) -> str:
    """
    >>> free_name("unit", ["unit", "unit-2"])
    'unit-3'
    """
    names = (f"{usual}-{number}" if number > 1 else usual for number in count(1))
    return next(name for name in names if name not in taken)


def name_box(label: str, usual: str, key: str, **options: Any) -> str:
    """A name that the user may type over. It follows `usual` until then."""
    name = picked().get(key, usual)
    bound(st.text_input, label, name, lambda new: picked().update({key: new}), key, **options)
    return name.strip()


def delete_button(name: str, delete: Callable[[], object]) -> None:
    """It asks once."""
    with st.popover("Delete", key=f"delete {name}"):
        st.markdown(plain(f"Delete {name}? It cannot be brought back."))
        if st.button("Delete for good", key=f"really delete {name}"):
            delete()
            forget_work()
            forget_opened()
            for key in [key for key, each in picked().items() if each == name]:
                del picked()[key]
            st.rerun()
