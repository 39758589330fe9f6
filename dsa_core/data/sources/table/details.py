"""What an export says of each stay: its patient, site and split, and what no model reads."""

import numpy as np
import pandas as pd

from dsa_core.data.mapping import IGNORE
from dsa_core.data.sources.table.sheets import Sheet
from dsa_core.data.sources.table.stays import Stays
from dsa_core.data.splits import SPLITS
from dsa_core.support.errors import InputError

_SPLIT_NAMES = {name: name for name in SPLITS} | {
    "training": "train",
    "val": "validation",
    "valid": "validation",
    "tuning": "validation",
    "held_out": "test",
}
_TAKEN = (
    *("stay_id", "patient_id", "site", "split", "start", "end", "censored"),
    *("admitted", "stay_hours"),
)


def stays_table(stays: Stays) -> pd.DataFrame:
    """The `stays` of `Records`."""
    spelled, ward = stays.patients, stays.fact("ward")
    # A patient's id is kept in lower case, unless its case tells two patients apart.
    alone = spelled.groupby(spelled.str.lower()).transform("nunique") == 1
    patients = spelled.str.lower().where(alone, spelled)
    table = pd.DataFrame(
        {
            "stay_id": stays.ids,
            "patient_id": patients,
            "site": stays.fact("site").fillna(ward),
            "split": _splits(stays, patients),
            "start": stays.start,
            "end": stays.end,
            "censored": stays.censored,
        }
    )
    if (admitted := stays.admitted()) is not None:
        table["admitted"] = admitted
        if not np.isnan(stays.discharge).all():
            table["stay_hours"] = stays.discharge
    known = {"bed": stays.fact("bed"), "unit": ward}
    details = {name: cells for name, cells in known.items() if cells.notna().any()}
    for sheet in stays.sheets:
        for column in detail_columns(sheet):
            name = f"{column}_" if column in _TAKEN else column
            details.setdefault(name, _typed(stays.column(sheet, column)))
    return pd.concat([table, pd.DataFrame(details, table.index)], axis="columns")


def detail_columns(sheet: Sheet) -> list[str]:
    """The columns of a stays table that a cohort keeps under their own names."""
    if sheet.kind not in ("stays", "transfers"):
        return []
    kept = ("stay_id", "patient_id", "site", "split", "ward", "bed")
    used = sheet.columns_of([*kept, "admission", "discharge", "start", "end"])
    headers = sheet.table.headers
    return [c for c in headers if c not in used and sheet.names.given(headers[c]) != IGNORE]


def _typed(text: pd.Series) -> pd.Series:
    """Numbers as numbers. Codes with leading zeros, and long ones, stay text."""
    numbers = text.dropna().str.fullmatch(r"-?(0|[1-9]\d{0,14})(\.\d+)?")
    return text.astype(float) if numbers.all() else text


def _splits(stays: Stays, patients: pd.Series) -> pd.Series:
    given = stays.fact("split")
    split = given.str.lower().map(_SPLIT_NAMES).astype("str")
    if len(unknown := given[split.isna()].dropna()):
        raise InputError(f"There is no split {unknown.iloc[0]!r}. Use train, validation and test.")
    by_patient = split.groupby(patients)
    if len(torn := patients[by_patient.transform("nunique") > 1]):
        raise InputError(f"Patient {torn.iloc[0]} has stays in two splits. Put them in one.")
    return by_patient.transform("first")
