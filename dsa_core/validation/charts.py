"""The charts of a validation."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from dsa_core.reporting.chart import Axis, Chart, Series
from dsa_core.reporting.metrics import is_share, label_of
from dsa_core.validation import thresholds
from dsa_core.validation.results import Validation

Rows = Sequence[Mapping[str, Any] | None]


def ranking(validation: Validation) -> list[Chart]:
    points, forecast = thresholds.curves(validation.ranking), validation.review.forecast
    found, rate = points["sensitivity"], float(validation.ranking.positive.mean())
    fallout = [1 - each for each in points["specificity"]]
    events = forecast.curve(validation.policy.replace(silence=0))
    kept = np.unique(np.linspace(0, len(events.alarms) - 1, 200).astype(int))
    return [
        Chart(
            "ROC curve",
            _whole("Other steps flagged"),
            _whole("Steps before an event flagged"),
            [Series("", [0, *fallout], [0, *found]), _reference("chance", [0, 1], [0, 1])],
        ),
        Chart(
            "Precision and recall, by step",
            _whole("Steps before an event flagged"),
            _whole("Flags that are true"),
            [Series("", found, points["ppv"]), _reference("chance", [0, 1], [rate, rate])],
        ),
        Chart(
            "Precision and recall, by event",
            _whole("Events caught"),
            _whole("True alarms"),
            [Series("", events.recall[kept].tolist(), events.precision[kept].tolist())],
        ),
    ]


def calibration(validation: Validation) -> list[Chart]:
    is_risk, hours = (
        validation.review.model.card.gives_risk,
        validation.review.cohort.task.horizon_hours,
    )
    title = f"Predicted risk within {hours:g} h" if is_risk else "Score"
    spread = thresholds.spread(validation.ranking)
    edges = np.repeat(spread["edges"], 2)[1:-1].tolist()
    bars = [
        Series("before an event", edges, np.repeat(spread["before_event"], 2).tolist()),
        Series("other steps", edges, np.repeat(spread["other"], 2).tolist(), "second"),
    ]
    heading = f"How the {'risks' if is_risk else 'scores'} are spread"
    histogram = _fitted(heading, Axis.of(title, edges, is_risk), "Share of steps", bars, True)
    return [*_curve(validation, "Calibration curve", hours), histogram]


def _curve(validation: Validation, title: str, hours: float) -> list[Chart]:
    if not (rows := validation.curve_within(hours)):
        return []
    x, y, ranges = ([row[key] for row in rows] for key in ("predicted", "observed", "interval"))
    across = Axis.of(f"Predicted risk within {hours:g} h", [0, *x, *y], share=True)
    series = [Series("", x, y, intervals=ranges), _reference("right", [0, 1], [0, 1])]
    return [Chart(title, across, across._replace(title="Observed"), series)]


def decision(validation: Validation) -> list[Chart]:
    if not (rows := validation.net_benefit):
        return []
    # It ends soon after the model stops being of use.
    last = max((row["threshold"] for row in rows if row["model"] > 0), default=0)
    rows = [row for row in rows if row["threshold"] <= max(1.2 * last, 0.05)]
    x = [row["threshold"] for row in rows]
    across, model = (
        Axis.of("Threshold risk", [0, *x], share=True),
        _series("model", x, rows, "model"),
    )
    everyone = Series("flag every step", x, [row["all"] for row in rows], "second")
    top = max(value or 0 for value in [*model.extent(), *everyone.y, 1e-6])
    series = [model, everyone, _reference("flag none", [0, 1], [0, 0])]
    avoided = [_series("", x, rows, "avoided")]
    return [
        Chart("Decision curve", across, Axis.of("Net benefit per step", [-top / 10, top]), series),
        _fitted(
            "False flags avoided, net, beside flagging every step",
            across,
            "Share of steps",
            avoided,
            True,
        ),
    ]


def by_horizon(validation: Validation) -> list[Chart]:
    rows = validation.by_horizon
    hours = [row["hours"] for row in rows]
    across = Axis.of("Hours ahead", [0, *hours])
    names = "auroc", "event_auprc", "predicted_over_observed", "calibration_slope"
    charts = _each(names, "by horizon", across, hours, rows)
    for ahead in hours[1:-1:2]:
        charts += _curve(validation, f"Calibration curve, {ahead:g} h ahead", ahead)
    return charts


def over_time(validation: Validation) -> list[Chart]:
    found, charts = validation.over_time, []
    if any(rows := [each["figures"] for each in found["periods"]]):
        across = Axis.named("Admitted in", [each["period"] for each in found["periods"]])
        names = "alarms_per_shift", "alarm_precision", "event_recall", "predicted_over_observed"
        charts = _each(names, f"by {found['by']}", across, list(range(len(rows))), rows)
    if rows := found["hours"]:
        hours = [row["hour"] for row in rows]
        series = [
            _series("all alarms", hours, rows, "alarms"),
            _series("true alarms", hours, rows, "true_alarms")._replace(role="second"),
        ]
        across = Axis("Hour of the day", 0, 23, {at: f"{at}:00" for at in range(0, 24, 4)})
        charts.append(
            _fitted("Workload by hour of the day", across, "Alarms an hour in the unit", series)
        )
    return charts


def _each(
    names: Sequence[str], by: str, across: Axis, x: Sequence[float], rows: Rows
) -> list[Chart]:
    """A chart for each of those metrics that is defined anywhere."""
    charts = []
    for name in names:
        series = [_series("", x, rows, name)._replace(dotted=True)]
        if name in ("predicted_over_observed", "calibration_slope"):
            series.append(_reference("right", [across.low, across.high], [1, 1]))
        if any(value is not None for value in series[0].y):
            title, floor = label_of(name), 0.5 if name == "auroc" else 0
            charts.append(_fitted(f"{title}, {by}", across, title, series, is_share(name), floor))
    return charts


def _fitted(
    title: str, across: Axis, up: str, series: list[Series], share: bool = False, floor: float = 0
) -> Chart:
    values = [floor, *(value for each in series for value in each.extent())]
    return Chart(title, across, Axis.of(up, values, share), series)


def _series(label: str, x: Sequence[float], rows: Rows, name: str) -> Series:
    values = [row[name] if row else None for row in rows]
    return Series(
        label, x, values, intervals=[row["intervals"][name] if row else None for row in rows]
    )


def _reference(label: str, x: list[float], y: list[float]) -> Series:
    return Series(label, x, y, "reference")


def _whole(title: str) -> Axis:
    return Axis.of(title, [0, 1], share=True)
