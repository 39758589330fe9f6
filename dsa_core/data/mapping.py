"""How to read a hospital's tables: whatever their names and cells do not say themselves."""

import json
import zoneinfo
from functools import cache
from pathlib import Path
from typing import Literal, Self

from pydantic import Field, field_validator

from dsa_core.support.errors import InputError, checking
from dsa_core.support.storage import Document
from dsa_core.support.stores import COHORTS
from dsa_core.tables import read_table
from dsa_core.tables.dates import DateOrder
from dsa_core.tables.times import TimeUnit

Kind = Literal["measurements", "stays", "transfers", "events", "ignore"]
# The meanings of a column that is not read, and of one that is kept with its stay and is no input.
IGNORE: Kind = "ignore"
DETAIL = "detail"
_REMEDY = "A mapping has names, units, tables, only, time_unit, date_order, timezone and event."


@cache
def time_zones() -> list[str]:
    return sorted(zoneinfo.available_timezones())


class Mapping(Document):
    # From a header, or a name in the variable column, to a role, a variable or `IGNORE`.
    names: dict[str, str] = Field(default_factory=dict)
    # By the same names: the unit of their values, in place of a missing or wrong one.
    units: dict[str, str] = Field(default_factory=dict)
    # By the name of a file: what it holds.
    tables: dict[str, Kind] = Field(default_factory=dict)
    # By header: the cells of the rows to keep, such as the names of the ICUs.
    only: dict[str, tuple[str, ...]] = Field(default_factory=dict)
    time_unit: TimeUnit | None = None
    date_order: DateOrder | None = None
    timezone: str | None = None
    # Which kind of event to take, from an events table that has several.
    event: str | None = None

    @field_validator("timezone")
    @classmethod
    def _known_zone(cls, zone: str | None) -> str | None:
        if zone and zone not in time_zones():
            raise ValueError(f"{zone} is no time zone. Give one such as Europe/Zurich")
        return zone or None

    def under(self, other: "Mapping") -> Self:
        """This mapping, except where `other` says something. The entries of `other` come last."""
        said = {name: value for name, value in other if value is not None}
        for name, later in said.items():
            if isinstance(later, dict):
                said[name] = {
                    k: v for k, v in getattr(self, name).items() if k not in later
                } | later
        return self.model_copy(update=said)

    @classmethod
    def load(cls, name: str | Path) -> "Mapping":
        """From a JSON file, a table of `name`, `meaning` and `unit`, or a cohort that has one."""
        path = Path(name)
        if not path.is_file():
            described = json.loads((COHORTS.find(name) / COHORTS.marker).read_bytes())
            if not described.get("mapping"):
                raise InputError(f"Cohort {name} was not read from tables, so it has no mapping.")
            with checking(f"Cohort {name}"):
                return cls.model_validate(described["mapping"])
        if path.suffix.lower() == ".json":
            return cls.read(path, _REMEDY)
        table = read_table(path, ["name", "code", "meaning", "variable", "unit"])
        source, target = (
            "code" if "code" in table else "name",
            "variable" if "variable" in table else "meaning",
        )
        table.require(source, target)
        names = table.text(source)
        units = table.text("unit", required=False) if "unit" in table else names.str[:0]
        return cls(
            names=dict(zip(names, table.text(target), strict=True)),
            units=dict(zip(names[units != ""], units[units != ""], strict=True)),
        )
