"""A policy beside a pinned one, and beside simpler scores that raise as many alarms."""

from collections.abc import Sequence
from typing import Any

from dsa_core.alarms.bootstrap import Draws, counted, difference, estimates, summarised
from dsa_core.alarms.counts import Unit
from dsa_core.alarms.forecast import Forecast
from dsa_core.alarms.policy import Policy
from dsa_core.alarms.ranking import auprcs
from dsa_core.support.progress import Progress, silent
from dsa_core.workbench.cases import events_frame
from dsa_core.workbench.columns import LEAST_EVENTS
from dsa_core.workbench.review import Review
from dsa_core.workbench.rivals import Against, Rival, rivals_of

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
    review: Review,
    policy: Policy,
    unit: Unit | None = None,
    progress: Progress = silent,
    against: Against | None = None,
) -> list[dict[str, Any]]:
    """The policy, then each comparator with the same silencing and no more alarms than it has.

    The bedside rule is the first of them. Their thresholds are set by the number of alarms alone.
    `difference` is the policy minus them.

    Args:
        review: The model and the stays.
        policy: With a threshold.
        unit: The ward whose workload is reported.
        progress: Told what is being done.
        against: Rules and models of the user's own.
    """
    review.cohort.require_labels()
    progress("Running the comparators", None)
    rows = at_equal_workload(review, policy, rivals_of(review, against), unit or Unit())
    rows[-1]["note"] = _length_of_stay_warning(
        review, rows[-1]["figures"], rows[0]["figures"]["caught"]
    )
    return rows


def at_equal_workload(
    review: Review, policy: Policy, rivals: Sequence[Rival], unit: Unit
) -> list[dict[str, Any]]:
    """`comparators`, for any rivals."""
    resamples = review.resamples

    def judged(forecast: Forecast, chosen: Policy) -> tuple[dict[str, Any], Draws]:
        counts = forecast.counts(chosen)
        draws = {**resamples.rates(counts, unit), **areas_of(review, forecast, chosen)}
        return counted(counts, draws, resamples, unit), draws

    own, own_draws = judged(review.forecast, policy)
    first = {"name": "policy", "label": "This policy", "note": "", "threshold": policy.threshold}
    rows: list[dict[str, Any]] = [first | {"figures": own}]
    for rival in rivals:
        if rival.name == "fixed_horizon" and policy.gamma is None:
            rival = rival._replace(forecast=None, note="This policy is the fixed-horizon one.")
        row = {"name": rival.name, "label": rival.label, "note": _note(rival, policy)}
        rows.append(row | {"threshold": None, "figures": None})
        if rival.forecast:
            shape = rival.shape.replace(silence=policy.silence)
            equal = rival.forecast.with_alarms(shape, own["alarms"])
            figures, draws = judged(rival.forecast, equal)
            figures["difference"] = summarised(difference(own_draws, draws))
            rows[-1] |= {"threshold": equal.threshold, "figures": figures}
    return rows


def areas_of(review: Review, forecast: Forecast, policy: Policy) -> Draws:
    """Both AuPRCs of the review's own forecast or a rival's. No threshold changes them."""
    key = forecast, policy.replace(threshold=None, silence=0)
    return review.remembered(key, lambda: auprcs(forecast, policy, review.resamples))


def _note(rival: Rival, policy: Policy) -> str:
    notes = [rival.note]
    if rival.seen is not None and rival.seen.any():
        notes.append(f"It was trained or tuned on {rival.seen.sum():,} of these stays.")
    if rival.forecast and rival.as_written:
        done = rival.forecast.metrics(Policy(threshold=rival.as_written, silence=policy.silence))
        notes.append(
            f"Just as written it raises {done.alarms:,} alarms, of which {done.true_alarms:,} are "
            f"true, and catches {done.caught:,} of {done.events:,} events. The row tightens or "
            "loosens it to match the workload."
        )
    return " ".join(filter(None, notes))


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
