"""What may stand in a model's folder, which its owner may hand to another hospital.

Exact counts by minute, less those of the next minute, describe single patients. So the folder gets
rounded ones, and whatever is exact stays in a private file in `DSA_HOME`.
"""

from uuid import uuid4

from dsa_core.ohca.card import (
    RELIABLE_FROM,
    Card,
    Cohort,
    Evaluation,
    Interval,
    MinuteScore,
    Scores,
)
from dsa_core.ohca.schema import SMALLEST_GROUP, Outcome


def rounded(count: int) -> int:
    """To the nearest ten, but never up to the count at which a minute is called reliable.

    >>> [rounded(count) for count in (4, 6, 19, 20, 1437, -13)]
    [0, 10, 10, 20, 1440, -10]
    """
    near = SMALLEST_GROUP * round(count / SMALLEST_GROUP)
    return min(near, RELIABLE_FROM - SMALLEST_GROUP) if count < RELIABLE_FROM else near


def public_card(card: Card) -> Card:
    """The card with every count rounded, and a name for the private file of the exact ones."""

    def cohort(exact: Cohort) -> Cohort:
        return Cohort(
            label=exact.label,
            in_cpr=[*map(rounded, exact.in_cpr)],
            positives={o: [*map(rounded, counts)] for o, counts in exact.positives.items()},
            ungraded=[*map(rounded, exact.ungraded)],
        )

    flow = [step.model_copy(update={"patients": rounded(step.patients)}) for step in card.flow]
    counts = {"flow": flow, "training": cohort(card.training), "test": cohort(card.test)}
    about = {"counts": "rounded", "private_file": uuid4().hex}
    return card.model_copy(update=counts | about | {"simulator_calibration_not_validation": []})


def public_evaluation(card: Card, evaluation: Evaluation) -> Evaluation:
    """Only the areas and mean predictions of minutes with many patients, to three figures."""

    def area(exact: Interval | None) -> Interval | None:
        return exact and Interval(**{name: round(value, 3) for name, value in exact})

    def scores(by_outcome: dict[Outcome, Scores]) -> dict[Outcome, Scores]:
        return {
            outcome: Scores(
                minutes=[
                    MinuteScore(
                        minute=score.minute,
                        mean_prediction=round(score.mean_prediction, 4),
                        auroc=area(score.auroc),
                        auprc=area(score.auprc),
                    )
                    for score in exact.minutes
                    if card.test.positives[outcome][score.minute] >= SMALLEST_GROUP
                ],
                truth_error=exact.truth_error,
            )
            for outcome, exact in by_outcome.items()
        }

    others = {name: scores(by_outcome) for name, by_outcome in evaluation.comparisons.items()}
    return Evaluation(baseline=[], model=scores(evaluation.model), comparisons=others)
