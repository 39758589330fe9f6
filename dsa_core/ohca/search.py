"""The paper's sequential grid search, on the last training year."""

from collections.abc import Callable
from functools import partial

import numpy as np

from dsa_core.ohca.metrics import Ranking
from dsa_core.ohca.patients import Patients
from dsa_core.ohca.registry import Split
from dsa_core.ohca.schema import OUTCOMES, Outcome
from dsa_core.ohca.settings import GRID, Search, Settings, TreeShape
from dsa_core.ohca.tacom import Learner
from dsa_core.ohca.trees import in_parallel, log_odds
from dsa_core.support.progress import Progress

# One shape serves all of an outcome's minutes. It is judged on an early one and a late one.
_JUDGED_MINUTES = (0, 20)


def search(patients: Patients, settings: Settings, progress: Progress) -> dict[Outcome, Search]:
    """Choose each outcome's tree shape. Without validation outcomes, it keeps the default."""
    found = dict.fromkeys(OUTCOMES, Search())
    if not settings.search:
        return found
    progress("Searching: preparing the validation split", None)
    split = Split.by_year(patients, settings.seed + 1)
    learner, later = Learner.of_registry(split.earlier, settings), split.later
    features, start = learner.encoding.encode(later), learner.base.starts(later)
    in_cpr = {o: later.in_cpr() & (later.weights(o) > 0)[:, None] for o in OUTCOMES}

    def auroc(outcome: Outcome, shape: TreeShape, minutes: list[int]) -> float:
        areas = []
        for minute in minutes:
            rows, trees = in_cpr[outcome][:, minute], learner.minute_model(outcome, minute, shape)
            scores = start[outcome][rows, minute] + log_odds(trees, features[rows])
            areas.append(Ranking.of(scores, later.has(outcome, "yes")[rows]).auroc())
        return round(float(np.mean(areas)), 4)

    for outcome, label in OUTCOMES.items():
        happened, judged = later.has(outcome, "yes"), in_cpr[outcome]
        minutes = [m for m in _JUDGED_MINUTES if len(set(happened[judged[:, m]])) == 2]
        if minutes:
            judge = partial(auroc, outcome, minutes=minutes)
            shape, aurocs = one_at_a_time(judge, f"Searching: {label.lower()}", progress)
            found[outcome] = Search(shape=shape, validation=split.later_label, aurocs=aurocs)
    return found


def one_at_a_time(
    judge: Callable[[TreeShape], float], doing: str, progress: Progress
) -> tuple[TreeShape, dict[str, list[float]]]:
    """Fix each parameter at its best value before trying the next. A tie goes to the first."""
    best, aurocs = TreeShape(), {}
    judged: dict[TreeShape, float] = {}
    for name, values in GRID.items():
        shapes = [best.model_copy(update={name: value}) for value in values]
        fresh = [shape for shape in dict.fromkeys(map(_effective, shapes)) if shape not in judged]
        judged |= in_parallel(judge, fresh, f"{doing}, {name}", progress)
        aurocs[name] = [judged[_effective(shape)] for shape in shapes]
        best = shapes[int(np.argmax(aurocs[name]))]
    return best, aurocs


def _effective(shape: TreeShape) -> TreeShape:
    """Leaves that the depth cannot hold change nothing, so such shapes are tried once."""
    return shape.model_copy(update={"num_leaves": min(shape.num_leaves, 2**shape.max_depth)})
