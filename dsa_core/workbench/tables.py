"""The workbench's results as tables of text, the same in the terminal, the page and the record."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

from dsa_core.alarms.counts import WARD_METRICS
from dsa_core.reporting.metrics import label_of, policy_in_words, reading_in_words, with_interval
from dsa_core.reporting.text_table import TextTable
from dsa_core.support.numerals import counted, percent
from dsa_core.workbench.tuning import Tuning

Values = Mapping[str, Any]

INTERVALS = "Ranges are 95% intervals, from resampling patients."
HIDDEN = "Hidden: too few events or patients"
UNSILENCED = "The AuPRC is over all thresholds, and without silencing."
_MAIN = ("event_recall", "alarm_precision", "mean_lead_hours", "alarms_per_day")
_COMPARED = (*_MAIN[:3], "event_auprc")


def metrics_table(
    columns: Mapping[str, Values],
    difference: Values | None = None,
    names: Sequence[str] = (*_MAIN, *WARD_METRICS),
) -> TextTable:
    """A row for each metric, and a column for each set of stays or each policy."""
    rows = [
        [(label_of(name), ""), *(with_interval(name, values) for values in columns.values())]
        + ([with_interval(name, difference, signed=True)] if difference else [])
        for name in names
    ]
    return TextTable(["", *columns, *(["Difference"] if difference else [])], rows, [])


def trial_table(result: Values) -> TextTable:
    """Of `trial_report`. The difference is the logged figure minus the retrospective one."""
    columns = {"As logged": result["logged"], "In retrospect": result["retrospective"]}
    counts = result["logged"]
    basis = f"{counted(counts['stays'], 'stay')}, with {counted(counts['events'], 'event')}."
    notes = [f"{basis} The last hours of open stays are left out. {INTERVALS}", *result["notes"]]
    title = (
        "What late data costs, in simulated stays"
        if result["simulated"]
        else "What late data costs"
    )
    return metrics_table(columns, result["difference"])._replace(notes=notes, title=title)


def tuning_table(tuning: Tuning) -> TextTable:
    """The honest figures first: of the best policy, and then of the leaner one."""
    if tuning.test:
        columns = {"Test stays": tuning.test, "Searched stays": tuning.tuned}
    else:
        columns = {"Cross-validated": tuning.cross_validated} if tuning.cross_validated else {}
        columns["Tuned stays, not a test"] = tuning.tuned
    if leaner := tuning.leaner:
        honest = leaner.test or leaner.cross_validated or leaner.tuned
        columns[f"Leaner policy, {next(iter(columns)).lower()}"] = honest
    return metrics_table(columns, names=(*_MAIN, "share_of_stays_alarmed", *WARD_METRICS))


def leaner_in_words(tuning: Tuning) -> str:
    if not tuning.leaner:
        return ""
    best, lean = tuning.tuned, tuning.leaner.tuned
    return (
        f"A leaner policy catches {lean['caught']:,} of the searched events in place of "
        f"{best['caught']:,}, with {lean['alarms']:,} alarms in place of {best['alarms']:,}: "
        f"{policy_in_words(tuning.leaner.policy)}."
    )


def pinned_table(result: Values) -> TextTable:
    columns = {"This policy": result["current"], "Pinned": result["pinned"]}
    gained, lost = (len(result[name]) for name in ("gained", "lost"))
    note = f"Against the pinned policy, it gains {counted(gained, 'event')} and loses {lost:,}."
    return metrics_table(columns, result["difference"])._replace(notes=[note])


def comparators_table(comparators: Sequence[Values]) -> TextTable:
    rows, notes = [], []
    for row in comparators:
        if not (figures := row["figures"]):
            rows.append([(row["label"], ""), ("", row["note"])])
            continue
        ahead = figures.get("difference")
        rows.append(
            [
                (row["label"], _threshold(row)),
                (f"{figures['alarms']:,}", ""),
                *(with_interval(name, figures) for name in _COMPARED),
                with_interval("event_recall", ahead, signed=True) if ahead else ("", ""),
            ]
        )
        if row["note"]:
            notes.append(f"{row['label']}: {row['note']}")
    header = ["", "Alarms", *map(label_of, _COMPARED), "This policy catches"]
    return TextTable(header, rows, [*notes, UNSILENCED])


def _threshold(row: Values) -> str:
    threshold = row["threshold"]
    if row["name"] == "news2":
        whole, part = divmod(threshold, 1)
        return f"from {whole + 1:.0f}, and {whole:.0f} in a random {1 - part:.0%} of stays"
    if row["name"] == "time_in_icu":
        return f"from about hour {threshold:.0f}"
    return "" if row["name"].endswith("_rule") else f"threshold {threshold:g}"


def subgroups_table(groups: Sequence[Values]) -> TextTable:
    rows = []
    for group in groups:
        label = f"{group['by']}: {group['group']}"
        if figures := group["figures"]:
            size = f"{counted(figures['stays'], 'stay')}, {counted(figures['events'], 'event')}"
            rows.append([(label, size), *(with_interval(name, figures) for name in _MAIN)])
        else:
            rows.append([(label, ""), ("", HIDDEN)])
    return TextTable(["", *map(label_of, _MAIN)], rows, [])


def drivers_table(result: Values, most: int) -> TextTable:
    scale, rows = 100 if result["is_risk"] else 1, []
    # Sampling leaves two or three digits of the largest contribution.
    largest = max(scale * abs(result["drivers"][0]["contribution"]), 1e-4)
    digits = max(1, 1 - math.floor(math.log10(largest)))
    for driver in result["drivers"][:most]:
        hours_old = 0 if driver["static"] else driver["hours_old"]
        size, error = driver["contribution"], driver["standard_error"]
        rows.append(
            [
                (driver["label"], reading_in_words(driver["latest"], driver["unit"], hours_old)),
                (
                    f"{scale * size:+z.{digits}f}".replace("-", "−"),
                    "" if error is None else f"sampling error {scale * error:.{digits}f}",
                ),
            ]
        )
    show = percent if result["is_risk"] else "{:.3g}".format
    note = f"With typical results {show(result['typical'])}, with these {show(result['output'])}."
    return TextTable(
        ["Measurement", "Points of risk" if result["is_risk"] else "Score"], rows, [note]
    )
