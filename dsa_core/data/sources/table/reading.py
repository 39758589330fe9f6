"""From an export's tables to `Records`, and to the mapping by which they were read."""

from collections import Counter

import numpy as np
import pandas as pd

from dsa_core.data.mapping import IGNORE, Mapping
from dsa_core.data.records import Labels, Records, long_table
from dsa_core.data.sources.table.names import Names
from dsa_core.data.sources.table.sheets import Export, Sheet
from dsa_core.data.sources.table.stays import Placed, Stays
from dsa_core.data.sources.table.values import Converter, meanings
from dsa_core.support.errors import InputError
from dsa_core.tables import column_key
from dsa_core.tables.times import Clock
from dsa_core.timeline import LONGEST_STAY_HOURS, SAME_TIME_HOURS


def matched(export: Export, mapping: Mapping) -> Mapping:
    """The mapping with every match spelled out, for the user to confirm and to keep."""
    names, found = Names(mapping), dict[str, str]()
    for sheet in export.sheets():
        found |= {sheet.table.headers[column]: role for role, column in sheet.roles.items()}
    for sheets, static in ((export.stays, True), (export.measurements, False)):
        for sheet in sheets:
            for name, meaning in meanings(sheet, names, static).items():
                found[name] = meaning.variable if meaning else found.get(name, IGNORE)
    return mapping.model_copy(update={"names": found | mapping.names})


def records_of(export: Export, mapping: Mapping, source: str, task: str) -> Records:
    clock = Clock(export.time_columns(), mapping.time_unit, mapping.date_order, mapping.timezone)
    stays, converter = Stays(export, clock), Converter(Names(mapping))
    measured = [(sheet, stays.place(sheet, sheet.require("time"))) for sheet in export.measurements]
    for sheet, placed in measured:
        if not np.any(placed.stay >= 0):
            cause = (
                "is in no stay, nor is any other row here. Check the ids against the stays table"
            )
            sheet.table.refuse(placed.stay < 0, sheet.require("stay_id", "patient_id"), cause)
    table = stays.bounds(measured)
    for sheet, placed in measured:
        inside = (placed.hours > -1) & (placed.hours <= table["end"].to_numpy()[placed.stay])
        if not np.any(inside & (placed.stay >= 0)):
            cause = "lies outside its stay, as does every other time here. Check its unit and clock"
            sheet.table.refuse(placed.stay >= 0, sheet.roles["time"], cause)

    parts = [part for sheet, placed in measured for part in converter.rows(sheet, placed)]
    for sheet in export.stays:
        if not any(sheet is each for each in export.measurements) or sheet.long:
            stay = stays.of(sheet)
            parts += converter.rows(
                sheet, Placed(stay, table["start"].to_numpy()[stay]), static=True
            )
    values = long_table(parts)

    labels, events_left_out = {}, Counter[str]()
    if export.events:
        found = [
            _events(sheet, stays, table, mapping.event or task, events_left_out)
            for sheet in export.events
        ]
        stay, start, end = map(np.concatenate, zip(*found, strict=True))
        labels[task] = Labels(stay, start, end)
    notes = [
        f"Events left out, {reason}: {count:,}." for reason, count in (+events_left_out).items()
    ]

    records = Records(
        source,
        table,
        values,
        labels,
        converter.set_aside,
        rows_read=sum(len(sheet.table) for sheet in export.sheets()),
        notes=(*clock.notes(), *notes),
    )
    return records.without_backward_stays()


def _events(
    sheet: Sheet, stays: Stays, table: pd.DataFrame, kind: str, left_out: Counter[str]
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Stay, start and end. Without an end column, each event is a single time."""
    named, column = sheet.require("stay_id", "patient_id"), sheet.require("start", "time")
    start, wanted = stays.place(sheet, column), _of_kind(sheet, kind)
    known = wanted & (start.stay >= 0)
    sheet.table.refuse(
        known & np.isnan(start.hours), column, "is missing. Every event needs its start"
    )
    if wanted.any() and not known.any():
        cause = "is in no stay, nor is any other event. Check the ids"
        sheet.table.refuse(wanted, named, cause)
    if np.all(np.abs(start.hours[known]) > LONGEST_STAY_HOURS):
        cause = (
            "is years from its stay, as is every other event. Plain numbers are hours since "
            "admission"
        )
        sheet.table.refuse(known, column, cause)
    end = start.hours
    if "end" in sheet.roles:
        end = stays.place(sheet, sheet.roles["end"], like=start).hours
        sheet.table.refuse(known & (end < start.hours), sheet.roles["end"], "lies before the start")

    # Where no discharge is known, an event may follow the last row, as a death does.
    limit = np.nan_to_num(stays.discharge, nan=LONGEST_STAY_HOURS)[start.stay] + SAME_TIME_HOURS
    early, late = end < table["start"].to_numpy()[start.stay], start.hours > limit
    left_out["of no known stay"] += int((wanted & ~known).sum())
    left_out["over before admission"] += int((known & early).sum())
    left_out["after discharge"] += int((known & late).sum())
    kept = known & ~early & ~late
    return (
        start.stay[kept],
        start.hours[kept].clip(min=-LONGEST_STAY_HOURS),
        end[kept].clip(max=2 * LONGEST_STAY_HOURS),
    )


def _of_kind(sheet: Sheet, kind: str) -> np.ndarray:
    """By row: whether it is the event that is asked for. A table of one kind needs no choice."""
    if not (column := sheet.column("event", "variable")):
        return np.ones(len(sheet.table), bool)
    kinds = sheet.table.text(column, required=False).map(column_key)
    if kinds.nunique() > 1 and column_key(kind) not in set(kinds):
        listed = ", ".join(kinds.value_counts().index[:8])
        raise InputError(
            f"{sheet.table.path} has several kinds of event ({listed}). Which is meant? "
            f"Name it (--event KIND), or ignore the column {column} to take them all."
        )
    return ((kinds == column_key(kind)) | (kinds.nunique() == 1)).to_numpy()
