"""A validation as sections of text, tables and charts, for the terminal, page and dossier alike."""

from collections.abc import Callable, Mapping, Sequence
from itertools import groupby
from typing import Any, NamedTuple

from dsa_core.reporting.cards import recalibration_table
from dsa_core.reporting.chart import Chart
from dsa_core.reporting.metrics import (
    CALIBRATION,
    amount,
    interval_table,
    unit_in_words,
)
from dsa_core.reporting.text_table import Cell, TextTable
from dsa_core.support.numerals import DASH, counted, percent
from dsa_core.validation import charts
from dsa_core.validation.findings import faults_of
from dsa_core.validation.results import Validation
from dsa_core.workbench import tables
from dsa_core.workbench.shift import shifts_in_words

Values = Mapping[str, Any]

_RANKING = ("auroc", "step_auprc", "event_auprc")
_POLICY = ("event_recall", "alarm_precision", "alarms_per_day")
_PART = (*_POLICY, "auroc", "predicted_over_observed")
_SHOWN_RISKS = (0.01, 0.02, 0.05, 0.1, 0.2, 0.3, 0.5)
# Beyond this many in one column, hidden groups are counted and not listed.
_MOST_HIDDEN = 3
_MARK = "▼ marks what clearly does worse than the whole, in events caught, AUROC or risks."


class Section(NamedTuple):
    title: str
    text: str
    tables: Sequence[TextTable] = ()
    charts: Sequence[Chart] = ()


def accuracy(validation: Validation) -> Section:
    hours, parts = validation.review.cohort.task.horizon_hours, validation.recurrences
    what = "risk" if validation.review.model.card.gives_risk else "score"
    text = (
        f"The AUROC and the first two charts judge the {what} at each scored step against an onset "
        f"within {hours:g} h. Both AuPRCs are of the score that this policy alarms on, over all "
        "thresholds and without silencing."
    )
    named = [("All events", validation.figures), ("First in a stay", parts["first"])]
    apart = _parts_table([*named, ("Recurrences", parts["later"])], _PART)._replace(
        title="First events apart from recurrences",
        notes=["From a stay's first onset on, its time and alarms count under recurrences.", _MARK],
    )
    areas = interval_table([("", validation.figures)], _RANKING)
    return Section("Ranking", text, [_without_labels(areas), apart], charts.ranking(validation))


def calibration(validation: Validation) -> Section:
    figures, card = validation.figures, validation.review.model.card
    text, found = (
        "This score is no probability, so it has no calibration until it is recalibrated.",
        [],
    )
    if card.gives_risk:
        rate = figures["observed"]
        text = (
            f"Its mean risk is {figures['predicted']:.2%}, and an event followed {rate:.2%} of the "
            f"steps. Always predicting that rate gives a Brier score of {rate * (1 - rate):.4f}."
        )
        found.append(_without_labels(interval_table([("", figures)], CALIBRATION)))
    if card.recalibration and card.recalibration.after:
        found.append(recalibration_table(card.recalibration))
    return Section("Calibration", text, found, charts.calibration(validation))


def decision(validation: Validation) -> Section:
    rows, benefits = validation.thresholds, validation.net_benefit
    text = "Net benefit needs a risk, so recalibrate this score first."
    columns: dict[str, tuple[str, Callable[[float], str]]] = {
        "flagged": ("Steps flagged", percent),
        "sensitivity": ("Sensitivity", percent),
        "specificity": ("Specificity", percent),
        "ppv": ("PPV", percent),
        "npv": ("NPV", percent),
        "flags_per_true": ("Flags per true one", amount),
    }
    if benefits:
        rows = [row for row in rows if row["threshold"] in _SHOWN_RISKS]
        columns["model"] = "Net benefit", lambda value: f"{value:z.4f}".replace("-", "−")
        clear = [
            row["threshold"]
            for row in benefits
            if all((row["intervals"][name] or [0])[0] > 0 for name in ("model", "avoided"))
        ]
        text = (
            "A threshold of 10% says that one true flag is worth nine false ones. The model "
            "clearly beats both flagging every step and flagging none at "
            f"{len(clear)} of {len(benefits)} thresholds"
        )
        text += f", between {100 * clear[0]:g}% and {100 * clear[-1]:g}%." if clear else "."

    def cell(row: Values, name: str, show: Callable[[float], str]) -> Cell:
        ends = (show(end).rstrip("%") for end in row["intervals"][name] or ())
        return DASH if row[name] is None else show(row[name]), " to ".join(ends)

    table = TextTable(
        ["Risk from" if benefits else "Score from", *(label for label, _ in columns.values())],
        [
            [(f"{row['threshold']:.0%}" if benefits else f"{row['threshold']:g}", "")]
            + [cell(row, name, show) for name, (_, show) in columns.items()]
            for row in rows
        ],
        ["These count steps, with no priority or silencing. They are not the policy's alarms."],
    )
    return Section("Net benefit", text, [table], charts.decision(validation))


