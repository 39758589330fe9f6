"""How a network is built and trained. A model's card records these."""

from typing import Literal

from pydantic import Field, PositiveFloat, PositiveInt

from dsa_core.storage import Record

Objective = Literal["survtls", "survival"]


class Settings(Record):
    objective: Objective = "survtls"
    # survTLS spreads an onset D steps ahead with a standard deviation of D / lengthscale.
    lengthscale: PositiveFloat = 10
    # Networks trained from different seeds, whose hazards are averaged.
    members: int = Field(1, ge=1, le=32)
    hidden: int = Field(96, ge=1, le=2048)
    layers: int = Field(1, ge=1, le=8)
    dropout: float = Field(0.2, ge=0, lt=1)
    # The chance that a variable is hidden for a whole stay, as in a hospital that lacks it.
    variable_dropout: float = Field(0.05, ge=0, lt=1)
    l1: float = Field(0.01, ge=0)
    # The weight of a side task: forecasting the next values and tests.
    forecasting: float = Field(0.03, ge=0)
    learning_rate: PositiveFloat = 2e-3
    weight_decay: float = Field(0.05, ge=0)
    batch_steps: PositiveInt = 2560
    epochs: PositiveInt = 30
    patience: PositiveInt = 3
    seed: int = Field(0, ge=0)
