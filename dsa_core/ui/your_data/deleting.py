"""A Delete button that asks once."""

from collections.abc import Callable

import streamlit as st

from dsa_core.ui.icu.reviews import forget_reviews
from dsa_core.ui.shell import plain


def delete_button(name: str, delete: Callable[[], object]) -> None:
    with st.popover("Delete", key=f"delete {name}"):
        st.markdown(plain(f"Delete {name}? It cannot be brought back."))
        if st.button("Delete for good", key=f"really delete {name}"):
            delete()
            # No model's forecast of it is to linger in memory either.
            forget_reviews()
            st.session_state.pop("view", None)
            st.rerun()
