"""The default model: TACOM, distilled from a population that is fitted to real group counts.

It learns the population's probabilities on simulated patients, so their number only sets how
closely it follows the population. Its band comes from the covariance of the fit to the real counts.
"""

import time
import zlib
from collections.abc import Sequence

import numpy as np
from scipy.special import logit
from threadpoolctl import threadpool_limits

from dsa_core.ohca import published
from dsa_core.ohca.baseline import baseline_table
from dsa_core.ohca.card import Card, Cohort, Evaluation
from dsa_core.ohca.design import Imputer, design
from dsa_core.ohca.encoding import Encoding, without_unknown_histories
from dsa_core.ohca.evaluation import Scorer, count_cohort, simulator_calibration
from dsa_core.ohca.evidence import Evidence, weights_of
from dsa_core.ohca.groups import LAST_MINUTE, Group, totals
from dsa_core.ohca.model import Model
from dsa_core.ohca.patients import Floats, Patients
from dsa_core.ohca.pooled import ByOutcome, Pooled
from dsa_core.ohca.population import COUNTED_PREDICTORS, KNOTS, Columns, Population
from dsa_core.ohca.population_fit import expected_rates, fit_population
from dsa_core.ohca.registry import Split
from dsa_core.ohca.regression import DRIFT, Projection, Regression
from dsa_core.ohca.schema import MINUTES, OUTCOMES
from dsa_core.ohca.settings import Settings, TreeShape
from dsa_core.ohca.simulator import simulate, true_probabilities
from dsa_core.ohca.tacom import Learner, Tacom
from dsa_core.ohca.training import compare_models
from dsa_core.support.progress import Progress, silent

PATIENTS, FOLDS = 100_000, 6
_SHAPE = TreeShape(max_depth=3)
# Effects follow a cubic up to the last counted minute, and stay as they are from there.
_COUNTED = np.minimum(MINUTES, LAST_MINUTE)
_DRIFTS = (_COUNTED[:, None] / LAST_MINUTE) ** np.arange(1, 4)
_BAND_DRAWS, _BAND_PATIENTS, _NUDGE = 500, 10_000, 0.01
# How far the assumptions may be off, as standard deviations of log odds: an assumed effect on
# survival, survival for each minute past the counts, and a survivor's chance of doing well.
_ASSUMED_EFFECT, _LATE_SLOPE, _WELL_LEVEL, _WELL_EFFECT = 0.06, 0.02, 0.4, 0.12


def fit_reference(
    groups: Sequence[Group],
    source: str,
    *,
    folds: int = FOLDS,
    compare: bool = False,
    seed: int = 0,
    progress: Progress = silent,
) -> tuple[Model, Evaluation]:
    """Fit the population to the counts, and a model to the population.

    Args:
        groups: The counts.
        source: Whose patients they are, as the pages will say it.
        folds: For an estimate of the error on groups that the fit has not seen. 0 skips it.
        compare: Also score the paper's other models, trained on a simulated registry.
        seed: Of the simulated patients.
        progress: Told of each stage.
    """
    with threadpool_limits(1, "blas"):
        progress("Fitting the population to the counts", None)
        population, covariance = fit_population(groups)
        held_out = cross_validated(groups, folds, progress)
        started = time.perf_counter()
        tacom = distil(population, covariance, PATIENTS, seed, progress)
        seconds = time.perf_counter() - started

        progress("Scoring on simulated patients", None)
        known = [group for group in groups if group.survivors is not None]
        evidence = Evidence(
            source=source,
            groups=known,
            predicted=mean_predictions(tacom, simulate(2 * PATIENTS, seed + 1, population), known),
            held_out=[held_out.get((group.kind, group.minute)) for group in known],
            weights=weights_of(population),
        )
        registry, settings = (
            simulate(published.PATIENTS, seed + 2, population),
            Settings(search=False, seed=seed),
        )
        split = Split.by_year(registry, seed)
        scorer = Scorer(split.later, population)
        scores = scorer.score_tacom(tacom, curves=True)
        evaluation = Evaluation(
            baseline=baseline_table(split.earlier, split.later),
            model=scores,
            comparisons=compare_models(
                split.earlier, scorer, [False, True], Settings(seed=seed), progress
            )
            if compare
            else {},
            true_example=scorer.true_example(),
        )
    simulated = count_cohort(split.earlier, split.earlier_label)
    card = Card(
        registry=source,
        simulated=False,
        fitted_to=len(groups),
        counts="published",
        flow=[],
        training=_counted_cohort(groups, simulated),
        test=count_cohort(split.later, split.later_label),
        last_minute=tacom.last_minute,
        settings=settings,
        search={},
        encoding=tacom.encoding,
        simulator_calibration_not_validation=simulator_calibration(registry, simulated, scores),
        training_seconds=round(seconds, 1),
    )
    return Model(card, tacom, evidence=evidence), evaluation


def fold_of(group: Group, folds: int) -> int | None:
    """A kind of group is held out at every minute at once. The totals never are."""
    return zlib.crc32(group.kind.encode()) % folds if group.bounds or group.levels else None


