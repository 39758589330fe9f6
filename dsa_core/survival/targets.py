"""Each objective as a table of targets and weights, looked up by the distance D to the onset."""

import numpy as np
import torch
from torch import Tensor

from dsa_core.survival.settings import Settings
from dsa_core.timeline import Timeline

# Beyond this many standard deviations, survTLS puts no mass inside the horizon.
_TAIL = 6


def survival_table(distance: Tensor, horizon: int) -> tuple[Tensor, Tensor]:
    """The likelihood truncated at the horizon: target [k = D] under weight [k ≤ D]."""
    k = torch.arange(1, horizon + 1)
    return (k == distance[:, None]).double(), (k <= distance[:, None]).double()


def survtls_table(distance: Tensor, horizon: int, lengthscale: float) -> tuple[Tensor, Tensor]:
    """The onset spread as N(D, (D/l)²): target f(k)/S(k−1) under weight S(k−1)."""
    cuts = torch.arange(1, horizon + 1, dtype=torch.float64) + 0.5
    log_survival = torch.special.log_ndtr(lengthscale * (1 - cuts / distance[:, None]))
    before = torch.nn.functional.pad(log_survival[:, :-1], (1, 0))
    return -torch.expm1(log_survival - before), before.exp()


class Targets(torch.nn.Module):
    """Targets and weights by step and horizon, from two small integers a step."""

    target: Tensor
    weight: Tensor

    def __init__(self, settings: Settings, horizon: int) -> None:
        super().__init__()
        reach = int((horizon + 1) / max(1 - _TAIL / settings.lengthscale, 0.05))
        distance = torch.arange(1, reach + 1, dtype=torch.float64)
        if settings.objective == "survtls":
            target, weight = survtls_table(distance, horizon, settings.lengthscale)
        else:
            target, weight = survival_table(distance, horizon)
        # Row D − 1 serves distance D, and one more row serves every step with no onset in reach.
        self.register_buffer("target", torch.cat([target, torch.zeros(1, horizon)]).float())
        self.register_buffer("weight", torch.cat([weight, torch.ones(1, horizon)]).float())

    def forward(self, distance: Tensor, observed: Tensor) -> tuple[Tensor, Tensor]:
        row = distance.clamp(max=len(self.target)) - 1
        k = torch.arange(1, self.target.shape[1] + 1, device=distance.device)
        return self.target[row], self.weight[row] * (k <= observed[..., None])


def observed_horizons(timeline: Timeline, horizon: int) -> np.ndarray:
    """By step: how many horizons have a known outcome. None do where the step is not at risk."""
    cut_off = timeline.by_step(timeline.censored)
    known = np.where(cut_off, np.minimum(timeline.steps_left(), horizon), horizon)
    return np.where(timeline.at_risk(), known, 0)


def initial_bias(target: Tensor, weight: Tensor) -> Tensor:
    """b_k = logit(mean target at k), clamped so that it is finite."""
    return torch.logit((target * weight).sum(0) / weight.sum(0).clamp(min=1e-9), eps=1e-6)
