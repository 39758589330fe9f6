"""`dsa shift`."""

import typer

from dsa_core.cli.options import CohortName, Device, ModelName
from dsa_core.cli.policy_options import Where, open_review
from dsa_core.cli.terminal import AsJson, print_json, print_table


def shift(
    model: ModelName,
    cohort: CohortName,
    where: Where = None,
    device: Device = "auto",
    as_json: AsJson = False,
) -> None:
    """Show how a cohort's inputs, and the model's calibration on it, differ from training."""
    from dsa_core.workbench.shift import shifts_in_words

    review = open_review(model, cohort, "unseen", device, where)
    if as_json:
        inputs = [each._asdict() for each in review.shifts]
        print_json({"inputs": inputs, "calibration": review.calibration, "where": review.where})
        return
    if rows := shifts_in_words(review.shifts):
        print_table((list(row.values()) for row in rows), list(rows[0]))
    typer.echo("\n".join([review.which_stays, *review.caveats, *review.differences]))
