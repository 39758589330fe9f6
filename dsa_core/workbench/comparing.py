"""A policy beside a pinned one, and beside simpler scores that raise as many alarms."""

from typing import Any

from dsa_core.alarms.bootstrap import estimates
from dsa_core.alarms.counts import Unit
from dsa_core.alarms.policy import Policy
from dsa_core.support.progress import Progress, silent
from dsa_core.workbench.cases import events_frame
from dsa_core.workbench.columns import LEAST_EVENTS
from dsa_core.workbench.review import Review

# Time in the ICU is a warning sign once its alarms are true this many times as often as chance.
_TELLING_LIFT = 2


def against_pinned(
    review: Review, policy: Policy, pinned: Policy, unit: Unit | None = None
) -> dict[str, Any]:
    """Both policies' metrics, their paired `difference`, and the events `gained` and `lost`.

    Args:
        review: The model and the stays.
        policy: The `current` one.
        pinned: The one to compare it with.
        unit: The ward whose workload is reported.
    """
    counts = [review.counts(policy), review.counts(pinned)]
    current, other = estimates(counts, review.resamples, unit or Unit())
    now, before = events_frame(review, policy), events_frame(review, pinned)
    return {
        "current": current,
        "difference": other.pop("difference"),
        "pinned": other | {"policy": pinned.settings()},
        "gained": now[now["caught"] & ~before["caught"]].to_dict("records"),
        "lost": before[before["caught"] & ~now["caught"]].to_dict("records"),
    }


def comparators(
    review: Review, policy: Policy, unit: Unit | None = None, progress: Progress = silent
) -> list[dict[str, Any]]:
    """The policy, then each comparator with the same silencing and no more alarms than it has.

    Their thresholds are set by the number of alarms alone. `difference` is the policy minus them.

    Args:
        review: The model and the stays.
        policy: With a threshold.
        unit: The ward whose workload is reported.
        progress: Told what is being done.
    """
    counts = [review.counts(policy)]
    progress("Running the comparators", None)
    rows: list[dict[str, Any]] = [
        {"name": "policy", "label": "This policy", "note": "", "threshold": policy.threshold}
    ]
    for name, label, forecast, note in review.rivals:
        if name == "fixed_horizon" and policy.gamma is None:
            forecast, note = None, "This policy is the fixed-horizon one."
        rows.append({"name": name, "label": label, "note": note, "threshold": None})
        if forecast:
            equal = forecast.with_alarms(
                Policy(silence=policy.silence), int(counts[0].alarms.sum())
            )
            counts.append(forecast.counts(equal))
            rows[-1]["threshold"] = equal.threshold
    found = iter(estimates(counts, review.resamples, unit or Unit()))
    for row in rows:
        row["figures"] = None if row["threshold"] is None else next(found)
    rows[-1]["note"] = _length_of_stay_warning(
        review, rows[-1]["figures"], rows[0]["figures"]["caught"]
    )
    return rows


def _length_of_stay_warning(review: Review, figures: dict[str, Any], caught: int) -> str:
    """`caught` is the number of events that the policy catches."""
    windows = review.forecast.windows
    if figures["caught"] < LEAST_EVENTS:
        return ""
    lift = figures["alarm_precision"] / (len(windows.steps) / windows.scored.sum())
    if lift < _TELLING_LIFT:
        near = 2 * figures["caught"] >= caught
        return "It reads no measurement, and catches at least half as many events." if near else ""
    return (
        f"Its alarms are true {lift:.1f} times as often as random ones. In these data length of "
        "stay gives the outcome away, and a model that reads it may not travel."
    )
