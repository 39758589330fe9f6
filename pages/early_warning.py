"""Replay an ICU stay, and choose an alarm policy by dragging it."""

from functools import partial

from dsa_core.ui.icu.visit import answer_with
from dsa_core.ui.live import live_view
from dsa_core.ui.replay.answers import answer
from dsa_core.ui.replay.messages import Request
from dsa_core.ui.shell import page

with page():
    live_view("replay", Request, partial(answer_with, answer))
