"""Calibrate or train in a process of its own, which goes on if the visitor leaves.

LightGBM keeps one thread count for a process, so training must not share the server's with other
visitors' predictions. The registry reaches the process through a pipe, and never touches the disk.
"""

import os
import pickle
import subprocess
import sys
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

from dsa_core.ohca import audit_report, report
from dsa_core.ohca.audit import adapt
from dsa_core.ohca.model import Model
from dsa_core.ohca.registry import Registry
from dsa_core.ohca.schema import OUTCOMES
from dsa_core.ohca.settings import Settings
from dsa_core.ohca.store import MODELS, read_evaluation
from dsa_core.ohca.training import train
from dsa_core.reporting.text_table import TextTable
from dsa_core.support.errors import USER_ERRORS, InputError, error_text
from dsa_core.support.progress import Progress
from dsa_core.support.stores import home

# Saves a model to the folder, and returns what to show of it.
Work = Callable[[Path, Progress], list[TextTable]]


def calibrate(base: Path, registry: Registry, folder: Path, progress: Progress) -> list[TextTable]:
    model = Model.load(base)
    adapted, found = adapt(model, registry, progress=progress)
    adapted.save(folder, read_evaluation(base, model.card))
    return audit_report.adaptation_tables(found)


def train_afresh(registry: Registry, folder: Path, progress: Progress) -> list[TextTable]:
    model, evaluation = train(registry, Settings(), progress=progress)
    model.save(folder, evaluation)
    scores = (report.scores_by_minute(model.card, evaluation, outcome) for outcome in OUTCOMES)
    return [*scores, report.flow(model.card)]


class Job:
    """Starts at once. `stage` follows its progress, and `result` is a future of its tables."""

    def __init__(self, verb: str, name: str, work: Work) -> None:
        folder = MODELS.own_folder(name)
        if folder.exists():
            raise InputError(f"There is a model named {name}. Change Name of the new model.")
        self.verb, self.name = verb, name
        self.stage: tuple[str, float | None] = ("Starting", None)
        pool = ThreadPoolExecutor(1)
        self.result = pool.submit(self._run, partial(work, MODELS.destination(folder.resolve())))
        pool.shutdown(wait=False)

    def _run(self, work: Callable[[Progress], list[TextTable]]) -> list[TextTable]:
        with subprocess.Popen(
            [sys.executable, "-m", __name__],
            cwd=Path(__file__).parents[3],
            env=os.environ | {"DSA_HOME": str(home().resolve())},
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
        ) as process:
            assert process.stdin
            assert process.stdout
            try:
                pickle.dump(work, process.stdin)
                process.stdin.close()
                while isinstance(message := pickle.load(process.stdout), tuple):
                    self.stage = message
            except (EOFError, BrokenPipeError):
                message = "The process stopped without a word. No model was written."
        if isinstance(message, str):
            raise InputError(message)
        return list(message)


def _serve() -> None:
    """Do the work on standard input. Send each stage, and then the tables or an error's text."""
    pipe, sys.stdout = sys.stdout.buffer, sys.stderr

    def send(message: object) -> None:
        pickle.dump(message, pipe)
        pipe.flush()

    try:
        send(pickle.load(sys.stdin.buffer)(lambda doing, done: send((doing, done))))
    except USER_ERRORS as error:
        send(error_text(error))


if __name__ == "__main__":
    _serve()
