"""Score predictions on the test patients, minute by minute."""

from collections.abc import Sequence

import numpy as np

from dsa_core.ohca import published
from dsa_core.ohca.card import Calibration, Cohort, Interval, MinuteScore, Scores, TruthError
from dsa_core.ohca.metrics import FEWEST_OUTCOMES, Ranking
from dsa_core.ohca.patients import Flags, Floats, Patients
from dsa_core.ohca.pooled import ByOutcome
from dsa_core.ohca.population import Population
from dsa_core.ohca.schema import MINUTES, OUTCOMES, Outcome
from dsa_core.ohca.simulator import true_probabilities
from dsa_core.ohca.tacom import Tacom

_DIGITS = 6
_EXAMPLE_PERCENTILE = 90


def count_cohort(patients: Patients, label: str) -> Cohort:
    in_cpr = patients.in_cpr()
    positives = {o: in_cpr[patients.has(o, "yes")].sum(axis=0).tolist() for o in OUTCOMES}
    everyone, ungraded = (
        rows.sum(axis=0).tolist() for rows in (in_cpr, in_cpr[patients.ungraded()])
    )
    return Cohort(label=label, in_cpr=everyone, positives=positives, ungraded=ungraded)


class Scorer:
    """Scores models on the test patients, and on the truth if a `population` gave them."""

    def __init__(self, patients: Patients, population: Population | None) -> None:
        self.patients, self.in_cpr = patients, patients.in_cpr()
        self.truth = true_probabilities(patients, population) if population else None
        if self.truth and np.isnan(self.truth["survival"]).any():
            self.truth = None
        # The example is a test patient with good odds: by the truth, or else by the first model.
        self.example = _well_placed(self.truth) if self.truth else None

    def true_example(self) -> dict[Outcome, list[float]]:
        return {o: _rounded(curves[self.example]) for o, curves in (self.truth or {}).items()}

    def score_tacom(self, tacom: Tacom, curves: bool) -> dict[Outcome, Scores]:
        chances = tacom.predict(self.patients)
        if self.example is None:
            self.example = _well_placed(chances)
        errors = self._truth_errors(tacom, chances)
        return {
            outcome: Scores(
                minutes=self.score(outcome, chances[outcome], MINUTES.tolist(), curves),
                truth_error=errors.get(outcome),
                example=_rounded(chances[outcome][self.example]),
            )
            for outcome in OUTCOMES
        }

    def score(
        self, outcome: Outcome, chances: Floats, minutes: Sequence[int], curves: bool = False
    ) -> list[MinuteScore]:
        """`chances` is patients × `minutes`. Each minute is scored on those still in CPR."""
        happened = self.patients.has(outcome, "yes")
        known = self.patients.weights(outcome) > 0
        return [
            score_minute(minute, column[rows], happened[rows], curves)
            for minute, column in zip(minutes, chances.T, strict=True)
            if (rows := self.in_cpr[:, minute] & known).any()
        ]

    def _truth_errors(self, tacom: Tacom, chances: ByOutcome) -> dict[Outcome, TruthError]:
        if not self.truth:
            return {}
        low, high = tacom.band(self.patients, chances)
        errors = {}
        for outcome, truth in self.truth.items():
            gap = (chances[outcome] - truth)[self.in_cpr]
            covered = (low[outcome] <= truth) & (truth <= high[outcome])
            errors[outcome] = TruthError(
                mean_absolute=np.abs(gap).mean(),
                root_mean_square=np.sqrt(np.mean(gap**2)),
                band_coverage=covered[self.in_cpr].mean(),
            )
        return errors


def score_minute(minute: int, chances: Floats, happened: Flags, curves: bool) -> MinuteScore:
    ranking, mean = Ranking.of(chances, happened), round(chances.mean(), _DIGITS)
    if min(happened.sum(), np.sum(~happened)) < FEWEST_OUTCOMES:
        return MinuteScore(minute=minute, mean_prediction=mean)
    samples = ranking.resampled(np.random.default_rng(minute))
    true, false = ranking.curve() if curves else ([], [])
    return MinuteScore(
        minute=minute,
        mean_prediction=mean,
        auroc=_interval(ranking.auroc(), samples.auroc()),
        auprc=_interval(ranking.auprc(), samples.auprc()),
        true_positives=true,
        false_positives=false,
    )


def simulator_calibration(
    patients: Patients, training: Cohort, scores: dict[Outcome, Scores]
) -> list[Calibration]:
    """The simulator's figures beside the paper's, with counts scaled to its training set."""
    mix = [
        100 * patients.has("sex", "male").mean(),
        patients["age"].mean(),
        *np.percentile(patients["age"], [25, 75]),
        *(100 * patients.has(f"{at}_rhythm", "shockable").mean() for at in ("prehospital", "ed")),
    ]
    figures = [(*target, found) for target, found in zip(published.MIX.items(), mix, strict=True)]
    scale, rates = published.TRAINING_PATIENTS / training.in_cpr[0], training.rate("survival")
    for minute, (in_cpr, survivors) in published.COHORT.items():
        rate = 100 * (rates[minute] or 0)
        figures += [
            (f"Still in CPR at minute {minute}", in_cpr, round(scale * training.in_cpr[minute])),
            (f"Their survival at minute {minute}, %", round(100 * survivors / in_cpr, 2), rate),
        ]
    rows = [
        Calibration(
            label=label,
            published=target,
            simulated=None if np.isnan(found) else round(found, 2),
            tolerance=round(target / 10, 3),
        )
        for label, target, found in figures
    ]
    for outcome, targets in published.AUROC.items():
        for minute, target in targets.items():
            score = scores[outcome].at(minute)
            area = round(score.auroc.value, 3) if score and score.auroc else None
            label = f"AUROC at minute {minute}, {outcome.replace('_', ' ')}"
            rows.append(Calibration(label=label, published=target, simulated=area, tolerance=0.03))
    return rows


def _well_placed(chances: ByOutcome) -> int:
    order = np.argsort(chances["survival"][:, 0], kind="stable")
    return int(order[len(order) * _EXAMPLE_PERCENTILE // 100])


def _interval(value: Floats, samples: Floats) -> Interval:
    return Interval.of(*_rounded(np.append(value, np.percentile(samples, [2.5, 97.5]))))


def _rounded(values: Floats) -> list[float]:
    return values.round(_DIGITS).tolist()
