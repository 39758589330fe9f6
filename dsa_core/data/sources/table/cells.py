"""Sort a table's cells by their name and unit, and count those that are no values."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from dsa_core.data.records import Delays
from dsa_core.data.sources.table.codes import (
    FEMALE,
    FLAG,
    MALE,
    NOT_BLOOD,
    SEX_CHOICES,
    SEXES,
    STATES,
)
from dsa_core.data.sources.table.names import PRESSURE, entry_of, is_own
from dsa_core.data.sources.table.sheets import Sheet
from dsa_core.data.variables import Meaning, is_unit
from dsa_core.tables.problems import Problems, Question
from dsa_core.tables.table import Table
from dsa_core.timeline import Floats

LEFT_OUT = "values of names that are left out"
WITHDRAWN, NOT_CHOSEN = "withdrawn values", "values in rows that were not chosen"
OTHER_SPECIMEN = "results from other specimens than blood"
# With fewer values, a median or a majority says little.
ENOUGH = 20
_NO_UNIT = ("unk", "na", "n/a", "none", "null", "-", "unknown")
_NO_SEX = re.compile("u|unk.*|other|x|d|divers|unbekannt|not .*")


class Feed(NamedTuple):
    """The columns that make up values. Without a `name` column, the value's header is the name."""

    value: str
    name: str | None = None
    unit: str | None = None
    status: str | None = None
    specimen: str | None = None


class Stream(NamedTuple):
    """What some values have in common."""

    name: str
    # As the table or the cells state it.
    unit: str
    meaning: Meaning


class Chunk(NamedTuple):
    """Rows of one stream: whose they are, their times, and which of the `distinct` values."""

    who: NDArray[np.int32]
    hours: Floats
    codes: NDArray[np.unsignedinteger]
    distinct: Floats


