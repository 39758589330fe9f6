"""Where a study's runs are done: on this machine's cores, or on a Dask cluster."""

import os
import threading
import time
from collections.abc import Generator, Sequence
from contextlib import suppress

import psutil
from joblib import Parallel, cpu_count, delayed

from dsa_core.data.cohort import Cohort
from dsa_core.models import devices
from dsa_core.study.results import Plan, Run
from dsa_core.study.trial import run_trial
from dsa_core.support.errors import InputError

# What `run_trial` takes after the cohort.
Trial = tuple[Plan, str, int, str]
Results = Generator[list[Run]]

_MOST_JOBS = 8
_WATCH_SECONDS = 0.5


def usual_jobs(device: str) -> int:
    """Small networks run best with a core each. A GPU takes one run at a time."""
    return min(cpu_count(), _MOST_JOBS) if devices.choose(device).type == "cpu" else 1


def on_this_machine(cohort: Cohort, trials: Sequence[Trial], jobs: int) -> Results:
    parallel = Parallel(
        jobs,
        return_as="generator_unordered",
        batch_size=1,
        initializer=_end_with,
        initargs=(os.getpid(),),
    )
    yield from parallel(delayed(run_trial)(cohort, *trial) for trial in trials)


def _end_with(parent: int) -> None:
    """End this worker when the study's process ends, even if that is killed."""

    def watch() -> None:
        with suppress(psutil.NoSuchProcess):
            while psutil.Process(parent).status() != psutil.STATUS_ZOMBIE:
                time.sleep(_WATCH_SECONDS)
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()


def on_cluster(cohort: Cohort, trials: Sequence[Trial], address: str) -> Results:
    # joblib's own Dask backend does the work here when the cluster has a single thread.
    try:
        from distributed import Client, as_completed
    except ImportError:
        raise InputError('--scheduler needs Dask: pip install "dask[distributed]"') from None
    try:
        client = Client(address, timeout=10)
    except (OSError, ValueError) as error:
        raise InputError(f"No Dask scheduler answers at {address}. Check its address.") from error
    with client:
        (sent,) = client.scatter([cohort], hash=False)
        futures = [client.submit(run_trial, sent, *trial, pure=False) for trial in trials]
        yield from (future.result() for future in as_completed(futures))