def cross_validated(
    groups: Sequence[Group], folds: int, progress: Progress
) -> dict[tuple[str, int], float]:
    """By kind and minute: a group's rate in a population that was fitted to the other folds."""
    rates: dict[tuple[str, int], float] = {}
    for fold in range(folds):
        progress("Fitting again without some of the groups", fold / folds)
        if held := [g for g in groups if fold_of(g, folds) == fold and g.survivors is not None]:
            population, _ = fit_population([g for g in groups if fold_of(g, folds) != fold])
            found = expected_rates(population, held).round(5).tolist()
            rates |= {(g.kind, g.minute): rate for g, rate in zip(held, found, strict=True)}
    return rates


def mean_predictions(
    tacom: Tacom, patients: Patients, groups: Sequence[Group]
) -> list[float | None]:
    """For each group: the mean chance of survival of those of `patients` who belong to it."""
    chances, in_cpr = tacom.predict(patients, range(LAST_MINUTE + 1))["survival"], patients.in_cpr()
    own = (chances[g.members(patients) & in_cpr[:, g.minute], g.minute] for g in groups)
    return [round(values.mean(), 5) if len(values) else None for values in own]


def distil(
    population: Population, covariance: Floats, count: int, seed: int, progress: Progress = silent
) -> Tacom:
    """A model that gives the population's probabilities, on full and on half-filled forms.

    Args:
        population: As `fit_population` returns it.
        covariance: Likewise.
        count: How many patients to simulate.
        seed: Of those patients.
        progress: Told of each stage.
    """
    progress("Pooling the minutes", None)
    rng, drawn = np.random.default_rng(seed), simulate(count, seed, population)
    truth, patients = true_probabilities(drawn, population), without_unknown_histories(drawn, rng)
    encoding = Encoding.fit(patients, Settings().predictors)
    scales = {
        n: scale.model_copy(update={"knots": KNOTS[n]}) for n, scale in encoding.scales.items()
    }
    encoding = encoding.model_copy(update={"scales": scales})
    pooled = _projected(patients, truth, encoding, population, covariance, rng)
    learner = Learner(patients, truth, pooled.with_gaps(patients, rng), False, rng)
    return learner.fit(dict.fromkeys(OUTCOMES, _SHAPE), progress)


def _projected(
    patients: Patients,
    truth: ByOutcome,
    encoding: Encoding,
    population: Population,
    covariance: Floats,
    rng: np.random.Generator,
) -> Pooled:
    """The two regressions that come closest to the population, and how far each may be off."""
    columns, terms = design(patients, encoding)
    imputer = Imputer.fit(columns, rng)
    x, alive = imputer.centred(columns), truth["survival"]
    # Between weighing every patient alike, and by the survivors that they stand for.
    weights = np.where(patients.in_cpr(), np.sqrt(alive), 0)
    survival = Projection(x, weights, _DRIFTS)(logit(alive))
    well = Projection(x, weights, DRIFT)(logit(truth["good_outcome"] / alive))

    few = slice(_BAND_PATIENTS)
    project, courses = Projection(x[few], weights[few], _DRIFTS), Columns.of(patients.take(few))

    def under(survival_weights: Floats) -> Floats:
        arrival, survivors, deaths = population.with_survival(survival_weights).course(courses)
        return project((arrival[:, None] - survivors + deaths)[:, _COUNTED])

    # Small departures, scaled up again, carry the covariance over as the delta method would.
    draws = rng.multivariate_normal(
        population.survival_weights, _NUDGE**2 * covariance, _BAND_DRAWS
    )
    assumed = np.array([term.split()[0] not in COUNTED_PREDICTORS for term in terms])
    spread: Floats = np.cov([under(draw) for draw in draws], rowvar=False) / _NUDGE**2
    spread += _doubt(
        len(survival), _LATE_SLOPE * (MINUTES - _COUNTED), np.where(assumed, _ASSUMED_EFFECT, 0)
    )
    doubt = _doubt(len(well), np.full(len(MINUTES), _WELL_LEVEL), np.full(len(terms), _WELL_EFFECT))
    return Pooled(
        encoding,
        imputer,
        Regression(_DRIFTS, survival, spread.astype(np.float32)),
        Regression(DRIFT, well, doubt.astype(np.float32)),
        {},
    )


def _doubt(size: int, intercepts: np.ndarray, effects: np.ndarray) -> Floats:
    """The covariance of intercepts that err together, and of effects that each err alone."""
    together = np.pad(intercepts, (0, size - len(MINUTES)))
    alone = np.pad(effects, (len(MINUTES), size - len(MINUTES) - len(effects)))
    return np.outer(together, together) + np.diag(alone**2)


def _counted_cohort(groups: Sequence[Group], simulated: Cohort) -> Cohort:
    """The real counts where there are any, and otherwise simulated ones that go on from them."""
    real = [group for _, group in sorted(totals(groups).items())]

    def joined(counts: list[int], assumed: list[int]) -> list[int]:
        scale = counts[-1] / max(assumed[LAST_MINUTE], 1)
        return counts + [round(scale * count) for count in assumed[len(counts) :]]

    scale = real[0].patients / simulated.in_cpr[0]
    return Cohort(
        label="real to minute 30",
        in_cpr=joined([group.patients for group in real], simulated.in_cpr),
        positives={
            "survival": joined([g.survivors or 0 for g in real], simulated.positives["survival"]),
            "good_outcome": [round(scale * count) for count in simulated.positives["good_outcome"]],
        },
    )
