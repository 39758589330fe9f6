"""From the alarms that a unit can take to a policy, its evidence and its record."""

from functools import partial

from dsa_core.ui.icu.visit import answer_with
from dsa_core.ui.live import live_view
from dsa_core.ui.shell import page
from dsa_core.ui.workbench.answers import answer
from dsa_core.ui.workbench.messages import Request

with page():
    live_view("workbench", Request, partial(answer_with, answer))
