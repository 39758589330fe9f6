"""Each task's patient mix, set so that its prevalences are those of the DSA paper's Table 4."""

from typing import Literal, NamedTuple

Outcome = Literal["shock", "ventilation", "death"]


class Crises(NamedTuple):
    """How often and when one organ system fails. Hours are medians."""

    # The share of patients with a crisis, and the chance that another follows each one.
    share: float
    again: float
    # The share of first crises that come soon after arrival, and how soon.
    early: float
    early_hours: float
    gap_hours: float
    lasting_hours: float
    # The share of patients who arrive close to a crisis, and recover.
    close_calls: float


class Ward(NamedTuple):
    event: Outcome
    # A stay's median length before crises prolong it, and the deviation of its logarithm.
    stay_hours: float
    stay_spread: float
    shock: Crises
    breathing: Crises
    deaths: float = 0


_SHOCK = Crises(
    share=0.256,
    again=0.47,
    early=0.78,
    early_hours=1.1,
    gap_hours=1.9,
    lasting_hours=2.5,
    close_calls=0.05,
)
_BREATHING = Crises(
    share=0.565,
    again=0.33,
    early=0.9,
    early_hours=0.35,
    gap_hours=2.2,
    lasting_hours=7,
    close_calls=0.6,
)

WARDS = {
    "circulatory-5min": Ward("shock", 25, 0.8, _SHOCK, _BREATHING._replace(share=0.3)),
    "ventilation-5min": Ward("ventilation", 22, 0.8, _SHOCK, _BREATHING),
    "decompensation": Ward(
        "death", 52, 1.1, _SHOCK._replace(share=0.15), _BREATHING._replace(share=0.3), deaths=0.083
    ),
}
