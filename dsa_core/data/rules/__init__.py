"""Events that follow from the measurements themselves, written in a small language.

A rule is judged at each step from what is known by then, so an onset is never backdated.
"""

from dsa_core.data.rules.bedside import bedside_score
from dsa_core.data.rules.criteria import Comparison, Criterion, Standing
from dsa_core.data.rules.parsing import RuleError
from dsa_core.data.rules.rule import MERGE_HOURS, Rule

__all__ = [
    "MERGE_HOURS",
    "Comparison",
    "Criterion",
    "Rule",
    "RuleError",
    "Standing",
    "bedside_score",
]
