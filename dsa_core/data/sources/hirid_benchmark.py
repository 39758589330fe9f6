"""The HDF5 files that ratschlab/tls and ratschlab/HIRID-ICU-Benchmark write.

The DSA paper's three tasks use them. They are already on a grid and scaled, and too large for
memory, so their values stay on disk until the cohort is saved.
"""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from dsa_core.data.cohort import ELIGIBLE, Cohort, Description, ImportReport
from dsa_core.data.source import SOURCES, Source
from dsa_core.data.tasks import Task
from dsa_core.data.values import Column, OnDisk, by_block
from dsa_core.support.errors import InputError
from dsa_core.timeline import SAME_TIME_HOURS, Events, Floats, Ints, Timeline, ranges

_SOURCE = "HiRID benchmark files"
_SPLITS = {"train": "train", "val": "validation", "test": "test"}
# By a task's `source_label`: how the names of its label columns begin.
_LABEL_NAMES = {
    "circulatory_failure": r".*circ.*",
    "invasive_ventilation": r"(.*[^a-z])?(mech\w*?)?vent.*",
    "death": "decomp.*",
}
# By variable: HiRID's columns that tell the same, and that a task which hides it must not read.
_TELLING = {
    "fio2": "FIO2",
    "ventilated": "Peep|Ventilator mode|TV|Spitzendruck|Plateaudruck|AWPmean|RR set|AiwayCode",
}
# In MIMIC-III a stay's id is its patient's, plus this times the last digit of its episode's number.
_EPISODE = 10_000_000
_LAYOUT = ["data/columns", "labels/tasks"] + [
    f"{group}/{part}" for group in ("data", "labels", "patient_windows") for part in _SPLITS
]
_BLOCK_ROWS = 20_000


@SOURCES.register
class HiridBenchmark(Source):
    name = "hirid-benchmark"
    title = "HiRID benchmark"
    help = "The HDF5 file that ratschlab/tls or ratschlab/HIRID-ICU-Benchmark writes."
    takes = ()

    def cohort(self, tasks: Sequence[Task], command: str) -> Cohort:
        return _read(_one_file(self.paths), tasks[0], command)


def _read(path: Path, task: Task, command: str) -> Cohort:
    timelines, stays, places, rows_before = [], [], [], 0
    with _opened(path) as root:
        names, label_names = _feature_names(root), _texts(root["labels/tasks"])
        label, event = _label_columns(path, label_names, task)
        # Only MIMIC-III's file has the decompensation task, and only it is hourly.
        mimic = any(name.startswith("decomp") for name in label_names)
        step_hours = 1 if mimic else 1 / 12
        if abs(task.step_hours - step_hours) > SAME_TIME_HOURS:
            raise InputError(
                f"{path} is already on a grid of {60 * step_hours:g} min. Choose that step."
            )
        for part, split in _SPLITS.items():
            data, labels = root[f"data/{part}"], root[f"labels/{part}"]
            start, stop, stay_id = (
                root[f"patient_windows/{part}"][:].reshape(-1, 3).astype(np.int64).T
            )
            if data.shape != (len(labels), len(names)):
                raise InputError(
                    f"{path}: /data/{part} does not fit its labels or its column names."
                )
            if np.any(bad := (start < 0) | (stop <= start) | (stop > len(data))):
                raise InputError(
                    f"{path}: /patient_windows/{part}, row {bad.argmax()}, lies outside the data."
                )
            rows, plain = ranges(start, stop - start), Timeline.plain(stop - start, task.step_hours)
            ahead = labels[:, label][rows]
            if event is None:
                events = _derived_events(plain, ahead, task.horizon)
            else:
                events = _flagged_events(plain.lengths, labels[:, event][rows])
            timelines.append(replace(plain, events=events, eligible=~np.isnan(ahead)))
            patient = stay_id % _EPISODE if mimic else stay_id
            stays.append(pd.DataFrame({"stay_id": stay_id, "patient_id": patient, "split": split}))
            places.append(rows_before + rows)
            rows_before += len(data)

    table = pd.concat(stays, ignore_index=True).assign(site=_SOURCE).astype("str")
    # A patient's episodes 1 and 11 have the same id.
    repeat = table.groupby("stay_id").cumcount() + 1
    table["stay_id"] += ("-" + repeat.astype("str")).where(repeat > 1, "")
    telling = "|".join(_TELLING[name] for name in task.hidden_inputs if name in _TELLING)
    hidden = [name for name in names if telling and re.fullmatch(f"({telling})(_.*)?", name)]
    names = tuple(name for name in names if name not in hidden)
    notes = []
    if hidden:
        notes.append(f"Columns left out, which would give the event away: {', '.join(hidden)}.")
    if event is None:
        notes.append(
            "The file has no event column, so the events are derived from its label. A pause in "
            "heart rate monitoring shortly before an event cannot be told from one, and counts."
        )
    timeline = Timeline.joined(timelines)
    description = Description(
        source=f"{_SOURCE} ({'MIMIC-III' if mimic else 'HiRID'})",
        command=command,
        task=task,
        labels=(task.name,),
        scaled=True,
        report=ImportReport(used=timeline.steps * len(names), notes=tuple(notes)),
    )
    values = OnDisk(names, np.concatenate(places), partial(_read_rows, path), task.horizon)
    return Cohort(path.stem, description, table, timeline, values)


