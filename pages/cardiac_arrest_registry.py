"""Judge a cardiac arrest model on your own registry, calibrate it, or train a new one."""

from dsa_core.ui.arrest_registry.page import show_page
from dsa_core.ui.shell import page

with page():
    show_page()
