"""An export's measurements, in the vocabulary's names and units."""

from collections import Counter
from collections.abc import Iterator

import numpy as np
import pandas as pd

from dsa_core.data.cohort import ELIGIBLE
from dsa_core.data.records import measured
from dsa_core.data.sources.table.names import Names
from dsa_core.data.sources.table.sheets import Sheet
from dsa_core.data.sources.table.stays import Placed
from dsa_core.data.variables import VARIABLES, Meaning, variable_named
from dsa_core.support.errors import InputError
from dsa_core.tables import Table
from dsa_core.timeline import Floats

# A table with more unknown names is a dump of everything, of which only what is mapped is kept.
MOST_OWN_VARIABLES = 40
_SEXES = {"m": "1", "male": "1", "man": "1", "f": "0", "female": "0", "woman": "0", "w": "0"}
_ENOUGH_FOR_A_MEDIAN = 20


def meanings(sheet: Sheet, names: Names, static: bool = False) -> dict[str, Meaning | None]:
    """By header or label: its variable, or None if it is left out.

    A stays table also tells how stays ended, so only what is known on arrival is taken from it.
    """
    table = sheet.table
    if sheet.long and not static:
        labels = table.distinct(sheet.roles["variable"])[1].text(
            sheet.roles["variable"], required=False
        )
        spelled = sorted(set(labels) - {""})
    else:
        spelled = [table.headers[column] for column in sheet.other_columns(names)]
        if "value" in sheet.roles and not static:
            # A lone value column, as in a file of scores.
            spelled.append(table.headers[sheet.roles["value"]])
    found = {
        name: names.known(name, mimic=sheet.roles.get("variable") == "itemid") for name in spelled
    }
    if static:
        return {
            name: m if m and (names.is_given(name) or variable_named(m.variable).static) else None
            for name, m in found.items()
        }
    own = {name: names.own(name) for name, meaning in found.items() if not meaning}
    few = len({meaning for meaning in own.values() if meaning}) <= MOST_OWN_VARIABLES
    return found | own if few else found