def _one_file(paths: Sequence[Path]) -> Path:
    files = [
        file for path in paths for file in (sorted(path.rglob("*.h5")) if path.is_dir() else [path])
    ]
    if len(files) != 1:
        raise InputError(f"Found {len(files)} .h5 files in {', '.join(map(str, paths))}. Give one.")
    if not files[0].is_file():
        raise InputError(f"{files[0]} does not exist. Give the pipeline's .h5 file.")
    return files[0].resolve()


@contextmanager
def _opened(path: Path) -> Iterator[Any]:
    # PyTables, which writes these files, would unpickle their attributes. h5py runs nothing.
    import h5py
    import hdf5plugin  # noqa: F401 (registers the Blosc filter)

    try:
        with h5py.File(path) as file:
            if absent := [name for name in _LAYOUT if name not in file]:
                raise InputError(f"{path} has no /{absent[0]}, so it is not a benchmark file.")
            yield file
    except OSError as error:
        raise InputError(f"{path} is damaged, or is not HDF5. Copy it again.") from error


def _texts(node: Any) -> list[str]:
    return np.char.decode(np.asarray(node[:], bytes), "utf-8", "replace").tolist()


def _feature_names(root: Any) -> tuple[str, ...]:
    """The file's column names, with its position added to one that is not unique."""
    names = _texts(root["data/columns"])
    taken = [ELIGIBLE, *names]
    return tuple(
        name if taken.count(name) == 1 else f"{name} ({n})" for n, name in enumerate(names)
    )


def _label_columns(path: Path, names: list[str], task: Task) -> tuple[int, int | None]:
    """Where the task's label and its event lie, such as decomp_24Hours and decomp_Event.

    A `source_label` may also be the start of a label's own name, such as Dynamic_RespFailure.
    """
    wanted = task.source_label or task.name
    pattern = _LABEL_NAMES.get(wanted, re.escape(wanted))
    for label, name in enumerate(names):
        stem, _, last = name.rpartition("_")
        if re.fullmatch(pattern, stem, re.IGNORECASE) and last == f"{task.horizon_hours:g}Hours":
            return label, names.index(f"{stem}_Event") if f"{stem}_Event" in names else None
    raise InputError(
        f"{path} has no label for {task.event} within {task.horizon_hours:g} h. "
        f"It has: {', '.join(names)}."
    )


def _flagged_events(lengths: Ints, flags: Floats) -> Events:
    """A flag of 1 is a step inside an event. A last flag v > 1 is a death v − 1 steps later."""
    last = np.nan_to_num(flags[np.cumsum(lengths) - 1]).astype(np.int64)
    events = Events.from_flags(flags == 1, lengths)
    return events.with_onsets_after(lengths, np.maximum(last - 1, 0))


def _derived_events(timeline: Timeline, ahead: Floats, horizon: int) -> Events:
    """Events from a label that says whether one lies within the horizon, and is NaN inside one.

    It is also NaN where no heart rate was measured. So NaN steps are an event only if a 1 within
    the horizon before announces them, and no 0 within it rules them out.
    """
    possible = np.isnan(ahead) & (timeline.steps_since(ahead == 0) > horizon)
    events = Events.from_flags(possible, timeline.lengths)
    announced = timeline.steps_since(ahead == 1)[timeline.step_of(events.stay, events.onset)]
    return Events(*(field[announced <= horizon] for field in events))


def _read_rows(path: Path, names: Sequence[str], places: Ints) -> dict[str, Column]:
    """`places` count the rows of the three splits, end to end."""
    values = np.empty((len(names), len(places)), np.float32)
    with _opened(path) as root:
        columns = pd.Index(_feature_names(root)).get_indexer(pd.Index(names))
        parts = [root[f"data/{part}"] for part in _SPLITS]
        blocks = [(data, first) for data in parts for first in range(0, len(data), _BLOCK_ROWS)]
        bounds = np.cumsum([0, *(min(_BLOCK_ROWS, len(data) - first) for data, first in blocks)])
        for block, wanted, rows in by_block(places, bounds):
            data, first = blocks[block]
            values[:, wanted] = data[first : first + _BLOCK_ROWS][np.ix_(rows, columns)].T
    values[np.isinf(values)] = np.nan
    return dict(zip(names, values, strict=True))
