"""The hidden course of each stay: how close circulation and breathing are to failing."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.signal import lfilter

from dsa_core.data.simulator.wards import Crises, Outcome, Ward
from dsa_core.timeline import Events, Floats, Ints, Timeline, ranges

MOST_STEPS = 2016
_SHORTEST_HOURS = 6
_MOST_CRISES = 8
# Episodes of shock merge across this long without it.
_SHORTEST_GAP_HOURS = 0.5
# Of all deteriorations, the share that take minutes and not hours.
_SUDDEN = 0.25
# Deteriorations that recover short of failing, per patient-day.
_SCARES_A_DAY = 0.35


class Spells(NamedTuple):
    """Deteriorations: a rise to `peak` at the row `onset`, held until `stop`, then recovery."""

    stay: Ints
    onset: Ints
    stop: Ints
    peak: Floats


@dataclass(frozen=True)
class Course:
    timeline: Timeline
    # By stay: a standard normal, higher for those who will do badly.
    frailty: Floats
    # By step: about 0 when well, and 1 at the point of failing.
    circulation: Floats
    breathing: Floats
    shock: Events
    ventilation: Events
    death: Events

    def events(self, outcome: Outcome) -> Events:
        return getattr(self, outcome)


def drift(steps: int, hours: float, step_hours: float, rng: np.random.Generator) -> Floats:
    """Standard normal noise that forgets its past over about `hours`."""
    keep = np.exp(-step_hours / hours)
    noise = rng.standard_normal(steps, np.float32)
    return lfilter(*np.array([[np.sqrt(1 - keep**2), 0], [1, -keep]], np.float32), noise)


def simulate_course(ward: Ward, step_hours: float, stays: int, rng: np.random.Generator) -> Course:
    frailty = rng.standard_normal(stays)
    hours = np.maximum(
        ward.stay_hours * np.exp(0.25 * frailty + rng.normal(0, ward.stay_spread, stays)),
        _SHORTEST_HOURS,
    )
    lengths = np.minimum(np.ceil(hours / step_hours).astype(np.int64), MOST_STEPS)
    shock, ventilation = (
        _crises(mix, frailty, lengths, step_hours, rng) for mix in (ward.shock, ward.breathing)
    )
    # Nobody is discharged in a crisis, or straight after one.
    for stay, _, stop in (shock, ventilation):
        np.maximum.at(lengths, stay, stop + _steps(6, step_hours, len(stay), rng))
    timeline = Timeline.plain(np.minimum(lengths, MOST_STEPS), step_hours)

    dying = _frailest(ward.deaths, frailty, rng)
    death = Events(dying, timeline.lengths[dying], timeline.lengths[dying] + 1)
    circulation, breathing = (
        _strain(timeline, frailty, shock, ward.shock, rng),
        _strain(timeline, frailty, ventilation, ward.breathing, rng),
    )
    # The last decline takes a day or so, and fails both systems in differing measure.
    decline = _rises(timeline, Spells(*death, rng.uniform(0.5, 1.6, len(dying))), 30, rng)
    share = timeline.by_step(rng.uniform(0.2, 1, stays).astype(np.float32))
    circulation, breathing = circulation + share * decline, breathing + (1.2 - share) * decline
    return Course(timeline, frailty, circulation, breathing, shock, ventilation, death)


def _steps(median_hours: float, step_hours: float, count: int, rng: np.random.Generator) -> Ints:
    return np.ceil(median_hours * rng.lognormal(0, 0.7, count) / step_hours).astype(np.int64)


def _frailest(share: float, frailty: Floats, rng: np.random.Generator) -> Ints:
    """A share of the stays, in which the frail are over-represented."""
    ranked = np.argsort(-frailty - rng.standard_normal(len(frailty)))
    return np.sort(ranked[: round(share * len(frailty))])


def _crises(
    mix: Crises, frailty: Floats, lengths: Ints, step_hours: float, rng: np.random.Generator
) -> Events:
    stay, found = _frailest(mix.share, frailty, rng), []
    early = _steps(mix.early_hours, step_hours, len(stay), rng)
    onset = np.where(rng.random(len(stay)) < mix.early, early, rng.integers(1, lengths[stay]))
    for _ in range(_MOST_CRISES):
        stop = onset + _steps(mix.lasting_hours, step_hours, len(stay), rng)
        found.append(np.array([stay, onset, np.minimum(stop, MOST_STEPS)])[:, onset < MOST_STEPS])
        gap = _steps(mix.gap_hours, step_hours, len(stay), rng) + int(
            _SHORTEST_GAP_HOURS / step_hours
        )
        again = rng.random(len(stay)) < mix.again
        stay, onset = stay[again], (stop + gap)[again]
    return Events.merged(*np.hstack(found))


def _strain(
    timeline: Timeline, frailty: Floats, crises: Events, mix: Crises, rng: np.random.Generator
) -> Floats:
    """By step: one organ system's strain, from a drifting baseline, crises and near misses."""
    days = timeline.lengths * timeline.step_hours / 24
    stay = np.repeat(
        np.arange(timeline.stays), rng.poisson(_SCARES_A_DAY * days * np.exp(0.4 * frailty))
    )
    onset = rng.integers(0, timeline.lengths[stay])
    scares = Spells(stay, onset, onset + 1, rng.uniform(0.3, 0.95, len(stay)))
    stay = np.flatnonzero(rng.random(timeline.stays) < mix.close_calls)
    onset = _steps(mix.early_hours, timeline.step_hours, len(stay), rng)
    close_calls = Spells(stay, onset, onset + 1, rng.uniform(0.7, 1, len(stay)))
    failing = Spells(*crises, np.ones(len(crises.stay)))
    rise = np.max(
        [_rises(timeline, each, 5, rng) for each in (scares, close_calls, failing)], axis=0
    )
    level = timeline.by_step((0.12 + 0.08 * frailty).astype(np.float32))
    return rise + (1 - rise) * (level + 0.1 * drift(timeline.steps, 6, timeline.step_hours, rng))


def _rises(
    timeline: Timeline, spells: Spells, slow_hours: float, rng: np.random.Generator
) -> Floats:
    """By step: the strain that the spells cause. Where they overlap, the highest counts."""
    stay, onset, stop, peak = spells
    count, step = len(stay), timeline.step_hours
    rising = np.where(
        rng.random(count) < _SUDDEN,
        _steps(slow_hours / 15, step, count, rng),
        _steps(slow_hours, step, count, rng),
    )
    falling = _steps(2, step, count, rng)
    begin, end = timeline.step_of(stay, onset - rising), timeline.step_of(stay, stop + falling)
    steps, spell = ranges(begin, end - begin), np.repeat(np.arange(count), end - begin)
    row = steps - timeline.starts[stay][spell]
    away = np.maximum(
        (onset[spell] - row) / rising[spell], (row + 1 - stop[spell]) / falling[spell]
    )
    course = np.zeros(timeline.steps, np.float32)
    np.maximum.at(course, steps, (peak[spell] * (1 - away.clip(0, 1)) ** 1.5).astype(np.float32))
    return course
