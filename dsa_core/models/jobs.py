"""Training in a process of its own, which outlives the page that started it.

A job is a folder in `DSA_HOME`. Its process rewrites `job.json` every second, and ends when a file
named `cancel` appears. A job that has fallen silent has crashed. The model itself is written
atomically, so neither can leave half of one.
"""

import os
import shutil
import subprocess
import sys
import threading
import time
from collections.abc import Sequence
from pathlib import Path
from typing import Any, Literal, Self

import psutil
from filelock import FileLock

from dsa_core.support.errors import InputError, first_line
from dsa_core.support.storage import Document
from dsa_core.support.stores import COHORTS, MODELS, Store
from dsa_core.support.writing import check_free, writing

JOBS = Store("job", "job.json", shipped="jobs", own="jobs")
_BEAT_SECONDS, _SILENT_SECONDS = 1, 30


class Job(Document):
    format_version: int = 2
    # The model to make, and what from. With neither a base nor a predictor, `fit` chooses.
    name: str
    cohort: str
    base: str | None = None
    predictor: str | None = None
    state: Literal["running", "done", "failed", "cancelled"] = "running"
    doing: str = "Starting"
    done: float | None = None
    # By member: the validation loss so far.
    losses: tuple[tuple[float, ...], ...] = ()
    loss_axis: tuple[str, int] = "Epoch", 1

    @classmethod
    def upgraded(cls, content: dict[str, Any]) -> dict[str, Any]:
        return {name: value for name, value in content.items() if name != "objective"}

    @property
    def folder(self) -> Path:
        return JOBS.own_folder(self.name)

    @classmethod
    def at(cls, folder: Path) -> Self:
        with _lock(folder):
            job = cls.read(folder / JOBS.marker, "Delete the job's folder.")
        if (
            job.state == "running"
            and time.time() - (folder / JOBS.marker).stat().st_mtime > _SILENT_SECONDS
        ):
            return job.model_copy(
                update={
                    "state": "failed",
                    "doing": "The process stopped without a word. No model was written.",
                }
            )
        return job

    def start(self) -> None:
        if MODELS.own_folder(self.name).exists():
            raise InputError(f"There is already a model named {self.name}. Choose another name.")
        check_free(MODELS.own_folder(self.name), False, MODELS.marker)
        COHORTS.folder_of(self.cohort)
        if (self.folder / JOBS.marker).exists() and self.at(self.folder).state == "running":
            raise InputError(f"A model named {self.name} is being trained. Choose another name.")
        self.dismiss()
        self.publish()
        subprocess.Popen(
            [sys.executable, "-m", __name__, self.folder],
            cwd=Path(__file__).parents[2],
            env=os.environ | {"DSA_HOME": str(self.folder.parents[1].resolve())},
            stdin=subprocess.DEVNULL,
            start_new_session=True,
        )

    def publish(self) -> None:
        with _lock(self.folder), writing(self.folder / JOBS.marker, overwrite=True) as draft:
            self.write(draft)

    def cancel(self) -> None:
        (self.folder / "cancel").touch()

    def dismiss(self) -> None:
        shutil.rmtree(self.folder, ignore_errors=True)


def _lock(folder: Path) -> FileLock:
    """Windows refuses to replace a file while another process reads it."""
    return FileLock(folder / "lock")


def jobs() -> list[Job]:
    return [Job.at(folder) for folder in JOBS.known().values()]


class _Worker:
    """Trains in a thread, while the main one reports and watches for a cancellation."""

    def __init__(self, job: Job) -> None:
        self.job, self.saving = job, threading.Lock()

    def run(self) -> None:
        trainer = threading.Thread(target=self._train, daemon=True)
        trainer.start()
        while trainer.is_alive():
            self.job.publish()
            trainer.join(_BEAT_SECONDS)
            with self.saving:
                if (self.job.folder / "cancel").exists() and self.job.state == "running":
                    self._set(state="cancelled", doing="Cancelled. No model was written.")
                    self.job.publish()
                    # PyTorch cannot be interrupted from another thread.
                    os._exit(0)
        self.job.publish()

    def _set(self, **changes: object) -> None:
        self.job = self.job.model_copy(update=changes)

    def _on_loss(self, member: int, losses: Sequence[float]) -> None:
        self._set(losses=(*self.job.losses[:member], tuple(losses)))

    def _train(self) -> None:
        from dsa_core.data.cohort import Cohort
        from dsa_core.models.fitting import fit
        from dsa_core.models.predictor import PREDICTORS
        from dsa_core.models.starts import default_start, open_start, settings_from

        try:
            job = self.job
            cohort = Cohort.load(COHORTS.folder_of(job.cohort))
            chosen = open_start(MODELS.folder_of(job.base), cohort) if job.base else None
            base = chosen or (None if job.predictor else default_start([cohort]))
            settings = settings_from(base, cohort.task, predictor=job.predictor)
            self._set(loss_axis=PREDICTORS[settings.predictor].loss_axis)
            model = fit(
                [cohort],
                settings,
                base=base,
                progress=lambda doing, done: self._set(doing=doing, done=done),
                on_loss=self._on_loss,
            )
            with self.saving:
                model.save(MODELS.own_folder(self.job.name))
                self._set(state="done", doing="The model is ready.")
        except Exception as error:
            self._set(state="failed", doing=first_line(error))


if __name__ == "__main__":
    # The pages come first. Threads that spin while they wait would keep a core from them.
    psutil.Process().nice(getattr(psutil, "IDLE_PRIORITY_CLASS", 19))
    os.environ["OMP_WAIT_POLICY"] = "passive"
    _Worker(Job.at(Path(sys.argv[1]))).run()
