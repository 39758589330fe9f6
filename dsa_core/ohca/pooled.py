"""The model that all minutes share, and from which each minute's trees start.

A regression gives survival, and a second one the chance that a survivor does well. With imputed
entries both are too low, since a logistic curve at the mean is below its mean for rare outcomes.
Trees learn the correction, from patients whose entries are masked at random.
"""

from dataclasses import dataclass, replace

import numpy as np
from scipy.special import expit, logit

from dsa_core.ohca.design import Imputer, design
from dsa_core.ohca.encoding import Encoding, masked
from dsa_core.ohca.patients import Floats, Patients
from dsa_core.ohca.regression import Regression, fit_regression
from dsa_core.ohca.schema import MINUTES, OUTCOMES, Outcome
from dsa_core.ohca.trees import Dataset, grow, in_parallel, log_odds
from dsa_core.support.boosting import lightgbm as lgb
from dsa_core.support.progress import silent

ByOutcome = dict[Outcome, Floats]

# The trees are asked at these minutes, and a straight line joins their answers.
_KNOTS = np.array([0, 10, 20, 30, 60])
_BETWEEN_KNOTS = np.array([np.interp(MINUTES, _KNOTS, unit) for unit in np.eye(len(_KNOTS))])
_MASKED_ROWS, _MASKS_EACH = 60_000, 10
_BLANK_WEIGHT = 10.0
_GAP_FEATURES = ["regressed_alive", "regressed_well", "share_hidden", "minute_asked"]
_GAP_SETTINGS = {"num_leaves": 5, "learning_rate": 0.2, "min_data_in_leaf": 500}
# The trees fade in between these shares of the regressions' effects being hidden.
_HIDDEN_ENOUGH = (0.01, 0.1)


@dataclass(frozen=True)
class Pooled:
    encoding: Encoding
    imputer: Imputer
    survival: Regression
    good_if_alive: Regression
    gaps: dict[Outcome, lgb.Booster]

    def log_odds(self, patients: Patients) -> ByOutcome:
        """Patients × minutes."""
        curves, features, hidden = self._regress(patients)
        trust = np.interp(hidden, _HIDDEN_ENOUGH, [0, 1])
        if (rows := trust > 0).any():
            asked = _at_knots(features[rows])
            for outcome, trees in self.gaps.items():
                mending = log_odds(trees, asked).reshape(-1, len(_KNOTS)) @ _BETWEEN_KNOTS
                curves[outcome][rows] += trust[rows, None] * mending
        return curves

    def variance(self, patients: Patients) -> ByOutcome:
        """The sampling variance of the regressions' log odds, by the delta method.

        Blanks are imputed as for survivors, who contribute most to a half-filled form's chance.
        """
        x = self.imputer.centred(design(patients, self.encoding)[0], self.survival.effects)
        both = (self.survival, self.good_if_alive)
        alive, well = (expit(regression.log_odds(x)) for regression in both)
        of_alive, of_well = (regression.variance(x) for regression in both)
        of_log_good = (1 - alive) ** 2 * of_alive + (1 - well) ** 2 * of_well
        return {"survival": of_alive, "good_outcome": of_log_good / (1 - alive * well) ** 2}

    def labels(self, patients: Patients) -> ByOutcome:
        """Patients × minutes. An ungraded survivor counts by their chance of a good outcome."""
        alive, good = (patients.has(o, "yes")[:, None] * np.ones(len(MINUTES)) for o in OUTCOMES)
        if (rows := patients.ungraded()).any():
            x = self.imputer.centred(design(patients.take(rows), self.encoding)[0])
            good[rows] = expit(self.good_if_alive.log_odds(x))
        return {"survival": alive, "good_outcome": good}

    def _regress(self, patients: Patients) -> tuple[ByOutcome, Floats, Floats]:
        """The regressions' curves, the trees' features, and the share of effects not entered."""
        columns, _ = design(patients, self.encoding)
        x = self.imputer.centred(columns)
        alive = self.survival.log_odds(x)
        good = logit(expit(alive) * expit(self.good_if_alive.log_odds(x)))
        size = self.survival.effects**2 + self.good_if_alive.effects**2 + 1e-12
        hidden = np.isnan(columns) @ size / size.sum()
        features = np.column_stack(
            [self.encoding.encode(patients), alive[:, 0], good[:, 0], hidden]
        )
        return {"survival": alive, "good_outcome": good}, features, hidden

    def with_gaps(self, patients: Patients, rng: np.random.Generator) -> "Pooled":
        """Add the trees that correct half-filled forms.

        Their label is the full form's probability, which is far less noisy than the outcome.
        """
        count = min(_MASKED_ROWS, _MASKS_EACH * len(patients))
        full = patients.take(np.resize(rng.permutation(len(patients)), count))
        answers, _, _ = self._regress(full)
        starts, features, hidden = self._regress(masked(full, self.encoding.predictors, rng))
        in_cpr, blank = full.in_cpr()[:, _KNOTS], np.isclose(hidden, 1)
        features = _at_knots(features)[in_cpr.ravel()]
        weights = np.repeat(np.where(blank, _BLANK_WEIGHT, 1.0), len(_KNOTS))[in_cpr.ravel()]

        def learn(outcome: Outcome) -> lgb.Booster:
            labels = expit(answers[outcome][:, _KNOTS])
            # A blank form describes everyone, so its label is their average.
            labels[blank] = np.sum(labels * in_cpr, axis=0) / np.maximum(in_cpr.sum(axis=0), 1)
            names, start = [*self.encoding.features, *_GAP_FEATURES], starts[outcome][:, _KNOTS]
            examples = Dataset(names, features, labels[in_cpr], weights, start[in_cpr])
            return grow(examples, _GAP_SETTINGS)

        return replace(self, gaps=in_parallel(learn, list(OUTCOMES), "", silent))


def fit_pooled(patients: Patients, encoding: Encoding, rng: np.random.Generator) -> Pooled:
    """Fit both regressions to patients' outcomes, and then the trees for half-filled forms."""
    columns, terms = design(patients, encoding)
    imputer = Imputer.fit(columns, rng)
    x, in_cpr = imputer.centred(columns), patients.in_cpr()
    alive, good = (patients.has(outcome, "yes") for outcome in OUTCOMES)
    survival = fit_regression(x, terms, in_cpr, alive)
    graded = alive & patients.has("good_outcome", "yes", "no")
    good_if_alive = fit_regression(x[graded], terms, in_cpr[graded], good[graded])
    return Pooled(encoding, imputer, survival, good_if_alive, gaps={}).with_gaps(patients, rng)


def _at_knots(features: Floats) -> Floats:
    """A row for each patient and knot."""
    repeated = np.repeat(features, len(_KNOTS), axis=0)
    return np.column_stack([repeated, np.tile(_KNOTS, len(features))])
