from dataclasses import replace

import numpy as np
import pytest

from dsa_core import Forecast
from dsa_core.alarms.utility import best_threshold, utility
from dsa_core.timeline import Events, Timeline


def raw_utility(label, alarm):
    """One stay, row by row, as the challenge's paper defines it from `SepsisLabel`."""
    if not label.any():
        return -0.05 * alarm.sum()
    onset, total = label.argmax() + 6, 0.0
    for hour, alarmed in enumerate(alarm[: onset + 4]):
        late = hour - onset
        if alarmed:
            total += max((late + 12) / 6, -0.05) if late <= -6 else (3 - late) / 9
        elif late > -6:
            total -= 2 * (late + 6) / 9
    return total


@pytest.fixture(scope="module")
def stays():
    rng = np.random.default_rng(0)
    lengths = rng.integers(3, 40, 200)
    turns = np.where(rng.random(200) < 0.4, rng.integers(0, lengths), 99)
    labels = [np.arange(length) >= turn for length, turn in zip(lengths, turns, strict=True)]
    septic = np.flatnonzero(turns < 99)
    onset = np.where(turns == 0, 0, turns + 6)[septic]
    assert (onset == 0).any()
    timeline = replace(
        Timeline.plain(lengths, 1), events=Events.merged(septic, onset, lengths[septic])
    )
    risk = rng.random(lengths.sum()) + 0.6 * np.concatenate(labels)
    return labels, Forecast(risk[None], timeline, 12)


@pytest.mark.parametrize("threshold", [0, 0.5, 0.9, 2])
def test_utility_is_the_challenges(stays, threshold):
    labels, forecast = stays
    alarms = np.split(forecast.risk[0] >= threshold, forecast.timeline.starts[1:])
    best = [label.any() & (np.arange(len(label)) >= label.argmax() - 6) for label in labels]
    never = [np.zeros_like(label) for label in labels]
    observed, most, least = (sum(map(raw_utility, labels, each)) for each in (alarms, best, never))
    assert utility(forecast, threshold) == pytest.approx((observed - least) / (most - least))


def test_the_chosen_threshold_is_nearly_the_best(stays):
    _, forecast = stays
    best = max(utility(forecast, threshold) for threshold in np.linspace(0, 1.6, 200))
    assert utility(forecast, best_threshold(forecast)) > best - 0.01
