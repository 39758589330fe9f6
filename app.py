"""The dashboard. Start it with `streamlit run app.py`."""

from dsa_core.ui.shell import navigate

navigate()
