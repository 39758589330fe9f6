"""A ward's patients in words."""

from collections.abc import Mapping, Sequence
from typing import Any

from dsa_core.reporting.text_table import TextTable
from dsa_core.support.numerals import DASH, counted, percent

Patient = Mapping[str, Any]

_STATUS = {"alarm": "ALARM", "event": "Event under way", "unscored": "Not scored"}


def duration(hours: float) -> str:
    """
    >>> duration(0.25), duration(1.5), duration(9.04), duration(100)
    ('15 min', '1.5 h', '9 h', '4 days')
    """
    if hours < 0.99:
        return f"{60 * hours:.0f} min"
    return f"{round(hours, 1):g} h" if hours < 48 else f"{hours / 24:.0f} days"


def board_in_words(patients: Sequence[Patient]) -> str:
    alarms, stale = (sum(each[name] for each in patients) for name in ("alarm", "stale"))
    return f"{counted(len(patients), 'patient')}, {counted(alarms, 'alarm')}, {stale:,} stale"


def patients_table(patients: Sequence[Patient]) -> TextTable:
    """A stale patient's risk is left out, since a low one would look safe."""
    units = len({each["unit"] for each in patients}) > 1
    figure = "risk" if any(each["risk"] is not None for each in patients) else "score"

    def row(patient: Patient) -> list[str]:
        value, age = patient[figure], patient["hours_since_value"]
        hidden = value is None or patient["stale"] or patient["status"] in ("event", "unscored")
        return [
            *([patient["unit"] or DASH] if units else []),
            patient["bed"] or DASH,
            patient["stay_id"],
            DASH if hidden else percent(value) if figure == "risk" else f"{value:.3g}",
            "none yet" if age is None else f"{duration(age)} old" if age else "new",
            _status(patient),
        ]

    header = [*(["Unit"] if units else []), "Bed", "Stay", figure.title(), "Newest value", "Status"]
    return TextTable.plain(header, map(row, patients))


def _status(patient: Patient) -> str:
    words = ["STALE" if patient["stale"] else "", _STATUS.get(patient["status"], "")]
    if hours := patient["silenced_hours"]:
        words.append(f"silenced for {duration(hours)}")
    return ", ".join(filter(None, words))
