"""Every bed of a unit: a cohort's days and nights, or a silent trial as it runs."""

from functools import partial

from dsa_core.ui.icu.visit import answer_with
from dsa_core.ui.live import live_view
from dsa_core.ui.shell import page
from dsa_core.ui.ward.answers import answer
from dsa_core.ui.ward.messages import Request
from dsa_core.ui.ward.trial import answer_trial

with page():
    live_view("ward", Request, partial(answer_with, answer, instead=answer_trial))
