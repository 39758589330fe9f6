"""The dashboard. Start it with `streamlit run app.py`."""

import streamlit as st
from starlette.middleware import Middleware

from dsa_core.ui.assets import Assets
from dsa_core.ui.live_socket import ROUTE
from dsa_core.ui.server import lifespan
from dsa_core.ui.shell import navigate

if __name__ == "__main__":
    # Streamlit's AppTest runs this file as a page's script.
    navigate()
else:
    app = st.App(navigate, lifespan=lifespan, routes=[ROUTE], middleware=[Middleware(Assets)])
