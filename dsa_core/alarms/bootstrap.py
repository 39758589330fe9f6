"""95% percentile intervals, from resampling patients with all of their stays."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from dsa_core.alarms.counts import Counts, Unit, defined
from dsa_core.support.compiling import kernel
from dsa_core.support.parallel import in_parts
from dsa_core.timeline import Flags, Floats, Ints

RESAMPLES = 1000
_TAIL = 0.025
# By share: the count under it.
_SHARES = {"event_recall": "events", "alarm_precision": "alarms", "share_of_stays_alarmed": "stays"}

# By metric: its value on the stays as they are, and then on each resample.
Draws = Mapping[str, Floats]


@dataclass(frozen=True, eq=False)
class Resamples:
    """Seeded draws of patients. Whatever is judged on the same ones can be compared in pairs."""

    # By patient: 1, for the stays as they are, and then how often each resample drew them.
    weights: NDArray[np.uint8]
    # By stay: its patient's row.
    patient: Ints

    @classmethod
    def of(cls, patients: np.ndarray, seed: int = 0) -> Self:
        """`patients` names each stay's patient."""
        distinct, patient = np.unique(patients, return_inverse=True)
        rng, size = np.random.default_rng(seed), len(distinct)
        drawn = np.ones((1 + RESAMPLES, size), np.uint8)
        for row in drawn[1:]:
            row[:] = np.bincount(rng.integers(size, size=size), minlength=size)
        return cls(np.ascontiguousarray(drawn.T), patient)

    def select(self, stays: Flags | Ints) -> "Resamples":
        return Resamples(self.weights, self.patient[stays])

    def totals(self, by_stay: Sequence[np.ndarray] | np.ndarray) -> Floats:
        """For each of several amounts by stay: its total as it is, and then in each resample."""
        amounts, total = np.array(by_stay, float), np.empty((len(by_stay), 1 + RESAMPLES))
        given = amounts, self.patient, self.weights, total
        in_parts(partial(_add_up, *given), 1 + RESAMPLES, 200 * amounts.size, parts_a_core=1)
        return total

    def rates(self, counts: Counts, unit: Unit) -> Draws:
        return Counts(counts.step_hours, *self.totals(counts.arrays())).rates(unit)


def estimates(
    policies: Sequence[Counts], patients: Resamples | np.ndarray, unit: Unit, seed: int = 0
) -> list[dict[str, Any]]:
    """The metrics of several policies on the same stays, each with its `intervals`.

    Those after the first also have the `difference` of the first from them. Its intervals are
    paired, since every policy is judged on the same resamples.

    Args:
        policies: Each policy's counts by stay.
        patients: By stay, its patient. Or resamples of them that are already drawn.
        unit: The ward whose workload is reported.
        seed: Of the resamples.
    """
    resamples = patients if isinstance(patients, Resamples) else Resamples.of(patients, seed)
    drawn = [resamples.rates(counts, unit) for counts in policies]
    return [
        counted(counts, rates, resamples, unit)
        | ({"difference": summarised(difference(drawn[0], rates))} if number else {})
        for number, (counts, rates) in enumerate(zip(policies, drawn, strict=True))
    ]


def counted(counts: Counts, draws: Draws, resamples: Resamples, unit: Unit) -> dict[str, Any]:
    """A policy's totals, with the `draws` of its rates and of any other metrics `summarised`."""
    intervals = {
        name: _widened(interval_of(values), name, counts, resamples.patient)
        for name, values in draws.items()
    }
    values = {name: defined(each[0]) for name, each in draws.items()}
    return counts.summary(unit) | values | {"intervals": intervals}


def summarised(draws: Draws) -> dict[str, Any]:
    """Each metric's value, or None if it is undefined, and under `intervals` its interval."""
    intervals = {name: interval_of(values) for name, values in draws.items()}
    return {name: defined(values[0]) for name, values in draws.items()} | {"intervals": intervals}


def difference(first: Draws, second: Draws) -> Draws:
    with np.errstate(invalid="ignore"):
        return {name: first[name] - second[name] for name in second if name in first}


def interval_of(draws: Floats) -> list[float] | None:
    """None if the metric is undefined in too many resamples."""
    finite = np.sort(draws[1:][np.isfinite(draws[1:])])
    if len(finite) < (1 - _TAIL) * (len(draws) - 1):
        return None
    places = np.array([_TAIL, 1 - _TAIL]) * (len(finite) - 1)
    return np.interp(places, np.arange(len(finite)), finite).tolist()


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


@kernel(fastmath={"contract"})
def _add_up(
    amounts: Floats, patient: Ints, weights: NDArray[np.uint8], total: Floats, start: int, stop: int
) -> None:
    """Fill in the draws from `start` to `stop`. Most counts of a stay are 0, and are skipped."""
    sums, weight = np.zeros((len(amounts), stop - start)), np.empty(stop - start)
    for stay in range(len(patient)):
        drawn = weights[patient[stay], start:]
        for i in range(len(weight)):
            weight[i] = drawn[i]
        for k in range(len(amounts)):
            amount, row = amounts[k, stay], sums[k]
            if amount != 0:
                for i in range(len(weight)):
                    row[i] += amount * weight[i]
    for k in range(len(sums)):
        for i in range(len(weight)):
            total[k, start + i] = sums[k, i]
