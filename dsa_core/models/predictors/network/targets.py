"""Each objective as a table of targets and weights, looked up by the distance D to the onset.

Equations are numbered as in Yèche et al. (2024).
"""

import numpy as np
import torch
from torch import Tensor

from dsa_core.curves import priority
from dsa_core.data.tasks import Task
from dsa_core.models.settings import Settings
from dsa_core.support.errors import InputError
from dsa_core.timeline import NEVER, Timeline, horizon_in_steps

# Beyond this many standard deviations, survTLS puts no mass inside the horizon.
_TAIL = 6


def survival_table(distance: Tensor, horizon: int) -> tuple[Tensor, Tensor]:
    """Eq. 4, the likelihood truncated at the horizon: target [k = D] under weight [k ≤ D]."""
    k = torch.arange(1, horizon + 1)
    return (k == distance[:, None]).double(), (k <= distance[:, None]).double()


def survtls_table(distance: Tensor, horizon: int, lengthscale: float) -> tuple[Tensor, Tensor]:
    """Eq. 5, with the onset spread as N(D, (D/l)²): target f(k)/S(k−1) under weight S(k−1)."""
    cuts = torch.arange(1, horizon + 1, dtype=torch.float64) + 0.5
    log_survival = torch.special.log_ndtr(lengthscale * (1 - cuts / distance[:, None]))
    before = torch.nn.functional.pad(log_survival[:, :-1], (1, 0))
    return -torch.expm1(log_survival - before), before.exp()


def eep_table(distance: Tensor, horizon: int) -> tuple[Tensor, Tensor]:
    """Eq. 1: one output, with target [D ≤ h]."""
    target = (distance[:, None] <= horizon).double()
    return target, torch.ones_like(target)


def tls_table(distance: Tensor, task: Task, gamma: float) -> tuple[Tensor, Tensor]:
    """One output, with a target that decays from the onset and reaches 0 at twice the horizon."""
    hours = distance[:, None].numpy() * task.step_hours
    target = torch.from_numpy(priority(hours, gamma, 2 * task.horizon_hours))
    return target, torch.ones_like(target)


def trained_horizons(settings: Settings, task: Task, longest_stay: int) -> int:
    """K: the number of outputs in training."""
    if settings.single_score:
        return 1
    if isinstance(settings.truncation, str):
        return max(task.horizon, longest_stay * (settings.truncation == "longest"))
    if settings.truncation < task.horizon_hours:
        raise InputError(f"The truncation must reach the horizon of {task.horizon_hours:g} h.")
    return horizon_in_steps(settings.truncation, task.step_hours)


class Targets(torch.nn.Module):
    """Targets and weights by step and output, from two small integers a step."""

    target: Tensor
    weight: Tensor

    def __init__(self, settings: Settings, task: Task, outputs: int) -> None:
        super().__init__()

        def up_to(reach: float) -> Tensor:
            return torch.arange(1, int(reach) + 1, dtype=torch.float64)

        match settings.objective:
            case "survtls":
                reach = (outputs + 1) / max(1 - _TAIL / settings.lengthscale, 0.05)
                target, weight = survtls_table(up_to(reach), outputs, settings.lengthscale)
            case "survival":
                target, weight = survival_table(up_to(outputs), outputs)
            case "tls":
                target, weight = tls_table(up_to(2 * task.horizon), task, settings.tls_gamma)
            case _:
                target, weight = eep_table(up_to(task.horizon), task.horizon)
        # Row D − 1 serves distance D, and one more row serves every step with no onset in reach.
        self.register_buffer("target", torch.cat([target, torch.zeros(1, outputs)]).float())
        self.register_buffer("weight", torch.cat([weight, torch.ones(1, outputs)]).float())

    def forward(self, distance: Tensor, observed: Tensor) -> tuple[Tensor, Tensor]:
        row = distance.clamp(max=len(self.target)) - 1
        k = torch.arange(1, self.target.shape[1] + 1, device=distance.device)
        return self.target[row], self.weight[row] * (k <= observed[..., None])

    def initial_bias(self, distance: Tensor, observed: Tensor) -> Tensor:
        """b_k = logit(mean target at k), clamped so that it is finite."""
        outputs = self.target.shape[1]
        pair = distance.clamp(max=len(self.target)) * (outputs + 1) + observed.clamp(max=outputs)
        pairs, counts = pair.unique(return_counts=True)
        positive = total = torch.zeros_like(self.target[0])
        for some, times in zip(pairs.split(4096), counts.split(4096), strict=True):
            target, weight = self(some // (outputs + 1), some % (outputs + 1))
            positive, total = (
                positive + times.float() @ (target * weight),
                total + times.float() @ weight,
            )
        return torch.logit(positive / total.clamp(min=1e-9), eps=1e-6)


def observed_horizons(timeline: Timeline, horizon: int, settings: Settings) -> np.ndarray:
    """By step: how many outputs have a known outcome. None do where the step is not at risk."""
    cut_off = timeline.by_step(timeline.censored)
    if settings.censor_discharge:
        cut_off |= timeline.distance == NEVER
    known = np.where(cut_off, timeline.steps_left(), NEVER)
    return np.where(
        timeline.at_risk() & ((known >= horizon) | (not settings.single_score)), known, 0
    )
