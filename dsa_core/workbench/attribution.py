"""Which measurements drove the model's output at one moment: Shapley values, by sampling.

The players are the variables measured so far. One that is left out keeps the times of its tests,
and every result becomes the median of the model's training stays. Orders are drawn in opposite
pairs. The method needs nothing but predictions, so it is the same for networks and trees.
"""

from dataclasses import replace
from typing import Any

import numpy as np

from dsa_core.curves import risk_of
from dsa_core.data.cohort import Cohort
from dsa_core.data.variables import variable_named
from dsa_core.support.errors import InputError
from dsa_core.timeline import Flags, Floats, Timeline
from dsa_core.workbench.review import Review

METHOD = (
    "Shapley values, against the same tests with typical results. They explain the model, "
    "not the patient's illness."
)
# Pairs of orders are as many as fit into this many steps for the model, within these bounds.
_STEPS, _LEAST_PAIRS, _MOST_PAIRS = 40_000, 2, 16


def drivers(
    review: Review, stay_id: str, hours: float, pairs: int | None = None, seed: int = 0
) -> dict[str, Any]:
    """Each measurement's `contribution`. With `typical` they add up to the model's `output`.

    Args:
        review: The model and the stays.
        stay_id: The stay to explain.
        hours: The moment, since ICU admission.
        pairs: How many pairs of orders to sample. By default 2 to 16, fewer for long stays.
        seed: Of those orders.
    """
    if review.cohort.description.scaled:
        raise InputError("Drivers do not apply: this cohort holds scaled features, with no units.")
    if review.model.predictor.scale:
        raise InputError("Drivers do not apply: this score was computed elsewhere.")
    number, row = review.moment(stay_id, hours)
    stay = review.cohort.select(np.array([number]))
    if stay.timeline.in_event[row]:
        raise InputError("The event is under way at this moment, so there is no risk to explain.")
    known = {name: values[: row + 1] for name, values in stay.values.items()}
    typical = {
        name: float(np.median(quantiles))
        for name, quantiles in review.model.predictor.encoder.distributions.items()
        if name in known and not np.isnan(known[name]).all()
    }
    if not (players := len(typical)):
        raise InputError("Nothing has been measured yet, so there is nothing to explain.")
    pairs = pairs or int(np.clip(_STEPS // (2 * players * (row + 1)), _LEAST_PAIRS, _MOST_PAIRS))

    # By order and player: its place in the order. Each order lets its players in one at a time.
    place = np.random.default_rng(seed).permuted(np.tile(np.arange(players), (pairs, 1)), axis=1)
    place = np.r_[place, players - 1 - place]
    present = (place[:, None] < np.arange(players + 1)[:, None]).reshape(-1, players)
    distinct, which = np.unique(present, axis=0, return_inverse=True)
    outputs = _outputs(review, stay, row, typical, distinct)[which].reshape(2 * pairs, -1)
    by_pair = np.take_along_axis(np.diff(outputs), place, 1).reshape(2, pairs, -1).mean(0)
    errors = by_pair.std(0, ddof=1) / np.sqrt(pairs) if pairs > 1 else [None] * players

    found = []
    for name, contribution, error in zip(typical, by_pair.mean(0), errors, strict=True):
        last = np.flatnonzero(~np.isnan(known[name]))[-1]
        found.append(
            {
                "variable": name,
                "label": variable_named(name).label,
                "unit": variable_named(name).unit,
                "static": variable_named(name).static,
                "latest": float(f"{known[name][last]:.6g}"),
                "hours_old": float((row - last) * stay.timeline.step_hours),
                "typical": float(f"{typical[name]:.6g}"),
                "contribution": float(contribution),
                "standard_error": None if error is None else float(error),
            }
        )
    return {
        "stay_id": stay_id,
        "time": float(stay.timeline.hours()[row]),
        "is_risk": review.model.card.gives_risk,
        "output": float(outputs[0, -1]),
        "typical": float(outputs[0, 0]),
        "orders": 2 * pairs,
        "drivers": sorted(found, key=lambda driver: -abs(driver["contribution"])),
        "notes": [METHOD, *review.caveats],
    }


def _outputs(
    review: Review, stay: Cohort, row: int, typical: dict[str, float], present: Flags
) -> Floats:
    """By set of players that are `present`: the model's output at `row`. It sees no later row."""
    copies, values = len(present), {}
    for (name, usual), own in zip(typical.items(), present.T, strict=True):
        real = stay.values[name][: row + 1]
        kept = own[:, None] | np.isnan(real)
        values[name] = np.where(kept, real, np.float32(usual)).ravel()
    timeline = replace(
        Timeline.plain(np.full(copies, row + 1), stay.timeline.step_hours),
        first_hours=stay.timeline.first_hours.repeat(copies),
    )
    many = replace(stay, stays=stay.stays.iloc[[0] * copies], timeline=timeline, values=values)
    last = [
        out[row :: row + 1].copy() for _, out in review.model.predict_pieces(many, review.device)
    ]
    return risk_of(np.concatenate(last).astype(float))[-1]
