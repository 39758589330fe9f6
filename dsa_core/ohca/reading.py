"""Turn users' files and form entries into `Patients`, or say which cell is wrong."""

import difflib
import json
import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Literal

import numpy as np
import pandas as pd
import pydantic

from dsa_core.ohca import spellings
from dsa_core.ohca.patients import Floats, Patients, code
from dsa_core.ohca.schema import (
    AGE,
    AGE_UNIT,
    FIELDS,
    PATIENT_FIELDS,
    UNKNOWN,
    Choice,
    Field,
    Number,
    plain_key,
)
from dsa_core.support.errors import InputError, checking, first_line
from dsa_core.support.storage import Frozen
from dsa_core.tables import Table, column_key, read_table

_MINUTES_IN = {"seconds": 1 / 60, "minutes": 1.0, "hours": 60.0}
# The years in each level of `AGE_UNIT`. An unknown unit is taken for years.
_YEARS_IN = 1 / np.array([1, 12, 365.25, 8766, 525_960, 1])
_NO_NUMBER = {*map(plain_key, f"{UNKNOWN}|{spellings.UNKNOWN}|{spellings.EMPTY}".split("|"))}
_AED_BEFORE_THE_CREW = column_key("eArrest.07")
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
    """Read the patients to predict for.

    Args:
        path: One patient as JSON, or many in a CSV, Excel or Parquet file.
        column_map: A JSON file, for a table with other names or codes.
    """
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


def patient_from(
    entries: Mapping[str, object], origin: str = "Patient", labels: bool = False
) -> Patients:
    """One patient.

    Args:
        entries: By field. A missing key is not entered, and a misspelt one is an error.
        origin: What an error calls the entries.
        labels: Whether an error calls a field by its label on the form, and not by its name.

    >>> patient_from({"age": 54, "ed_rhythm": "VF"}).has("ed_rhythm", "shockable")
    array([ True])
    """
    columns: dict[str, Floats] = {}
    implied: dict[str, Floats] = {}
    fields = {key: _field_named(key, origin) for key in entries}
    for key in sorted(entries, key=lambda key: fields[key] is not AGE_UNIT):
        field, entry = fields[key], entries[key]
        if field.name in columns:
            raise InputError(f"{origin} gives {field.name} twice. Keep one.")
        scale = _years_in_unit(columns).item() if field is AGE else 1
        value = _value(field, entry, origin, labels, scale)
        columns[field.name] = _settled(column_key(key), np.array([value]))
        if field.name == "witnessed":
            implied = _crew_as_witness(pd.Series([str(entry)]))
    return Patients(1, implied | columns)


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
    columns: dict[str, Floats] = {}
    implied: dict[str, Floats] = {}
    for field in sorted(fields, key=lambda field: field is not AGE_UNIT):
        source = sources.get(field.name, Source())
        scale = _years_in_unit(columns) if field is AGE else _MINUTES_IN[source.unit]
        if source.column:
            table.require(column_key(source.column))
        for column in map(column_key, names[field.name]):
            if column in table and field.name not in columns:
                columns[field.name] = (
                    _levels(table, column, field, source)
                    if isinstance(field, Choice)
                    else _numbers(table, column, field, scale)
                )
                if field.name == "witnessed":
                    implied = _crew_as_witness(table.text(column, required=False))
    return Patients(len(table), implied | columns), table


def _crew_as_witness(witnesses: pd.Series) -> dict[str, Floats]:
    """Derive `ems_witnessed` from a witness column that says who the witness was."""
    groups = {"yes": spellings.BY_THE_CREW, "no": spellings.BY_A_BYSTANDER}
    codes = {
        plain_key(spelling): code("ems_witnessed", level)
        for level, group in groups.items()
        for spelling in group.split("|")
    }
    positions, cells = pd.factorize(witnesses)
    return {"ems_witnessed": np.array([codes.get(plain_key(c), np.nan) for c in cells])[positions]}


def _settled(column: str, values: Floats) -> Floats:
    """Turn a "No" under eArrest.07 into unknown, since it does not cover the crew's shocks."""
    if column != _AED_BEFORE_THE_CREW:
        return values
    no, unknown = (code("prehospital_shock", level) for level in ("no", UNKNOWN))
    return np.where(values == no, unknown, values)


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
    values = np.array([_level(codes, cell) for cell in cells])[positions]
    cause = f"is not {field.accepted}. Correct it, or give its level in a column map"
    table.refuse(values == -1, column, cause)
    return values if source.levels else _settled(column, values)


def _numbers(table: Table, column: str, field: Number, scale: float | Floats) -> Floats:
    """`scale` turns the cells into the field's own unit."""
    positions, cells = pd.factorize(table.text(column, required=False))
    unknown = np.array([plain_key(cell) in _NO_NUMBER for cell in cells])[positions]
    known = replace(table, frame=table.frame[[column]].mask(unknown[:, None]))
    values = known.numbers(column, required=False) * scale
    hint = '. For seconds, put "unit": "seconds" in a column map' if field.unit == "min" else ""
    table.refuse((values < 0) | (values > field.highest), column, f"is not {field.accepted}{hint}")
    # Seconds must not come out a hair past the whole minute that they make.
    return values.round(9)


def _level(codes: Mapping[str, float], cell: object) -> float:
    """A cell's level, or -1.

    NEMSIS may list several values in a cell. If they name different levels, the level is unknown.
    """
    # A spreadsheet may have turned the code 1 into 1.0.
    text = str(cell).removesuffix(".0")
    if plain_key(text) in codes:
        return codes[plain_key(text)]
    parts = re.split(r"[|;]|(?<=\d{7})[, ]+", text)
    found = {codes.get(plain_key(part), -1.0) for part in parts if part.strip()}
    if -1 in found or not found:
        return -1.0
    named = {level for level in found if level < codes[UNKNOWN]}
    return named.pop() if len(named) == 1 else codes[UNKNOWN]


def _value(
    field: Field, entry: object, origin: str, labels: bool = False, scale: float = 1
) -> float:
    if entry is None or (isinstance(entry, str) and not entry.strip()):
        return np.nan
    if isinstance(field, Choice):
        if isinstance(entry, str | int | float) and (level := _level(field.codes, entry)) != -1:
            return level
    elif plain_key(entry) in _NO_NUMBER:
        return np.nan
    elif isinstance(entry, str | int | float):
        with suppress(ValueError):
            # A comma before three digits could mark thousands.
            number = float(re.sub(r",(?=\d{1,2}\s*$)", ".", str(entry))) * scale
            if 0 <= number <= field.highest:
                return number
    name = field.label if labels else field.name
    raise InputError(f"{origin}: {name} {str(entry)[:40]!r} is not {field.accepted}.")


def _field_named(key: str, origin: str) -> Field:
    if field := _BY_NAME.get(plain_key(key)):
        return field
    names = list(FIELDS)
    close = difflib.get_close_matches(key.lower(), names, n=1)
    hint = f"Did you mean {close[0]}?" if close else f"The fields are: {', '.join(names)}."
    raise InputError(f"{origin}: {key[:40]!r} is not a field. {hint}")


def _years_in_unit(columns: Mapping[str, Floats]) -> Floats:
    """For each patient: the years in the unit that their age is given in."""
    return _YEARS_IN[np.nan_to_num(columns.get(AGE_UNIT.name, np.zeros(1))).astype(int)]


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
