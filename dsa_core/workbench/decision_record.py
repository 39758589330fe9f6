"""The decision record: one self-contained page that holds totals, and nothing about any patient."""

from datetime import date
from importlib.resources import files
from pathlib import Path

from jinja2 import Environment, StrictUndefined

from dsa_core import __version__
from dsa_core.alarms.counts import WARD_FIGURES, Unit
from dsa_core.alarms.policy import Policy
from dsa_core.models.model import predictor_for
from dsa_core.reporting.metrics import (
    label_of,
    policy_in_words,
    uncounted_in_words,
    unit_in_words,
    ward_basis_in_words,
    with_interval,
)
from dsa_core.support.progress import Progress, silent
from dsa_core.support.writing import writing
from dsa_core.workbench import tables
from dsa_core.workbench.comparing import against_pinned, comparators
from dsa_core.workbench.review import Review
from dsa_core.workbench.subgroups import LEAST_EVENTS, subgroups
from dsa_core.workbench.tuning import Tuning

_TILES = ("event_recall", "alarm_precision", "mean_lead_hours", "alarms_per_day", *WARD_FIGURES)
# As many as fit the page. The largest sites are kept.
_MOST_GROUPS = 9


def decision_record(
    review: Review,
    policy: Policy,
    unit: Unit | None = None,
    *,
    tuning: Tuning | None = None,
    pinned: Policy | None = None,
    progress: Progress = silent,
) -> str:
    """The record as HTML. If `tuning` found this very policy, it is about that one's stays."""
    unit = unit or Unit()
    if tuning and tuning.policy.settings() == policy.settings():
        review, verdict, basis = tuning.judged, tuning.verdict(), tuning.basis
        if tuning.limits.max_alarms_per_shift and tuning.unit != unit:
            verdict += f" That limit was for {unit_in_words(tuning.unit)}."
    else:
        verdict, basis = "", _basis(review, policy)
    rivals = comparators(review, policy, unit, progress)
    figures, card, forecast = rivals[0]["figures"], review.model.card, review.forecast

    groups = subgroups(review, policy, unit)
    large = [group for group in groups if group["figures"]]
    kept = sorted(large, key=lambda g: (g["by"] == "Site", -g["figures"]["events"]))[:_MOST_GROUPS]
    left_out = [
        f"{len(groups) - len(large)} with under {LEAST_EVENTS} events" * (len(large) < len(groups)),
        f"the {len(large) - len(kept)} smallest sites" * (len(kept) < len(large)),
    ]
    environment = Environment(autoescape=True, undefined=StrictUndefined, trim_blocks=True)
    template = (files(__package__) / "decision_record.html").read_text(encoding="utf-8")
    return environment.from_string(template).render(
        today=date.today().isoformat(),
        version=__version__,
        review=review,
        card=card,
        weights=card.checksums.get(predictor_for(card.settings).FILE, ""),
        policy=policy_in_words(policy),
        verdict=verdict,
        basis=basis,
        untested="not a test result" in basis,
        unit=unit_in_words(unit),
        figures=figures,
        tiles=[(label_of(name), *with_interval(name, figures)) for name in _TILES],
        lead=forecast.recall_by_lead(policy),
        comparators=tables.comparators_table(rivals),
        pinned=_pinned(review, policy, pinned, unit) if pinned else "",
        groups=tables.subgroups_table([group for group in large if group in kept]),
        left_out=" and ".join(filter(None, left_out)),
        intervals=tables.INTERVALS,
        limitations=[
            ward_basis_in_words(forecast.windows.scored_days, forecast.windows.bed_days),
            uncounted_in_words(forecast.metrics(policy).uncounted_events),
            *review.caveats,
        ],
    )


def save_record(html: str, path: str | Path, overwrite: bool = False) -> None:
    with writing(Path(path), overwrite) as draft:
        draft.write_text(html, encoding="utf-8")


def _basis(review: Review, policy: Policy) -> str:
    if policy.settings() == review.model.policy.settings():
        return "This is the model's own policy, tuned on its validation stays for the best F1."
    return (
        "The settings were given by the user. If they were chosen while looking at these stays, "
        "the figures flatter them and are not a test result."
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
