"""A condition written out: as it would be typed, and in words."""

from collections.abc import Callable, Iterable
from functools import partial

from dsa_core.data.rules.criteria import Change, Comparison, Criterion, State
from dsa_core.data.rules.logic import Condition, Joined, Lasting, Not
from dsa_core.data.rules.parsing import name_as_text
from dsa_core.data.variables import label_of, variable_named
from dsa_core.timeline import LONGEST_STAY_HOURS

_OPERATORS = {"<": "under", "<=": "at most", ">": "over", ">=": "at least"}


def span_in_words(hours: float) -> str:
    """
    >>> [span_in_words(hours) for hours in (0.5, 48, 168)]
    ['30 min', '48 h', '7 d']
    """
    if hours > 72 and hours % 24 == 0:
        return f"{hours / 24:g} d"
    return f"{hours * 60:g} min" if hours % 1 else f"{hours:g} h"


def as_text(condition: Condition, every_hold: bool = False) -> str:
    """Holds that are the vocabulary's are left out, unless `every_hold`."""
    written = partial(as_text, every_hold=every_hold)
    match condition:
        case Joined(by=by, parts=parts):
            return f" {by} ".join(_bracketed(part, written, Joined) for part in parts)
        case Not(opposite_of=part):
            return f"not {_bracketed(part, written, Joined, Lasting)}"
        case Lasting(part=part, for_hours=hours):
            return f"{_bracketed(part, written, Joined, Not, Lasting)} for {span_in_words(hours)}"
    name = name_as_text(condition.variable)
    match condition:
        case Comparison(operator=operator, limit=limit, hold_hours=hold):
            text = f"{name} {operator} {limit:.12g}"
            usual = _usual_hold(condition) and not every_hold
            return text if usual else f"{text} within {span_in_words(hold)}"
        case Change(direction=direction, amount=amount, measure=measure, span_hours=span):
            size = f"{amount:.12g}{measure.removeprefix('unit')}"
            return f"{name} {direction} {size} in {span_in_words(span)}"
    return name


def in_words(condition: Condition) -> str:
    match condition:
        case Joined(by=by, parts=parts):
            return f" {by} ".join(_bracketed(part, in_words, Joined) for part in parts)
        case Not(opposite_of=State(variable=name)):
            return f"{_state(name)} is off"
        case Not(opposite_of=part):
            return f"not ({in_words(part)})"
        case Lasting(part=part, for_hours=hours):
            inner = _bracketed(part, in_words, Joined, Lasting)
            return f"{inner} throughout the last {span_in_words(hours)}"
        case Comparison(variable=name, operator=operator, limit=limit, hold_hours=hold):
            words = f"{label_of(name)} is {_OPERATORS[operator]} {_quantity(limit, name)}"
            age = f" on a value up to {span_in_words(hold)} old"
            return words if _usual_hold(condition) else words + age
        case Change(variable=name, amount=amount):
            sizes = {"unit": _quantity(amount, name), "x": f"a factor of {amount:g}"}
            moved = "risen" if condition.direction == "rises" else "fallen"
            return (
                f"{label_of(name)} has {moved} by at least "
                f"{sizes.get(condition.measure, f'{amount:g}%')} "
                f"within {span_in_words(condition.span_hours)}"
            )
    return f"{_state(condition.variable)} is on"


def holds_in_words(criteria: Iterable[Criterion]) -> str:
    """How long values hold, where `in_words` does not say so."""
    labels: dict[float, dict[str, None]] = {}
    for each in criteria:
        if each.hold_hours < LONGEST_STAY_HOURS and _usual_hold(each):
            labels.setdefault(each.hold_hours, {})[label_of(each.variable)] = None
    holds = [f"{span_in_words(hours)} ({', '.join(names)})" for hours, names in labels.items()]
    return f"A value holds for {' and '.join(holds)}." if holds else ""


def _usual_hold(criterion: Criterion) -> bool:
    return criterion.hold_hours == variable_named(criterion.variable).hold_hours


def _state(name: str) -> str:
    return label_of(name).removesuffix(" running")


def _quantity(value: float, name: str) -> str:
    unit = variable_named(name).unit
    if not unit or "=" in unit:
        return f"{value:.5g}"
    joint = "" if unit[0] in "%/" else " × " if unit[0].isdigit() else " "
    return f"{value:.5g}{joint}{unit}"


def _bracketed(part: Condition, written: Callable[[Condition], str], *kinds: type) -> str:
    return f"({written(part)})" if isinstance(part, kinds) else written(part)
