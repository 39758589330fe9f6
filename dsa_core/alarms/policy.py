"""An alarm policy, and the priority it gives to each horizon."""

from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np
from pydantic import Field

from dsa_core.support.errors import InputError
from dsa_core.support.storage import Document
from dsa_core.support.writing import writing
from dsa_core.timeline import (
    LONGEST_STAY_HOURS,
    SAME_TIME_HOURS,
    Floats,
    step_at_or_after,
)


def priority(hours: Floats, gamma: float, h_max: float, concave: bool = False) -> Floats:
    """q(u): 1 for an event that is due now, falling to 0 at `h_max`.

    >>> priority(np.array([0.0, 1, 2, 4, 5]), gamma=0, h_max=4).tolist()
    [1.0, 0.75, 0.5, 0.0, 0.0]
    """
    left = np.maximum(h_max - hours, 0)
    if gamma * h_max < 1e-15:
        return left / h_max
    mirrored = np.expm1(-gamma * left) / np.expm1(-gamma * h_max)
    return mirrored if concave else np.exp(-gamma * hours) * mirrored


class Priority(NamedTuple):
    gamma: float
    h_max: float
    concave: bool


class Policy(Document):
    """When to alarm. Times are hours, and `gamma` is per hour.

    Without `gamma` the score is the risk at the horizon, and `h_max` and `concave` play no part.
    Without `h_max` the priority reaches 0 at the horizon. Without `threshold` a policy has a
    curve but raises no alarms.
    """

    threshold: float | None = None
    gamma: float | None = Field(None, ge=0, le=100)
    h_max: float | None = Field(None, gt=0, le=LONGEST_STAY_HOURS)
    concave: bool = False
    silence: float = Field(0, ge=0, le=LONGEST_STAY_HOURS)
    # In a saved policy: the model whose scale the threshold is on.
    made_for: str | None = None

    @classmethod
    def load(cls, path: str | Path) -> Self:
        return cls.read(Path(path), "A policy has threshold, gamma, h_max, concave and silence.")

    def save(self, path: str | Path, made_for: str | None = None, overwrite: bool = False) -> None:
        with writing(Path(path), overwrite) as draft:
            self.replace(made_for=made_for or self.made_for).write(draft)

    def settings(self) -> dict[str, Any]:
        return self.model_dump(exclude={"format_version", "made_for"})

    def replace(self, **changes: Any) -> "Policy":
        return Policy(**self.settings() | changes)

    def priority(self, step_hours: float, horizon: int) -> Priority | None:
        """What shapes the score on a given grid, or None for the fixed-horizon policy."""
        if self.gamma is None:
            return None
        h_max = self.h_max or horizon * step_hours
        if h_max <= step_hours + SAME_TIME_HOURS:
            raise InputError(
                f"An h_max of {h_max:g} h would silence every alarm. "
                f"Choose more than one step ({step_hours:g} h)."
            )
        return Priority(self.gamma, h_max, self.concave)

    def silence_steps(self, step_hours: float) -> int:
        """The fewest steps from one alarm to the next. One step means no silencing."""
        return max(1, int(step_at_or_after(self.silence, step_hours)))


def weights(shape: Priority | None, step_hours: float, horizon: int) -> Floats:
    """By horizon: what multiplies the risk F(k). The score is the largest product."""
    if shape is None:
        return np.r_[np.zeros(horizon - 1), 1.0]
    return priority(np.arange(1, horizon + 1) * step_hours, *shape)
