"""Figures, the live component and shared page parts. Only here is Streamlit imported."""
