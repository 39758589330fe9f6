"""Live views: one browser component that owns its inputs and charts, answered by Python.

Streamlit's own sliders report on release and its charts remount, so neither can follow a drag.

A view named `replay` is the folder `ui/replay/`. Its `view.js` exports `start(root, server)`, which
sends the first request and returns the function that draws each answer. Its `messages.py` types
both. The browser owns the state, keeps it for the life of its tab, and sends all of it in every
request. So Python keeps nothing that a lost connection or a restart could lose.
"""

import base64
from collections.abc import Callable, Mapping
from typing import Any, TypeVar
from uuid import uuid4

import numpy as np
import streamlit as st
from pydantic import BaseModel

from dsa_core import __version__
from dsa_core.support.errors import USER_ERRORS, checking, error_text
from dsa_core.support.parallel import dragging
from dsa_core.support.stores import ROOT
from dsa_core.ui import assets
from dsa_core.ui.visitor import visitor

# A Plotly figure or trace, or an array in Plotly's binary form.
Message = dict[str, Any]
Request = TypeVar("Request", bound=BaseModel)

_BOOT = """export default (component) => {
  const { assets } = component.data.where;
  import(new URL(`${assets}/live/mount.js`, document.baseURI)).then((m) => m.default(component));
}"""


def live_view(
    name: str, request_type: type[Request], answer: Callable[[Request], Mapping[str, Any]]
) -> None:
    """Show a view. Its requests reach `answer` through `live_socket`, and rerun no script.

    Args:
        name: The view's folder.
        request_type: Validates each request.
        answer: Gives plain JSON and `typed_array`s. If it raises an `InputError`, the view shows
            the message, and stays faded. It cannot call Streamlit: `visitor.kept` holds its work.
    """

    def reply(sent: object) -> dict[str, Any]:
        try:
            with checking("The page's request"):
                request = request_type.model_validate(sent)
            if getattr(request, "dragging", False):
                dragging.note()
            return {"answer": answer(request)}
        except USER_ERRORS as error:
            return {"error": error_text(error)}

    # Each run of the page has a new token. The browser sends its state again when that changes.
    run, own = uuid4().hex, visitor()
    own.views[run] = reply
    page = {"where": _where(name), "run": run, "visitor": own.token}
    page["handover"] = st.session_state.pop("handover", {})
    if (go := _component()(key=name, data=page, on_go_change=lambda: None).go) and go["page"]:
        go_to(go["page"], **go["handover"])


def go_to(page: str, **handover: str) -> None:
    """Open another page. Its live view takes the `handover` into its state."""
    st.session_state["handover"] = handover
    st.switch_page(ROOT / "pages" / f"{page}.py")


def chart(key: str, figure: Message) -> None:
    """Draw a figure as the live views do. `st.plotly_chart` would load a second copy of Plotly."""
    _component()(key=key, data={"where": _where("chart"), "answer": figure})


def typed_array(values: np.ndarray, dtype: str = "f4") -> Message:
    """An array in Plotly's binary form. Traces take it as is, and so does `decode`."""
    encoded = base64.b64encode(np.ascontiguousarray(values, f"<{dtype}").tobytes()).decode()
    return {"dtype": dtype, "bdata": encoded, "shape": ",".join(map(str, values.shape))}


def _component() -> Callable[..., Any]:
    html = '<div class="live"></div>'
    return st.components.v2.component("live", html=html, js=_BOOT, isolate_styles=False)


def _where(view: str) -> dict[str, str]:
    return {"view": view, "assets": assets.address(), "version": __version__}
