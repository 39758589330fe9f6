"""How a model is built and trained. A model's card records these."""

from collections.abc import Mapping
from typing import Any, Literal

from pydantic import Field, PositiveFloat, PositiveInt, model_validator

from dsa_core.curves import Output
from dsa_core.data.tasks import Task
from dsa_core.support.errors import InputError, checking
from dsa_core.support.storage import Frozen

Objective = Literal["survtls", "survival", "eep", "tls"]
OBJECTIVES = {"survtls": "survTLS", "survival": "survival", "eep": "EEP", "tls": "TLS"}
_OUTPUTS: dict[str, Output] = {"eep": "risk", "tls": "score"}


class Settings(Frozen):
    """The options of `dsa train`. Nearly all are the network's."""

    predictor: str = "network"
    objective: Objective = "survtls"
    # survTLS spreads an onset D steps ahead with a standard deviation of D / lengthscale.
    lengthscale: PositiveFloat = 10
    # How fast TLS's target decays, per hour to the onset.
    tls_gamma: float = Field(0.2, ge=0, le=100)
    # How many hours ahead hazards are trained: the task's horizon, more, or the longest stay.
    truncation: Literal["horizon", "longest"] | PositiveFloat = "horizon"
    bias_init: bool = True
    # Treat every stay as cut off at its end, as the paper does.
    censor_discharge: bool = False

    # Networks trained from different seeds, whose outputs are averaged.
    members: int = Field(1, ge=1, le=32)
    # An LSTM has a layer before its head, which also reads the embedding. A GRU has none.
    cell: Literal["lstm", "gru"] = "lstm"
    hidden: int = Field(96, ge=1, le=2048)
    layers: int = Field(1, ge=1, le=8)
    # The paper's network: a linear embedding, a GRU, and no logit shared by the horizons.
    plain: bool = False
    # Read the time, and the nearness to the event's rule, in finer detail.
    detailed_inputs: bool = True
    # Read the rule in the one form that the pretrained network knows every rule in.
    rule_slots: bool = False
    # In a blend: the weight of the trees, in log odds.
    blending: float = Field(0.5, ge=0, le=1)

    dropout: float = Field(0.2, ge=0, lt=1)
    # The chance that a variable is hidden for a whole stay, as in a hospital that lacks it.
    variable_dropout: float = Field(0.05, ge=0, lt=1)
    l1: float = Field(0.01, ge=0)
    # The weights of the auxiliary losses: forecasting the next values and tests, forecasting states
    # like the event, and agreeing with LightGBM trees that are trained first.
    forecasting: float = Field(0.03, ge=0)
    related_events: float = Field(0.2, ge=0)
    distilling: float = Field(0, ge=0)
    # Muon moves the matrices before the head, and leaves the rest to AdamW.
    optimiser: Literal["muon", "adamw"] = "muon"
    learning_rate: PositiveFloat = 3e-3
    # Its factor after each epoch. As it rises, early stopping chooses how far to retrain.
    rate_growth: PositiveFloat = 1
    weight_decay: float = Field(0.05, ge=0)
    gradient_clip: PositiveFloat = 1.0
    # The span, in epochs, of the moving average of weights that is validated and kept.
    averaging: float = Field(1.5, ge=0)
    # An epoch draws at most this many stays with no event for each stay with one. 0 takes all.
    quiet_stays: float = Field(10, ge=0)
    # A batch holds stays of similar length: this many steps of them, or else this many stays.
    batch_steps: PositiveInt = 2560
    batch_stays: PositiveInt | None = None
    mixed_precision: bool = False
    epochs: PositiveInt = 30
    patience: PositiveInt = 3
    seed: int = Field(0, ge=0)

    @model_validator(mode="before")
    @classmethod
    def _shorthands(cls, given: Any) -> Any:
        """`plain` is a GRU. The objective `lightgbm` stands for trees, whose target is EEP's."""
        if isinstance(given, dict) and given.get("plain"):
            given = given | {"cell": "gru"}
        if isinstance(given, dict) and given.get("objective") == "lightgbm":
            given = given | {"predictor": "trees", "objective": "eep"}
        return given

    @property
    def output(self) -> Output:
        """What a network gives under this objective. TLS's smoothed target is no probability."""
        return _OUTPUTS.get(self.objective, "hazards")

    @property
    def single_score(self) -> bool:
        return self.output != "hazards"


# The settings that format 1 of cards and studies does not name, as they are there.
OF_FORMAT_1: dict[str, Any] = {
    "cell": "gru",
    "detailed_inputs": False,
    "related_events": 0,
    "distilling": 0,
    "optimiser": "adamw",
    "quiet_stays": 0,
}
PRESETS: dict[str, dict[str, Any]] = {
    "default": {},
    "small": OF_FORMAT_1
    | {
        "averaging": 1,
        "hidden": 32,
        "dropout": 0.1,
        "forecasting": 0,
        "learning_rate": 4e-3,
        "epochs": 15,
        "patience": 2,
    },
    # The paper's network and training for circulatory failure.
    "paper": OF_FORMAT_1
    | {
        "plain": True,
        "hidden": 256,
        "layers": 2,
        "dropout": 0,
        "variable_dropout": 0,
        "l1": 10,
        "forecasting": 0,
        "learning_rate": 3e-4,
        "weight_decay": 0,
        "gradient_clip": 0.1,
        "averaging": 0,
        "batch_stays": 64,
        "epochs": 1000,
        "patience": 10,
    },
}

_ARCHITECTURE = (
    *("predictor", "objective", "members", "hidden"),
    *("layers", "plain", "cell", "detailed_inputs", "rule_slots"),
)


def settings_for(task: Task, preset: str = "default", **given: Any) -> Settings:
    """A preset, fitted to the task, and over it whatever is given and is not None."""
    if preset not in PRESETS:
        raise InputError(f"There is no preset {preset}. Choose one of: {', '.join(PRESETS)}.")
    # Stays on a finer grid are longer, and a batch needs several of them.
    batch: dict[str, Any] = {"batch_steps": 8192} if task.step_hours < 0.5 else {}
    smoothing = task.model_dump(include={"lengthscale", "tls_gamma"})
    with checking("Settings"):
        return Settings(**batch | smoothing | PRESETS[preset] | _said(given))


def fine_tuning(base: Settings, **given: Any) -> Settings:
    """The base's settings with smaller steps, and over them whatever is given and is not None."""
    gentle = {"learning_rate": base.learning_rate / 4, "truncation": "horizon", "distilling": 0}
    return same_network(base, gentle | _said(given))


def same_network(base: Settings, changes: Mapping[str, Any]) -> Settings:
    """The base's settings with those changes that are not None. Its weights must still fit."""
    with checking("Settings"):
        settings = Settings(**base.model_dump() | _said(changes))
    for name in _ARCHITECTURE:
        if getattr(settings, name) != getattr(base, name):
            option = name.replace("_", "-")
            raise InputError(f"Fine-tuning keeps the model's {option}. Leave out --{option}.")
    if settings.truncation != "horizon":
        raise InputError("Fine-tuning trains up to the horizon. Leave out --truncation.")
    return settings


def as_options(settings: Mapping[str, Any]) -> list[str]:
    """
    >>> as_options({"bias_init": False, "hidden": 8, "batch_stays": None})
    ['--no-bias-init', '--hidden', '8']
    """
    words = []
    for name, value in _said(settings).items():
        option = name.replace("_", "-")
        if isinstance(value, bool):
            words.append(f"--{'' if value else 'no-'}{option}")
        else:
            words += [f"--{option}", str(value)]
    return words


def _said(given: Mapping[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in given.items() if value is not None}
