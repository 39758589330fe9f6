"""A predictor, written as another package would write it."""

from dataclasses import dataclass

import numpy as np
from scipy.special import expit
from sklearn.linear_model import LogisticRegression

from dsa_core.models.predictor import PREDICTORS, Predictor


@PREDICTORS.register
@dataclass(frozen=True, eq=False)
class Linear(Predictor):
    name = "linear"
    output = "risk"

    weights: np.ndarray

    @classmethod
    def train(cls, training, start):
        (stays,), encoder = training.stays, training.encoder
        scored = stays.timeline.scored(encoder.task.horizon)
        positive = stays.timeline.distance <= encoder.task.horizon
        fitted = LogisticRegression(max_iter=500).fit(
            encoder.encode(stays)[scored], positive[scored]
        )
        return cls(encoder, training.settings, np.r_[fitted.intercept_, fitted.coef_[0]]), []

    def predict(self, cohort, device):
        return expit(self.weights[0] + self.encoder.encode(cohort) @ self.weights[1:])[:, None]

    def save(self, folder):
        np.save(folder / "weights.npy", self.weights)

    @classmethod
    def load(cls, folder, encoder, settings):
        return cls(encoder, settings, np.load(folder / "weights.npy", allow_pickle=False))
