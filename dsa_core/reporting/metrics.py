"""Metrics in a clinician's words, the same in the terminal and on the page."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, NamedTuple

from dsa_core.alarms.counts import Unit
from dsa_core.alarms.limits import BOUNDED
from dsa_core.alarms.policy import Policy
from dsa_core.reporting.text_table import TextTable
from dsa_core.support.numerals import DASH, counted, percent


class Metric(NamedTuple):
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


def amount(value: float) -> str:
    """
    >>> amount(0.347), amount(4.26), amount(1234.5)
    ('0.35', '4.3', '1,234')
    """
    return f"{value:,.{2 if abs(value) < 1 else 1 if abs(value) < 100 else 0}f}"


CALIBRATION = ("predicted_over_observed", "calibration_slope", "brier")
_EITHER = {"yes = 1": ("no", "yes"), "male = 1": ("female", "male")}
_LIMITS = {
    "max_alarms_per_shift": "{} alarms per shift",
    "max_alarms_per_day": "{} alarms per patient-day",
    "min_precision": "{} of alarms true",
    "min_recall": "{} of events caught",
    "min_lead_hours": "{} of lead time",
}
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
        "on average",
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
    "alarmed_stays_per_caught_stay": _Entry(
        "Stays to review",
        "{:.1f}".format,
        "per stay with a catch",
        "no event caught",
        "Stays with an alarm, for each stay in which an event was caught.",
    ),
    "share_of_stays_alarmed": _Entry(
        "Stays alarmed",
        percent,
        "of {stays:,} stays",
        "no stay",
        "The share of stays with at least one alarm, true or false.",
    ),
    "alarms_per_shift": _Entry(
        "Alarms per 12-hour shift",
        amount,
        "for the whole unit",
        "no stay",
        "Alarms per day of occupied bed time, scored or not, for the unit's occupied beds.",
    ),
    "patients_per_catch": _Entry(
        "Patients seen per event caught",
        amount,
        "{alarmed_stays:,} stays alarmed, {caught:,} events caught",
        "no event caught",
        "Stays with an alarm, for each event caught. One stay can have several events.",
    ),
    "caught_per_month": _Entry(
        "Events caught per month",
        amount,
        "an alarm in the {horizon:g} h before",
        "no stay",
        "Events with a true alarm, if the unit's patients are like these.",
    ),
    "missed_per_month": _Entry(
        "Events missed per month",
        amount,
        "no alarm in that time",
        "no stay",
        "Events with no true alarm. Those present on arrival are not counted.",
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
    "auroc": _Entry(
        "AUROC",
        "{:.3f}".format,
        "over all thresholds",
        "no event to catch",
        "How often a step with an onset within {horizon:g} h has a higher risk than one without.",
    ),
    "predicted_over_observed": _Entry(
        "Predicted over observed",
        "{:.2f}".format,
        "1 is right",
        "no risk to judge",
        "The mean risk of an onset within {horizon:g} h, over the share of steps that had one.",
    ),
    "calibration_slope": _Entry(
        "Calibration slope",
        lambda slope: f"{slope:z.2f}".replace("-", "−"),
        "1 is right",
        "no risk to judge",
        "Under 1, high risks are too high and low ones too low. Over 1, they are too alike.",
    ),
    "brier": _Entry(
        "Brier score",
        "{:.4f}".format,
        "lower is better",
        "no risk to judge",
        "The mean squared difference between the risk and what happened, 1 or 0.",
    ),
    "utility": _Entry(
        "Challenge utility",
        "{:.3f}".format,
        "over every row, at a risk of {utility_threshold:g}",
        "no event to catch",
        "The 2019 challenge's score, at its own threshold: 0 for no alarm, 1 for the best.",
    ),
}


def described(values: Mapping[str, Any], horizon_hours: float, reason: str = "") -> list[Metric]:
    """The metrics among `values`. One that is None shows a dash and its own reason, or `reason`."""
    found = []
    for name, entry in _ENTRIES.items():
        if name in values:
            value = values[name]
            text = shown(name, value)
            detail = reason or entry.undefined
            if value is not None:
                detail = entry.detail.format(**values, horizon=horizon_hours)
            found.append(
                Metric(name, entry.label, text, detail, entry.meaning.format(horizon=horizon_hours))
            )
    return found


def is_share(name: str) -> bool:
    return _ENTRIES[name].show is percent


def label_of(name: str) -> str:
    return _ENTRIES[name].label


def shown(name: str, value: float | None) -> str:
    return DASH if value is None else _ENTRIES[name].show(value)


def with_interval(name: str, values: Mapping[str, Any], signed: bool = False) -> tuple[str, str]:
    """A metric, and its 95% interval. `signed` is for differences, where shares become points.

    >>> difference = {"event_recall": 0.031, "intervals": {"event_recall": [-0.01, 0.07]}}
    >>> with_interval("event_recall", difference, signed=True)
    ('+3.1 points', '−1.0 to +7.0')
    """

    def text(value: float) -> str:
        if not signed:
            return shown(name, value)
        share = is_share(name)
        size = f"{100 * abs(value):.1f} points" if share else shown(name, abs(value))
        return ("−" if value < 0 else "+") + size if size.split()[0].strip("0.") else size

    if values[name] is None:
        return DASH, _ENTRIES[name].undefined
    ends = [text(end).split(" ")[0].rstrip("%") for end in values["intervals"][name] or ()]
    return text(values[name]), " to ".join(ends) or "too few for an interval"


def interval_table(
    rows: Sequence[tuple[str, Mapping[str, Any]]], names: Sequence[str]
) -> TextTable:
    """A column for each of those metrics that some row has."""
    names = [name for name in names if any(values[name] is not None for _, values in rows)]
    cells = [
        [(label, ""), *(with_interval(name, values) for name in names)] for label, values in rows
    ]
    return TextTable(["", *map(label_of, names)], cells)


def limits_in_words(limits: Mapping[str, float]) -> str:
    """
    >>> limits_in_words({"max_alarms_per_day": 0.5, "min_recall": 0.8})
    'at most 0.5 alarms per patient-day and at least 80% of events caught'
    """
    parts = []
    for name, limit in limits.items():
        share = is_share(BOUNDED[name])
        size = f"{100 * limit:g}%" if share else f"{limit:g}"
        if name.endswith("hours"):
            size += " h"
        parts.append(
            f"at {'most' if name.startswith('max') else 'least'} {_LIMITS[name].format(size)}"
        )
    return " and ".join(parts)


def reached_in_words(limits: Iterable[str], values: Mapping[str, Any]) -> str:
    """The metrics that those limits bound."""
    return " and ".join(
        _LIMITS[name].format(shown(BOUNDED[name], values[BOUNDED[name]])) for name in limits
    )


def reading_in_words(value: float, unit: str, hours_old: float = 0, digits: int = 3) -> str:
    """A measurement, with its age once it is over an hour old.

    >>> reading_in_words(-9.04, "mmol/L", 10), reading_in_words(0, "male = 1", 0)
    ('−9.04 mmol/L, 10 h ago', 'female')
    """
    text = f"{value:.{digits if abs(value) < 999 else 6}g} {unit}".strip().replace("-", "−")
    if unit in _EITHER:
        text = _EITHER[unit][bool(value >= 0.5)]
    return f"{text}, {hours_old:.0f} h ago" if hours_old > 1 else text


def unit_in_words(unit: Unit) -> str:
    return f"{counted(unit.beds, 'bed')} at {100 * unit.occupancy:g}% occupancy"


def ward_basis_in_words(scored_days: float, bed_days: float) -> str:
    return (
        "Ward figures suppose patients like these, and divide by all occupied bed time, of which "
        f"{scored_days / bed_days:.0%} is scored. The rest has no alarms and no counted events."
    )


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


def uncounted_in_words(events: int) -> str:
    return (
        f"Not counted: {counted(events, 'event')} on arrival or in unscored time." if events else ""
    )
