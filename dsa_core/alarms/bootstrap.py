"""95% percentile intervals, from resampling patients with all of their stays."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from dsa_core.alarms.counts import Counts, Unit, defined
from dsa_core.timeline import Floats

RESAMPLES = 1000
# A figure that is undefined in more of the resamples than this gets no interval.
_MOST_UNDEFINED = 0.025


def estimates(
    tallies: Sequence[Counts], patients: np.ndarray, unit: Unit, seed: int = 0
) -> list[dict[str, Any]]:
    """The figures of several policies on the same stays, whose `patients` are given.

    Each has its `intervals`. Those after the first also have the `difference` of the first from
    them, with intervals that are paired: every policy is judged on the same resamples.
    """
    drawn = [tally.rates(unit) for tally in _resample(tallies, patients, seed)]
    first = tallies[0].total().rates(unit)
    results: list[dict[str, Any]] = []
    for tally, rates in zip(tallies, drawn, strict=True):
        result: dict[str, Any] = tally.figures(unit)
        result["intervals"] = {name: _interval(values) for name, values in rates.items()}
        if results:
            own = tally.total().rates(unit)
            with np.errstate(invalid="ignore"):
                result["difference"] = {name: defined(first[name] - own[name]) for name in own} | {
                    "intervals": {name: _interval(drawn[0][name] - rates[name]) for name in own}
                }
        results.append(result)
    return results


def _resample(tallies: Sequence[Counts], patients: np.ndarray, seed: int) -> list[Counts]:
    _, patient = np.unique(patients, return_inverse=True)
    by_patient = np.array([np.bincount(patient, counts) for tally in tallies for counts in tally])
    rng, size = np.random.default_rng(seed), by_patient.shape[1]
    totals = [
        by_patient @ np.bincount(rng.integers(size, size=size), minlength=size).astype(float)
        for _ in range(RESAMPLES)
    ]
    return [Counts(*rows) for rows in np.split(np.transpose(totals), len(tallies))]


def _interval(values: Floats) -> list[float] | None:
    finite = np.isfinite(values)
    if 1 - finite.mean() > _MOST_UNDEFINED:
        return None
    return np.quantile(values[finite], [0.025, 0.975]).tolist()
