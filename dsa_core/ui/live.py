"""Live views: one browser component that owns its inputs and charts, answered by Python.

Streamlit's own sliders report on release and its charts remount, so neither can follow a drag.
A view named `replay` is the folder `assets/replay/` with `view.html`, `view.css` and `view.js`.
`view.js` exports `start(root, send, askAgain)`, which returns the function that draws each answer.
"""

import base64
from collections.abc import Callable
from importlib.resources import files
from typing import Any

import numpy as np
import streamlit as st
from streamlit.components.v1 import declare_component

from dsa_core.ui.shell import ASSETS, showing_errors

Message = dict[str, Any]

_BOOT = """export default (component) => {
  const { assets } = component.data.where;
  import(new URL(`${assets}/shared/mount.js`, document.baseURI)).then((m) => m.default(component));
}"""


def live_view(name: str, answer: Callable[[Message | None], Message]) -> None:
    """Show the view `name`. `answer` gets the browser's latest request, or None before the first.

    Requests rerun `answer` alone, not the page. Answers hold plain JSON and `typed_array`s.
    """
    where, mount = _where() | {"view": name}, _component()

    @st.fragment
    def exchange() -> None:
        sent = st.session_state.get(name, {}).get("sent") or {}
        with showing_errors():
            data = {
                "where": where,
                "seq": sent.get("seq", 0),
                "answer": answer(sent.get("request")),
            }
            mount(key=name, data=data, on_sent_change=lambda: None)

    exchange()


def chart(key: str, figure: Message) -> None:
    """Draw a figure as the live views do. `st.plotly_chart` would load a second copy of Plotly."""
    _component()(key=key, data={"where": _where() | {"view": "chart"}, "seq": 0, "answer": figure})


def preload() -> None:
    """Have the browser load Plotly now, while Python is still busy with what it will draw."""
    _component()(key="preload", data={"where": _where()})


def typed_array(values: np.ndarray, dtype: str = "f4") -> Message:
    """An array in Plotly's binary form. Traces take it as is, and so does `decode`."""
    encoded = base64.b64encode(np.ascontiguousarray(values, f"<{dtype}").tobytes()).decode()
    return {"dtype": dtype, "bdata": encoded, "shape": ",".join(map(str, values.shape))}


def _component() -> Callable[..., object]:
    html = '<div class="live"></div>'
    return st.components.v2.component("live", html=html, js=_BOOT, isolate_styles=False)


def _where() -> dict[str, str]:
    plotly = str(files("plotly") / "package_data")
    return {"assets": _serve("assets", str(ASSETS)), "plotly": _serve("plotly", plotly)}


def _serve(name: str, folder: str) -> str:
    """Serve a folder's files from this server, and return their relative address."""
    return f"component/{declare_component(name, path=folder).name}"
