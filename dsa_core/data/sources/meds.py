"""The Medical Event Data Standard: Parquet shards of (subject, time, code, value)."""

import io
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet

from dsa_core.data.mapping import Mapping
from dsa_core.data.mimic_codes import GCS_PARTS, SURGICAL_UNIT, meaning_of
from dsa_core.data.records import Records, long_table, measured
from dsa_core.data.source import SOURCES, Source
from dsa_core.data.sources.files import find_files
from dsa_core.data.sources.table.reading import records_of
from dsa_core.data.sources.table.sheets import Export, Sheet
from dsa_core.data.tasks import Task
from dsa_core.data.variables import VARIABLES
from dsa_core.support.errors import InputError, first_line
from dsa_core.tables import Table

_COLUMNS = {
    "subject_id": pa.large_string(),
    "time": pa.timestamp("us"),
    "code": pa.large_string(),
    "numeric_value": pa.float64(),
}
_MILESTONES = "ICU_ADMISSION|ICU_DISCHARGE|HOSPITAL_ADMISSION|MEDS_BIRTH|GENDER"
_SPLITS = {"train": "train", "tuning": "validation", "held_out": "test"}
_HOUR = pd.Timedelta(hours=1)


@SOURCES.register
class Meds(Source):
    name = "meds"
    title = "MEDS"
    help = "The data set as one archive. Other than MIMIC-IV, it needs a code map as its mapping."
    takes = ("mapping", "source")

    @property
    def matches(self) -> Mapping | None:
        return self.options.mapping if self.options.mapping.names else None

    @property
    def lists_events(self) -> bool:
        return "event" in self.options.mapping.names.values()

    def read(self, task: Task) -> Records:
        if not self.matches:
            return _read(self.paths)
        export = _read_mapped(self.paths, self.matches)
        return records_of(export, self.matches, self.options.source or "MEDS", task.name)


def _read(paths: Sequence[Path]) -> Records:
    """MIMIC-IV, by the built-in code map."""
    milestones, charted, splits = [], [], dict[str, str]()
    set_aside: Counter[str] = Counter()
    for rows in _shards(paths, splits):
        mapped = rows["code"].isin([c for c in rows["code"].dropna().unique() if meaning_of(c)])
        milestone = rows["code"].str.match(_MILESTONES)
        milestones.append(rows[milestone])
        charted.append(rows.loc[mapped, list(_COLUMNS)])
        set_aside["values outside the vocabulary"] += int((~mapped & ~milestone).sum())

    if not any(rows["code"].str.startswith("ICU_ADMISSION").any() for rows in milestones):
        raise InputError(
            f"{', '.join(map(str, paths))} holds no ICU_ADMISSION code. For data other than "
            "MIMIC-IV with its ICU module, give a code map (--code-map)."
        )
    events = pd.concat(milestones).drop_duplicates()
    rows = pd.concat(charted, ignore_index=True)
    stays = _stays(events, rows)
    parts = [*_descriptors(stays, events), *_measurements(stays, rows, set_aside)]
    stays = stays.assign(patient_id=stays["subject_id"], split=stays["subject_id"].map(splits))
    return Records(
        "MIMIC-IV",
        stays,
        long_table(parts),
        recorded=("map", "lactate", "ventilated"),
        set_aside=set_aside,
    )


