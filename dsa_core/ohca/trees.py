"""Growing LightGBM models, many at a time."""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import TypeVar

import numpy as np
from joblib import Parallel, delayed

from dsa_core.ohca.patients import Floats
from dsa_core.support.boosting import lightgbm as lgb
from dsa_core.support.progress import Progress

Job = TypeVar("Job")
Result = TypeVar("Result")

# Cross-entropy is the binary objective, except that it also takes a probability as the label.
# One thread each, in prediction too: whole models run side by side, and LightGBM keeps one thread
# count for the process, which crashes a running model if another changes it.
_ALWAYS = {
    "objective": "cross_entropy",
    "max_bin": 63,
    "bin_construct_sample_cnt": 10_000,
    "feature_pre_filter": False,
    "force_row_wise": True,
    "deterministic": True,
    "num_threads": 1,
    "verbose": -1,
}
_ROUNDS = 100
# Lines that LightGBM does not need to predict. They count the patients in each leaf.
_TRAINING_RECORDS = re.compile(
    r"^(tree_sizes|split_gain|(leaf|internal)_(count|weight)|internal_value)=.*\n", re.MULTILINE
)


@dataclass(frozen=True)
class Dataset:
    names: list[str]
    features: np.ndarray
    labels: Floats
    weights: Floats | None = None
    # The log odds that the trees add to. Without them, the trees start from the average.
    start: Floats | None = None


def grow(examples: Dataset, settings: Mapping[str, float]) -> lgb.Booster:
    """Boost for LightGBM's usual 100 rounds, or until no split is worth making."""
    parameters = {**_ALWAYS, **settings}
    data = lgb.Dataset(
        examples.features,
        examples.labels,
        weight=examples.weights,
        init_score=examples.start,
        feature_name=examples.names,
        params=parameters,
    )
    booster = lgb.Booster(parameters, data)
    for _ in range(_ROUNDS):
        if booster.update():
            break
    # A copy through text lets go of the training data.
    return lgb.Booster(model_str=booster.model_to_string())


def as_text(booster: lgb.Booster) -> str:
    """LightGBM's text format, without its counts of patients and its ranges of their values."""
    text = _TRAINING_RECORDS.sub("", booster.model_to_string())
    ranges = " ".join(["none"] * booster.num_feature())
    return re.sub(r"(?m)^feature_infos=.*", f"feature_infos={ranges}", text)


def log_odds(booster: lgb.Booster, features: np.ndarray) -> Floats:
    return np.asarray(booster.predict(features, raw_score=True, num_threads=1))


def in_parallel(
    work: Callable[[Job], Result], jobs: Sequence[Job], doing: str, progress: Progress
) -> dict[Job, Result]:
    """Run `work` on each job, in threads: LightGBM releases the GIL, and they share the data."""
    progress(doing, 0)
    parallel = Parallel(n_jobs=-1, prefer="threads", return_as="generator")
    finished: Iterable[Result] = parallel(delayed(work)(job) for job in jobs)
    results = {}
    for job, result in zip(jobs, finished, strict=True):
        results[job] = result
        progress(doing, len(results) / len(jobs))
    return results
