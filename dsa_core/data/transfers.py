"""ICU stays from a hospital's table of transfers, which has a row for each place a patient lay."""

import pandas as pd


def icu_stays(transfers: pd.DataFrame) -> pd.DataFrame:
    """Join each encounter's ICU rows that overlap, or where one ends as the next begins.

    A row without an end lasts until the encounter's next row. If there is none, its stay is still
    open and has no end. Rows without an encounter or a start are left out.

    Args:
        transfers: The columns `encounter` (text), `start` and `end` (both timestamps or both
            numbers), `icu` (whether the place is an ICU), and any others, such as `unit`.

    Returns:
        Each stay's first row, under its own index and in order of encounter and time, with the
        stay's `end` and a `stay_id`: the encounter and the stay's number in it, as in "H7-2".

    >>> rows = {"encounter": "H7", "start": [0, 2, 5, 9], "end": [2, 5, 9, None]}
    >>> icu_stays(pd.DataFrame(rows | {"icu": [True, True, False, True]}))
      encounter  start  end stay_id
    0        H7      0  5.0    H7-1
    3        H7      9  NaN    H7-2
    """
    rows = transfers.dropna(subset=["encounter", "start"])
    rows = rows.sort_values(["encounter", "start", "end"], kind="stable")
    rows = rows.assign(end=rows["end"].fillna(rows.groupby("encounter")["start"].shift(-1)))
    rows = rows[rows.pop("icu").astype(bool)]
    reached = rows.groupby("encounter")["end"].cummax().groupby(rows["encounter"]).shift()
    begins = ~(rows["start"] <= reached)
    ends = rows["end"].groupby(begins.cumsum()).max(skipna=False)
    stays = rows[begins].assign(end=ends.array)
    number = stays.groupby("encounter").cumcount() + 1
    return stays.assign(stay_id=stays["encounter"].astype("str") + "-" + number.astype("str"))
