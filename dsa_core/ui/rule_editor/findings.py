"""What a rule finds in a cohort: its counts, and one stay drawn."""

import numpy as np

from dsa_core.alarms.scoring import Windows
from dsa_core.data.cohort import Cohort
from dsa_core.support.numerals import DASH, counted, percent
from dsa_core.ui.icu.messages import Tile
from dsa_core.ui.rule_editor.messages import Example
from dsa_core.ui.stay_chart import events_in_words, stay_figure

_MOST_SIGNALS = 6


def tiles(cohort: Cohort) -> list[Tile]:
    timeline, task = cohort.timeline, cohort.task
    stay, onset, stop = timeline.events
    stays, hours = len(np.unique(stay)), (stop - onset) * timeline.step_hours
    rows = [
        (
            "events",
            "Events",
            f"{len(stay):,}",
            f"{100 * len(stay) / (timeline.steps * timeline.step_hours / 24):.1f} in 100 bed days",
            "Each episode of the rule, after near ones are merged.",
        ),
        (
            "stays_with_events",
            "Stays with one",
            f"{stays:,}",
            f"{percent(stays / timeline.stays)} of {counted(timeline.stays, 'stay')}",
            "Stays with at least one event.",
        ),
        (
            "counted_events",
            "Can be warned of",
            f"{Windows(timeline, task.horizon).events:,}",
            "counted in a model's metrics",
            "Counted events: those that follow a scored step, and were not there on arrival.",
        ),
        (
            "length",
            "Median length",
            f"{np.median(hours):.3g} h" if len(hours) else DASH,
            "from onset to end" if len(hours) else "no event",
            "How long an event lasts.",
        ),
    ]
    return [Tile(name=n, label=a, value=v, detail=d, meaning=m) for n, a, v, d, m in rows]


def example(cohort: Cohort, number: int) -> Example:
    """One of the stays with an event, those that begin without it first. If none has one, any."""
    timeline, task = cohort.timeline, cohort.task
    stays, first = np.unique(timeline.events.stay, return_index=True)
    stays = stays[np.argsort(timeline.events.onset[first] == 0, kind="stable")]
    if not (found := len(stays)):
        stays = np.arange(timeline.stays)
    place = number % len(stays)
    one = cohort.select(stays[place : place + 1])
    wanted = task.rule.variables if task.rule else [*task.signals, *cohort.values][:3]
    signals = [name for name in dict.fromkeys(wanted) if name in cohort.values][:_MOST_SIGNALS]
    among = f"{place + 1:,} of {len(stays):,}" + (" with an event" if found else "")
    limits = " Dashed lines are the rule's limits." if task.rule and task.rule.limits else ""
    return {
        "title": f"Stay {one.stays['stay_id'].iloc[0]}, {among}",
        "caption": events_in_words(one) + limits,
        "stays": len(stays),
        "rows": len(signals),
        "figure": stay_figure(one, signals),
    }
