"""The options that say how users' tables are read."""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

import typer

from dsa_core.cli.terminal import note
from dsa_core.data.settings import SETTINGS
from dsa_core.support.errors import InputError, checking

if TYPE_CHECKING:
    from dsa_core.data.mapping import Mapping


def table_option(field: str, panel: str, *other_names: str, metavar: str | None = None) -> Any:
    """The option of one of the `SETTINGS`, whose parameter must have the field's name."""
    option, _, text, _ = SETTINGS[field]
    return typer.Option(option, *other_names, help=text, metavar=metavar, rich_help_panel=panel)


def mapping_of(given: dict[str, Any]) -> "Mapping":
    """The mapping that a command's parameters make up."""
    from dsa_core.data.mapping import Mapping

    said = {name: given[name] for name in Mapping.model_fields if given.get(name)}
    pairs = {name: _pairs(said.get(name, ())) for name in ("names", "units", "tables", "only")}
    said |= {
        "names": {name: "+".join(each) for name, each in pairs["names"].items()},
        "units": {name: each[-1] for name, each in pairs["units"].items()},
        "tables": {name: each[-1] for name, each in pairs["tables"].items()},
        "only": pairs["only"],
    }
    with checking("Option"):
        mapping = Mapping.model_validate(said)
    return Mapping.load(given["mapping"]).under(mapping) if given.get("mapping") else mapping


@contextmanager
def problems_on_lines() -> Iterator[None]:
    """Print each of several problems as an error of its own."""
    from dsa_core.tables.problems import Several

    try:
        yield
    except Several as error:
        *others, last = error.problems
        note("\n".join(f"Error: {problem}" for problem in others))
        raise last from error


def _pairs(given: list[str]) -> dict[str, list[str]]:
    found = defaultdict[str, list[str]](list)
    for pair in dict.fromkeys(given):
        name, sign, value = pair.rpartition("=")
        if not sign:
            raise InputError(f"{pair!r} has no equals sign. Write it as NAME=VALUE.")
        found[name].append(value)
    return found
