"""The paper's other models: a random forest, a neural network, and duration as a feature."""

import warnings

import numpy as np
from scipy.special import expit
from sklearn.ensemble import RandomForestClassifier
from sklearn.exceptions import ConvergenceWarning
from sklearn.neural_network import MLPClassifier

from dsa_core.ohca.card import Scores
from dsa_core.ohca.evaluation import Scorer
from dsa_core.ohca.patients import Floats
from dsa_core.ohca.schema import MINUTES, OUTCOMES, Outcome
from dsa_core.ohca.tacom import Learner
from dsa_core.ohca.trees import Dataset, grow, in_parallel, log_odds
from dsa_core.support.progress import Progress

FOREST, NETWORK, CONVENTIONAL = "Random forest", "Neural network", "Duration as a feature"
# The paper reports minutes 0 to 30. A forest and a network are slow, so they take every fifth.
_SAMPLED_MINUTES = range(0, 31, 5)
_NETWORK_STEPS = 1500


def other_learners(
    learner: Learner, scorer: Scorer, seed: int, progress: Progress
) -> dict[str, dict[Outcome, Scores]]:
    """Each is trained as TACOM is, on the patients still in CPR."""
    training, encoding = learner.patients, learner.encoding
    features, asked = encoding.encode(training), encoding.encode(scorer.patients)
    typical = np.nanmean(features, axis=0)
    features, asked = (np.where(np.isnan(x), typical, x) for x in (features, asked))
    in_cpr = training.in_cpr()

    def learn(job: tuple[str, Outcome, int]) -> Floats:
        name, outcome, minute = job
        weights = training.weights(outcome)
        rows = in_cpr[:, minute] & (weights > 0)
        labels = training.has(outcome, "yes")[rows]
        if len(np.unique(labels)) < 2:
            return np.full(len(asked), float(labels.any()))
        if name == FOREST:
            model = RandomForestClassifier(100, min_samples_leaf=30, random_state=seed)
        else:
            batch = min(256, len(labels))
            epochs = max(1, _NETWORK_STEPS * batch // len(labels))
            model = MLPClassifier(
                (32, 16), alpha=0.1, batch_size=batch, max_iter=epochs, random_state=seed
            )
        return model.fit(features[rows], labels, weights[rows]).predict_proba(asked)[:, 1]

    names = (FOREST, NETWORK)
    jobs = [(name, o, minute) for name in names for o in OUTCOMES for minute in _SAMPLED_MINUTES]
    # The network gets a fixed number of steps, on purpose.
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        chances = in_parallel(learn, jobs, "Training forests and networks", progress)

    def scores(name: str, outcome: Outcome) -> Scores:
        columns = np.column_stack([chances[name, outcome, minute] for minute in _SAMPLED_MINUTES])
        return Scores(minutes=scorer.score(outcome, columns, _SAMPLED_MINUTES))

    return {name: {outcome: scores(name, outcome) for outcome in OUTCOMES} for name in names}


def conventional(learner: Learner, scorer: Scorer) -> dict[Outcome, Scores]:
    """One model with CPR duration as a feature, asked at each minute as if CPR ended there."""
    training, encoding = learner.patients, learner.encoding
    features = np.column_stack([encoding.encode(training), training["cpr_minutes"]])
    asked = encoding.encode(scorer.patients)
    scores = {}
    for outcome in OUTCOMES:
        labels = training.has(outcome, "yes").astype(float)
        names = [*encoding.features, "cpr_minutes"]
        examples = Dataset(names, features, labels, training.weights(outcome))
        trees = grow(examples, {"max_depth": 4, "min_data_in_leaf": 100})
        columns = [log_odds(trees, np.insert(asked, asked.shape[1], t, axis=1)) for t in MINUTES]
        chances = expit(np.column_stack(columns))
        scores[outcome] = Scores(minutes=scorer.score(outcome, chances, MINUTES.tolist()))
    return scores
