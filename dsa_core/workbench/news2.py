"""The National Early Warning Score 2 (Royal College of Physicians, 2017)."""

from typing import NamedTuple

import numpy as np

from dsa_core.data.cohort import Cohort
from dsa_core.timeline import Floats, whole_steps

# An observation counts until the next one, for at most the longest interval that NEWS2 allows.
HOLD_HOURS = 12


class _Part(NamedTuple):
    label: str
    # The chart's precision, the top of each band but the last, and the points for each band.
    decimals: int
    tops: tuple[float, ...]
    points: tuple[int, ...]


_PARTS = {
    "resp_rate": _Part("respiratory rate", 0, (8, 11, 20, 24), (3, 1, 0, 2, 3)),
    "spo2": _Part("SpO₂", 0, (91, 93, 95), (3, 2, 1, 0)),
    "fio2": _Part("air or oxygen", 2, (0.21,), (0, 2)),
    "sbp": _Part("systolic pressure", 0, (90, 100, 110, 219), (3, 2, 1, 0, 3)),
    "heart_rate": _Part("pulse", 0, (40, 50, 90, 110, 130), (3, 1, 0, 1, 2, 3)),
    "gcs": _Part("consciousness", 0, (14,), (3, 0)),
    "temperature": _Part("temperature", 1, (35, 36, 38, 39), (3, 1, 0, 1, 2)),
}
_STAND_INS = {
    "fio2": "FiO₂ above 0.21 stands for oxygen",
    "gcs": "GCS below 15 stands for not alert",
}
_SCALE_1 = "SpO₂ is on scale 1, since the data does not say who has hypercapnic failure."


def news2(cohort: Cohort) -> Floats:
    """By step: the total on SpO₂ scale 1. A part with no recent value scores 0."""
    timeline = cohort.timeline
    total, hold = np.zeros(timeline.steps), whole_steps(HOLD_HOURS, timeline.step_hours)
    for name in usable_parts(cohort):
        part = _PARTS[name]
        latest, age = timeline.latest(cohort.values[name])
        # Half a unit of the chart's precision, less what storing in 32 bits may have taken.
        edges = np.add(part.tops, 0.499 / 10**part.decimals)
        total += np.where(age <= hold, np.take(part.points, np.searchsorted(edges, latest)), 0)
    return total


def usable_parts(cohort: Cohort) -> list[str]:
    """A variable that would give the event away is kept from NEWS2, as it is from the model."""
    present = () if cohort.description.scaled else cohort.values
    return [name for name in _PARTS if name in present and name not in cohort.task.hidden_inputs]


def shortcomings(cohort: Cohort) -> str:
    used, hidden = usable_parts(cohort), cohort.task.hidden_inputs
    lacking = [p.label for name, p in _PARTS.items() if name not in (*used, *hidden)]
    withheld = [p.label for name, p in _PARTS.items() if name in hidden]
    stand_ins = [text for name, text in _STAND_INS.items() if name in used]
    notes = [
        f"The data lacks {', '.join(lacking)}, scored as 0." if lacking else "",
        f"Withheld, as from the model: {', '.join(withheld)}." if withheld else "",
        f"{'; '.join(stand_ins)}." if stand_ins else "",
        _SCALE_1 if "spo2" in used else "",
    ]
    return " ".join(filter(None, notes))
