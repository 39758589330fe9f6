"""The four plain answers that a validation opens with."""

from collections.abc import Mapping, Sequence
from typing import Any, Literal, NamedTuple

import numpy as np

from dsa_core.reporting.metrics import shown, with_interval
from dsa_core.support.numerals import counted
from dsa_core.workbench.review import Review
from dsa_core.workbench.rivals import BEDSIDE

Values = Mapping[str, Any]
Standing = Literal["good", "unsure", "poor"]

# Predicted over observed, and the slope, count as right from here to here.
RIGHT = 0.8, 1.25
# By the least AUROC: how it ranks.
_RANKS: dict[float, tuple[Standing, str]] = {
    0.8: ("good", "Yes."),
    0.7: ("unsure", "Moderately."),
    0: ("poor", "No."),
}
# By metric: how far below the whole a group must lie to count as failed, and the words for that.
_SHORTFALLS = {
    "event_recall": (0.05, "catches {} against {} in all"),
    "auroc": (0.05, "AUROC {} against {} in all"),
}
_RIVALS = {
    BEDSIDE: "the rule",
    "own_rule": "your rule",
    "news2": "NEWS2",
    "time_in_icu": "time in the ICU alone",
}
_MOST_NAMED = 4


class Finding(NamedTuple):
    question: str
    standing: Standing
    # A word or two, and then the figures that it rests on.
    answer: str
    evidence: str


def findings(
    review: Review, figures: Values, rival: Values, groups: Sequence[Values], first: Values | None
) -> list[Finding]:
    """The answers, from a validation's results.

    Args:
        review: The model and the stays.
        figures: Of all those stays.
        rival: The comparators' row for the bedside rule, or for what stands in for it.
        groups: Their rows.
        first: The figures of first events, apart from recurrences.
    """
    return [
        Finding("Does it rank well?", *_ranking(figures)),
        Finding("Are its risks right?", *_risks(review, figures)),
        Finding("Does it beat the bedside rule?", *_against(figures, rival)),
        Finding("For whom does it fail?", *_failures(figures, groups, first)),
    ]


def ranged(name: str, values: Values, signed: bool = False) -> str:
    return "{} ({})".format(*with_interval(name, values, signed))


def _ranking(figures: Values) -> tuple[Standing, str, str]:
    if (auroc := figures["auroc"]) is None:
        return "unsure", "Cannot be told.", "An event follows every scored step."
    standing, answer = next(words for least, words in _RANKS.items() if auroc >= least)
    if standing == "good" and not _lies(figures, "auroc", 0.7, 1):
        standing, answer = "unsure", "Probably."
    evidence = (
        f"A step before an event outranks another {auroc:.0%} of the time: AUROC "
        f"{ranged('auroc', figures)}. Its Alarm/Event AuPRC is {ranged('event_auprc', figures)}, "
        f"on {counted(figures['events'], 'event')}."
    )
    return standing, answer, evidence


def _risks(review: Review, figures: Values) -> tuple[Standing, str, str]:
    if not review.model.card.gives_risk:
        return (
            "unsure",
            "It gives none.",
            "Its score is no probability. Recalibrating makes it one.",
        )
    ratio, slope = figures["predicted_over_observed"], figures["calibration_slope"]
    evidence = (
        f"It predicts {ranged('predicted_over_observed', figures)} times the observed rate, and "
        f"its calibration slope is {ranged('calibration_slope', figures)}."
    )
    if review.other_event:
        return "unsure", "They are risks of another event.", evidence
    fitted = review.model.card.recalibration
    served = np.isin(review.patients, review.model.membership.recalibrated)
    if fitted and fitted.after and (served & review.overlap.seen[review.places]).any():
        honest = ranged("predicted_over_observed", fitted.after)
        evidence += f" These stays recalibrated it, which flatters that. Cross-fitted: {honest}."
    faults = [
        (name, words[value > 1])
        for name, value, words in (
            ("predicted_over_observed", ratio, ("too low", "too high")),
            ("calibration_slope", slope, ("too extreme", "too close together")),
        )
        if value is not None and not RIGHT[0] <= value <= RIGHT[1]
    ]
    if sure := [words for name, words in faults if _excludes(figures, name, 1)]:
        return "poor", f"No, they are {' and '.join(sure)}.", f"{evidence} Recalibrate it."
    if faults:
        return "unsure", f"They may be {' and '.join(words for _, words in faults)}.", evidence
    if not _lies(figures, "predicted_over_observed", 1 / 1.5, 1.5):
        return "unsure", "Probably.", evidence
    return "good", "Yes.", evidence


