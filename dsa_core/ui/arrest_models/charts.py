"""The models page's charts. Each is a title, a line of detail, a legend and a figure."""

from collections.abc import Mapping
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike

from dsa_core.ohca.card import Card, Interval, Scores
from dsa_core.ohca.evidence import CLOSE
from dsa_core.ohca.groups import LAST_MINUTE, Group
from dsa_core.ohca.metrics import FEWEST_OUTCOMES
from dsa_core.ohca.report import area_text, positives_text
from dsa_core.ohca.schema import MINUTES, Outcome
from dsa_core.support.numerals import DASH
from dsa_core.ui.arrest.traces import by_minute, flagged_line
from dsa_core.ui.arrest_models.messages import Chart
from dsa_core.ui.live import Message
from dsa_core.ui.style import ACCENT, NEUTRAL, SECOND, axis, faded
from dsa_core.ui.traces import DASHED, band, framed, line

# Okabe and Ito's colours for the colour-blind, after the model's own.
_COLOURS = (ACCENT, SECOND, "#2aa889", "#cc79a7", "#8c6d46")
_RATES = (0.2, 50)


def against_real(title: str, groups: list[Group], rates: list[float | None], minute: int) -> Chart:
    """A dot for each group, with those of the chosen minute in colour."""
    at = min(minute, LAST_MINUTE)
    pairs = [(group, rate) for group, rate in zip(groups, rates, strict=True) if rate]

    def dots(chosen: list[tuple[Group, float]], colour: str, size: int) -> Message:
        real, predicted = 100 * np.reshape([(g.rate, rate) for g, rate in chosen], (-1, 2)).T
        return line(real, predicted, colour) | {
            "mode": "markers",
            "marker": {"color": colour, "size": size},
            "text": [
                "<br>".join([f"Minute {g.minute}, {g.patients:,} patients", *g.traits()])
                for g, _ in chosen
            ],
            "hovertemplate": "%{text}<br>real %{x:.1f}%, predicted %{y:.1f}%<extra></extra>",
        }

    ends = np.array(_RATES)
    scale = {"type": "log", "range": np.log10(ends).tolist(), "tickvals": [0.5, 1, 2, 5, 10, 20]}
    return _chart(
        title,
        f"A dot for each group, in colour at minute {at}. Shaded: within {CLOSE}×.",
        [
            band(ends, ends / CLOSE, ends * CLOSE, NEUTRAL, 0.14),
            dots(pairs, faded(NEUTRAL, 0.6), 4),
            dots([pair for pair in pairs if pair[0].minute == at], ACCENT, 9),
        ],
        framed(axis("Real survival, %", **scale), axis("Predicted survival, %", **scale)),
    )


def _scored(card: Card, outcome: Outcome, minute: int, area: Interval | None) -> str:
    """An area, and the test patients that it stands on."""
    whom = "simulated test patients" if card.tested_on_simulation else "test patients"
    counts = f"{positives_text(card, outcome, minute)} {whom} had the outcome"
    text = area_text(card, outcome, minute, area)
    return f"{text} (only {counts})." if text == DASH else f"{text}; {counts}."


def area_by_minute(
    card: Card, scores: Scores, outcome: Outcome, name: Literal["auroc", "auprc"], minute: int
) -> Chart:
    areas = {
        s.minute: area
        for s in scores.minutes
        if (area := getattr(s, name)) and card.test.positives[outcome][s.minute] >= FEWEST_OUTCOMES
    }
    x, reliable = list(areas), card.reliably_scored(outcome)
    value, low, high = (
        [getattr(a, part) for a in areas.values()] for part in ("value", "low", "high")
    )
    traces = [band(x, low, high, ACCENT, 0.18), *flagged_line(x, value, reliable, ACCENT)]
    limits = [0.4, 1] if name == "auroc" else [0, min(1, 1.6 * max(value, default=1))]
    return _chart(
        f"{name.upper()} by minute",
        f"Minute {minute}: {_scored(card, outcome, minute, areas.get(minute))} Band: 95%.",
        [_named(trace, name.upper(), ".3f", listed=False) for trace in traces],
        by_minute(axis(name.upper(), range=limits), reliable),
        minute,
    )


def auroc_of_each(card: Card, models: Mapping[str, Scores], outcome: Outcome) -> Chart:
    traces = []
    for (name, scores), colour in zip(models.items(), _COLOURS, strict=False):
        areas = {s.minute: s.auroc.value for s in scores.minutes if s.auroc}
        traces.append(_named(line(list(areas), list(areas.values()), colour), name, ".3f"))
    frame = by_minute(axis("AUROC"), card.reliably_scored(outcome))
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
    traces, top = (
        [_named(line(MINUTES, observed, NEUTRAL, 2, DASHED), "Observed")],
        np.nan_to_num(observed[0]),
    )
    for (name, scores), colour in zip(models.items(), _COLOURS, strict=False):
        means = {s.minute: 100 * s.mean_prediction for s in scores.minutes}
        traces.append(_named(line(list(means), list(means.values()), colour), name))
        top = max([top, *means.values()])
    return _chart(
        "Mean prediction against the observed rate",
        f"Among the {'simulated ' if card.tested_on_simulation else ''}test patients still in CPR.",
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
    said = f"Minute {minute}: {patients[minute]:,} in CPR, {positives[minute]:,} with the outcome."
    return _chart(
        "Training patients by minute",
        f"{said} Real for survival to minute {LAST_MINUTE}, and otherwise assumed."
        if card.fitted_to
        else said,
        traces,
        by_minute(y_axis, card.training.reliable(outcome)),
        minute,
    )


def roc_curve(card: Card, scores: Scores, outcome: Outcome, minute: int) -> Chart:
    score, curve = scores.at(minute), []
    if score and score.true_positives and score.true_positives[-1] >= FEWEST_OUTCOMES:
        true, false = (
            np.array([0, *counts]) for counts in (score.true_positives, score.false_positives)
        )
        curve = _against_chance(false / false[-1], true / true[-1], [0, 1])
    detail = (
        f"AUROC {_scored(card, outcome, minute, score.auroc if score else None)} Dashed: chance."
    )
    frame = _unit_square("1 − specificity", "Sensitivity")
    return _chart(f"ROC curve at minute {minute}", detail, [], frame, moving=curve)


def precision_recall_curve(card: Card, scores: Scores, outcome: Outcome, minute: int) -> Chart:
    score, curve = scores.at(minute), []
    if score and score.true_positives and score.true_positives[-1] >= FEWEST_OUTCOMES:
        true, false = np.array(score.true_positives), np.array(score.false_positives)
        true, flagged = true[true > 0], (true + false)[true > 0]
        curve = _against_chance(true / true[-1], true / flagged, [true[-1] / flagged[-1]] * 2)
    detail = (
        f"AUPRC {_scored(card, outcome, minute, score.auprc if score else None)} Dashed: chance."
    )
    frame = _unit_square("Recall", "Precision")
    return _chart(f"Precision–recall curve at minute {minute}", detail, [], frame, moving=curve)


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