def _read_mapped(paths: Sequence[Path], mapping: Mapping) -> Export:
    """Any MEDS data set. A name in `mapping` stands for that code and the codes under it.

    Codes that mean `admission` and `discharge` bound the stays, which are otherwise whole records.
    Those that mean `event` are events. A code without a number, such as GENDER//F, has its last
    part as its value.
    """
    splits, kept = dict[str, str](), []
    for rows in _shards(paths, splits):
        codes = rows["code"].dropna().unique()
        name = {
            code: name
            for name in sorted(mapping.names, key=len)
            for code in codes
            if f"{code}//".startswith(f"{name}//")
        }
        kept.append(
            rows.assign(name=rows["code"].map(name).astype("str")).dropna(
                subset=["subject_id", "name"]
            )
        )
    if not sum(map(len, kept)):
        raise InputError(
            f"{', '.join(map(str, paths))} holds none of the code map's codes. Check the map."
        )
    rows = pd.concat(kept, ignore_index=True)
    meant = rows["name"].map(mapping.names)
    is_value = ~meant.isin(["admission", "discharge", "event"])

    bounds = rows[~is_value].assign(
        code=meant.map({"admission": "ICU_ADMISSION", "discharge": "ICU_DISCHARGE"}).astype("str")
    )
    if not (meant == "admission").any():
        whole = (
            rows[is_value]
            .groupby("subject_id")["time"]
            .agg(ICU_ADMISSION="min", ICU_DISCHARGE="max")
        )
        bounds = whole.reset_index().melt("subject_id", var_name="code", value_name="time")
    stays = _stays(bounds, rows[is_value])
    discharge = (stays["time"] + stays["end"] * _HOUR).dt.round("ms").mask(stays["censored"])
    values = rows[is_value].assign(
        value=rows["numeric_value"]
        .astype("str")
        .fillna(rows["code"].str.replace(r".*//", "", regex=True))
    )
    # What has no time describes the patient, and is known at each admission.
    timeless = (
        values[values["time"].isna()].drop(columns="time").merge(stays[["subject_id", "time"]])
    )
    values = pd.concat([values.dropna(subset="time"), timeless])

    def sheet(frame: pd.DataFrame, **roles: str) -> Sheet:
        table = Table(
            paths[0],
            frame[list(roles.values())].reset_index(drop=True),
            headers={c: c for c in roles.values()},
        )
        return Sheet(table, roles)

    listed = stays.assign(discharge=discharge, split=stays["subject_id"].map(splits))
    return Export(
        [sheet(values, patient_id="subject_id", time="time", variable="name", value="value")],
        [
            sheet(
                listed,
                stay_id="stay_id",
                patient_id="subject_id",
                admission="time",
                discharge="discharge",
                split="split",
            )
        ],
        [sheet(rows[meant == "event"], patient_id="subject_id", start="time")]
        * ("event" in mapping.names.values()),
    )


def _shards(paths: Sequence[Path], splits: dict[str, str]) -> Iterator[pd.DataFrame]:
    """Each shard's rows. The data set's own splits, if it has any, are added to `splits`."""
    for place, content in find_files(paths, r"[^/]+\.parquet", "MEDS Parquet files"):
        if place.endswith("subject_splits.parquet"):
            table = _read_parquet(
                place, content, dict.fromkeys(["subject_id", "split"], pa.string())
            )
            splits |= dict(zip(table["subject_id"], table["split"].map(_SPLITS), strict=True))
        elif _is_shard(place, content):
            yield _read_parquet(place, content, _COLUMNS, optional="icustay_id")


def _open(place: str, content: bytes) -> pyarrow.parquet.ParquetFile:
    try:
        return pyarrow.parquet.ParquetFile(io.BytesIO(content))
    except (pa.ArrowException, OSError) as error:
        raise InputError(f"{place} is damaged ({first_line(error)}). Copy it again.") from error


def _is_shard(place: str, content: bytes) -> bool:
    """Metadata and label tables lie beside the shards, and lack one of these columns."""
    return {"subject_id", "code"} <= set(_open(place, content).schema_arrow.names)


def _read_parquet(
    place: str, content: bytes, types: dict[str, pa.DataType], optional: str = ""
) -> pd.DataFrame:
    file = _open(place, content)
    names = file.schema_arrow.names
    if absent := [name for name in types if name not in names]:
        raise InputError(f"{place} has no column {absent[0]}, which MEDS requires.")
    schema = pa.schema(types | ({optional: pa.int64()} if optional in names else {}))
    try:
        return file.read(schema.names).cast(schema).to_pandas(ignore_metadata=True)
    except (pa.ArrowException, OSError) as error:
        raise InputError(f"{place} does not follow MEDS: {first_line(error)}") from error


def _hours(start: pd.Series, end: pd.Series) -> pd.Series:
    return (end - start).dt.total_seconds() / 3600


def _coded(events: pd.DataFrame, prefix: str) -> pd.DataFrame:
    return events[events["code"].str.startswith(prefix)]


def _nearest_time(stays: pd.DataFrame, events: pd.DataFrame, *, after: bool) -> pd.Series:
    """By stay: the time of its patient's nearest event after, or up to, the ICU admission."""
    found = events[["subject_id", "time"]].dropna().sort_values("time")
    return pd.merge_asof(
        stays[["subject_id", "time"]],
        found.assign(found=found["time"]),
        on="time",
        by="subject_id",
        direction="forward" if after else "backward",
        allow_exact_matches=not after,
    )["found"]


