"""A silent trial of the simulated feed, on a fast clock."""

import tempfile
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from dsa_core.data.cohort import Description
from dsa_core.data.mapping import Mapping
from dsa_core.models.model import Model
from dsa_core.support.errors import InputError
from dsa_core.support.stores import COHORTS
from dsa_core.ward.feed import ZONE, SimulatedFeed
from dsa_core.ward.watcher import Watcher, locked

LOG, _MODEL = "simulated-ward", "circulatory"
_HOURS, _SILENCE_HOURS = 720, 4


@contextmanager
def running_demo(beds: int, seconds_an_hour: float, seed: int = 0) -> Iterator[None]:
    """Drop and score extracts while the block runs. The log `LOG` replaces that of the last run."""
    if folder := COHORTS.own_known().get(LOG):
        described = Description.of(folder)
        if not (described.trial and described.simulated):
            raise InputError(f"Your cohort {LOG} has the demonstration's name. Rename it.")
        locked(folder).release()
        COHORTS.delete(LOG)
    model, stop = Model.load(_MODEL), threading.Event()
    policy, mapping = model.policy.replace(silence=_SILENCE_HOURS), Mapping(timezone=ZONE)
    with (
        tempfile.TemporaryDirectory() as extracts,
        Watcher(model, extracts, COHORTS.own_folder(LOG), policy, mapping=mapping) as watcher,
    ):
        feed = SimulatedFeed(Path(extracts), beds, _HOURS, seed)

        def step(hour: int) -> None:
            watcher.step(feed.drop(hour), rest_seconds=0, speed=3600 / seconds_an_hour)

        def run() -> None:
            for hour in range(1, _HOURS):
                if stop.wait(seconds_an_hour):
                    return
                step(hour)

        step(0)
        (thread := threading.Thread(target=run)).start()
        try:
            yield
        finally:
            stop.set()
            thread.join()
