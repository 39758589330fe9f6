"""An export's values, in the vocabulary's names and units."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd

from dsa_core.data.cohort import ELIGIBLE
from dsa_core.data.records import measured
from dsa_core.data.sources.table.cells import ENOUGH, Cells, Chunk, Stream
from dsa_core.data.sources.table.names import UREA, entry_of, is_own
from dsa_core.data.sources.table.sheets import Sheet
from dsa_core.data.units import Conversion, unit_key
from dsa_core.data.variables import VARIABLES, Variable
from dsa_core.tables.problems import Problems, Question
from dsa_core.timeline import Flags, Floats, Ints

_SAMPLE = 100_000
# A lab's value in another unit must come within this factor of the median, to be believed.
_NEAR = 3
# A hospital's own variable in mL adds up within a step if its name is one of these.
_AMOUNT = re.compile("fluid|intake|input|output|drain|bolus|loss|einfuhr|ausfuhr")


@dataclass(frozen=True)
class Reading:
    """How the numbers of one name and unit become a variable's values.

    Args:
        entry: The variable.
        unit: That of the numbers.
        median: That of the possible values, if impossible ones may be in another unit.
    """

    entry: Variable
    unit: str = ""
    median: float | None = None

    @property
    def conversion(self) -> Conversion:
        return self.entry.conversion(self.unit) or Conversion()

    def __call__(self, numbers: Floats) -> tuple[Floats, dict[str, Flags]]:
        """The values, and by unit which of them were converted from it."""
        entry, how = self.entry, self.conversion
        if entry.kind == "state":
            return np.sign(numbers), {"a dose or level": (numbers > 0) & (numbers != 1)}
        values, sources = numbers, {}
        if how != Conversion():
            values, sources[self.unit] = np.round(how(numbers), 10), ~np.isnan(numbers)
        if self.median is None or (possible := entry.possible(values) | np.isnan(values)).all():
            return values, sources
        others = {other: unit for unit, other in reversed(entry.units.items()) if other != how}
        fits = {other: ~possible & self._believed(other, numbers) for other in others}
        only = np.sum(list(fits.values()), axis=0) == 1
        sources = {unit: rows & ~only for unit, rows in sources.items()}
        for other, rows in fits.items():
            values = np.where(rows & only, np.round(other(numbers), 10), values)
            sources[f"{others[other]}, which alone makes them possible"] = rows & only
        return values, sources

    def _believed(self, other: Conversion, numbers: Floats) -> Flags:
        """A pressure of 8 is an artefact and no kPa, so units must lie apart, unless in a lab."""
        entry, values = self.entry, other(numbers)
        low, high = other(self.conversion.inverse(np.array([entry.low, entry.high])))
        if high < entry.low or low > entry.high:
            return entry.possible(values)
        median = (
            self.median
            if entry.kind == "lab" and not entry.usual_median and self.median
            else np.nan
        )
        return entry.possible(values) & (values > median / _NEAR) & (values < median * _NEAR)


def readings_of(sheet: Sheet, cells: Cells, problems: Problems) -> dict[Stream, Reading]:
    """Settle the unit of each stream, or ask for it."""
    by_name, found = defaultdict[str, list[Stream]](list), {}
    for stream in cells.streams:
        by_name[stream.name].append(stream)
    for name, streams in by_name.items():
        samples = {stream: _sample(cells.streams[stream]) for stream in streams}
        doubts = {stream: _doubt(stream, stream.unit, samples[stream]) for stream in streams}
        # The user's unit answers for the rows that leave a question. If none do, it is for all.
        asked = [stream for stream in streams if doubts[stream] or not stream.unit] or streams
        for stream in streams:
            entry, sample = entry_of(stream.meaning.variable), samples[stream]
            exact = sheet.names.mapping.units.get(stated_name(stream))
            given = exact or (sheet.names.unit(name) if stream in asked else None)
            doubt, key = doubts[stream], name
            if given:
                doubt = _doubt(stream, given, sample)
                # Where the numbers fit their stated unit and not the user's, one of them is wrong.
                if entry.conversion(given) and (exact or doubts[stream] or not stream.unit):
                    doubt = ""
                key = stated_name(stream) if stream.unit else name
            if doubt:
                choices = " or ".join(unit for unit in entry.units if unit)
                text = f"{sheet.table.path}: {name} {doubt}. Which unit is it in ({choices})?"
                problems.add(Question(text, "--unit", f"'{key}=UNIT', or --map '{name}=ignore'"))
            else:
                found[stream] = _reading(stream, given or stream.unit, sample)
    return found


def stated_name(stream: Stream) -> str:
    """The name under which a mapping corrects one stated unit, and leaves the name's others."""
    return f"{stream.name} in {stream.unit}" if stream.unit else stream.name


def _sample(chunks: list[Chunk]) -> Floats:
    every = 1 + sum(len(chunk.codes) for chunk in chunks) // _SAMPLE
    values = np.concatenate([chunk.distinct[chunk.codes[::every]] for chunk in chunks])
    return values[~np.isnan(values)]


