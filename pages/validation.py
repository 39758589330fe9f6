"""Whether a model works on a hospital's own patients, and the dossier for its committee."""

from functools import partial

from dsa_core.ui.icu.visit import answer_with
from dsa_core.ui.live import live_view
from dsa_core.ui.shell import page
from dsa_core.ui.validation.answers import answer
from dsa_core.ui.validation.messages import Request

with page():
    live_view("validation", Request, partial(answer_with, answer))
