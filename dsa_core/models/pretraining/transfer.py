"""A model for one event from the pretrained network, retrained and blended as the stays bear out.

Copies of the network are fine-tuned on folds of the patients. The loss on the folds that they did
not see sets the number of epochs, which may be none, and the weight of LightGBM trees. The model
is the mean of the copies' weights.
"""

import copy
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import torch

from dsa_core.curves import risk_of
from dsa_core.data.cohort import Cohort
from dsa_core.data.tasks import Task
from dsa_core.models import devices
from dsa_core.models.predictor import Predictor, Training, unreported
from dsa_core.models.predictors.blend import Blend, blended
from dsa_core.models.predictors.network import Ensemble
from dsa_core.models.predictors.network.architecture import Network
from dsa_core.models.predictors.network.dataset import Dataset
from dsa_core.models.predictors.network.optimisation import train_networks
from dsa_core.models.predictors.trees import Trees
from dsa_core.models.pretraining.pretrained import Pretrained
from dsa_core.models.settings import Settings, same_network
from dsa_core.support.errors import InputError
from dsa_core.timeline import Flags, Ints

FOLDS = 4
# Validation stays with this many events choose well enough by themselves.
_ENOUGH_EVENTS = 200
_SHARES = (0, 0.15, 0.3, 0.5, 0.7, 0.85)
_GENTLE = {
    "optimiser": "adamw",
    "learning_rate": 1.5e-4,
    "rate_growth": 1.3,
    "dropout": 0.15,
    "variable_dropout": 0.05,
    "forecasting": 0,
    "related_events": 0.2,
    "averaging": 1,
    "quiet_stays": 4,
    "batch_steps": 1536,
    "epochs": 12,
    "patience": 3,
}


class Fold(NamedTuple):
    """A predictor, and stays that it did not learn from."""

    predictor: Predictor
    stays: Sequence[Cohort]


class Transferred(NamedTuple):
    predictor: Predictor
    losses: list[float]
    folds: list[Fold]


def transfer_settings(pretrained: Pretrained, task: Task, **given: Any) -> Settings:
    """Those for fine-tuning it, and over them whatever is given and is not None."""
    gentle = same_network(pretrained.description.settings, _GENTLE)
    return same_network(gentle.model_copy(update={"lengthscale": task.lengthscale}), given)


def transfer(pretrained: Pretrained, training: Training) -> Transferred:
    """Fine-tune and blend on the training and validation stays together."""
    if training.encoder.scaled:
        raise InputError("The pretrained network reads measurements, and not scaled features.")
    cohorts = [*training.stays, *training.validation]
    fold = _folds(training)
    held = [fold == number for number in range(fold.max() + 1)]
    networks, losses = _fine_tuned(pretrained, training, cohorts, held)

    for_trees = replace(training, encoder=training.encoder.for_trees(), on_loss=unreported)
    splits = [
        replace(for_trees, stays=_parts(cohorts, ~out), validation=_parts(cohorts, out))
        for out in held
    ]
    blends = [
        Blend(training.encoder, training.settings, _alone(training, network), trees)
        for network, (trees, _) in zip(
            networks, (Trees.train(s, None) for s in splits), strict=True
        )
    ]
    training.progress("Choosing the blend", None)
    share = _best_share(blends, [split.validation for split in splits], training.device)
    settings = training.settings.model_copy(
        update={"predictor": Blend.name if share else Ensemble.name, "blending": share}
    )

    def chosen(network: Ensemble, trees: Trees) -> Predictor:
        network = replace(network, settings=settings)
        return Blend(training.encoder, settings, network, trees) if share else network

    trees = blends[0].trees
    if share and len(held) > 1:
        grown = np.mean([len(blend.trees.forest.leaves) for blend in blends])
        trees = Trees.grow(replace(for_trees, stays=cohorts), round(grown))
    folds = [
        Fold(chosen(blend.network, blend.trees), split.validation)
        for blend, split in zip(blends, splits, strict=True)
    ]
    return Transferred(chosen(_alone(training, _mean(networks)), trees), losses, folds)


def _folds(training: Training) -> Ints:
    """By training and validation stay: the fold that holds it out, or -1 for none."""
    cohorts = [*training.stays, *training.validation]
    if sum(len(each.timeline.events.stay) for each in training.validation) >= _ENOUGH_EVENTS:
        sizes = [sum(c.timeline.stays for c in p) for p in (training.stays, training.validation)]
        return np.repeat([-1, 0], sizes)
    patients, patient = np.unique(
        np.concatenate([c.patients() for c in cohorts]), return_inverse=True
    )
    eventful = np.zeros(len(patients), bool)
    eventful[patient[np.concatenate(list(map(_warned, cohorts)))]] = True
    if eventful.sum() < FOLDS:
        raise InputError(
            f"Only {eventful.sum()} patients have an event to learn from. Use a larger cohort."
        )
    # Those with an event are dealt out first, so that every fold gets its share.
    dealt = np.lexsort(
        (np.random.default_rng(training.settings.seed).random(len(patients)), ~eventful)
    )
    return (np.argsort(dealt) % FOLDS)[patient]


def _warned(cohort: Cohort) -> Flags:
    """By stay: whether it has a scored step within the horizon of an event."""
    timeline, horizon = cohort.timeline, cohort.task.horizon
    positive = timeline.scored(horizon) & (timeline.distance <= horizon)
    return np.logical_or.reduceat(positive, timeline.starts)


def _parts(cohorts: Sequence[Cohort], stays: Flags) -> list[Cohort]:
    """Those stays of cohorts that lie end to end."""
    own = np.split(stays, np.cumsum([cohort.timeline.stays for cohort in cohorts])[:-1])
    return [
        c.select(np.flatnonzero(flags))
        for c, flags in zip(cohorts, own, strict=True)
        if flags.any()
    ]


def _fine_tuned(
    pretrained: Pretrained, training: Training, cohorts: Sequence[Cohort], held: Sequence[Flags]
) -> tuple[list[Network], list[float]]:
    with devices.reserved(training.device) as device:
        stays = Dataset(cohorts, training.encoder, training.settings, device, training.teachers)
        folds = [stays.fold(out) for out in held]
        return train_networks(folds, training, 0, pretrained.network_for(training.encoder))


def _alone(training: Training, network: Network) -> Ensemble:
    return Ensemble(training.encoder, training.settings, torch.nn.ModuleList([network]))


def _mean(networks: Sequence[Network]) -> Network:
    """Networks that began alike stay near enough for their weights to be averaged."""
    mean, weights = copy.deepcopy(networks[0]), [network.state_dict() for network in networks]
    mean.load_state_dict({k: torch.stack([w[k] for w in weights]).mean(0) for k in weights[0]})
    mean.finish(mean.head.out_features)
    return mean


def _best_share(blends: Sequence[Blend], held: Sequence[Sequence[Cohort]], device: str) -> float:
    """The weight of the trees with the least cross-entropy of the risk at the horizon."""
    loss = np.zeros(len(_SHARES))
    for blend, cohorts in zip(blends, held, strict=True):
        for piece in (piece for cohort in cohorts for piece in cohort.pieces()):
            scored = piece.timeline.scored(piece.task.horizon)
            came = piece.timeline.distance[scored] <= piece.task.horizon
            hazards, risk = (
                part.predict(piece, device)[scored] for part in (blend.network, blend.trees)
            )
            for place, share in enumerate(_SHARES):
                mixed = risk_of(blended(hazards, risk[:, 0], share))[-1]
                loss[place] -= np.log(np.where(came, mixed, 1 - mixed).clip(1e-9)).sum()
    return _SHARES[loss.argmin()]