def horizons(validation: Validation) -> Section:
    text = "Each row judges the risk within that time, with no priority, on the same scored steps."
    if validation.review.forecast.single_score:
        text = "It gives one value a step. At a shorter horizon, only its ranking can be judged."
    rows = [(f"{row['hours']:.3g} h", row) for row in validation.by_horizon]
    table = interval_table(rows, (*_RANKING, *CALIBRATION))
    return Section("By horizon", text, [table], charts.by_horizon(validation))


def comparators(validation: Validation) -> Section:
    text = (
        "Each gets the policy's silencing, and the threshold that raises as many alarms. The last "
        "column is paired: both are judged on the same resampled patients."
    )
    return Section("Comparators", text, [tables.comparators_table(validation.comparators)])


def groups(validation: Validation) -> Section:
    rows, notes = [("All stays", validation.figures)], []
    for by, members in groupby(validation.groups, lambda group: group["by"]):
        named = [(f"{by}: {each['group']}", each["figures"]) for each in members]
        if len(named) == 1:
            notes.append(f"{named[0][0]}, for all stays.")
            continue
        if (hidden := sum(not figures for _, figures in named)) > _MOST_HIDDEN:
            named = [(label, figures) for label, figures in named if figures]
            notes.append(f"{by}: {hidden:,} groups are too small to show.")
        rows += named
    return Section("Groups", _MARK, [_parts_table(rows, _PART)._replace(notes=notes)])


def over_time(validation: Validation) -> Section:
    found, notes = validation.over_time, [validation.dates.note]
    if not found["hours"]:
        notes.append("The workload by hour of the day needs times of admission, and hourly steps.")
    if found["periods"] or found["hours"]:
        notes.append(f"The workload is for {unit_in_words(validation.unit)}.")
    rows = [(each["period"], each["figures"]) for each in found["periods"]]
    names = "alarms_per_shift", "alarm_precision", "event_recall", *_PART[3:]
    listed = [_parts_table(rows, names)] if rows else []
    return Section("Over time", " ".join(notes), listed, charts.over_time(validation))


def inputs(validation: Validation) -> Section:
    title, review = "Inputs against training", validation.review
    if not (rows := shifts_in_words(review.shifts)):
        return Section(title, "The values that this model was trained on are not known here.")
    text = " ".join(
        ["Medians, with their quartiles, and how often each is measured.", *review.differences]
    )
    return Section(title, text, [TextTable.plain(rows[0], (row.values() for row in rows))])


SECTIONS: dict[str, Callable[[Validation], Section]] = {
    each.__name__: each
    for each in (accuracy, calibration, decision, horizons, comparators, groups, over_time, inputs)
}


def _without_labels(table: TextTable) -> TextTable:
    return TextTable(table.header[1:], [row[1:] for row in table.rows])


def _parts_table(rows: Sequence[tuple[str, Values | None]], names: Sequence[str]) -> TextTable:
    table = interval_table([(label, values) for label, values in rows if values], names)
    shown, lines = iter(table.rows), []
    for label, values in rows:
        if not values:
            lines.append([(label, ""), ("", tables.HIDDEN)])
            continue
        worse = "difference" in values and faults_of(values)
        size = f"{counted(values['stays'], 'stay')}, {counted(values['events'], 'event')}"
        lines.append([(f"{label} ▼" if worse else label, size), *next(shown)[1:]])
    return table._replace(header=table.header if table.rows else ["", "", ""], rows=lines)