def _stays(events: pd.DataFrame, rows: pd.DataFrame) -> pd.DataFrame:
    """ICU stays in order of time. One with no discharge is cut off at its last value."""
    admissions = _coded(events, "ICU_ADMISSION").dropna(subset=["subject_id", "time"])
    stays = admissions.sort_values(["time", "subject_id"]).drop_duplicates(["subject_id", "time"])
    stays = stays.reset_index(drop=True)
    discharge = _nearest_time(stays, _coded(events, "ICU_DISCHARGE"), after=True)
    readmission = _nearest_time(stays, admissions, after=True)
    censored = discharge.isna() | (discharge > readmission)
    last = stays[["subject_id"]].join(rows.groupby("subject_id")["time"].max(), on="subject_id")
    end = discharge.mask(censored, readmission.fillna(last["time"]))

    stay_id = stays["subject_id"] + "-" + (stays.groupby("subject_id").cumcount() + 1).astype("str")
    if "icustay_id" in stays:
        given = stays["icustay_id"].astype("Int64").astype("str")
        stay_id = given.mask(given.isna() | given.duplicated(keep=False), stay_id)
    hours = _hours(stays["time"], end).fillna(0).clip(lower=0)
    return stays.assign(stay_id=stay_id, start=0.0, end=hours, censored=censored)


def _descriptors(stays: pd.DataFrame, events: pd.DataFrame) -> Iterator[pd.DataFrame]:
    def hours_since(code: str) -> pd.Series:
        return _hours(_nearest_time(stays, _coded(events, code), after=False), stays["time"])

    sex = _coded(events, "GENDER").groupby("subject_id")["code"].first()
    descriptors = {
        "age": hours_since("MEDS_BIRTH") // (365.25 * 24),
        "male": stays["subject_id"].map(sex).map({"GENDER//M": 1, "GENDER//F": 0}),
        "surgical_icu": stays["code"].str.contains(SURGICAL_UNIT),
        "hours_before_icu": hours_since("HOSPITAL_ADMISSION"),
    }
    for variable, value in descriptors.items():
        yield measured(variable, np.arange(len(stays)), 0.0, value)


def _measurements(
    stays: pd.DataFrame, rows: pd.DataFrame, set_aside: Counter[str]
) -> Iterator[pd.DataFrame]:
    """Each row goes to its patient's first stay that has not ended. The grid drops early ones."""
    ends = stays[["subject_id"]].assign(
        stay=stays.index,
        admitted=stays["time"],
        time=(stays["time"] + stays["end"] * _HOUR).dt.round("ms").dt.as_unit("us"),
    )
    placed = pd.merge_asof(
        rows.dropna(subset=["subject_id", "time"]).sort_values("time"),
        ends.sort_values("time"),
        on="time",
        by="subject_id",
        direction="forward",
    ).dropna(subset="stay")
    set_aside["values outside an ICU stay"] += len(rows) - len(placed)
    placed = placed.assign(hours=_hours(placed["admitted"], placed["time"])).astype({"stay": int})

    coma_parts = []
    for code, group in placed.groupby("code"):
        meaning = meaning_of(str(code))
        assert meaning
        value = group["numeric_value"]
        if meaning.unit:
            value = pd.Series(VARIABLES[meaning.variable].units[meaning.unit](value.to_numpy()))
        if meaning.constant is not None:
            value = pd.Series(meaning.constant, group.index)
        set_aside["entries without a number"] += int(value.isna().sum())
        if meaning.variable in GCS_PARTS:
            coma_parts.append(group.assign(part=meaning.variable))
        else:
            stay = group["stay"].to_numpy()
            yield measured(meaning.variable, stay, group["hours"], value, fallback=meaning.fallback)
    if coma_parts:
        scores = pd.concat(coma_parts).groupby(["stay", "hours", "part"])["numeric_value"].max()
        total = scores.groupby(["stay", "hours"]).sum(min_count=len(GCS_PARTS)).reset_index()
        yield measured("gcs", total["stay"].to_numpy(), total["hours"], total["numeric_value"])
