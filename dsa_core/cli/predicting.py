"""`dsa predict`."""

from pathlib import Path
from typing import Annotated

import typer

from dsa_core.cli.options import CohortName, Device, ModelName
from dsa_core.cli.terminal import Overwrite, note, progress_bar


def predict(
    model: ModelName,
    cohort: CohortName,
    out: Annotated[Path, typer.Option(help="The scores file to write: .parquet or .csv.")],
    events_out: Annotated[Path | None, typer.Option(help="Write the events file too.")] = None,
    split: Annotated[
        str, typer.Option(help="Which stays: all, unseen, train, validation or test.")
    ] = "all",
    device: Device = "auto",
    overwrite: Overwrite = False,
) -> None:
    """Write the hazards, or the single score, for every step, and whether the step is scored."""
    from dsa_core.data.cohort import Cohort
    from dsa_core.models.model import open_model
    from dsa_core.support.errors import InputError
    from dsa_core.tables import check_table_path, write_pieces, write_table
    from dsa_core.workbench.score_files import events_frame, scores_frame
    from dsa_core.workbench.shift import input_shifts, shift_notes

    check_table_path(out, overwrite)
    stays = Cohort.load(cohort)
    loaded = open_model(model, stays)
    stays = loaded.stays_of(stays, split)
    if events_out:
        if events_out.resolve() == out.resolve():
            raise InputError("--out and --events-out name the same file. Give two.")
        check_table_path(events_out, overwrite)
        stays.require_labels()
    for caveat in [*loaded.caveats(stays), *shift_notes(input_shifts(loaded, stays))]:
        note(caveat)
    if events_out and split == "all" and (seen := int(loaded.has_seen(stays).sum())):
        note(f"The model learned from {seen:,} of these stays. --split unseen leaves them out.")
    single, text = loaded.card.output != "hazards", out.suffix.lower() == ".csv"
    with progress_bar() as progress:
        pieces = loaded.predict_pieces(stays, device, progress)
        write_pieces((scores_frame(*piece, single, text) for piece in pieces), out, overwrite)
    if events_out:
        write_table(events_frame(stays), events_out, overwrite)
    used = loaded.predictor.device_name(device)
    typer.echo(f"Scored {stays.timeline.steps:,} steps on {used}. Saved to {out}")
