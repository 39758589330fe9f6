"""Run what a study still lacks, in parallel, and store each run as soon as it ends."""

from collections.abc import Sequence
from contextlib import closing
from pathlib import Path

import numpy as np
from filelock import FileLock

from dsa_core.alarms.scoring import Windows
from dsa_core.data.cohort import Cohort
from dsa_core.data.splits import SPLITS
from dsa_core.models.settings import Settings
from dsa_core.study.results import LABELS, STUDIES, VARIANTS, Plan, Run, Study
from dsa_core.study.workers import on_cluster, on_this_machine, usual_jobs
from dsa_core.support.errors import InputError
from dsa_core.support.progress import Progress, silent
from dsa_core.support.writing import stored_files, writing


def run_study(
    cohort: Cohort,
    folder: Path,
    settings: Settings,
    *,
    seeds: int = 10,
    variants: Sequence[str] = tuple(VARIANTS),
    train_stays: int | None = None,
    device: str = "auto",
    jobs: int | None = None,
    scheduler: str | None = None,
    overwrite: bool = False,
    command: str = "",
    progress: Progress = silent,
) -> Study:
    """Run again with the same `folder` to resume, or to add seeds or variants."""
    if unknown := [name for name in variants if name not in VARIANTS]:
        raise InputError(f"There is no variant {unknown[0]}. Choose from: {', '.join(VARIANTS)}.")
    cohort.require_labels()
    used = _subsample(cohort, train_stays)
    study = _store(
        folder, Study(plan=_plan(cohort, used, settings), command=command), [], overwrite
    )
    wanted = [(name, seed) for seed in range(seeds) for name in dict.fromkeys(variants)]
    done = {(run.variant, run.seed) for run in study.runs}
    todo = [pair for pair in wanted if pair not in done]

    def report(left: int) -> None:
        progress(f"{len(wanted) - left} of {len(wanted)} runs are done", 1 - left / len(wanted))

    report(len(todo))
    trials = [(study.plan, name, seed, device) for name, seed in todo]
    results = (
        on_cluster(used, trials, scheduler)
        if scheduler
        else on_this_machine(used, trials, jobs or usual_jobs(device))
    )
    with closing(results):
        for finished, runs in enumerate(results, 1):
            study = _store(folder, study, runs)
            report(len(todo) - finished)
    return study


def _subsample(cohort: Cohort, train_stays: int | None) -> Cohort:
    """Fewer training stays, always the same ones, and every validation and test stay."""
    training = np.flatnonzero(cohort.stays["split"] == "train")
    if train_stays is None or train_stays >= len(training):
        return cohort
    dropped = training[np.argsort(cohort.patients()[training], kind="stable")[train_stays:]]
    return cohort.select(np.setdiff1d(np.arange(cohort.timeline.stays), dropped))


def _plan(whole: Cohort, used: Cohort, settings: Settings) -> Plan:
    timeline, splits = used.timeline, used.stays["split"]
    test, _ = timeline.select(np.flatnonzero(splits == "test"))
    if not (test_events := Windows(test, used.task.horizon).events):
        raise InputError("The test stays have no event to score. Use a larger cohort.")
    return Plan(
        source=used.description.source,
        simulated=used.description.simulated,
        task=used.task,
        fingerprint=used.stays_digest(f"{used.description.report.used} {list(used.values)}"),
        values=used.values_digest(),
        stays={split: int((splits == split).sum()) for split in SPLITS},
        available_training_stays=int((whole.stays["split"] == "train").sum()),
        test_events=test_events,
        longest_stay_hours=round(
            timeline.lengths[splits == "train"].max(initial=0) * timeline.step_hours, 2
        ),
        settings=settings,
    )


def _store(folder: Path, study: Study, runs: Sequence[Run], overwrite: bool = False) -> Study:
    """Add runs to those in the folder, which another process may be adding to as well."""
    file = folder / STUDIES.marker
    if file.exists() and not stored_files(file):
        raise InputError(f"{file} already exists and holds something else. Choose another path.")
    with FileLock(folder / ".lock"):
        stored = Study.load(folder.resolve()) if file.exists() and not overwrite else study
        values = stored.plan.values or study.plan.values
        if stored.plan.model_copy(update={"values": values}) != study.plan:
            raise InputError(
                f"{folder} holds a study of other stays, values or settings. "
                "Choose another --out, or pass --overwrite."
            )
        merged = {(list(LABELS).index(run.variant), run.seed): run for run in (*stored.runs, *runs)}
        study = study.model_copy(update={"runs": tuple(merged[key] for key in sorted(merged))})
        if runs or overwrite:
            with writing(file, overwrite=True) as draft:
                study.write(draft)
    return study
