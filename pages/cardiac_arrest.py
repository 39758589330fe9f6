"""Enter a patient in cardiac arrest, and read the odds minute by minute."""

from dsa_core.ui.arrest.answers import answer
from dsa_core.ui.arrest.messages import Request
from dsa_core.ui.live import live_view
from dsa_core.ui.shell import page

with page():
    live_view("arrest", Request, answer)
