"""The entry form's answer to each tap: the fields once, and then the odds for the entries."""

from typing import TYPE_CHECKING, Literal

import numpy as np

from dsa_core.ohca import basis, schema
from dsa_core.ohca.assessment import assess, describe
from dsa_core.ohca.card import Card
from dsa_core.ohca.findings import Assessment, Driver
from dsa_core.ohca.reading import patient_from
from dsa_core.ohca.schema import MINUTES, OUTCOMES, SHORT_OUTCOMES, Choice, Field, Outcome
from dsa_core.ohca.store import DEFAULT_MODEL, MODELS
from dsa_core.ohca.wording import frequency, frequency_range, peers_sentence
from dsa_core.support.errors import InputError
from dsa_core.support.numerals import DASH
from dsa_core.ui.arrest.messages import Answer, Control, Effect, Odds, Request
from dsa_core.ui.arrest.stored import model_named
from dsa_core.ui.arrest.traces import by_minute, flagged_line
from dsa_core.ui.live import Message
from dsa_core.ui.style import ACCENT, NEUTRAL, SECOND, axis, faded
from dsa_core.ui.traces import DASHED, band, dot, line

if TYPE_CHECKING:
    from dsa_core.ohca.model import Model

_SECTIONS = {
    "key": ("", schema.KEY_PREDICTORS),
    "circumstances": ("Circumstances", (*schema.CIRCUMSTANCES, schema.ROSC)),
    "history": ("History", schema.HISTORIES),
    "shocks": ("Shocks in the ED", schema.AFTER_THE_FACT),
    "rules": ("For the published rules", schema.RULE_FIELDS),
}
# The axis moves in a few big steps, so that the curve's height means the same from tap to tap.
_AXIS_TOPS = np.array([20, 50, 100, 200, 400, 600, 1000])
_SHOWN_DRIVERS = 6
_LEAST_RATIO, _FULL_BAR_RATIO = 1.05, 4


def answer(request: Request) -> Answer:
    """A refusal is part of the answer, so that the fields and the list of models always arrive."""
    reply: Answer = {
        "models": list(MODELS.known()),
        "model": request.model or DEFAULT_MODEL,
        "minute": request.minute,
        "sections": [
            {"name": name, "title": title, "controls": [_control(field) for field in fields]}
            for name, (title, fields) in _SECTIONS.items()
        ],
    }
    try:
        _add_odds(reply, request)
    except InputError as error:
        reply["refusal"] = str(error)
    return reply


def _control(field: Field) -> Control:
    if isinstance(field, Choice):
        options = [(level, label) for level, (label, _) in field.known.items()]
        return Control(name=field.name, label=field.label, options=options)
    options = [(str(value), str(value)) for value in field.presets]
    return Control(name=field.name, label=field.label, options=options, unit=field.unit)


def _add_odds(reply: Answer, request: Request) -> None:
    model, minute = model_named(reply["model"]), request.minute
    found = assess(model, patient_from(request.entries, "Check the form", labels=True), minute)
    reply["alerts"] = [*found.contradictions, *found.cautions]
    reply["source"], reply["notes"] = found.notes[0], " ".join(found.notes[1:])
    reply["rules"] = [
        {
            "rule": rule.rule,
            "status": rule.status,
            "criteria": dict(rule.criteria),
            "source": f"{rule.reason} {rule.source}".strip(),
        }
        for rule in found.rules
    ]
    reply["marks"] = _marks(model.card)
    if found.excluded:
        raise InputError(" ".join(found.excluded))
    pinned = None
    if request.pinned is not None:
        pinned, reply["pinnedEntries"] = _pinned(model, request.pinned, minute)
    reply["outcomes"] = [_outcome(outcome, found, pinned, model.card) for outcome in OUTCOMES]
    reply["drivers"] = [_driver(driver) for driver in found.drivers[:_SHOWN_DRIVERS]]
    reply["similar"] = peers_sentence(found.similar, minute) if found.similar else ""


