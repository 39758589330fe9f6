"""From a source's files to a `Cohort`."""

from collections.abc import Sequence
from pathlib import Path

from dsa_core.cohorts.cohort import Cohort
from dsa_core.cohorts.grid import build_cohort
from dsa_core.cohorts.sources import meds, physionet2012, physionet2019
from dsa_core.cohorts.tasks import find_task
from dsa_core.errors import InputError
from dsa_core.progress import Progress, silent

FORMATS = {
    "physionet2019": physionet2019.read,
    "physionet2012": physionet2012.read,
    "meds": meds.read,
}


def import_cohort(
    source_format: str, paths: Sequence[str | Path], task: str, progress: Progress = silent
) -> Cohort:
    """Read folders, archives or single files of one format, for one task."""
    if source_format not in FORMATS:
        raise InputError(
            f"There is no format {source_format}. Choose one of: {', '.join(FORMATS)}."
        )
    chosen = find_task(task)
    progress("Reading the files", None)
    records = FORMATS[source_format]([Path(path) for path in paths])
    progress("Building the grid", None)
    return build_cohort(records, chosen, f"dsa import {source_format} PATH --task {task}")
