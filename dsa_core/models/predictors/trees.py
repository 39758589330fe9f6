"""The LightGBM baseline: trees on trailing features, with one score a step."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, ClassVar, Self

import numpy as np
from numpy.typing import NDArray

from dsa_core.curves import Output
from dsa_core.data.cohort import Cohort
from dsa_core.models.features import CHANNELS, FRESH, RANK, Encoder
from dsa_core.models.predictor import PREDICTORS, Predictor, Training
from dsa_core.models.predictors._forest import Forest
from dsa_core.models.settings import Settings
from dsa_core.support.compiling import kernel
from dsa_core.timeline import Floats, Ints, whole_steps

if TYPE_CHECKING:
    import lightgbm

# The variables whose lowest, highest and mean value over each window are features too.
_TRAILED = ("heart_rate", "map", "sbp", "dbp", "resp_rate", "spo2", "temperature", "lactate", "gcs")
_WINDOW_HOURS = (3, 12)
# Negative sampling: training keeps this share of the negative steps, and the odds are corrected.
_NEGATIVES_KEPT = 0.25
_PARAMETERS = {
    "objective": "binary",
    "learning_rate": 0.03,
    "num_leaves": 24,
    "min_data_in_leaf": 300,
    "feature_fraction": 0.2,
    "lambda_l2": 100,
    "extra_trees": True,
    "max_bin": 63,
    "deterministic": True,
    "force_col_wise": True,
    "verbose": -1,
}
_MOST_TREES, _PATIENCE = 800, 60
_FILE = "trees.txt"
# Lines of LightGBM's text that no prediction needs, and that make up half of it.
_STATISTICS = r"(?m)^(tree_sizes|split_gain|leaf_weight|leaf_count|internal_\w+)=.*\n"


@PREDICTORS.register
@dataclass(frozen=True, eq=False)
class Trees(Predictor):
    name = "trees"
    loss_axis = "Trees", 10
    output: ClassVar[Output] = "risk"

    # LightGBM's text format.
    text: str

    @cached_property
    def forest(self) -> Forest:
        return Forest.parse(self.text)

    @classmethod
    def train(cls, training: Training, start: Self | None) -> tuple[Self, list[list[float]]]:
        """The trees, and the validation loss after every tenth new one."""
        from dsa_core.support.boosting import lightgbm

        rng, losses = np.random.default_rng(training.settings.seed), list[float]()

        def report(state: "lightgbm.callback.CallbackEnv") -> None:
            grown = state.iteration - state.begin_iteration
            training.progress("Growing trees", grown / _MOST_TREES)
            if grown % 10 == 0 and state.evaluation_result_list:
                losses.append(state.evaluation_result_list[0][2])
                training.on_loss(0, losses)

        taught, checked = (
            lightgbm.Dataset(*_sample(training.encoder, part, rng))
            for part in (training.stays, training.validation)
        )
        booster = lightgbm.train(
            _PARAMETERS | {"seed": training.settings.seed},
            taught,
            _MOST_TREES,
            valid_sets=[checked],
            init_model=lightgbm.Booster(model_str=start.text) if start else None,
            callbacks=[lightgbm.early_stopping(_PATIENCE, verbose=False), report],
        )
        return cls._of(training, booster), [losses]

    @classmethod
    def grow(cls, training: Training, trees: int) -> Self:
        """That many trees, on the training stays alone."""
        from dsa_core.support.boosting import lightgbm

        seed = training.settings.seed
        taught = _sample(training.encoder, training.stays, np.random.default_rng(seed))
        booster = lightgbm.train(_PARAMETERS | {"seed": seed}, lightgbm.Dataset(*taught), trees)
        return cls._of(training, booster)

    @classmethod
    def _of(cls, training: Training, booster: "lightgbm.Booster") -> Self:
        text = re.sub(_STATISTICS, "", booster.model_to_string())
        return cls(training.encoder, training.settings, text)

    @classmethod
    def describe(cls, settings: Settings) -> str:
        return "Gradient-boosted trees on trailing features give one score a step."

    def predict(self, cohort: Cohort, device: str) -> NDArray[np.float32]:
        """Steps × 1: the risk at the horizon."""
        logit = self.forest.raw_score(trailing_features(self.encoder, cohort))
        return (1 / (1 + np.exp(-logit) / _NEGATIVES_KEPT)).astype(np.float32)[:, None]

    def save(self, folder: Path) -> None:
        (folder / _FILE).write_bytes(self.text.encode())

    @classmethod
    def load(cls, folder: Path, encoder: Encoder, settings: Settings) -> Self:
        trees = cls(encoder, settings, (folder / _FILE).read_bytes().decode())
        summaries = 3 * len(_WINDOW_HOURS) * len(_trailed(encoder))
        if trees.forest.features != encoder.width + summaries:
            raise ValueError
        return trees


def trailing_features(encoder: Encoder, cohort: Cohort) -> NDArray[np.float32]:
    """What the network reads, and in place of its memory, summaries of the last hours."""
    encoded, timeline = encoder.encode(cohort), cohort.timeline
    first = timeline.by_step(timeline.starts)
    summaries = []
    for at in _trailed(encoder):
        rank = np.where(encoded[:, at + FRESH] > 0, encoded[:, at + RANK], np.float32(np.nan))
        for hours in _WINDOW_HOURS:
            summaries.append(_summarise(rank, first, whole_steps(hours, timeline.step_hours)))
    return np.hstack([encoded, *summaries])


def _trailed(encoder: Encoder) -> list[int]:
    names = () if encoder.scaled else encoder.variables
    return [CHANNELS * place for place, name in enumerate(names) if name in _TRAILED]


@kernel
def _summarise(values: Floats, first: Ints, window: int) -> NDArray[np.float32]:
    """Steps × (lowest, highest, mean), over each step and the `window` before it in its stay."""
    summary = np.full((len(values), 3), np.nan, np.float32)
    for t in range(len(values)):
        low, high, total, count = np.inf, -np.inf, 0.0, 0
        for value in values[max(first[t], t - window) : t + 1]:
            if not np.isnan(value):
                low, high, total, count = (
                    min(low, value),
                    max(high, value),
                    total + value,
                    count + 1,
                )
        if count:
            summary[t, 0], summary[t, 1], summary[t, 2] = low, high, total / count
    return summary


def _sample(
    encoder: Encoder, cohorts: Sequence[Cohort], rng: np.random.Generator
) -> tuple[Floats, Floats]:
    features, labels, horizon = [], [], encoder.task.horizon
    for piece in (piece for cohort in cohorts for piece in cohort.pieces()):
        positive = piece.timeline.distance <= horizon
        kept = piece.timeline.scored(horizon) & (
            positive | (rng.random(len(positive)) < _NEGATIVES_KEPT)
        )
        features.append(trailing_features(encoder, piece)[kept])
        labels.append(positive[kept])
    return np.concatenate(features), np.concatenate(labels).astype(np.float32)