class Cells:
    """Gathers one table's values, a piece at a time.

    Args:
        meaning: The variable of a name, or None if it is left out.
        problems: Where questions go.
    """

    def __init__(self, meaning: Callable[[str], Meaning | None], problems: Problems) -> None:
        self._meaning, self._problems = meaning, problems
        self.streams: dict[Stream, list[Chunk]] = defaultdict(list)
        self.set_aside, self.converted = Counter[str](), Counter[str]()
        self.delays = Delays()
        self._read, self._unreadable = Counter[str](), defaultdict[str, Counter[str]](Counter)

    def add(
        self,
        sheet: Sheet,
        feed: Feed,
        who: NDArray[np.int32],
        hours: Floats,
        resulted: Callable[[Meaning], Floats | None] = lambda _: None,
    ) -> None:
        """Take a feed's cells. `resulted` gives the later times at which a variable was known."""
        table = sheet.table
        codes, cells = table.distinct(feed.value)
        readings = cells.readings(feed.value)
        # Cells of one form are read in one way: a number with some suffix, or one word.
        forms = readings["suffix"].mask(readings["value"].isna(), "=" + readings["text"])
        form, _ = pd.factorize(forms.mask(readings["second"].notna(), "/" + forms))
        numbers = {part: readings[part].to_numpy() for part in ("value", "second", "third")}
        keys, texts = form[codes], {}
        for part in ("name", "unit", "specimen"):
            if column := getattr(feed, part):
                own, distinct = table.distinct(column)
                texts[part] = own, distinct.text(column, required=False).tolist()
                keys = pd.factorize(keys * len(distinct) + own)[0]
        withdrawn = sheet.withdrawn(feed.status) if feed.status else np.zeros(len(table), bool)
        suffixes, words = readings["suffix"].to_numpy(), readings["text"].to_numpy()

        for rows in _groups(2 * keys + withdrawn):
            said = {part: text[own[rows[0]]] for part, (own, text) in texts.items()}
            name, cell = said.get("name", table.headers[feed.value]), codes[rows[0]]
            value, meaning = numbers["value"][cell], self._meaning(name)
            if np.isnan(value) and not words[cell]:
                continue
            if not meaning or withdrawn[rows[0]]:
                self.set_aside[WITHDRAWN if meaning else LEFT_OUT] += len(rows)
                continue
            entry = entry_of(meaning.variable)
            if entry.kind == "lab" and NOT_BLOOD.search(said.get("specimen", "").lower()):
                self.set_aside[OTHER_SPECIMEN] += len(rows)
                continue
            stated = "" if said.get("unit", "").lower() in _NO_UNIT else said.get("unit", "")
            unit, parts = self._unit(meaning, stated, suffixes[cell]), {}
            if meaning.variable == "male":
                parts = {meaning: self._sexes(sheet, feed, name, cells, codes[rows])}
            elif np.isnan(value) and entry.kind == "state" and words[cell] in STATES:
                parts = {meaning: np.full(len(cells), STATES[words[cell]])}
            elif not np.isnan(value) and unit is not None:
                parts = _parts(meaning, numbers, codes[rows])
            if not parts:
                self._unreadable[name][words[cell][:40]] += len(rows)
                continue
            self._read[name] += len(rows)
            if suffixes[cell]:
                self.converted["cells with a flag or a unit"] += len(rows)
            at, small = hours[rows], codes[rows].astype(np.min_scalar_type(len(cells)))
            if (later := resulted(meaning)) is not None:
                self.delays.add(later[rows] - at)
                at = np.fmax(at, later[rows])
            for each, distinct_values in parts.items():
                chunk = Chunk(who[rows], at, small, distinct_values)
                self.streams[Stream(name, unit or "", each)].append(chunk)

    def finish(self, sheet: Sheet) -> None:
        """Count the unreadable cells, and ask about a pressure or a known variable of them."""
        for name, texts in self._unreadable.items():
            self.set_aside["unreadable values"] += texts.total()
            meaning, example = self._meaning(name), texts.most_common(1)[0][0]
            if meaning and texts.total() > self._read[name]:
                slashed = bool(re.match(r"\d{2,3} ?/ ?\d{2,3}(?![\d/])", example))
                if slashed or (texts.total() >= ENOUGH and not is_own(meaning.variable)):
                    text = (
                        f"{sheet.table.path}: most values of {name} are not numbers, such as "
                        f"{example!r}. Export plain numbers, or say what it is."
                    )
                    answer = f"'{name}={PRESSURE if slashed else 'ignore'}'"
                    self._problems.add(Question(text, "--map", answer))

    @staticmethod
    def _unit(meaning: Meaning, stated: str, suffix: str) -> str | None:
        """The unit of numbers that are followed by `suffix`, or None if that makes them unclear."""
        entry, stated = entry_of(meaning.variable), stated or meaning.unit
        if not suffix:
            return stated
        if entry.conversion(suffix) and not (stated and FLAG.fullmatch(suffix)):
            return suffix
        words = suffix.split()
        units = [word for word in words if not FLAG.fullmatch(word)]
        if FLAG.fullmatch(suffix) or not units:
            return stated
        unit = " ".join(units)
        return unit if is_unit(unit) or re.fullmatch(r"[a-zμ]+(/[\w²]+)+", unit) else None

    def _sexes(
        self, sheet: Sheet, feed: Feed, name: str, cells: Table, codes: NDArray[np.int32]
    ) -> Floats:
        """By distinct cell: 1 for male and 0 for female. A code of unknown meaning is asked for."""
        sexes, unknown = np.full(len(cells), np.nan), []
        texts = cells.text(feed.value, required=False).to_numpy()
        present = {str(texts[code]): code for code in np.unique(codes)}
        usual = SEXES | {"true": MALE, "yes": MALE, "false": FEMALE, "no": FEMALE}
        if {text.removesuffix(".0") for text in present} <= {"0", "1"}:
            usual |= {"1": MALE, "0": FEMALE}
        for text, code in present.items():
            key = text.lower().removesuffix(".0")
            if said := sheet.names.given(f"{name}: {text}") or usual.get(key):
                sexes[code] = {MALE: 1, FEMALE: 0}.get(said, np.nan)
            elif not _NO_SEX.fullmatch(key):
                unknown.append(text)
        if unknown:
            text = (
                f"{sheet.table.path}: {name} is coded as {' and '.join(sorted(unknown)[:6])}. "
                "Which is male, and which female?"
            )
            answer = f"'{name}: {min(unknown)}=male' (or female, or ignore), once for each code"
            asked = {f"{name}: {code}": SEX_CHOICES for code in sorted(unknown)[:6]}
            self._problems.add(Question(text, "--map", answer, asked))
        return sexes


def _groups(keys: NDArray[np.integer]) -> Iterator[NDArray[np.intp]]:
    """The rows of each distinct key."""
    codes, distinct = pd.factorize(keys)
    order = np.argsort(codes.astype(np.min_scalar_type(len(distinct))), kind="stable")
    yield from np.split(order, np.cumsum(np.bincount(codes))[:-1]) if len(keys) else ()


def _parts(
    meaning: Meaning, numbers: dict[str, Floats], codes: NDArray[np.int32]
) -> dict[Meaning, Floats]:
    """By variable: the distinct values. 120/80 (93) holds three, and a coma score of 15/15 one."""
    second, pressure = numbers["second"][codes], meaning.variable == PRESSURE
    if np.isnan(second[0]):
        return {} if pressure else {meaning: numbers["value"]}
    if pressure:
        names = {"sbp": "value", "dbp": "second", "map": "third"}
        return {meaning._replace(variable=name): numbers[part] for name, part in names.items()}
    out_of_most = (second == entry_of(meaning.variable).high).all()
    return {meaning: numbers["value"]} if out_of_most else {}
