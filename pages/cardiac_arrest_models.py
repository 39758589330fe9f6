"""How well the cardiac arrest models do, and on whom they were trained."""

from dsa_core.ui.arrest_models.answers import answer
from dsa_core.ui.arrest_models.messages import Request
from dsa_core.ui.live import live_view
from dsa_core.ui.shell import page

with page():
    live_view("arrest_models", Request, answer)
