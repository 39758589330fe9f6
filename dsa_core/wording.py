"""Figures in a clinician's words, the same in the terminal and on the page."""

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

from dsa_core.alarms.policy import Policy
from dsa_core.numerals import DASH, counted, percent


class Figure(NamedTuple):
    name: str
    label: str
    value: str
    # The counts behind the value, or why there is none.
    detail: str
    # The definition, with the paper's term.
    meaning: str


class _Entry(NamedTuple):
    label: str
    show: Callable[[float], str]
    detail: str
    undefined: str
    meaning: str


_ENTRIES = {
    "event_recall": _Entry(
        "Events caught",
        percent,
        "caught {caught:,} of {events:,}",
        "no event to catch",
        "Event recall: the share of events with an alarm in the {horizon:g} h before onset.",
    ),
    "alarm_precision": _Entry(
        "True alarms",
        percent,
        "{true_alarms:,} of {alarms:,} alarms",
        "no alarm raised",
        "Alarm precision: the share of alarms that an event follows within {horizon:g} h.",
    ),
    "mean_lead_hours": _Entry(
        "Lead time",
        "{:.1f} h".format,
        "ahead, on average",
        "no event caught",
        "Mean distance to event: from the first true alarm to the onset, over caught events.",
    ),
    "alarms_per_day": _Entry(
        "Alarms per patient-day",
        "{:.2f}".format,
        "of scored time",
        "no scored time",
        "Alarms per 24 h of scored time. Time inside an event is not scored.",
    ),
    "share_of_stays_alarmed": _Entry(
        "Stays alarmed",
        percent,
        "of {stays:,} stays",
        "no stay",
        "The share of stays with at least one alarm, true or false.",
    ),
    "alarmed_stays_per_caught_stay": _Entry(
        "Alarmed per caught",
        "{:.1f}".format,
        "stays for each catch",
        "no event caught",
        "Stays with an alarm, for each stay in which an event was caught.",
    ),
    "event_auprc": _Entry(
        "Alarm/Event AuPRC",
        "{:.3f}".format,
        "over all thresholds",
        "no event to catch",
        "The area under the curve of alarm precision against event recall.",
    ),
    "step_auprc": _Entry(
        "Step AuPRC",
        "{:.3f}".format,
        "over all thresholds",
        "no event to catch",
        "The score's average precision for an onset within {horizon:g} h, step by step.",
    ),
}


def figures(values: Mapping[str, Any], horizon_hours: float, reason: str = "") -> list[Figure]:
    """The figures among `values`. One that is None shows a dash and its own reason, or `reason`."""
    shown = []
    for name, entry in _ENTRIES.items():
        if name in values:
            value = values[name]
            text = DASH if value is None else entry.show(value)
            detail = (reason or entry.undefined) if value is None else entry.detail.format(**values)
            shown.append(
                Figure(name, entry.label, text, detail, entry.meaning.format(horizon=horizon_hours))
            )
    return shown


def policy_in_words(policy: Policy) -> str:
    """
    >>> policy_in_words(Policy(threshold=0.02, gamma=0.5, h_max=12, silence=4))
    'threshold 0.02, convex priority with γ 0.5/h and h_max 12 h, silenced for 4 h'
    """
    threshold = "no threshold" if policy.threshold is None else f"threshold {policy.threshold}"
    form = "fixed horizon"
    if policy.gamma is not None:
        form = f"{'concave' if policy.concave else 'convex'} priority with γ {policy.gamma:g}/h"
        form += f" and h_max {policy.h_max:g} h" if policy.h_max else ""
    silence = f"silenced for {policy.silence:g} h" if policy.silence else "no silencing"
    return f"{threshold}, {form}, {silence}"


def stays_in_words(split: str, chosen: int, total: int, seen: int) -> str:
    """Which stays the figures are about. `seen` of them were trained or tuned on."""
    which = f"All {counted(total, 'stay')}" if chosen == total else f"{chosen:,} of {total:,} stays"
    which += "" if split in ("all", "unseen") else f" (the {split} split)"
    if seen:
        return f"{which}. The model was trained or tuned on {seen:,} of them, which flatters it."
    return f"{which}, none of which the model was trained or tuned on."


def uncounted_in_words(events: int) -> str:
    return (
        f"Not counted: {counted(events, 'event')} on arrival or in unscored time." if events else ""
    )
