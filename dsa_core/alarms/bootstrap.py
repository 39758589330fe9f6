"""95% percentile intervals, from resampling patients with all of their stays."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from dsa_core.alarms.counts import Counts, Unit, defined
from dsa_core.timeline import Floats

RESAMPLES = 1000
_TAIL = 0.025
# By share: the count under it.
_SHARES = {"event_recall": "events", "alarm_precision": "alarms", "share_of_stays_alarmed": "stays"}


def estimates(
    policies: Sequence[Counts], patients: np.ndarray, unit: Unit, seed: int = 0
) -> list[dict[str, Any]]:
    """The metrics of several policies on the same stays, each with its `intervals`.

    Those after the first also have the `difference` of the first from them. Its intervals are
    paired, since every policy is judged on the same resamples.

    Args:
        policies: Each policy's counts by stay.
        patients: By stay, its patient.
        unit: The ward whose workload is reported.
        seed: Of the resamples.
    """
    drawn = [counts.rates(unit) for counts in _resample(policies, patients, seed)]
    first = policies[0].total().rates(unit)
    results: list[dict[str, Any]] = []
    for counts, rates in zip(policies, drawn, strict=True):
        result = counts.summary(unit)
        result["intervals"] = {
            name: _widened(_interval(values), name, counts, patients)
            for name, values in rates.items()
        }
        if results:
            own = counts.total().rates(unit)
            with np.errstate(invalid="ignore"):
                result["difference"] = {name: defined(first[name] - own[name]) for name in own} | {
                    "intervals": {name: _interval(drawn[0][name] - rates[name]) for name in own}
                }
        results.append(result)
    return results


def _resample(policies: Sequence[Counts], patients: np.ndarray, seed: int) -> list[Counts]:
    _, patient = np.unique(patients, return_inverse=True)
    by_patient = np.array([np.bincount(patient, c) for counts in policies for c in counts.arrays()])
    rng, size = np.random.default_rng(seed), by_patient.shape[1]
    totals = [
        by_patient @ np.bincount(rng.integers(size, size=size), minlength=size).astype(float)
        for _ in range(RESAMPLES)
    ]
    parts = np.split(np.transpose(totals), len(policies))
    return [Counts(policies[0].step_hours, *rows) for rows in parts]


def _interval(values: Floats) -> list[float] | None:
    finite = np.isfinite(values)
    if 1 - finite.mean() > _TAIL:
        return None
    return np.quantile(values[finite], [_TAIL, 1 - _TAIL]).tolist()


def _widened(
    interval: list[float] | None, name: str, counts: Counts, patients: np.ndarray
) -> list[float] | None:
    """Resamples that all agree do not show certainty.

    A share of all or of none gets the exact binomial bound (Clopper and Pearson), with each patient
    behind it as one trial. Any other metric then gets no interval.
    """
    if not interval or interval[0] < interval[1]:
        return interval
    if name not in _SHARES or interval[0] not in (0, 1):
        return None
    bound = _TAIL ** (1 / len(np.unique(patients[getattr(counts, _SHARES[name]) > 0])))
    return [bound, 1.0] if interval[0] else [0.0, 1 - bound]