class Converter:
    """Makes rows of the long table, and counts what it cannot use."""

    def __init__(self, names: Names) -> None:
        self._names, self.set_aside = names, Counter[str]()

    def rows(self, sheet: Sheet, placed: Placed, static: bool = False) -> Iterator[pd.DataFrame]:
        table, found = sheet.table, meanings(sheet, self._names, static)
        if sheet.long and not static:
            codes, cells = table.distinct(column := sheet.roles["value"])
            readings = _readings(cells, column)
            for name, unit, rows in _groups(sheet):
                yield from self._convert(
                    table, name, unit, found.get(name), readings, codes[rows], placed, rows
                )
            return
        columns = {header: column for column, header in table.headers.items()}
        for name, meaning in found.items():
            if meaning or not static:
                codes, cells = table.distinct(columns[name])
                readings = (
                    _readings(cells, columns[name]) if meaning else _filled(cells, columns[name])
                )
                yield from self._convert(
                    table, name, "", meaning, readings, codes, placed, slice(None)
                )

    def _convert(
        self,
        table: Table,
        name: str,
        stated: str,
        meaning: Meaning | None,
        readings: pd.DataFrame,
        codes: np.ndarray,
        placed: Placed,
        rows: np.ndarray | slice,
    ) -> Iterator[pd.DataFrame]:
        filled = readings["filled"].to_numpy()[codes]
        if not meaning:
            self.set_aside["values of names that are left out"] += int(filled.sum())
            return
        value = readings["sex" if meaning.variable == "male" else "value"].to_numpy()[codes]
        stay, hours, read = placed.stay[rows], placed.hours[rows], ~np.isnan(value)
        unreadable = int((filled & ~read).sum())
        if meaning.variable in VARIABLES and unreadable >= max(
            _ENOUGH_FOR_A_MEDIAN, read.sum() + 1
        ):
            example = readings["text"].iloc[codes[np.argmax(filled & ~read)]]
            raise InputError(
                f"{table.path}: most values of {name} are not numbers, such as "
                f"{example[:40]!r}. Export plain numbers, or ignore it."
            )
        self.set_aside["unreadable values"] += unreadable
        self.set_aside["values outside an ICU stay"] += int((read & (stay < 0)).sum())
        self.set_aside["values without a time"] += int((read & (stay >= 0) & np.isnan(hours)).sum())
        usable = read & (stay >= 0) & ~np.isnan(hours)
        if not usable.any():
            return
        variable, value = meaning.variable, value[usable]
        if variable in VARIABLES:
            value = self._in_own_unit(table, name, stated or meaning.unit, variable, value)
        variable += "_" * (variable == ELIGIBLE)
        part = measured(
            variable,
            stay[usable],
            hours[usable],
            value.clip(-1e38, 1e38),
            fallback=meaning.fallback,
        )
        if variable_named(variable).static:
            # However often and however early it is recorded, it is new once, from admission on.
            part = part.assign(hours=part["hours"].clip(lower=0)).sort_values("hours")
            part = part.drop_duplicates(["stay", "value"])
        yield part

    def _in_own_unit(
        self, table: Table, name: str, stated: str, variable: str, values: Floats
    ) -> Floats:
        own, given = VARIABLES[variable], self._names.unit(name)
        choices = " or ".join(unit for unit in own.units if unit)
        answer = (
            f"Give its unit (--unit '{name}=UNIT'{f', with {choices}' * bool(choices)}), or "
            "ignore it."
        )
        how = own.conversion(stated) if stated else None
        confirmed = how is None and given is not None
        unit = given if confirmed else stated or own.unit
        if (how := own.conversion(unit or "")) is None:
            raise InputError(
                f"{table.path}: {name} is in {unit!r}, which is no known unit of {own.label}. "
                f"{answer}"
            )
        converted = np.round(how(values), 10)
        low, high = own.usual_median or (-np.inf, np.inf)
        unusual = (
            not stated
            and len(values) >= _ENOUGH_FOR_A_MEDIAN
            and not low <= np.median(converted) <= high
        )
        mostly_impossible = np.mean((converted < own.low) | (converted > own.high)) > 0.5
        # A few rows in a stated unit are impossible values. Many of them show a wrong unit.
        doubted = mostly_impossible and (not stated or len(values) >= _ENOUGH_FOR_A_MEDIAN)
        if (unusual or doubted) and not confirmed:
            raise InputError(
                f"{table.path}: {name} has a median of {np.median(values):g}, which does not fit "
                f"{own.label} in {unit or 'its unit'}. Which unit is it in? {answer}"
            )
        return converted


def _groups(sheet: Sheet) -> Iterator[tuple[str, str, np.ndarray]]:
    """Each name and stated unit in a long table, with its rows."""
    if not len(sheet.table):
        return
    keys, texts = np.zeros(len(sheet.table), np.int64), []
    for role in ("variable", "unit"):
        if role in sheet.roles:
            codes, cells = sheet.table.distinct(sheet.roles[role])
            same, text = pd.factorize(cells.text(sheet.roles[role], required=False))
            keys = keys * len(text) + same[codes]
            texts.append(text.tolist())
    labels, units = texts[0], texts[1] if len(texts) > 1 else [""]
    for key, rows in pd.Series(keys).groupby(keys).indices.items():
        label, unit = divmod(int(str(key)), len(units))
        yield (
            labels[label],
            "" if units[unit].lower() in ("unk", "na", "n/a", "none", "null", "-") else units[unit],
            np.asarray(rows),
        )


def _readings(cells: Table, column: str) -> pd.DataFrame:
    """By distinct cell: its text, its number, that of a sex, and whether it holds anything."""
    values, unreadable = cells.readings(column)
    text = cells.text(column, required=False)
    sex = text.str.lower().map(_SEXES).astype(float).to_numpy()
    return pd.DataFrame(
        {
            "text": text.to_numpy(),
            "value": values,
            "sex": np.where(np.isnan(sex), values, sex),
            "filled": unreadable | ~np.isnan(values),
        }
    )


def _filled(cells: Table, column: str) -> pd.DataFrame:
    return pd.DataFrame({"filled": (cells.text(column, required=False) != "").to_numpy()})