def _marks(card: Card) -> dict[str, str]:
    """By field: what stands beside its label."""
    used = card.encoding.predictors
    marks = {field.name: "not used" for field in schema.PREDICTORS if field.name not in used}
    marks |= dict.fromkeys(basis.assumed_predictors(card), "assumed")
    return marks | ({"witnessed": "few real counts"} if card.fitted_to else {})


def _pinned(model: "Model", entries: dict[str, str], minute: int) -> tuple[Assessment | None, str]:
    """The pinned scenario's odds, if it has any, and what to say of it."""
    try:
        patient = patient_from(entries, "No curve", labels=True)
    except InputError as error:
        return None, str(error)
    found = assess(model, patient, minute)
    named = "; ".join(describe(patient, name) for name in patient.entered()) or "a blank form"
    return (None, f"{named}. {' '.join(found.excluded)}") if found.excluded else (found, named)


def _outcome(outcome: Outcome, found: Assessment, pinned: Assessment | None, card: Card) -> Odds:
    minute, reliable = found.minute, found.reliable[outcome]
    chance, low, high = found.curves(outcome)
    average = found.registry_average[outcome][minute]
    rests_on, counted = found.basis[outcome], bool(card.fitted_to) and outcome == "survival"
    whose = "Assumed average" if rests_on.kind == "assumed" else "Registry average"
    return {
        "title": OUTCOMES[outcome],
        "shortTitle": SHORT_OUTCOMES[outcome],
        "texts": {
            "frequency": frequency(chance[minute]),
            "band": frequency_range(low[minute], high[minute]),
            "average": DASH if average is None else frequency(average),
            "averageLabel": f"{whose} before calibration" if card.adaptation else whose,
            "basis": f"{rests_on.text} {rests_on.detail}".strip(),
            "shortBasis": rests_on.text,
            "pinned": frequency(pinned.curves(outcome)[0][minute]) if pinned else "",
            "flag": "" if reliable[minute] else "unreliable",
        },
        "figure": {
            "data": [],
            "moving": _traces(outcome, found, pinned, top := _top(outcome, found, pinned)),
            "layout": by_minute(
                axis("In 1,000", range=[0, top]), reliable, counted or card.simulated
            ),
            "config": {"staticPlot": True},
        },
    }


def _top(outcome: Outcome, found: Assessment, pinned: Assessment | None) -> int:
    _, _, high = found.curves(outcome)
    average = [rate or 0 for rate in found.registry_average[outcome][:1]]
    shown = [*high[: max(sum(found.reliable[outcome]), 1)], *average, *found.curves(outcome)[0]]
    highest = 1000 * max([*shown, *(pinned.curves(outcome)[0] if pinned else [])])
    return int(_AXIS_TOPS[np.searchsorted(_AXIS_TOPS, highest)])


def _traces(
    outcome: Outcome, found: Assessment, pinned: Assessment | None, top: int
) -> list[Message]:
    minute, reliable = found.minute, found.reliable[outcome]
    chance, low, high = 1000 * np.array(found.curves(outcome))
    average = 1000 * np.array(found.registry_average[outcome], float)
    traces = [
        band(MINUTES, low, high, ACCENT, 0.18),
        line(MINUTES, average, NEUTRAL, 1.5, DASHED),
        line([minute, minute], [0, top], faded(NEUTRAL, 0.9), 1.5),
    ]
    curves = {SECOND: 1000 * np.array(pinned.curves(outcome)[0])} if pinned else {}
    for colour, curve in (curves | {ACCENT: chance}).items():
        traces += [
            *flagged_line(MINUTES, curve, reliable, colour),
            dot(minute, curve[minute], colour),
        ]
    return traces


def _driver(driver: Driver) -> Effect:
    ratio = driver.odds_ratio["survival"]
    effect: Literal["raises", "lowers", "same"] = (
        "raises" if ratio >= _LEAST_RATIO else "lowers" if ratio <= 1 / _LEAST_RATIO else "same"
    )
    return {
        "entry": driver.entry,
        "direction": effect,
        "ratio": "no change" if effect == "same" else f"{effect} ×{ratio:.2g}",
        "length": min(abs(np.log(ratio)) / np.log(_FULL_BAR_RATIO), 1),
    }
