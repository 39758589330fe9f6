"""`dsa what-if` and `dsa explain`: one stay at one moment."""

from typing import Annotated, Any

import typer

from dsa_core.cli.options import CohortName, Device, ModelName
from dsa_core.cli.policy_options import (
    Concave,
    Force,
    Gamma,
    HMax,
    PolicyFile,
    PolicyOptions,
    Silence,
    Threshold,
)
from dsa_core.cli.terminal import AsJson, Seed, note, print_json, print_section, print_table

StayId = Annotated[str, typer.Option(help="The stay's id.")]
Time = Annotated[float, typer.Option(help="Hours since ICU admission.")]


def what_if(
    model: ModelName,
    cohort: CohortName,
    edits: Annotated[str, typer.Argument(help='Such as "lactate 1.9, MAP 68".')],
    stay: StayId,
    time: Time,
    device: Device = "auto",
    as_json: AsJson = False,
    threshold: Threshold = None,
    gamma: Gamma = None,
    h_max: HMax = None,
    concave: Concave = False,
    silence: Silence = None,
    policy_file: PolicyFile = None,
    force: Force = False,
) -> None:
    """Change measurements of one stay from a moment on, and see the model's response."""
    from dsa_core.workbench import what_if
    from dsa_core.workbench.edits import edits_in_words
    from dsa_core.workbench.review import Review

    options = PolicyOptions(threshold, gamma, h_max, concave, silence, policy_file, None, force)
    given, review = options.given(), Review.of_stay(model, cohort, stay, device)
    result = what_if.what_if(review, stay, time, edits).as_dict(
        options.accepted(review.model, given)
    )
    for text in result["notes"]:
        note(text)
    if as_json:
        print_json(result)
        return
    typer.echo(f"From hour {result['time']:g} on: {edits_in_words(result['edits'])}")
    if (onset := result["meets_definition_at"]) is not None:
        typer.echo(
            f"The edit meets the definition of {review.cohort.task.event}: the event is under way "
            f"at hour {onset:g}."
        )
    horizon = review.cohort.task.horizon_hours
    print_table(
        zip(
            (
                f"Risk within {horizon:g} h",
                "Alarm score",
                "Alarms from then on",
                "Hours in the event",
            ),
            _column(result["original"]),
            _column(result["edited"]),
            strict=True,
        ),
        ["", "As recorded", "Edited"],
    )


def _column(outlook: dict[str, Any]) -> list[str]:
    from dsa_core.support.numerals import DASH, percent

    return [
        DASH if outlook["risk"] is None else percent(outlook["risk"]),
        "in the event" if outlook["in_event"] else f"{outlook['score']:.3g}",
        f"{len(outlook['alarm_times']):,}",
        f"{outlook['hours_in_event']:.4g}",
    ]


def explain(
    model: ModelName,
    cohort: CohortName,
    stay: StayId,
    time: Time,
    pairs: Annotated[
        int | None, typer.Option(min=1, max=1000, help="Pairs of orders to sample. More is surer.")
    ] = None,
    seed: Seed = 0,
    device: Device = "auto",
    as_json: AsJson = False,
) -> None:
    """Show the measurements that drove the risk at one moment, as Shapley values."""
    from dsa_core.workbench.attribution import drivers
    from dsa_core.workbench.review import Review
    from dsa_core.workbench.tables import drivers_table

    result = drivers(Review.of_stay(model, cohort, stay, device), stay, time, pairs, seed)
    for text in result["notes"]:
        note(text)
    if as_json:
        print_json(result)
    else:
        print_section(f"At hour {result['time']:g}", drivers_table(result, most=12))
