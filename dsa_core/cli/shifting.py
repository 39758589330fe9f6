"""`dsa shift`."""

import typer

from dsa_core.cli.options import CohortName, Device, ModelName
from dsa_core.cli.terminal import AsJson, print_json, print_table, progress_bar


def shift(
    model: ModelName, cohort: CohortName, device: Device = "auto", as_json: AsJson = False
) -> None:
    """Show how a cohort's inputs, and the model's calibration on it, differ from training."""
    from dsa_core.workbench.review import Review
    from dsa_core.workbench.shift import shifts_in_words

    with progress_bar() as progress:
        review = Review.open(model, cohort, "unseen", device, progress)
    if as_json:
        inputs = [each._asdict() for each in review.shifts]
        print_json({"inputs": inputs, "calibration": review.calibration})
        return
    if rows := shifts_in_words(review.shifts):
        print_table((list(row.values()) for row in rows), list(rows[0]))
    typer.echo("\n".join([review.which_stays, *review.caveats, *review.differences]))
