"""Sentences on what metrics are worth: which stays they are of, and how the policy was chosen."""

from dsa_core.alarms.counts import Unit
from dsa_core.alarms.limits import BOUNDED
from dsa_core.alarms.origin import Origin, Sample
from dsa_core.alarms.policy import Policy
from dsa_core.alarms.search import NEARLY
from dsa_core.models.membership import Overlap
from dsa_core.models.model import Model
from dsa_core.reporting.metrics import (
    label_of,
    limits_in_words,
    reached_in_words,
    unit_in_words,
    with_interval,
)
from dsa_core.support.numerals import counted

# A miss by less than this share of the limit can vanish in the rounding.
_NARROW = 0.05
_TESTED = ("event_recall", "alarm_precision", "mean_lead_hours", "alarms_per_day")


def stays_in_words(split: str, total: int, overlap: Overlap, complete: bool) -> str:
    """Which stays the metrics are about.

    Args:
        split: How they were chosen.
        total: How many the cohort has.
        overlap: Of the chosen stays with the model's training.
        complete: Whether all of that training is known here.
    """
    chosen, (seen, by_id, namesakes) = len(overlap.seen), (int(each.sum()) for each in overlap)
    text = f"All {counted(total, 'stay')}" if chosen == total else f"{chosen:,} of {total:,} stays"
    if split not in ("all", "unseen"):
        text += f" (the {split} split)"
    if seen:
        how = f" ({by_id:,} by their ids alone)" if by_id else ""
        text += f". The model was trained or tuned on {seen:,} of them{how}, which flatters it."
    elif complete:
        text += ", none of which the model was trained or tuned on, as far as can be told."
    else:
        text += ". Whether the model learned from any of them is not known here."
    if namesakes:
        text += f" {namesakes:,} have a training patient's id but other values, and count as new."
    return text


def mismatch(policy: Policy, model: Model) -> str:
    """Why a saved policy's threshold is, or may be, on another model's scale."""
    if not policy.fits(model.identity):
        same = policy.made_for == model.name
        other = f"another {model.name} than this one" if same else f"the model {policy.made_for}"
        return f"This policy was made for {other}, so its threshold means something else here."
    if policy.made_for and not policy.model_identity:
        return (
            f"This policy was saved for the model {policy.made_for}, by name alone. Unless that is "
            f"this very {model.name}, its threshold means something else here."
        )
    return ""


def verdict(origin: Origin, unit: Unit | None = None) -> str:
    """Whether the limits are met, on the searched and the test stays. `unit` is the one now."""
    limits, test = origin.limits.given(), origin.test or origin.cross_validated
    asked = limits_in_words(limits)
    if not origin.best:
        aim = (
            f"for {asked}, which it {'meets' if origin.met else 'misses'}"
            if limits
            else "without a limit"
        )
        text = f"The user picked this policy from the map of a search {aim}."
    elif not limits:
        text = "No limit was set: this has the best Alarm/Event AuPRC, at its best F1."
    elif not origin.met:
        text = (
            f"The limit cannot be met: no policy was found that catches an event with {asked}. "
            f"This is the nearest, with {reached_in_words(limits, origin.searched.values)}."
        )
    else:
        best = "the most true alarms" if origin.limits.min_recall else "the most events caught"
        text = f"Of those tried, this policy has {best} with {asked}."
        if origin.leaner:
            text = (
                f"Of those tried with {asked}, this policy has the fewest alarms that catch at "
                f"least {NEARLY:.0%} as many events as the best."
            )
        if test and (broken := origin.limits.broken(test.values)):
            where = "On the test stays" if origin.test else "Cross-validated,"
            off = max(abs((test.values[BOUNDED[name]] or 0) / limits[name] - 1) for name in broken)
            misses = "narrowly misses" if off < _NARROW else "misses"
            text += f" {where} it {misses}, with {reached_in_words(broken, test.values)}."
    if unit and outdated(origin, unit):
        text += f" That was for {unit_in_words(origin.unit)}, and not for {unit_in_words(unit)}."
    return text


def outdated(origin: Origin, unit: Unit) -> bool:
    """Whether a limit was about another unit."""
    return bool(origin.limits.max_alarms_per_shift) and origin.unit != unit


def basis(origin: Origin) -> str:
    """Which stays the search read, and on which its policy was then measured."""
    searched = f"Searched on {_size(origin.searched, 'stay')}"
    if origin.where:
        searched += f" that pass the filter {', '.join(origin.where)}"
    if not (origin.test or origin.cross_validated):
        return (
            f"{searched}. Too few patients had an event to hold any back, so its figures flatter "
            "it and are not a test result."
        )
    if not origin.best:
        return f"{searched}. Only the best policy was tested, so this one has no test result."
    if origin.test:
        return (
            f"{searched}, then measured on {_size(origin.test, 'test stay')} that played no part "
            "in the search."
        )
    return (
        f"{searched}, too few to hold a test set back. So the search was cross-validated: each "
        "fifth of the patients was judged under the policy found on the others."
    )


def result_on_test(origin: Origin) -> str:
    """What the policy did on stays that its search did not read, with intervals, if known."""
    if not (origin.best and (test := origin.test or origin.cross_validated)):
        return ""
    values = test.values | {"intervals": test.intervals}
    parts = ("{} {} ({})".format(label_of(n).lower(), *with_interval(n, values)) for n in _TESTED)
    stays = (
        f"On the {_size(test, 'test stay')}"
        if origin.test
        else f"Cross-validated on {_size(test, 'stay')}"
    )
    return f"{stays} of {origin.cohort}: {', '.join(parts)}."


def _size(sample: Sample, noun: str) -> str:
    return f"{counted(sample.stays, noun)} ({counted(sample.events, 'event')})"
