"""Turn users' files and form entries into `Patients`, or say which cell is wrong."""

import difflib
import json
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

import numpy as np
import pandas as pd
import pydantic

from dsa_core.ohca.patients import Floats, Patients
from dsa_core.ohca.schema import (
    AGE_UNIT,
    FIELDS,
    PATIENT_FIELDS,
    Choice,
    Field,
    Number,
    plain_key,
)
from dsa_core.support.errors import InputError, checking, first_line
from dsa_core.support.storage import Frozen
from dsa_core.tables import Table, column_key, read_table

_MINUTES_IN = {"seconds": 1 / 60, "minutes": 1.0, "hours": 60.0}
_IDENTIFIERS = ("patient_id", "case_id", "record_id", "id")
_LARGEST_JSON = 1_000_000
_BY_NAME = {
    plain_key(name): field for field in FIELDS.values() for name in (field.name, *field.aliases)
}


class Source(Frozen):
    """Where a file keeps one field, and how it codes it."""

    column: str | None = pydantic.Field(None, min_length=1)
    levels: dict[str, str] = pydantic.Field(default_factory=dict)
    unit: Literal["seconds", "minutes", "hours"] = "minutes"


ColumnMap = Mapping[str, Source]


def read_column_map(path: Path | None) -> ColumnMap:
    """A JSON object from field to column name, or to `{"column", "levels", "unit"}`."""
    sources = {}
    for key, entry in (_read_object(path) if path else {}).items():
        field = _field_named(key, str(path))
        with checking(f"{path}: {key}"):
            source = Source.model_validate({"column": entry} if isinstance(entry, str) else entry)
        if source.unit != "minutes" and not (isinstance(field, Number) and field.unit == "min"):
            raise InputError(f"{path}: {key} is not a duration. Remove its unit.")
        if source.levels and isinstance(field, Number):
            raise InputError(f"{path}: {key} is a number. Remove its levels.")
        for level in source.levels.values():
            _value(field, level, str(path))
        sources[field.name] = source
    return sources


@dataclass(frozen=True)
class Cases:
    """Patients to predict for. `labels` has each one's row in the file, and any identifier."""

    patients: Patients
    labels: pd.DataFrame
    single: bool = False
    unread_columns: Sequence[str] = ()


def read_cases(path: Path, column_map: Path | None = None) -> Cases:
    """One patient from a JSON file, or many from a table."""
    if path.suffix.lower() == ".json":
        if column_map:
            raise InputError(f"{path} is one patient. A column map is for tables: leave it out.")
        entries = _read_object(path)
        labels = {key: str(entries.pop(key)) for key in _IDENTIFIERS if key in entries}
        return Cases(patient_from(entries, str(path)), pd.DataFrame(labels, [0]), single=True)
    sources = read_column_map(column_map)
    patients, table = read_patients(path, (*PATIENT_FIELDS, AGE_UNIT), sources)
    named = {key: table.text(key, required=False) for key in _IDENTIFIERS if key in table}
    frame = pd.DataFrame(named, table.frame.index).reset_index(names="row")
    return Cases(patients, frame, unread_columns=unread_columns(table, sources))


def patient_from(entries: Mapping[str, object], origin: str = "Patient") -> Patients:
    """One patient. A missing key is not entered, and a misspelt one is an error.

    >>> patient_from({"age": 54, "ed_rhythm": "VF"}).has("ed_rhythm", "shockable")
    array([ True])
    """
    columns = {}
    for key, entry in entries.items():
        field = _field_named(key, origin)
        if field.name in columns:
            raise InputError(f"{origin} gives {field.name} twice. Keep one.")
        columns[field.name] = np.array([_value(field, entry, origin)])
    return _age_in_years(Patients(1, columns))


