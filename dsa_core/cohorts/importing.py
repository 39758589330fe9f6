"""From a source's files to a `Cohort`."""

from collections.abc import Sequence
from pathlib import Path

from dsa_core.cohorts.cohort import Cohort
from dsa_core.cohorts.grid import build_cohort
from dsa_core.cohorts.sources import hirid_benchmark, meds, physionet2012, physionet2019
from dsa_core.cohorts.tasks import find_task
from dsa_core.errors import InputError
from dsa_core.progress import Progress, silent

_READERS = {
    "physionet2019": physionet2019.read,
    "physionet2012": physionet2012.read,
    "meds": meds.read,
}
FORMATS = (*_READERS, "hirid-benchmark")


def import_cohort(
    source_format: str,
    paths: Sequence[str | Path],
    task: str | Sequence[str],
    progress: Progress = silent,
) -> Cohort:
    """Read folders, archives or single files of one format, for one task or several."""
    if source_format not in FORMATS:
        raise InputError(
            f"There is no format {source_format}. Choose one of: {', '.join(FORMATS)}."
        )
    tasks = [find_task(name) for name in dict.fromkeys([task] if isinstance(task, str) else task)]
    for other in tasks[1:]:
        if not other.rule or other.step_hours != tasks[0].step_hours:
            raise InputError(
                f"The task {other.name} cannot follow {tasks[0].name}. Import it apart."
            )
    command = " --task ".join([f"dsa import {source_format} PATH", *(each.name for each in tasks)])
    files = [Path(path) for path in paths]
    progress("Reading the files", None)
    if source_format not in _READERS:
        return hirid_benchmark.read(files, tasks[0], command)
    records = _READERS[source_format](files)
    progress("Building the grid", None)
    return build_cohort(records, tasks, command)
