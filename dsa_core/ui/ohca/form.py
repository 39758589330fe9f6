"""The entry form's answer to each tap: the fields once, and then the odds for the entries."""

import numpy as np

from dsa_core.ohca import schema
from dsa_core.ohca.assessment import assess
from dsa_core.ohca.findings import Assessment, Driver
from dsa_core.ohca.reading import patient_from
from dsa_core.ohca.schema import MINUTES, OUTCOMES, Choice, Field, Outcome
from dsa_core.ohca.store import MODELS
from dsa_core.ohca.wording import frequency, frequency_range, peers_sentence
from dsa_core.support.errors import InputError
from dsa_core.support.numerals import DASH
from dsa_core.ui.live import Message
from dsa_core.ui.ohca.stored import model_named, remembered
from dsa_core.ui.ohca.traces import by_minute, flagged_line
from dsa_core.ui.style import ACCENT, NEUTRAL, SECOND, axis, faded
from dsa_core.ui.traces import DASHED, band, dot, line

VIEW = "arrest"
_GROUPS = {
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


def answer(request: Message | None) -> Message:
    state: Message = {"entries": {}, "pinned": None, "minute": 0} | remembered(VIEW, request)
    reply: Message = {"state": state, "models": list(MODELS.known())}
    reply["titles"] = list(OUTCOMES.items())
    reply["groups"] = [
        {"name": name, "title": title, "fields": [_control(field) for field in fields]}
        for name, (title, fields) in _GROUPS.items()
    ]
    try:
        return reply | _odds(state)
    except InputError as error:
        return reply | {"refusal": str(error)}


def _control(field: Field) -> Message:
    control: Message = {"name": field.name, "label": field.label}
    if isinstance(field, Choice):
        return control | {"options": [[level, label] for level, (label, _) in field.known.items()]}
    options = [[value, str(value)] for value in field.presets]
    return control | {"options": options, "unit": field.unit}


def _odds(state: Message) -> Message:
    model, minute = model_named(state["model"]), int(np.clip(state["minute"], 0, MINUTES[-1]))
    found = assess(model, patient_from(state["entries"], "Check the form"), minute)
    reply: Message = {
        "alerts": [*found.contradictions, *found.cautions],
        "source": found.notes[0]
        if found.simulated
        else f"This model learned from {model.card.registry}.",
        "notes": found.notes[found.simulated :],
        "rules": [rule.model_dump() for rule in found.rules],
        "unused": [
            f.name for f in schema.PREDICTORS if f.name not in model.card.encoding.predictors
        ],
    }
    if not found.similar:
        return reply | {"refusal": " ".join(found.excluded)}
    pinned = None
    if state["pinned"] is not None:
        pinned = assess(model, patient_from(state["pinned"], "The pinned scenario"), minute)
        reply["pinnedEntries"] = (
            "; ".join(driver.entry for driver in pinned.drivers) or "a blank form"
        )
        pinned = pinned if pinned.similar else None
    return reply | {
        "outcomes": {outcome: _outcome(outcome, found, pinned) for outcome in OUTCOMES},
        "drivers": [_driver(driver) for driver in found.drivers[:_SHOWN_DRIVERS]],
        "similar": peers_sentence(found.similar, minute, found.simulated),
        "matchedOn": "; ".join(found.similar.matched_on),
    }


def _outcome(outcome: Outcome, found: Assessment, pinned: Assessment | None) -> Message:
    minute, reliable = found.minute, found.reliable[outcome]
    chance, low, high = found.curves(outcome)
    average = found.registry_average[outcome]
    average_now = average[minute]
    return {
        "frequency": frequency(chance[minute]),
        "band": frequency_range(low[minute], high[minute]),
        "average": DASH if average_now is None else frequency(average_now),
        "pinned": pinned and frequency(pinned.curves(outcome)[0][minute]),
        "flag": "" if reliable[minute] else "unreliable",
        "figure": {
            "data": [],
            "moving": _traces(outcome, found, pinned, top := _top(outcome, found, pinned)),
            "layout": by_minute(axis("In 1,000", range=[0, top]), reliable, found.simulated),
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


def _driver(driver: Driver) -> Message:
    ratio = driver.odds_ratio["survival"]
    effect = (
        "raises" if ratio >= _LEAST_RATIO else "lowers" if ratio <= 1 / _LEAST_RATIO else "same"
    )
    return {
        "entry": driver.entry,
        "effect": effect,
        "ratio": "no change" if effect == "same" else f"{effect} ×{ratio:.2g}",
        "length": min(abs(np.log(ratio)) / np.log(_FULL_BAR_RATIO), 1),
    }
