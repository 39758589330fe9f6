"""The decision record: one self-contained page that holds totals, and nothing about any patient."""

from datetime import date

from dsa_core import __version__
from dsa_core.alarms.counts import WARD_METRICS, Unit
from dsa_core.alarms.policy import Policy
from dsa_core.reporting import evidence
from dsa_core.reporting.html import render
from dsa_core.reporting.metrics import (
    label_of,
    policy_in_words,
    uncounted_in_words,
    unit_in_words,
    ward_basis_in_words,
    with_interval,
)
from dsa_core.support.progress import Progress, silent
from dsa_core.workbench import tables
from dsa_core.workbench.comparing import against_pinned, comparators
from dsa_core.workbench.review import Review
from dsa_core.workbench.rivals import Against
from dsa_core.workbench.subgroups import subgroups
from dsa_core.workbench.tuning import Tuning

_TILES = ("event_recall", "alarm_precision", "mean_lead_hours", "alarms_per_day", *WARD_METRICS)
# As many as fit the page. The largest sites are kept.
_MOST_GROUPS = 9


def decision_record(
    review: Review,
    policy: Policy,
    unit: Unit | None = None,
    *,
    tuning: Tuning | None = None,
    pinned: Policy | None = None,
    against: Against | None = None,
    progress: Progress = silent,
) -> str:
    """One page of HTML, which says how the policy was chosen and what it does on these stays.

    Args:
        review: The model and the stays.
        policy: With a threshold.
        unit: The ward whose workload is reported.
        tuning: If it found this very policy, the record is about the stays that it was judged on.
        pinned: Another policy to compare it with.
        against: Comparators of the user's own.
        progress: Told what is being done.
    """
    unit = unit or Unit()
    if tuning and tuning.policy == policy:
        review, policy = tuning.judged, tuning.policy
    origin = policy.origin
    basis = basis_of(review, policy)
    rivals = comparators(review, policy, unit, progress, against)
    figures, forecast = rivals[0]["figures"], review.forecast

    groups = subgroups(review, policy, unit)
    large = [group for group in groups if group["figures"]]
    kept = sorted(large, key=lambda g: (g["by"] == "Site", -g["figures"]["events"]))[:_MOST_GROUPS]
    left_out = []
    if len(large) < len(groups):
        left_out.append(f"{len(groups) - len(large)} with too few events or patients")
    if len(kept) < len(large):
        left_out.append(f"the {len(large) - len(kept)} smallest sites")
    return render(
        "workbench/decision_record.html",
        today=date.today().isoformat(),
        version=__version__,
        review=review,
        policy=policy_in_words(policy),
        verdict=evidence.verdict(origin, unit) if origin else "",
        tested=evidence.result_on_test(origin) if origin else "",
        tuning_note=review.tuning_note(policy),
        basis=basis,
        untested="not a test result" in basis,
        unit=unit_in_words(unit),
        figures=figures,
        tiles=[(label_of(name), *with_interval(name, figures)) for name in _TILES],
        lead=forecast.recall_by_lead(policy),
        comparators=tables.comparators_table(rivals),
        pinned=_pinned(review, policy, pinned, unit) if pinned else "",
        groups=tables.subgroups_table([group for group in large if group in kept]),
        left_out=" and ".join(left_out),
        intervals=tables.INTERVALS,
        limitations=[
            ward_basis_in_words(forecast.windows.scored_days, forecast.windows.bed_days),
            uncounted_in_words(forecast.metrics(policy).uncounted_events),
            *review.caveats,
        ],
    )


def basis_of(review: Review, policy: Policy) -> str:
    """How the policy was chosen."""
    if policy.origin:
        return evidence.basis(policy.origin)
    if policy == review.model.policy and (fitted := review.model.card.recalibration):
        return (
            "This is the model's own policy, tuned for the best F1 on the stays of "
            f"{fitted.cohort} that recalibrated it. On those, its figures are not a test result."
        )
    if policy == review.model.policy and review.model.card.data:
        return "This is the model's own policy, tuned on its validation stays for the best F1."
    return (
        "No search is known to have chosen these settings. If they were chosen while looking at "
        "these stays, the figures flatter them and are not a test result."
    )


def _pinned(review: Review, policy: Policy, pinned: Policy, unit: Unit) -> str:
    result = against_pinned(review, policy, pinned, unit)
    changes = (
        "{} {} ({})".format(
            label_of(name).lower(), *with_interval(name, result["difference"], True)
        )
        for name in ("event_recall", "alarms_per_shift")
    )
    return (
        f"{tables.pinned_table(result).notes[0]} Difference: {', '.join(changes)}. "
        f"Pinned: {policy_in_words(pinned)}."
    )
