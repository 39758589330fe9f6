"""How well the cardiac arrest models do, and on whom they were trained."""

from dsa_core.ui.live import live_view
from dsa_core.ui.ohca.statistics import VIEW, answer
from dsa_core.ui.shell import page

with page():
    live_view(VIEW, answer)
