"""`dsa ward`."""

from typing import Annotated, Any

import typer

from dsa_core.cli.options import CohortName, Device, ModelName
from dsa_core.cli.policy_options import (
    Beds,
    Concave,
    Force,
    Gamma,
    HMax,
    Hold,
    Occupancy,
    PolicyFile,
    PolicyOptions,
    Silence,
    Split,
    Threshold,
    Where,
    unit_of,
)
from dsa_core.cli.terminal import AsJson, Seed, note, print_json, print_table

StaleAfter = Annotated[
    float | None,
    typer.Option(min=0.01, max=1000, help="Hours without a value until it is stale. By default 3."),
]


def ward(
    model: ModelName,
    cohort: CohortName,
    at: Annotated[
        str | None,
        typer.Option(
            metavar="TIME",
            help="Such as '2026-01-31 03:00', or hours. By default where the Ward page opens.",
        ),
    ] = None,
    unit: Annotated[str | None, typer.Option(help="The one unit to show, by its name.")] = None,
    stale_after: StaleAfter = None,
    split: Split = "all",
    where: Where = None,
    device: Device = "auto",
    as_json: AsJson = False,
    beds: Beds = 20,
    occupancy: Occupancy = 0.85,
    seed: Seed = 0,
    threshold: Threshold = None,
    gamma: Gamma = None,
    h_max: HMax = None,
    concave: Concave = False,
    silence: Silence = None,
    policy_file: PolicyFile = None,
    hold: Hold = None,
    force: Force = False,
) -> None:
    """Show every bed of a unit at one moment."""
    from dsa_core.data.cohort import Cohort
    from dsa_core.models.model import open_model
    from dsa_core.ward.replaying import ward_at

    options = PolicyOptions(threshold, gamma, h_max, concave, silence, policy_file, hold, force)
    size, given = unit_of(beds, occupancy), options.given()
    if hold or where:
        review, policy = options.review(model, cohort, split, device, where)
        loaded, stays = review.model, review.cohort
    else:
        loaded = open_model(model, whole := Cohort.load(cohort))
        stays = loaded.stays_of(whole, split)
        policy = options.accepted(loaded, given)
    chosen: dict[str, Any] = {"beds": size, "seed": seed, "unit": unit, "device": device}
    board = ward_at(loaded, stays, at, policy, stale_hours=stale_after, **chosen)
    if where:
        board["notes"].append(review.which_stays)
    print_board(board, as_json)


def print_board(board: dict[str, Any], as_json: bool) -> None:
    from dsa_core.alarms.policy import Policy
    from dsa_core.reporting.metrics import policy_in_words
    from dsa_core.reporting.ward import board_in_words, patients_table

    for text in board["notes"]:
        note(text)
    if as_json:
        print_json(board)
        return
    typer.secho(f"{board['time']}: {board_in_words(board['patients'])}", bold=True)
    typer.echo(f"Model {board['model']}, {policy_in_words(Policy(**board['policy']))}")
    if board["patients"]:
        table = patients_table(board["patients"])
        print_table(table.lines(), table.header)
