"""An alarm policy, and the priority it gives to each horizon."""

from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np
from pydantic import Field, ValidationInfo, field_validator

from dsa_core.alarms.origin import Origin
from dsa_core.curves import priority
from dsa_core.support.errors import InputError
from dsa_core.support.storage import Document
from dsa_core.support.writing import writing
from dsa_core.timeline import (
    LONGEST_STAY_HOURS,
    SAME_TIME_HOURS,
    Floats,
    step_at_or_after,
)

SETTINGS = ("threshold", "gamma", "h_max", "concave", "silence")


class Priority(NamedTuple):
    gamma: float
    h_max: float
    concave: bool


class Policy(Document):
    """When to alarm. Times are hours, and `gamma` is per hour.

    Without `gamma` the score is the risk at the horizon, and `h_max` and `concave` play no part.
    Without `h_max` the priority reaches 0 at the horizon. Without `threshold` a policy has a
    curve but raises no alarms. Two policies are equal if these settings and `silence` are.
    """

    format_version: int = 2
    threshold: float | None = None
    gamma: float | None = Field(None, ge=0, le=100)
    h_max: float | None = Field(None, gt=0, le=LONGEST_STAY_HOURS)
    concave: bool = False
    silence: float = Field(0, ge=0, le=LONGEST_STAY_HOURS)
    # The name and the `Model.identity` of the model whose scale the threshold is on.
    made_for: str | None = None
    model_identity: str | None = None
    origin: Origin | None = None

    @field_validator("origin")
    @classmethod
    def _of_these_settings(cls, origin: Origin | None, info: ValidationInfo) -> Origin | None:
        return (
            origin
            if origin and origin.settings == {n: info.data.get(n) for n in SETTINGS}
            else None
        )

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Policy) and self.settings() == other.settings()

    def __hash__(self) -> int:
        return hash(tuple(self.settings().values()))

    @classmethod
    def load(cls, path: str | Path) -> Self:
        """Read a policy file."""
        return cls.read(Path(path), "A policy has threshold, gamma, h_max, concave and silence.")

    def save(self, path: str | Path, made_for: str | None = None, overwrite: bool = False) -> None:
        """Write a policy file. `Model.tie` first, unless the policy came from that model.

        Args:
            path: The JSON file.
            made_for: Another name for its model.
            overwrite: Whether to replace a file that is there.
        """
        with writing(Path(path), overwrite) as draft:
            self.model_copy(update={"made_for": made_for or self.made_for}).write(draft)

    def settings(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in SETTINGS}

    def replace(self, **changes: Any) -> "Policy":
        """A policy with those settings changed, which is tied to no model and has no origin."""
        return Policy(**self.settings() | changes)

    def fits(self, model_identity: str | None) -> bool:
        """False if its threshold is known to be on the scale of another model."""
        return None in (self.threshold, self.model_identity, model_identity) or (
            self.model_identity == model_identity
        )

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
