"""Rules drawn at random, of the kinds that clinicians write."""

from collections.abc import Hashable, Mapping
from contextlib import suppress

import numpy as np

from dsa_core.data.rules import Rule, RuleError
from dsa_core.data.rules.logic import Joined, Lasting, walk
from dsa_core.data.variables import variable_named
from dsa_core.timeline import Floats

# How the criteria are joined, and how often.
_FORMS = {
    "{}": 0.5,
    "{} and {}": 0.2,
    "{} or {}": 0.14,
    "({} or {}) and {}": 0.07,
    "{} and {} and {}": 0.03,
    "{} or {} or {}": 0.03,
    "{} and not {}": 0.03,
}


def form_of(rule: Rule) -> Hashable:
    """What a rule asks of which variables and for how long, whatever its limits."""
    parts = [part for part, _ in walk(rule.condition)]
    return (
        frozenset(
            (each.variable, getattr(each, "direction", each.above)) for each in rule.criteria
        ),
        frozenset(part.for_hours for part in parts if isinstance(part, Lasting)),
        frozenset(part.by for part in parts if isinstance(part, Joined)),
    )


class RandomRules:
    """Draws rules whose limits lie in the tails of some stays' values.

    Args:
        distributions: By variable, quantiles of its values.
        per_day: By variable, how often a day it is measured. Common ones are drawn more often.
        rng: The source of chance.
    """

    def __init__(
        self,
        distributions: Mapping[str, Floats],
        per_day: Mapping[str, float],
        rng: np.random.Generator,
    ) -> None:
        self.distributions, self.rng = distributions, rng
        self.names = [name for name in distributions if not variable_named(name).static]
        weights = np.array([per_day[name] for name in self.names]) ** 0.5
        self.chances = weights / weights.sum()

    def draw(self) -> Rule:
        """One that the language accepts. It refuses a change larger than a variable's range."""
        while True:
            with suppress(RuleError):
                return self._rule()

    def _rule(self) -> Rule:
        rng = self.rng
        form = rng.choice(list(_FORMS), p=list(_FORMS.values()))
        names = rng.choice(self.names, form.count("{}"), p=self.chances)
        if form == "{} or {}" and rng.random() < 0.3:
            names[1] = names[0]
        # Criteria that must all be met are each less extreme.
        rarest = 0.03 if "and" in form else 0.003
        text = form.format(*(self._criterion(name, rarest) for name in names))
        if "and" in form and rng.random() < 0.15:
            text = f"({text}) for {rng.choice([1, 2, 3])} h"
        merge_hours = 2 if rng.random() < 0.8 else rng.choice([0, 1, 4, 6, 12])
        return Rule.parse(text, None, merge_hours=merge_hours, first_only=rng.random() < 0.15)

    def _criterion(self, name: str, rarest: float) -> str:
        rng, quantiles, kind = self.rng, self.distributions[name], variable_named(name).kind
        if kind == "state":
            return name
        up, vital = rng.random() < 0.5, kind == "vital"
        if rng.random() < (0.12 if vital else 0.3):
            return self._change(name, up, rng.choice([2, 4, 6, 12, 24] if vital else [24, 48, 168]))
        share = np.exp(rng.uniform(np.log(rarest), np.log(0.35)))
        limit = np.quantile(quantiles, 1 - share if up else share)
        text = f"{name} {'>' if up else '<'}{rng.choice(['', '='])} {limit:.3g}"
        if rng.random() < 0.12:
            text += f" within {rng.choice([2, 4, 12, 24])} h"
        if rng.random() < (0.45 if vital else 0.08):
            text += f" for {rng.choice([1, 1, 2, 2, 3, 4, 6])} h"
        return text

    def _change(self, name: str, up: bool, hours: int) -> str:
        low, middle, high = np.quantile(self.distributions[name], [0.25, 0.5, 0.75])
        amount = np.exp(self.rng.uniform(np.log(0.3), np.log(3))) * (high - low or 1)
        factor = middle > 0 and self.rng.random() < 0.35
        by = f"{1.01 + amount / middle:.3g}x" if factor else f"{amount:.2g}"
        return f"{name} {'rises' if up else 'falls'} {by} in {hours} h"
