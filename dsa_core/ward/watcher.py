"""The silent trial: follow a folder of extracts, and log a row for each patient and step."""

import math
import os
import re
import time
from collections.abc import Iterator, Sequence
from itertools import groupby
from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np
import tzlocal
from filelock import BaseFileLock, FileLock, Timeout

from dsa_core.alarms.policy import Policy
from dsa_core.data.mapping import Mapping
from dsa_core.data.source import SOURCES
from dsa_core.models.model import Model
from dsa_core.support.errors import InputError
from dsa_core.support.stores import COHORTS, MODELS
from dsa_core.timeline import Ints
from dsa_core.ward.alarming import require_usable
from dsa_core.ward.board import stale_after
from dsa_core.ward.clock import is_date
from dsa_core.ward.folder import Item, format_of, require_folder, rested_items
from dsa_core.ward.intake import Intake, files_of, is_new
from dsa_core.ward.log import Log, State
from dsa_core.ward.logged import logged_ward, problems_of, why_stale
from dsa_core.ward.rows import log_rows

# Files that come within this long of each other are one delivery.
_DELIVERY_HOURS = 1 / 60


class Step(NamedTuple):
    """What one look at the folder came to."""

    time: str
    files: int
    rows: int
    alarms: int


class Watcher:
    """Follows a folder, as `dsa watch` does. Use it in a `with` block, which holds the log's lock.

    Args:
        model: Or its folder or known name.
        folder: Where the extracts are dropped.
        log: A bare name, or the path of the log's own folder. It is made or continued.
        policy: By default the model's own.
        mapping: How to read a hospital's own tables. By default the log's last one. Without a time
            zone in either, the machine's is taken.
        source_format: A format of `dsa import`. By default CLIF or `table`, by the files' names.
        stale_hours: The age of a newest value beyond which it is stale. By default 3.
        device: "auto", "cuda", "mps" or "cpu".
    """

    def __init__(
        self,
        model: Model | str | Path,
        folder: str | Path,
        log: str | Path,
        policy: Policy | None = None,
        *,
        mapping: Mapping | None = None,
        source_format: str | None = None,
        stale_hours: float | None = None,
        device: str = "auto",
    ) -> None:
        self.model = model if isinstance(model, Model) else Model.load(model)
        stored = MODELS.known().get(model.name) if isinstance(model, Model) else MODELS.find(model)
        self._model_folder = str(stored.resolve()) if stored else ""
        self.folder, self.log = Path(folder).expanduser(), COHORTS.place(log)
        self.policy, self.mapping = policy or self.model.policy, mapping or Mapping()
        self.format, self.device = source_format, device
        card, task = self.model.card, self.model.card.task
        self.stale_hours = stale_hours or stale_after(task.step_hours)
        require_usable(self.policy, self.model)
        if card.scaled or task.only_format:
            raise InputError(f"The model {self.model.name} cannot read a hospital's extracts.")
        if self.folder.resolve() in self.log.resolve().parents:
            raise InputError("The log cannot lie in the folder of extracts. Choose another place.")
        SOURCES.named(source_format or format_of(self.folder))
        require_folder(self.folder)
        self.policy.priority(task.step_hours, task.horizon)
        if self.policy.gamma is not None and card.output != "hazards":
            raise InputError("A priority needs a hazard for each horizon. Leave out gamma.")
        self._started, self._now = False, 0.0
        # PyTorch's oneDNN would keep compiled code for 1,024 shapes of batch. Here none recurs.
        os.environ.setdefault("ONEDNN_PRIMITIVE_CACHE_CAPACITY", "0")

    def __enter__(self) -> Self:
        model, mapping = self.model, self.mapping
        scoring: dict[str, Any] = {
            "stale_hours": self.stale_hours,
            "model": model.name,
            "model_folder": self._model_folder,
            "model_identity": model.identity,
            "inputs": model.card.variables,
            "gives_risk": model.card.gives_risk,
            "policy": self.policy.replace(),
        }
        if not (self.log / COHORTS.marker).exists():
            zone = mapping.timezone or tzlocal.get_localzone_name() or "UTC"
            zoned = mapping.under(Mapping(timezone=zone))
            Log.create(self.log, State(task=model.card.task, mapping=zoned, zone=zone, **scoring))
        with Log.open(self.log) as log:
            self._require_same_trial(log.state)
        self._lock = locked(self.log)
        with Log.open(self.log, write=True) as log:
            log.update(mapping=log.state.mapping.under(mapping), task=model.card.task, **scoring)
        return self

    def __exit__(self, *_: object) -> None:
        self._lock.release()

    def step(
        self, at: str | float | None = None, rest_seconds: float = 1, speed: float = 1
    ) -> Step:
        """Read what is new in the folder, and log every row that is due.

        A row is due once an extract has come at or after its time, or else when it is stale.

        Args:
            at: Take this for the time, in place of the machine's, and log every row up to it.
                Later values are kept for later.
            rest_seconds: How long the folder should have been unchanged.
            speed: How much faster than the machine's a simulated clock runs on from `at`.
        """
        source_format = self.format or format_of(self.folder)
        present = rested_items(self.folder, source_format, rest_seconds)
        with Log.open(self.log, write=True) as log:
            now, known = self._set_clock(log, at, speed), files_of(log)
            state = log.state
        new = [item for name, item in present.items() if is_new(item, known.get(name))]
        rows, read, retry, self._started = np.zeros(2, int), False, not self._started, True
        deliveries = list(_deliveries(new, state, now, by_their_times=at is None))
        if not deliveries and (retry or known.keys() != present.keys()):
            deliveries = [(now, [])]
        for arrived, items in deliveries:
            if arrived < now:
                rows += self._log_rows(arrived - self.stale_hours, now)
            with Log.open(self.log, write=True) as log:
                if fresh := Intake(log, source_format, present, arrived).take(items, retry):
                    log.update(arrived=arrived)
            if fresh:
                rows += self._log_rows(arrived, now)
            read, retry = read or fresh, False
        with Log.open(self.log) as log:
            failed = {name for name, file in files_of(log).items() if file.problem}
            arrived = log.state.arrived or -math.inf
        waiting = at is None or (not read and any(item.name in failed for item in new))
        rows += self._log_rows(
            max(min(arrived, now), now - self.stale_hours) if waiting else now, now
        )
        return Step(state.clock.text(now), len(new), *rows.tolist())

    def ward(self) -> dict[str, Any]:
        """The patients at the last step, as `dsa watch --once --json` gives them."""
        with Log.open(self.log) as log:
            return logged_ward(log, self._now)

    def troubles(self) -> dict[str, str]:
        """What is wrong at the last step. Each keeps its key while it lasts."""
        with Log.open(self.log) as log:
            found = problems_of(log, self._now), [why_stale(log, self._now)]
        return {re.sub(r"[\d.]+ (min|h|days)", "", t): t for each in found for t in each if t}

    def _require_same_trial(self, state: State) -> None:
        task, zone = self.model.card.task, self.mapping.timezone
        if state.variables and not task.agrees_with(state.task):
            raise InputError(
                f"The log {self.log.name} is for the task {state.task.name}, and the model "
                f"{self.model.name} is not. Start another log."
            )
        if state.variables and zone not in (None, state.mapping.timezone):
            raise InputError(
                f"The log {self.log.name} keeps the time of {state.mapping.timezone}. Start "
                f"another log for {zone}."
            )

    def _set_clock(self, log: Log, at: str | float | None, speed: float) -> float:
        if not log.state.variables:
            dated = at is None or is_date(str(at))
            log.update(zone=log.state.mapping.timezone if dated else None)
        if at is not None:
            self._now = log.state.clock.parse(str(at))
            log.update(ward_time=self._now, unix_time=time.time(), speed=speed)
        elif log.state.zone:
            self._now = time.time() / 3600
            log.update(ward_time=0.0, unix_time=0.0, speed=1.0)
        else:
            raise InputError("This log's times are plain hours. Use --once --at HOURS.")
        return self._now

    def _log_rows(self, through: float, now: float) -> Ints:
        return log_rows(self.log, self.model, self.policy, through, now, self.device)


def locked(log: Path) -> BaseFileLock:
    """The lock of a log's one watcher. The system frees it when that ends, however it ends."""
    lock = FileLock(log / "watcher.lock", mode=0o600, thread_local=False)
    try:
        lock.acquire(blocking=False)
    except Timeout:
        raise InputError(f"Another watcher is writing to {log.name}. Stop it first.") from None
    return lock


def _deliveries(
    items: Sequence[Item], state: State, now: float, by_their_times: bool
) -> Iterator[tuple[float, list[Item]]]:
    """Files that came while the watcher was down are taken one delivery at a time, as they came."""
    since = state.through if by_their_times and state.through else math.inf
    times = [item.changed / 3600 if since < item.changed / 3600 < now else now for item in items]
    order = sorted(range(len(items)), key=times.__getitem__)
    gaps = np.cumsum(np.diff([times[n] for n in order], prepend=-math.inf) > _DELIVERY_HOURS)
    for _, delivery in groupby(zip(gaps, order, strict=True), lambda pair: pair[0]):
        numbers = [number for _, number in delivery]
        yield times[numbers[-1]], [items[number] for number in sorted(numbers)]
