"""TACOM: for each outcome, one LightGBM for each minute of CPR."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import lightgbm as lgb
import numpy as np
from scipy.special import expit, logit

from dsa_core.ohca.encoding import Encoding, masked, without_unknown_histories
from dsa_core.ohca.patients import Patients
from dsa_core.ohca.pooled import ByOutcome, Pooled, fit_pooled
from dsa_core.ohca.schema import MINUTES, OUTCOMES, Outcome
from dsa_core.ohca.settings import Settings, TreeShape
from dsa_core.ohca.trees import Dataset, grow, in_parallel, log_odds
from dsa_core.support.progress import Progress, silent

# Trees that start from the pooled model depart from it in small steps, while splits gain enough.
_ON_POOLED = {"learning_rate": 0.05, "lambda_l2": 60, "min_gain_to_split": 1}
# A blank form's right answer is known without noise, so it can outweigh the patients.
_BLANK_WEIGHT = 10
_Z_95 = 1.96
_TINY = 1e-6


@dataclass(frozen=True)
class Tacom:
    pooled: Pooled
    trees: Mapping[tuple[Outcome, int], lgb.Booster]
    # If so, the trees stand alone, and the pooled model only sizes the band.
    independent: bool

    @property
    def encoding(self) -> Encoding:
        return self.pooled.encoding

    def starts(self, patients: Patients) -> ByOutcome:
        """The log odds that each minute's trees add to."""
        if self.independent:
            return dict.fromkeys(OUTCOMES, np.zeros((len(patients), len(MINUTES))))
        return self.pooled.log_odds(patients)

    def predict(
        self, patients: Patients, minutes: Sequence[int] = range(len(MINUTES))
    ) -> ByOutcome:
        """The chance of each outcome if still in CPR, patients × `minutes`."""
        features, start = self.encoding.encode(patients), self.starts(patients)
        chances = {}
        for outcome in OUTCOMES:
            added = [log_odds(self.trees[outcome, minute], features) for minute in minutes]
            chances[outcome] = expit(start[outcome][:, minutes] + np.column_stack(added))
        np.minimum(chances["good_outcome"], chances["survival"], out=chances["good_outcome"])
        return chances

    def band(self, patients: Patients, chances: ByOutcome) -> tuple[ByOutcome, ByOutcome]:
        """A 95% band around `predict`'s whole curves.

        It covers the pooled regression's sampling error, and all that the minute's trees add.
        """
        pooled, variance = self.pooled.log_odds(patients), self.pooled.variance(patients)
        low, high = {}, {}
        for outcome in OUTCOMES:
            middle = logit(np.clip(chances[outcome], _TINY, 1 - _TINY))
            reach = _Z_95 * np.sqrt(variance[outcome]) + np.abs(middle - pooled[outcome])
            low[outcome] = np.minimum(expit(middle - reach), chances[outcome])
            high[outcome] = np.maximum(expit(middle + reach), chances[outcome])
        for edge in (low, high):
            np.minimum(edge["good_outcome"], edge["survival"], out=edge["good_outcome"])
        return low, high


class Learner:
    """Training patients, prepared once for any number of minute models."""

    def __init__(self, patients: Patients, settings: Settings) -> None:
        rng = np.random.default_rng(settings.seed)
        if not settings.all_predictors:
            patients = without_unknown_histories(patients, rng)
        self.patients = patients
        self.encoding = Encoding.fit(patients, settings.predictors)
        self.base = Tacom(fit_pooled(patients, self.encoding, rng), {}, settings.independent)
        # Each patient is shown twice, on a full and on a half-filled form. A blank one is last.
        shown = Patients.joined(
            [patients, masked(patients, self.encoding.predictors, rng), Patients(1, {})]
        )
        self._features = self.encoding.encode(shown)
        self._starts = self.base.starts(shown)
        self._in_cpr = shown.in_cpr()
        self._labels = {outcome: shown.has(outcome, "yes") for outcome in OUTCOMES}

    def minute_model(self, outcome: Outcome, minute: int, shape: TreeShape) -> lgb.Booster:
        """Learn from the patients whose CPR lasted longer than `minute`."""
        # Past the registry's longest CPR, the last minute that has patients stands in.
        minute = min(minute, int(np.flatnonzero(self._in_cpr.any(axis=0))[-1]))
        rows = np.flatnonzero(self._in_cpr[:, minute])
        labels, weights = self._labels[outcome][rows].astype(float), np.full(len(rows), 0.5)
        if self.base.independent:
            examples = Dataset(self.encoding.features, self._features[rows], labels, weights)
            return grow(examples, shape.model_dump())
        blanks = 2 * shape.min_data_in_leaf if labels.any() else 0
        rows = np.append(rows, np.full(blanks, -1))
        examples = Dataset(
            self.encoding.features,
            self._features[rows],
            np.append(labels, np.full(blanks, labels.mean())),
            np.append(weights, np.full(blanks, _BLANK_WEIGHT * weights.sum() / max(blanks, 1))),
            self._starts[outcome][rows, minute],
        )
        return grow(examples, shape.model_dump() | _ON_POOLED)

    def fit(self, shapes: Mapping[Outcome, TreeShape], progress: Progress = silent) -> Tacom:
        def learn(job: tuple[Outcome, int]) -> lgb.Booster:
            return self.minute_model(*job, shapes[job[0]])

        jobs = [(outcome, int(minute)) for minute in MINUTES for outcome in OUTCOMES]
        doing = f"Training {len(jobs)} minute models"
        return replace(self.base, trees=in_parallel(learn, jobs, doing, progress))
