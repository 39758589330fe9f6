"""Match ids across files, where a spreadsheet may have changed their case or leading zeros."""

import numpy as np
import pandas as pd
from numpy.typing import NDArray


def loose(ids: pd.Index) -> pd.Index:
    """
    >>> loose(pd.Index(["007", "Ab", "00"])).tolist()
    ['7', 'ab', '0']
    """
    return ids.str.lower().str.replace(r"^0+(.)", r"\1", regex=True)


def match_ids(ids: pd.Series, known: pd.Index) -> NDArray[np.int64]:
    """Where each id lies in `known`, or −1. Spelling counts only where it tells two apart."""
    found = np.full(len(ids), -1)
    for spelled in (lambda each: each, lambda each: each.str.lower(), loose):
        keys = spelled(known)
        unique = pd.Series(np.arange(len(known)), keys)[~keys.duplicated(keep=False)]
        found = np.where(found >= 0, found, unique.reindex(spelled(pd.Index(ids)), fill_value=-1))
    return found
