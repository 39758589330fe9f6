"""`dsa import`."""

from pathlib import Path
from typing import Annotated

import typer

from dsa_core.cli.options import Destination
from dsa_core.cli.terminal import AsJson, Overwrite, note, print_json, print_table, progress_bar


def import_(
    source_format: Annotated[
        str,
        typer.Argument(
            metavar="FORMAT", help="physionet2019, physionet2012, meds or hirid-benchmark."
        ),
    ],
    paths: Annotated[list[Path], typer.Argument(metavar="PATH...", help="Folders or archives.")],
    task: Annotated[
        list[str],
        typer.Option(
            help="circulatory, sepsis or ventilation; or circulatory-5min, ventilation-5min or "
            "decompensation for hirid-benchmark. Repeat it to add circulatory or ventilation."
        ),
    ],
    out: Destination,
    overwrite: Overwrite = False,
    as_json: AsJson = False,
) -> None:
    """Turn ICU records into a cohort."""
    from dsa_core.alarms.scoring import Windows
    from dsa_core.cohorts.importing import import_cohort
    from dsa_core.cohorts.variables import label_of
    from dsa_core.locations import COHORTS
    from dsa_core.storage import check_free

    folder = COHORTS.destination(out)
    check_free(folder, overwrite, COHORTS.marker)
    with progress_bar() as progress:
        cohort = import_cohort(source_format, paths, task, progress)
        cohort.save(folder, overwrite, progress)
    if not cohort.labelled:
        note(cohort.why_unlabelled())

    timeline, report = cohort.timeline, cohort.description.report
    counts = {
        "stays": timeline.stays,
        "steps": timeline.steps,
        "events": len(timeline.events.stay),
        "counted_events": Windows(timeline, cohort.task.horizon).events,
    }
    if as_json:
        print_json({"cohort": str(folder)} | counts | report.model_dump())
        return
    rows = {name.replace("_", " ").capitalize(): count for name, count in counts.items()}
    rows["Values used"] = report.used
    rows |= {f"Set aside: {reason}": count for reason, count in report.set_aside.items()}
    rows |= {f"Impossible: {label_of(name)}": count for name, count in report.impossible.items()}
    print_table((label, f"{count:>10,}") for label, count in rows.items())
    typer.echo(f"Saved to {folder}")
