"""The HDF5 files of the HiRID benchmark's pipeline, which the DSA paper's three tasks use.

They are already on a grid and scaled, and too large for memory, so their values stay on disk until
the cohort is saved.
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
from dsa_core.data.records import Records
from dsa_core.data.source import SOURCES, Source
from dsa_core.data.tasks import Task, choose_task
from dsa_core.data.values import Column, OnDisk, by_block
from dsa_core.support.errors import InputError
from dsa_core.timeline import Events, Floats, Ints, Timeline, ranges

_SOURCE = "HiRID benchmark files"
_SPLITS = {"train": "train", "val": "validation", "test": "test"}
_LABEL_NAMES = {
    "circulatory-5min": "circ",
    "ventilation-5min": r"(?<![a-z])(?:mech\w*?)?vent",
    "decompensation": "decomp",
}
_LAYOUT = ["data/columns", "labels/tasks"] + [
    f"{group}/{part}" for group in ("data", "labels", "patient_windows") for part in _SPLITS
]
_BLOCK_ROWS = 20_000


@SOURCES.register
class HiridBenchmark(Source):
    name = "hirid-benchmark"
    title = "HiRID benchmark"
    help = "The HDF5 file of the DSA paper authors' pipeline."
    takes = ()

    def read(self, task: Task) -> Records:
        raise InputError("These files are already on a grid, and hold no measurements.")

    def cohort(self, tasks: Sequence[Task], command: str) -> Cohort:
        return _read(self.paths, tasks[0], command)


def _read(paths: Sequence[Path], task: Task, command: str) -> Cohort:
    if task.name not in _LABEL_NAMES:
        raise InputError(
            f"This format has no task {task.name}. Choose one of: {', '.join(_LABEL_NAMES)}."
        )
    if task != choose_task(task.name):
        raise InputError("These files are already on a grid. Leave out --step and --horizon.")
    path = _one_file(paths)
    timelines, stays, places, rows_before = [], [], [], 0
    with _opened(path) as root:
        names = _feature_names(root)
        label, event = _label_columns(path, _texts(root["labels/tasks"]), task)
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
            rows = ranges(start, stop - start)
            scored, flags = ~np.isnan(labels[:, label][rows]), labels[:, event][rows]
            timelines.append(replace(_timeline(stop - start, flags, task), eligible=scored))
            stays.append(pd.DataFrame({"stay_id": stay_id, "patient_id": stay_id, "split": split}))
            places.append(rows_before + rows)
            rows_before += len(data)

    table = pd.concat(stays, ignore_index=True).assign(site=_SOURCE).astype("str")
    if len(twice := table["stay_id"][table["stay_id"].duplicated()]):
        raise InputError(f"{path}: stay {twice.iloc[0]} has two windows. Each stay must have one.")
    timeline = Timeline.joined(timelines)
    report = ImportReport(used=timeline.steps * len(names))
    description = Description(
        source=f"{_SOURCE} ({'MIMIC-III' if task.name == 'decompensation' else 'HiRID'})",
        command=command,
        task=task,
        labels=(task.name,),
        scaled=True,
        report=report,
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


def _label_columns(path: Path, names: list[str], task: Task) -> tuple[int, int]:
    """Where the task's label and its event lie, such as decomp_24Hours and decomp_Event."""
    for label, name in enumerate(names):
        stem, _, last = name.rpartition("_")
        ours = re.search(_LABEL_NAMES[task.name], stem.lower())
        if ours and last == f"{task.horizon_hours:g}Hours" and f"{stem}_Event" in names:
            return label, names.index(f"{stem}_Event")
    raise InputError(f"{path} has no label and event for {task.name}. It has: {', '.join(names)}.")


def _timeline(lengths: Ints, flags: Floats, task: Task) -> Timeline:
    """A flag of 1 is a step inside an event. A last flag v > 1 is a death v − 1 steps later."""
    last = np.nan_to_num(flags[np.cumsum(lengths) - 1]).astype(np.int64)
    events = Events.from_flags(flags == 1, lengths).with_onsets_after(
        lengths, np.maximum(last - 1, 0)
    )
    return Timeline.plain(lengths, task.step_hours, events)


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
