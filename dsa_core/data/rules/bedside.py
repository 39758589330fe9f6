"""The comparator that a sceptic would write from an event's own definition, with no learning."""

from collections.abc import Mapping
from functools import partial, reduce

import numpy as np

from dsa_core.data.rules.criteria import Comparison, Criterion, Standing
from dsa_core.data.rules.logic import Condition, Joined, Lasting, Not, progress, truth, walk
from dsa_core.data.rules.rule import Rule
from dsa_core.data.variables import variable_named
from dsa_core.timeline import Floats, Timeline, whole_steps

LAB_HOURS = 3
# A shortfall counts up to this many times its limit. A criterion without a value has that one.
_MOST_SHORTFALL = 10
# Among steps that are otherwise level, one that lies further beyond a limit ranks first.
_OVERSHOOT = 1e-3


def bedside_score(rule: Rule, values: Mapping[str, Floats], timeline: Timeline) -> Floats:
    """By step: how near the rule is to being met, as a score between 0 and 1.

    A step ranks first by how many criteria are met, on labs at most `LAB_HOURS` old, and then by
    the others' summed shortfall, each as a share of its limit. An `or` counts as the nearest of
    its parts. A `for` adds, as a shortfall, the share of its time that is still to pass.

    Args:
        rule: The event's definition.
        values: A cohort's values.
        timeline: That cohort's timeline.
    """
    standings = {
        each: _recent(each, standing, timeline)
        for each, standing in rule.standings(values, timeline).items()
    }
    parts = sum(isinstance(part, Criterion | Lasting) for part, _ in walk(rule.condition))
    # One more unmet criterion outweighs every shortfall.
    unmet = _MOST_SHORTFALL * parts + 1
    return 1 - _distance(standings, timeline, unmet, rule.condition, True) / (unmet * (parts + 1))


def _distance(
    standings: Mapping[Criterion, Standing],
    timeline: Timeline,
    unmet: int,
    condition: Condition,
    wanted: bool,
) -> Floats:
    """By step: how far a condition is from being as `wanted`."""
    distance = partial(_distance, standings, timeline, unmet)
    match condition:
        case Joined(by=by, parts=parts):
            each = (distance(part, wanted) for part in parts)
            return reduce(np.add if (by == "and") == wanted else np.minimum, each)
        case Not(opposite_of=part):
            return distance(part, not wanted)
        case Lasting(part=part) if wanted:
            return distance(part, wanted) + 1 - progress(condition, standings, timeline)
        case Lasting(part=part):
            broken = truth(condition, standings, timeline) < 0
            return np.where(broken, 0, distance(part, wanted))
    standing = standings[condition]
    towards = 1 if condition.above == wanted else -1
    share = towards * standing.margin.astype(np.float64) / standing.size
    shortfall = np.where(standing.known, np.clip(-share, 0, _MOST_SHORTFALL), _MOST_SHORTFALL)
    met = standing.truth == (1 if wanted else -1)
    return np.where(met, _OVERSHOOT * (1 - np.clip(share, 0, 1)), unmet + shortfall)


def _recent(criterion: Criterion, standing: Standing, timeline: Timeline) -> Standing:
    """A change is left as it is: it stands until the next test, which may be a day away."""
    if isinstance(criterion, Comparison) and variable_named(criterion.variable).kind == "lab":
        hold = min(standing.hold, whole_steps(LAB_HOURS, timeline.step_hours))
        return standing._replace(hold=hold)
    return standing