def read_patients(
    path: Path, fields: Sequence[Field], sources: ColumnMap
) -> tuple[Patients, Table]:
    """Those of `fields` that a table holds. The table itself has the row numbers and the rest."""
    names = {
        field.name: [mapped]
        if (mapped := sources.get(field.name, Source()).column)
        else [field.name, *field.aliases]
        for field in fields
    }
    table = read_table(path, [name for group in names.values() for name in group])
    if not len(table):
        raise InputError(f"{path} has a header but no patients.")
    columns = {}
    for field in fields:
        source = sources.get(field.name, Source())
        if source.column:
            table.require(column_key(source.column))
        for column in map(column_key, names[field.name]):
            if column in table and field.name not in columns:
                columns[field.name] = (
                    _levels(table, column, field, source)
                    if isinstance(field, Choice)
                    else _numbers(table, column, field, source)
                )
    return _age_in_years(Patients(len(table), columns)), table


def unread_columns(table: Table, sources: ColumnMap) -> list[str]:
    """The columns that are no field, whether by name or by the map."""
    mapped = {column_key(source.column) for source in sources.values() if source.column}
    known = {column_key(name) for field in FIELDS.values() for name in (field.name, *field.aliases)}
    return [
        column for column in table.frame.columns if column not in {*known, *mapped, *_IDENTIFIERS}
    ]


def _levels(table: Table, column: str, field: Choice, source: Source) -> Floats:
    own = {plain_key(cell): field.codes[plain_key(level)] for cell, level in source.levels.items()}
    codes = field.codes | own
    positions, cells = pd.factorize(table.text(column, required=False))
    values = np.array([codes.get(_level_key(cell), -1.0) for cell in cells])[positions]
    cause = f"is not {field.accepted}. Correct it, or give its level in a column map"
    table.refuse(values == -1, column, cause)
    return values


def _numbers(table: Table, column: str, field: Number, source: Source) -> Floats:
    values = table.numbers(column, required=False) * _MINUTES_IN[source.unit]
    hint = '. For seconds, put "unit": "seconds" in a column map' if field.unit == "min" else ""
    table.refuse((values < 0) | (values > field.highest), column, f"is not {field.accepted}{hint}")
    # Seconds must not come out a hair past the whole minute that they make.
    return values.round(9)


def _level_key(cell: object) -> str:
    """A spreadsheet may have turned the code 1 into 1.0."""
    return plain_key(str(cell).removesuffix(".0"))


def _value(field: Field, entry: object, origin: str) -> float:
    if entry is None or (isinstance(entry, str) and not entry.strip()):
        return np.nan
    if isinstance(field, Choice):
        if isinstance(entry, str | int | float) and _level_key(entry) in field.codes:
            return field.codes[_level_key(entry)]
    elif isinstance(entry, str | int | float):
        with suppress(ValueError):
            if 0 <= (number := float(str(entry))) <= field.highest:
                return number
    raise InputError(f"{origin}: {field.name} {str(entry)[:40]!r} is not {field.accepted}.")


def _field_named(key: str, origin: str) -> Field:
    if field := _BY_NAME.get(plain_key(key)):
        return field
    names = list(FIELDS)
    close = difflib.get_close_matches(key.lower(), names, n=1)
    hint = f"Did you mean {close[0]}?" if close else f"The fields are: {', '.join(names)}."
    raise InputError(f"{origin}: {key[:40]!r} is not a field. {hint}")


def _age_in_years(patients: Patients) -> Patients:
    if "age" not in patients:
        return patients
    units = [patients.has(AGE_UNIT.name, unit) for unit in ("months", "days")]
    return patients.replace(age=patients["age"] / np.select(units, [12, 365.25], 1))


def _read_object(path: Path) -> dict[str, Any]:
    def once(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        keys = pd.Index([key for key, _ in pairs])
        if keys.has_duplicates:
            raise InputError(f"{path} gives {keys[keys.duplicated()][0]} twice. Keep one.")
        return dict(pairs)

    if path.stat().st_size > _LARGEST_JSON:
        raise InputError(f"{path} is over 1 MB. Put many patients in a CSV, Excel or Parquet file.")
    try:
        content = json.loads(path.read_bytes(), object_pairs_hook=once)
    except InputError:
        raise
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path} is not valid JSON: {first_line(error)}.") from error
    if not isinstance(content, dict):
        raise InputError(f"{path} must hold one JSON object, with a key for each field.")
    return content