def _against(figures: Values, rival: Values) -> tuple[Standing, str, str]:
    theirs, ahead = rival["figures"], rival["figures"]["difference"]
    name = _RIVALS[rival["name"]]
    evidence = (
        f"With as many alarms it catches {figures['event_recall']:.0%} of events, and {name} "
        f"{theirs['event_recall']:.0%}: {ranged('event_recall', ahead, True)}. Over all thresholds "
        f"its AuPRC differs by {ranged('event_auprc', ahead, True)}."
    )
    if rival["name"] not in (BEDSIDE, "own_rule"):
        return "unsure", "There is none for this event or data.", evidence
    recall, area = (
        np.sign(ahead[each]) if _excludes(ahead, each, 0) else 0
        for each in ("event_recall", "event_auprc")
    )
    if recall > 0 and area > 0:
        return "good", "Yes.", evidence
    if recall + area < 0:
        return "poor", "No.", evidence
    if recall > 0:
        return "unsure", "At this workload only.", evidence
    return (
        "unsure",
        "Overall, but not clearly at this workload." if area > 0 else "Not clearly.",
        evidence,
    )


def _failures(
    figures: Values, groups: Sequence[Values], first: Values | None
) -> tuple[Standing, str, str]:
    # A group of all stays compares with nothing.
    parts = [each for each in groups if (each["figures"] or {}).get("stays") != figures["stays"]]
    judged = [each for each in parts if each["figures"]]
    failed = {_named(each): faults for each in judged if (faults := faults_of(each["figures"]))}
    where = [f"in {len(failed)} of {counted(len(judged), 'group')}"] if failed else []
    if first and (faults := faults_of(first)):
        failed, where = {"First events": faults} | failed, ["on first events", *where]
    hidden = len(parts) - len(judged)
    small = f" Groups too small to judge: {hidden:,}." if hidden else ""
    if failed:
        named = [f"{name}: {', '.join(faults)}." for name, faults in failed.items()][:_MOST_NAMED]
        evidence = f"{' '.join(named)} Among many groups, some stand out by chance.{small}"
        return "poor", f"It does worse {' and '.join(where)}.", evidence
    if not judged:
        return "unsure", "Cannot be told.", "No group is large enough to compare with the rest."
    evidence = f"None of {counted(len(judged), 'group')} does clearly worse than the whole.{small}"
    return "unsure" if hidden else "good", "No group stands out.", evidence


def faults_of(part: Values) -> list[str]:
    """Where a part does clearly worse than the whole: its paired interval leaves out 0."""
    apart, ratio = part["difference"], part["predicted_over_observed"]
    faults = [
        words.format(shown(name, part[name]), shown(name, part[name] - apart[name]))
        for name, (least, words) in _SHORTFALLS.items()
        if _excludes(apart, name, 0) and apart[name] <= -least
    ]
    name = "predicted_over_observed"
    if _excludes(apart, name, 0) and _excludes(part, name, 1) and (ratio > 1) == (apart[name] > 0):
        faults += [] if RIGHT[0] <= ratio <= RIGHT[1] else [f"risks {ratio:.2f} times the observed"]
    return faults


def _named(group: Values) -> str:
    return f"{group['by']} “{group['group']}”"


def _excludes(values: Values, name: str, point: float) -> bool:
    interval = values["intervals"][name]
    return bool(interval) and values[name] is not None and not interval[0] <= point <= interval[1]


def _lies(values: Values, name: str, low: float, high: float) -> bool:
    interval = values["intervals"][name]
    return bool(interval) and low <= interval[0] and interval[1] <= high
