"""From a registry to a scored model. The test patients are touched last."""

import time
from collections.abc import Sequence

from threadpoolctl import threadpool_limits

from dsa_core.ohca.baseline import baseline_table
from dsa_core.ohca.card import Card, Evaluation, Scores
from dsa_core.ohca.evaluation import Scorer, count_cohort, simulator_calibration
from dsa_core.ohca.model import Model
from dsa_core.ohca.patients import Patients
from dsa_core.ohca.registry import Registry, Split, training_split
from dsa_core.ohca.schema import Outcome
from dsa_core.ohca.search import search
from dsa_core.ohca.settings import Search, Settings
from dsa_core.ohca.similar import Similar
from dsa_core.ohca.store import default_population
from dsa_core.ohca.tacom import Learner, Tacom
from dsa_core.support.progress import Progress, silent


def train(
    registry: Registry,
    settings: Settings,
    *,
    test_year: int | None = None,
    compare: bool = False,
    progress: Progress = silent,
) -> tuple[Model, Evaluation]:
    """Train the minute models on a registry's earlier patients, and score them on its later ones.

    Args:
        registry: The included patients.
        settings: The kind of model.
        test_year: The first year to test on. By default it is the last full year.
        compare: Also train and score the paper's other models, which are not kept.
        progress: Told of each stage.
    """
    split = training_split(registry, settings.seed, test_year)
    # The matrices are small: a second BLAS thread only spins, and badly so on a busy machine.
    with threadpool_limits(1, "blas"):
        return _train(registry, split, settings, compare, progress)


def _train(
    registry: Registry, split: Split, settings: Settings, compare: bool, progress: Progress
) -> tuple[Model, Evaluation]:
    found = search(split.earlier, settings, progress)
    started = time.perf_counter()
    tacom = _fit(split.earlier, settings, found, progress)
    seconds = time.perf_counter() - started

    progress("Scoring on the test patients", None)
    scorer = Scorer(split.later, default_population() if registry.simulated else None)
    scores = scorer.score_tacom(tacom, curves=True)
    evaluation = Evaluation(
        baseline=baseline_table(split.earlier, split.later),
        model=scores,
        comparisons=compare_models(
            split.earlier, scorer, [not settings.independent], settings, progress
        )
        if compare
        else {},
        true_example=scorer.true_example(),
    )
    training = count_cohort(split.earlier, split.earlier_label)
    calibration = (
        simulator_calibration(registry.patients, training, scores) if registry.simulated else []
    )
    card = Card(
        registry=registry.name,
        simulated=registry.simulated,
        flow=list(registry.flow),
        training=training,
        test=count_cohort(split.later, split.later_label),
        last_minute=tacom.last_minute,
        settings=settings,
        search=found,
        encoding=tacom.encoding,
        simulator_calibration_not_validation=calibration,
        training_seconds=round(seconds, 1),
    )
    return Model(card, tacom, Similar.fit(split.earlier)), evaluation


def _fit(
    patients: Patients, settings: Settings, found: dict[Outcome, Search], progress: Progress
) -> Tacom:
    progress("Pooling the minutes", None)
    learner = Learner.of_registry(patients, settings)
    return learner.fit({outcome: best.shape for outcome, best in found.items()}, progress)


def compare_models(
    patients: Patients,
    scorer: Scorer,
    independent: Sequence[bool],
    settings: Settings,
    progress: Progress,
) -> dict[str, dict[Outcome, Scores]]:
    """Train and score each kind of minute models in `independent`, and the paper's other models."""
    from dsa_core.ohca import comparisons

    scores = {}
    for other in (settings.model_copy(update={"independent": kind}) for kind in independent):
        tacom = _fit(patients, other, search(patients, other, progress), progress)
        scores[other.label] = scorer.score_tacom(tacom, curves=False)
    learner = Learner.of_registry(patients, settings)
    return scores | {
        **comparisons.other_learners(learner, scorer, settings.seed, progress),
        comparisons.CONVENTIONAL: comparisons.conventional(learner, scorer),
    }
