"""Ids that a spreadsheet may have changed: in their case, their leading zeros, or their digits."""

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from dsa_core.tables.table import Table

# A spreadsheet shows a long number as 1.00023E+11, and keeps only 15 digits of a longer one.
_SCIENTIFIC, _CUT_SHORT = r"(?i)\d[.,]\d+e\+?\d+|\de\+\d+", r"\d{15}0{2,}"


def id_column(table: Table, column: str) -> pd.Series:
    """A column of ids as text, with "" for an empty cell. Rounded ones are refused."""
    ids = table.text(column, required=False).str.replace(r"^(\d+)\.0+$", r"\1", regex=True)
    rounded = ids.str.fullmatch(_SCIENTIFIC)
    if ids[ids.str.len() > 15].str.fullmatch(_CUT_SHORT).all():
        rounded |= ids.str.len() > 15
    cause = (
        "was rounded by a spreadsheet, so that different ids look alike. Export the ids whole, "
        "as text"
    )
    table.refuse(rounded, column, cause)
    return ids


def without_zeros(ids: pd.Series) -> pd.Series:
    """
    >>> without_zeros(pd.Series(["007", "Ab", "00"])).tolist()
    ['7', 'Ab', '0']
    """
    return ids.str.replace(r"^0+(.)", r"\1", regex=True)


def match_ids(ids: pd.Series, known: pd.Index) -> NDArray[np.int64]:
    """Where each id lies in `known`, or −1. Spelling counts only where it tells two apart."""
    found = np.full(len(ids), -1)
    for spelled in (lambda each: each, without_zeros, lambda each: without_zeros(each).str.lower()):
        keys = pd.Index(spelled(known.to_series()))
        unique = pd.Series(np.arange(len(known)), keys)[~keys.duplicated(keep=False)]
        left = found < 0
        found[left] = unique.reindex(pd.Index(spelled(ids[left])), fill_value=-1)
    return found
