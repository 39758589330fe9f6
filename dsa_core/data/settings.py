"""What a user can say of an export, as the command and the page each offer it.

The keys are the fields of `Options` and of `Mapping`. No large library is imported here, so that
the command's help starts at once.
"""

from typing import NamedTuple


class Setting(NamedTuple):
    option: str
    # The name of its control on the page.
    label: str
    help: str
    # By value: how the page words it.
    choices: dict[str, str] | None = None


SETTINGS = {
    "stays": Setting("--stays", "Kind of table", "A table of admissions and discharges."),
    "transfers": Setting("--transfers", "Kind of table", "A table of moves between wards."),
    "events": Setting("--events", "Kind of table", "A table of events."),
    "tables": Setting(
        "--table", "Kind of table", "measurements, stays, transfers, events or ignore."
    ),
    "mapping": Setting(
        "--mapping", "Earlier mapping", "A mapping file, or a cohort whose mapping to reuse."
    ),
    "names": Setting("--map", "Means", "A role, a variable, or ignore. Join two roles with +."),
    "units": Setting("--unit", "Unit", "In place of a missing or wrong one."),
    "only": Setting(
        "--only", "Only rows where", "Keep only such rows, as those of ICUs. Repeat it for more."
    ),
    "date_order": Setting(
        "--date-order",
        "01/02/2024 is",
        "dmy or mdy, where no date shows it.",
        {"dmy": "1 February", "mdy": "January 2"},
    ),
    "timezone": Setting("--timezone", "Time zone", "Of times that state none, as Europe/Zurich."),
    "time_unit": Setting(
        "--time-unit",
        "Plain times are",
        "The unit of times that are plain numbers: hours, minutes, seconds or days.",
        {unit: unit for unit in ("hours", "minutes", "seconds", "days")},
    ),
    "event": Setting("--event", "Kind of event", "Which kind to take from a table of several."),
    "source": Setting(
        "--source", "Hospital", "The hospital's name, to tell its patient ids from others'."
    ),
    "score_name": Setting(
        "--score-name",
        "Name of the score",
        "The score's name, so that a policy for it fits later extracts too.",
    ),
    "hold_hours": Setting(
        "--hold", "A score stands, h", "Hours that a score stands. By default the horizon."
    ),
    "force": Setting(
        "--force", "Import anyway", "Import even if most values, events or vital signs are missing."
    ),
}
