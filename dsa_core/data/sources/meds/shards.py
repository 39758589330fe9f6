"""The files of a MEDS data set."""

from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

import numpy as np

from dsa_core.data.sources.cells import text_of
from dsa_core.data.sources.collecting import whole
from dsa_core.tables import Table
from dsa_core.tables.scan import File, Scan
from dsa_core.timeline import Floats

_SPLITS = {"train": "train", "tuning": "validation", "held_out": "test"}
_METADATA = "subject_splits.parquet", "codes.parquet", "dataset.json"


def find_shards(files: Sequence[File], paths: Sequence[Path]) -> list[Scan]:
    """The files under `data/`, or all if the user gave that folder or the shards themselves.

    Beside `data/` lie metadata, label tables and an ETL's intermediate copies of the same rows.
    """
    folders = {
        folder
        for file in files
        for folder in file.path.parents
        if folder.name == "data" and any(path in folder.parents for path in paths)
    }
    metadata = {file.path.parent.with_name("data") for file in files if _is_metadata(file)}
    depth = min((len(folder.parts) for folder in folders), default=0)
    roots = folders & metadata or {folder for folder in folders if len(folder.parts) == depth}
    scans = (
        Scan(file)
        for file in files
        if file.path.name not in _METADATA and (not roots or roots & set(file.path.parents))
    )
    return [scan for scan in scans if {"subject_id", "code"} <= scan.headers.keys()]


def _is_metadata(file: File) -> bool:
    return file.path.name in _METADATA and file.path.parent.name == "metadata"


def read_splits(files: Sequence[File]) -> dict[str, str | None]:
    """By subject: the data set's own split, if it has any."""
    return {
        subject: _SPLITS.get(split)
        for file in files
        if file.path.name == _METADATA[0]
        for table in [whole(Scan(file), ["subject_id", "split"])]
        for subject, split in zip(
            text_of(table, "subject_id"), text_of(table, "split"), strict=True
        )
    }


def pieces(
    shards: Sequence[Scan], wanted: Callable[[str], object], optional: Sequence[str] = ()
) -> Iterator[Table]:
    for shard in shards:
        extra = (name for name in optional if name in shard.headers)
        yield from shard.pieces(["subject_id", "time", *extra], ("code", wanted))


def numeric_values(table: Table) -> Floats:
    if "numeric_value" in table:
        return table.numbers("numeric_value", required=False)
    return np.full(len(table), np.nan)
