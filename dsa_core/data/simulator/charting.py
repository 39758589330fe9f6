"""The chart of a hidden course: noisy vitals, and labs that are drawn more often under strain."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from dsa_core.data.simulator.course import Course, drift
from dsa_core.data.values import Column
from dsa_core.data.variables import VARIABLES
from dsa_core.timeline import Flags, Floats


class Sign(NamedTuple):
    """A measurement: its level in health, and what full strain on each system adds."""

    healthy: float
    circulation: float
    breathing: float
    # Standard deviations: between patients, and over time within one.
    between: float
    within: float
    every_hours: float
    decimals: int = 0


# Signs with the same interval are drawn together, as a blood gas or a panel is.
_SIGNS = {
    "heart_rate": Sign(76, 30, 14, 10, 6, 0),
    "map": Sign(86, -23, 0, 7, 5.5, 0),
    "resp_rate": Sign(15, 4, 13, 2.5, 2.5, 0),
    "spo2": Sign(98, -1, -8, 1.1, 1.3, 0),
    "temperature": Sign(36.9, 0.5, 0.5, 0.35, 0.3, 2, 1),
    "gcs": Sign(15.3, -2, -3.5, 0.8, 0.6, 3),
    "urine": Sign(110, -85, 0, 25, 30, 2),
    "lactate": Sign(0.9, 1.9, 0.2, 0.25, 0.25, 6, 1),
    "ph": Sign(7.42, -0.08, -0.08, 0.02, 0.02, 6, 2),
    "paco2": Sign(39, -3, 14, 3.5, 3, 6),
    "pao2": Sign(100, 0, -38, 12, 11, 6),
    "creatinine": Sign(0.9, 0.7, 0, 0.3, 0.08, 18, 1),
    "wbc": Sign(9, 4, 3, 2.8, 1, 18, 1),
    "haemoglobin": Sign(11.3, -1.2, 0, 1.6, 0.4, 18, 1),
    "platelets": Sign(225, -60, 0, 60, 14, 18),
}
# The share of a monitor's values that are lost, as when a lead comes off.
_DROPPED = 0.03


def chart(course: Course, rng: np.random.Generator) -> dict[str, Column]:
    timeline, stays = course.timeline, course.timeline.stays
    in_shock, ventilated = (
        replace(timeline, events=events).in_event for events in (course.shock, course.ventilation)
    )
    # A ventilator takes over most of the work of breathing.
    breathing = np.where(ventilated, 0.35 * course.breathing, course.breathing)
    drawn = {
        hours: _drawn(course, hours, rng)
        for hours in sorted({sign.every_hours for sign in _SIGNS.values()})
    }

    true: dict[str, Floats] = {}
    for name, sign in _SIGNS.items():
        own = timeline.by_step(rng.standard_normal(stays, np.float32))
        noise = 0.8 * drift(
            timeline.steps, 1.5, timeline.step_hours, rng
        ) + 0.6 * rng.standard_normal(timeline.steps, np.float32)
        strain = sign.circulation * course.circulation + sign.breathing * breathing
        true[name] = sign.healthy + strain + sign.between * own + sign.within * noise
    true["gcs"] -= 6 * ventilated
    # The record agrees with the definition: in shock, lactate is raised and a low pressure is
    # either seen or treated; outside it, lactate stays under the limit while that is so.
    vasopressor = in_shock & (timeline.steps_since(~in_shock) * timeline.step_hours > 0.5)
    true["map"] = np.where(
        vasopressor, true["map"] + 8, np.where(in_shock, np.minimum(true["map"], 65), true["map"])
    )
    true["lactate"] = np.where(
        in_shock,
        np.maximum(true["lactate"], 2),
        np.where(true["map"] < 65.5, np.minimum(true["lactate"], 1.9), true["lactate"]),
    ).clip(min=0.4)

    values = {
        name: _recorded(name, true.pop(name).round(sign.decimals), drawn[sign.every_hours])
        for name, sign in _SIGNS.items()
    }
    arrival = timeline.hours() == 0
    age = (64 + 7 * course.frailty + 12 * rng.standard_normal(stays)).clip(18, 95).round()
    return values | {
        "vasopressor": vasopressor.astype(np.float32),
        "ventilated": ventilated.astype(np.float32),
        "age": _recorded("age", timeline.by_step(age), arrival),
        "male": _recorded("male", timeline.by_step(rng.random(stays) < 0.6), arrival),
    }


def _drawn(course: Course, every_hours: float, rng: np.random.Generator) -> Flags:
    """When a measurement is taken: often on arrival, and more often the worse the patient is."""
    timeline = course.timeline
    chance = rng.random(timeline.steps, np.float32)
    if not every_hours:
        return chance > _DROPPED
    concern = 0.7 + 3 * np.maximum(course.circulation, course.breathing).clip(min=0) ** 2
    rate = concern / every_hours + (timeline.hours() < 1)
    return chance < -np.expm1(-rate * timeline.step_hours)


def _recorded(name: str, value: np.ndarray, when: Flags) -> Column:
    variable = VARIABLES[name]
    return np.where(
        when, np.clip(value.astype(np.float32), variable.low, variable.high), np.float32(np.nan)
    )