def _reading(stream: Stream, unit: str, sample: Floats) -> Reading:
    plain = Reading(entry := entry_of(stream.meaning.variable), unit)
    values, _ = plain(sample)
    if len(possible := values[entry.possible(values)]):
        return Reading(entry, unit, float(np.median(possible)))
    # A few stray numbers in a stated unit. Many of them would show a wrong unit.
    return Reading(entry, unit, np.nan if unit and len(sample) < ENOUGH else None)


def _doubt(stream: Stream, unit: str, sample: Floats) -> str:
    """Why the numbers cannot be in that unit, or in the variable's own if it is empty."""
    entry = entry_of(stream.meaning.variable)
    if is_own(stream.meaning.variable) or entry.kind == "state" or not len(sample):
        return ""
    if unit and not entry.conversion(unit):
        return f"is in {unit!r}, which is no known unit of {entry.label}"
    values, _ = _reading(stream, unit, sample)(sample)
    low, high = entry.usual_median or (-np.inf, np.inf)
    many, stated = len(sample) >= ENOUGH, bool(stream.unit) and unit == stream.unit
    unusual = many and not stated and not low <= np.median(values) <= high
    if unusual or (np.mean(~entry.possible(values)) > 0.5 and (many or not stated)):
        return (
            f"has a median of {np.median(sample):g}, which does not fit {entry.label} in "
            f"{unit or entry.unit or 'its unit'}"
        )
    return ""


class Converter:
    """Makes rows of the long table, and counts what it converts and what it cannot use."""

    def __init__(self) -> None:
        self.set_aside, self.converted, self.notes = Counter[str](), Counter[str](), list[str]()
        self.amounts = {name for name, each in VARIABLES.items() if each.adds_up}
        self._states = defaultdict[str, list[pd.DataFrame]](list)
        self._own_units = defaultdict[str, dict[str, str]](dict)

    def rows(
        self,
        cells: Cells,
        readings: dict[Stream, Reading],
        place: Callable[[Chunk], tuple[np.ndarray, Ints, Floats]],
    ) -> Iterator[pd.DataFrame]:
        """Empty `cells`. `place` gives a chunk's codes, each with its stay and its hours."""
        self.set_aside += cells.set_aside
        self.converted += cells.converted
        for stream, reading in readings.items():
            chunks, variable = cells.streams.pop(stream), self._variable(stream)
            while chunks:
                codes, stay, hours = place(chunk := chunks.pop())
                values, sources = reading(chunk.distinct)
                if stream.meaning.variable == UREA:
                    values = VARIABLES[variable].units["mmol/L"](values)
                    sources = {"urea": ~np.isnan(values)}
                read = ~np.isnan(values)[codes]
                usable = read & (stay >= 0) & ~np.isnan(hours)
                self.set_aside["values outside an ICU stay"] += int((read & (stay < 0)).sum())
                self.set_aside["values without a time"] += int((read & (stay >= 0) & ~usable).sum())
                codes, stay, hours = codes[usable], stay[usable].astype(np.int32), hours[usable]
                for unit, rows in sources.items():
                    label = entry_of(variable).label
                    self.converted[f"{label} from {unit}"] += int(rows[codes].sum())
                part = measured(
                    variable,
                    stay,
                    hours,
                    values.clip(-1e38, 1e38)[codes],
                    fallback=stream.meaning.fallback,
                )
                if reading.entry.static:
                    # However often and early it is recorded, it is new once, from admission on.
                    part = part.assign(hours=part["hours"].clip(lower=0)).sort_values("hours")
                    yield part.drop_duplicates(["stay", "value"])
                elif reading.entry.kind == "state":
                    self._states[variable].append(part.assign(name=stream.name))
                else:
                    yield part

    def finish(self) -> Iterator[pd.DataFrame]:
        """The states. One with several names, as drugs have, is on while any of them is."""
        for variable, parts in self._states.items():
            rows = pd.concat(parts, ignore_index=True).sort_values(["stay", "hours", "value"])
            if len(rows) and (rows["value"] > 0).all():
                self.notes.append(
                    f"{entry_of(variable).label} is never 0, so it lasts to the end of each stay."
                )
            if rows["name"].nunique() > 1:
                on = rows["value"].clip(lower=0)
                change = on - on.groupby([rows["stay"], rows["name"]]).shift(fill_value=0)
                running = change.groupby(rows["stay"]).cumsum() > 0
                at_once = running.groupby([rows["stay"], rows["hours"]]).transform("last")
                rows["value"] = at_once.astype(np.float32)
            yield rows.drop(columns="name")
        for variable, units in self._own_units.items():
            if len(units) > 1:
                listed = " and ".join(sorted(units.values()))
                self.notes.append(f"{variable} comes in {listed}, and is not converted.")

    def _variable(self, stream: Stream) -> str:
        variable = stream.meaning.variable
        variable = {UREA: "bun", ELIGIBLE: f"{ELIGIBLE}_"}.get(variable, variable)
        if is_own(variable) and stream.unit:
            self._own_units[variable][unit_key(stream.unit)] = stream.unit
            if unit_key(stream.unit) == "ml" and _AMOUNT.search(variable):
                self.amounts.add(variable)
        return variable
