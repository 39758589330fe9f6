"""The models page's charts. Each is a title, a line of detail, a legend and a figure."""

from collections.abc import Mapping
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike

from dsa_core.ohca.card import Card, Scores
from dsa_core.ohca.report import interval
from dsa_core.ohca.schema import MINUTES, Outcome
from dsa_core.ui.arrest.traces import by_minute, flagged_line
from dsa_core.ui.arrest_models.messages import Chart
from dsa_core.ui.live import Message
from dsa_core.ui.style import ACCENT, NEUTRAL, SECOND, axis, faded
from dsa_core.ui.traces import DASHED, band, framed, line

# Okabe and Ito's colours for the colour-blind, after the model's own.
_COLOURS = (ACCENT, SECOND, "#2aa889", "#cc79a7", "#8c6d46")
_UNDEFINED = "Undefined: the test patients at this minute do not have both outcomes."


def area_by_minute(
    card: Card, scores: Scores, outcome: Outcome, name: Literal["auroc", "auprc"], minute: int
) -> Chart:
    areas = {s.minute: area for s in scores.minutes if (area := getattr(s, name))}
    x, reliable = list(areas), card.training.reliable(outcome)
    value, low, high = (
        [getattr(a, part) for a in areas.values()] for part in ("value", "low", "high")
    )
    traces = [band(x, low, high, ACCENT, 0.18), *flagged_line(x, value, reliable, ACCENT)]
    limits = [0.4, 1] if name == "auroc" else [0, min(1, 1.6 * max(value, default=1))]
    return _chart(
        f"{name.upper()} by minute",
        f"Minute {minute}: {interval(areas.get(minute))}. Band: 95%, from 1,000 bootstrap samples.",
        [_named(trace, name.upper(), ".3f", listed=False) for trace in traces],
        by_minute(axis(name.upper(), range=limits), reliable),
        minute,
    )


def auroc_of_each(card: Card, models: Mapping[str, Scores], outcome: Outcome) -> Chart:
    traces = []
    for (name, scores), colour in zip(models.items(), _COLOURS, strict=False):
        areas = {s.minute: s.auroc.value for s in scores.minutes if s.auroc}
        traces.append(_named(line(list(areas), list(areas.values()), colour), name, ".3f"))
    frame = by_minute(axis("AUROC"), card.training.reliable(outcome))
    return _chart(
        "AUROC by minute",
        "The forest and the network are scored every fifth minute.",
        traces,
        frame,
    )


def mean_prediction(
    card: Card, models: Mapping[str, Scores], outcome: Outcome, minute: int | None = None
) -> Chart:
    observed = 100 * np.array(card.test.rate(outcome), float)
    traces, top = [_named(line(MINUTES, observed, NEUTRAL, 2, DASHED), "Observed")], observed[0]
    for (name, scores), colour in zip(models.items(), _COLOURS, strict=False):
        means = {s.minute: 100 * s.mean_prediction for s in scores.minutes}
        traces.append(_named(line(list(means), list(means.values()), colour), name))
        top = max(top, *means.values())
    return _chart(
        "Mean prediction against the observed rate",
        "Among the test patients still in CPR.",
        traces,
        by_minute(axis("Per cent", range=[0, 1.15 * top]), card.training.reliable(outcome)),
        minute,
    )


def example_patient(
    card: Card, models: Mapping[str, Scores], truth: list[float] | None, outcome: Outcome
) -> Chart:
    traces = [
        _named(line(MINUTES, 100 * np.array(scores.example), colour), name)
        for (name, scores), colour in zip(models.items(), _COLOURS, strict=False)
        if scores.example
    ]
    if truth:
        true = line(MINUTES, 100 * np.array(truth), NEUTRAL, 2, DASHED)
        traces.insert(0, _named(true, "Simulator’s truth"))
    frame = by_minute(axis("Per cent", rangemode="tozero"), card.training.reliable(outcome))
    return _chart(
        "One patient’s curve", "The test patient at the 90th percentile of the odds.", traces, frame
    )


def cohort(card: Card, outcome: Outcome, minute: int) -> Chart:
    patients, positives = card.training.in_cpr, card.training.positives[outcome]
    traces = [
        _named(line(MINUTES, patients, NEUTRAL), "In CPR", ",.0f"),
        _named(line(MINUTES, positives, ACCENT), "With the outcome", ",.0f"),
    ]
    y_axis = axis("Patients", type="log", range=[0, np.log10(2 * patients[0])], dtick=1)
    return _chart(
        "Training patients by minute",
        f"Minute {minute}: {patients[minute]:,} in CPR, {positives[minute]:,} with the outcome.",
        traces,
        by_minute(y_axis, card.training.reliable(outcome)),
        minute,
    )


def roc_curve(scores: Scores, minute: int) -> Chart:
    title, frame = f"ROC curve at minute {minute}", _unit_square("1 − specificity", "Sensitivity")
    if not (score := scores.at(minute)) or not score.auroc:
        return _chart(title, _UNDEFINED, [], frame)
    true, false = (
        np.array([0, *counts]) for counts in (score.true_positives, score.false_positives)
    )
    curve = _against_chance(false / false[-1], true / true[-1], [0, 1])
    return _chart(title, f"AUROC {interval(score.auroc)}. Dashed: chance.", [], frame, moving=curve)


def precision_recall_curve(scores: Scores, minute: int) -> Chart:
    title, frame = f"Precision–recall curve at minute {minute}", _unit_square("Recall", "Precision")
    if not (score := scores.at(minute)) or not score.auprc:
        return _chart(title, _UNDEFINED, [], frame)
    true, false = np.array(score.true_positives), np.array(score.false_positives)
    true, flagged = true[true > 0], (true + false)[true > 0]
    curve = _against_chance(true / true[-1], true / flagged, [true[-1] / flagged[-1]] * 2)
    return _chart(title, f"AUPRC {interval(score.auprc)}. Dashed: chance.", [], frame, moving=curve)


def _against_chance(x: ArrayLike, y: ArrayLike, chance: list[float]) -> list[Message]:
    traces = [line([0, 1], chance, NEUTRAL, 1, DASHED), line(x, y, ACCENT, 2.5)]
    return [{**trace, "hovertemplate": "%{x:.2f}, %{y:.2f}<extra></extra>"} for trace in traces]


def _unit_square(across: str, up: str) -> Message:
    return framed(axis(across, range=[0, 1]), axis(up, range=[0, 1.01]))


def _named(trace: Message, name: str, digits: str = ".2f", listed: bool = True) -> Message:
    hover = f"{name}, minute %{{x}}: %{{y:{digits}}}<extra></extra>"
    return (
        trace
        if "fill" in trace
        else {**trace, "hovertemplate": hover, "name": name if listed else ""}
    )


def _chart(
    title: str,
    detail: str,
    traces: list[Message],
    frame: Message,
    minute: int | None = None,
    moving: list[Message] | None = None,
) -> Chart:
    if minute is not None:
        ends = np.array(frame["yaxis"]["range"])
        ends = 10**ends if frame["yaxis"].get("type") == "log" else ends
        moving = [{**line([minute] * 2, ends, faded(NEUTRAL, 0.9), 1.5), "hoverinfo": "skip"}]
    return {
        "title": title,
        "detail": detail,
        "legend": [
            {"name": t["name"], "colour": t["line"]["color"], "dashed": "dash" in t["line"]}
            for t in traces
            if t.get("name")
        ],
        "figure": {"data": traces, "layout": frame, "moving": moving or []},
    }
