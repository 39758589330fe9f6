"""From the alarms that a unit can take to a policy, its evidence and its record."""

from functools import partial

from dsa_core.ui.live import live_view, preload
from dsa_core.ui.shell import page

with page():
    preload()
    # These bring in PyTorch, which takes a second that the browser can use.
    from dsa_core.ui.icu.pickers import choose_review
    from dsa_core.ui.icu.view import current_view
    from dsa_core.ui.workbench.answers import answer

    view = current_view()
    live_view("workbench", partial(answer, choose_review(view), view))
