"""TACOM: for each outcome, one LightGBM for each minute of CPR."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy.special import expit, logit

from dsa_core.ohca.adaptation import Adaptation
from dsa_core.ohca.card import last_minute
from dsa_core.ohca.encoding import Encoding, masked, without_unknown_histories
from dsa_core.ohca.patients import Floats, Patients
from dsa_core.ohca.pooled import ByOutcome, Pooled, fit_pooled
from dsa_core.ohca.schema import MINUTES, OUTCOMES, Outcome
from dsa_core.ohca.settings import Settings, TreeShape
from dsa_core.ohca.trees import Dataset, grow, in_parallel, log_odds
from dsa_core.support.boosting import lightgbm as lgb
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
    # The last minute that had patients to learn from. Its model answers for the later ones too.
    last_minute: int
    adaptation: Adaptation | None = None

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
        """The chance of each outcome if still in CPR, patients × `minutes`.

        Args:
            patients: Any entry may be missing.
            minutes: Of CPR in the emergency department, from 0 to 60.
        """
        learned = np.minimum(minutes, self.last_minute)
        features, start = self.encoding.encode(patients), self.starts(patients)
        chances = {}
        for outcome in OUTCOMES:
            added = [log_odds(self.trees[outcome, minute], features) for minute in learned]
            total = start[outcome][:, learned] + np.column_stack(added)
            chances[outcome] = expit(self._adapted(outcome, total, learned))
        return capped(chances)

    def band(self, patients: Patients, chances: ByOutcome) -> tuple[ByOutcome, ByOutcome]:
        """A 95% band around `predict`'s whole curves.

        It covers the pooled regression's sampling error, all that the minute's trees add, and the
        sampling error of an adaptation.
        """
        pooled, variance = self.pooled.log_odds(patients), self.pooled.variance(patients)
        learned = np.minimum(MINUTES, self.last_minute)
        low, high = {}, {}
        for outcome in OUTCOMES:
            middle = logit(np.clip(chances[outcome], _TINY, 1 - _TINY))
            start, spread = pooled[outcome][:, learned], variance[outcome][:, learned]
            if self.adaptation:
                spread = self.adaptation.shifts[outcome].variance(start, spread, learned)
            reach = _Z_95 * np.sqrt(spread) + np.abs(
                middle - self._adapted(outcome, start, learned)
            )
            low[outcome] = np.minimum(expit(middle - reach), chances[outcome])
            high[outcome] = np.maximum(expit(middle + reach), chances[outcome])
        return capped(low), capped(high)

    def _adapted(self, outcome: Outcome, odds: Floats, minutes: np.ndarray) -> Floats:
        return self.adaptation.shifts[outcome](odds, minutes) if self.adaptation else odds


def capped(chances: ByOutcome) -> ByOutcome:
    """Cap the chance of a good outcome at that of survival, which it implies."""
    return chances | {"good_outcome": np.minimum(chances["good_outcome"], chances["survival"])}


class Learner:
    """Training patients, prepared once for any number of minute models."""

    def __init__(
        self,
        patients: Patients,
        labels: ByOutcome,
        pooled: Pooled,
        independent: bool,
        rng: np.random.Generator,
    ) -> None:
        """Encode the patients, each on a full and on a half-filled form.

        Args:
            patients: The training patients.
            labels: Patients × minutes: their outcomes, or the probabilities to distil.
            pooled: The model that each minute's trees start from.
            independent: Whether the trees start from the average instead, as in the paper.
            rng: Chooses the entries to blank.
        """
        self.patients, self.encoding, self._labels = patients, pooled.encoding, labels
        last = last_minute(patients.in_cpr().sum(axis=0).tolist())
        self.base = Tacom(pooled, {}, independent, last)
        # The last row is a blank form.
        shown = Patients.joined(
            [patients, masked(patients, self.encoding.predictors, rng), Patients(1, {})]
        )
        self._features = self.encoding.encode(shown)
        self._starts = self.base.starts(shown)
        self._in_cpr = shown.in_cpr()

    @classmethod
    def of_registry(cls, patients: Patients, settings: Settings) -> Self:
        """Fit the pooled model to the patients' outcomes, ready for the minute models."""
        rng = np.random.default_rng(settings.seed)
        if not settings.all_predictors:
            patients = without_unknown_histories(patients, rng)
        pooled = fit_pooled(patients, Encoding.fit(patients, settings.predictors), rng)
        return cls(patients, pooled.labels(patients), pooled, settings.independent, rng)

    def minute_model(self, outcome: Outcome, minute: int, shape: TreeShape) -> lgb.Booster:
        """Learn from the patients whose CPR lasted longer than `minute`."""
        minute = min(minute, self.base.last_minute)
        rows = np.flatnonzero(self._in_cpr[:, minute])
        labels = self._labels[outcome][rows % len(self.patients), minute]
        weights = np.full(len(rows), 0.5)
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
