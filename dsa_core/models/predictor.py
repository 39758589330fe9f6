"""Everything that one training is given."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from dsa_core.data.cohort import Cohort
from dsa_core.models.features import Encoder
from dsa_core.models.settings import Settings
from dsa_core.support.progress import Progress

# Called with a member's number and its validation losses so far.
LossReport = Callable[[int, Sequence[float]], None]


def unreported(member: int, losses: Sequence[float]) -> None:
    """Report nothing."""


@dataclass(frozen=True)
class Training:
    encoder: Encoder
    training: Sequence[Cohort]
    validation: Sequence[Cohort]
    settings: Settings
    device: str
    progress: Progress
    on_loss: LossReport
