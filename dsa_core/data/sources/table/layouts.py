"""Spell out how each table is read: as a `Layout` to show, and as a `Mapping` to keep."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress

from dsa_core.data.layout import Entry, Layout
from dsa_core.data.mapping import DETAIL, IGNORE, Mapping
from dsa_core.data.sources.table.cells import Stream
from dsa_core.data.sources.table.codes import (
    ENDING_CHOICES,
    SEX_CHOICES,
    SEXES,
    STATUS_CHOICES,
    ending_of,
    status_of,
)
from dsa_core.data.sources.table.details import detail_columns
from dsa_core.data.sources.table.names import entry_of
from dsa_core.data.sources.table.rows import Rows, feeds_of, head_meanings, static_meanings
from dsa_core.data.sources.table.sheets import Sheet
from dsa_core.data.sources.table.values import stated_name
from dsa_core.data.variables import Meaning, name_key
from dsa_core.support.errors import InputError
from dsa_core.tables import Table

_EXAMPLES, _MOST_CHOICES, _FIRST_ROWS = 4, 200, 200_000
# By meaning of a column: what its codes may mean, and what a cell of a column usually does.
_CODES: dict[str, tuple[tuple[str, ...], Callable[[str, str], str | None]]] = {
    "male": (SEX_CHOICES, lambda cell, _: SEXES.get(cell.lower())),
    "status": (STATUS_CHOICES, status_of),
    "disposition": (ENDING_CHOICES, lambda cell, _: ending_of(cell)),
}


def matches_of(sheets: Sequence[Sheet], measured: Sequence[Rows], mapping: Mapping) -> Mapping:
    """The mapping with every match in it. A name that tables use differently bears its table's."""
    found = defaultdict[str, dict[str, str]](dict)
    for sheet in (sheet for sheet in sheets if sheet.kind != IGNORE):
        labels = _labels(sheet, measured)
        meanings = {name: each.variable if each else IGNORE for name, each in labels.items()}
        columns = _columns(sheet, labels)
        for column in _beside(sheet):
            del columns[column]
        for name, meaning in (
            meanings | {sheet.table.headers[c]: m for c, m in columns.items()}
        ).items():
            found[name_key(name)][f"{sheet.title}: {name}"] = meaning
    names = dict[str, str]()
    for uses in found.values():
        alike = len(set(uses.values())) == 1
        names |= {key.partition(": ")[2] if alike else key: to for key, to in uses.items()}
    return Mapping(names=names).under(mapping)


def layouts_of(sheets: Sequence[Sheet], measured: Sequence[Rows]) -> list[Layout]:
    uses = Counter(name_key(column) for sheet in sheets for column in sheet.table.headers)
    return [_layout(sheet, measured, {key for key, n in uses.items() if n > 1}) for sheet in sheets]


def _labels(sheet: Sheet, measured: Sequence[Rows]) -> dict[str, Meaning | None]:
    """By label, or by header of a wide table: its variable."""
    if sheet.kind != "measurements":
        return {}
    read = (rows.meanings for rows in measured if rows.sheet is sheet)
    return (next(read, None) or head_meanings(sheet)).found


def _beside(sheet: Sheet) -> dict[str, str]:
    """By column of a wide table that gives one variable's unit or status: which it gives."""
    feeds = feeds_of(sheet) if sheet.kind == "measurements" and not sheet.long else []
    found = {feed.unit: "unit" for feed in feeds} | {feed.status: "status" for feed in feeds}
    return {c: role for c, role in found.items() if c and c not in sheet.roles.values()}


def _columns(sheet: Sheet, labels: dict[str, Meaning | None]) -> dict[str, str]:
    """By column: its meaning."""
    found = dict.fromkeys(sheet.table.headers, IGNORE) | dict.fromkeys(
        detail_columns(sheet), DETAIL
    )
    variables = static_meanings(sheet) if sheet.kind != "events" else {}
    if not sheet.long:
        variables |= {c: m for c, name in sheet.table.headers.items() if (m := labels.get(name))}
    roles = defaultdict[str, list[str]](list)
    for role in sheet.roles:
        for column in sheet.columns_of([role]):
            roles[column].append(role)
    found |= {column: "+".join(each) for column, each in roles.items()}
    return (
        found | {column: meaning.variable for column, meaning in variables.items()} | _beside(sheet)
    )


def _layout(sheet: Sheet, measured: Sequence[Rows], shared: set[str]) -> Layout:
    table, names = sheet.table.rows(range(min(len(sheet.table), _FIRST_ROWS))), sheet.names
    labels, columns, codes = _labels(sheet, measured), [], list[Entry]()
    cells = {column: _distinct(table, column) for column in table.headers}
    for column, meaning in _columns(sheet, labels).items():
        name = table.headers[column]
        stated = known.unit if (known := names.known(name)) else ""
        unit = names.unit(name) or stated or (entry_of(meaning).unit if known else "")
        key = f"{sheet.title}: {name}" if name_key(name) in shared else name
        columns.append(Entry(name, ", ".join(cells[column][:_EXAMPLES]), meaning, unit, key, name))
        if meaning in _CODES:
            for cell in cells[column][:20]:
                code, (may, usual) = sheet.code(column, cell), _CODES[meaning]
                if said := names.given(code) or usual(cell, column):
                    codes.append(Entry(code, cell, said, "", code, code, may))
    choices = {table.headers[c]: each for c, each in cells.items() if len(each) <= _MOST_CHOICES}
    entries = list(_label_entries(sheet, table, labels, measured)) if sheet.long else []
    only = {table.headers[column]: wanted for column, wanted in sheet.choices().items()}
    return Layout(sheet.title, sheet.kind, columns, entries, codes, choices, only)


def _label_entries(
    sheet: Sheet, table: Table, labels: dict[str, Meaning | None], measured: Sequence[Rows]
) -> Iterator[Entry]:
    """One for each name and stated unit, the names in use first."""
    name_of, value_of = (table.text(sheet.roles[r], required=False) for r in ("variable", "value"))
    examples = value_of.groupby(name_of).agg(lambda cells: ", ".join(cells.unique()[:_EXAMPLES]))
    streams = [s for rows in measured if rows.sheet is sheet for s in rows.cells.streams]
    for name, meaning in sorted(labels.items(), key=lambda pair: (not pair[1], pair[0].lower())):
        shown, to = examples.get(name, ""), meaning.variable if meaning else IGNORE
        if not meaning:
            yield Entry(name, shown, to, "", name, name)
            continue
        for stated in sorted({stream.unit for stream in streams if stream.name == name}) or [""]:
            key = stated_name(Stream(name, stated, meaning))
            given = sheet.names.mapping.units.get(key) or sheet.names.unit(name)
            yield Entry(name, shown, to, given or stated or entry_of(to).unit, name, key)


def _distinct(table: Table, column: str) -> list[str]:
    # A column of lists or structures has no text.
    with suppress(InputError, TypeError, ValueError):
        texts = table.distinct(column)[1].text(column, required=False)
        return list(dict.fromkeys(text[:60] for text in texts.head(_MOST_CHOICES + 2) if text))
    return []
