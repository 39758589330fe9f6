"""The choices that shape a model."""

import pydantic

from dsa_core.ohca.schema import AFTER_THE_FACT, PREDICTORS, Field
from dsa_core.support.storage import Frozen

GRID = {
    "max_depth": range(1, 11),
    "num_leaves": range(100, 901, 100),
    "min_data_in_leaf": range(100, 1001, 100),
}


class Settings(Frozen):
    # The paper's way: no minute learns from another.
    independent: bool = False
    # The paper's 21 predictors, with those that are recorded after the fact.
    all_predictors: bool = False
    search: bool = True
    seed: int = 0

    @property
    def predictors(self) -> list[Field]:
        return [field for field in PREDICTORS if self.all_predictors or field not in AFTER_THE_FACT]

    @property
    def label(self) -> str:
        return "Independent minutes" if self.independent else "Pooled minutes"


class TreeShape(Frozen):
    """The three LightGBM parameters that the paper searches."""

    max_depth: int = 2
    num_leaves: int = 100
    min_data_in_leaf: int = 100


class Search(Frozen):
    """The chosen shape, and the validation AUROC of each value of each parameter."""

    shape: TreeShape = TreeShape()
    validation: str | None = None
    aurocs: dict[str, list[float]] = pydantic.Field(default_factory=dict)
