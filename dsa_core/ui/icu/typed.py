"""What the user typed into the ICU pages' boxes, as numbers."""

from dsa_core.alarms.counts import Unit
from dsa_core.alarms.limits import BOUNDED, Limits
from dsa_core.reporting.metrics import is_share
from dsa_core.support.errors import InputError, checking
from dsa_core.support.numerals import readings
from dsa_core.ui.icu.messages import Box


def number(text: str, what: str, share: bool = False) -> float:
    """A typed number. A `share` is typed as a percentage."""
    if len(found := readings(text.strip(" %"))) != 1:
        cause = f"could mean {found[0]:g} or {found[1]:g}" if found else "is not a number"
        raise InputError(f"{what}: “{text}” {cause}.")
    return round(found[0] / 100, 12) if share else found[0]


def unit_of(beds: str, occupancy: str) -> Unit:
    try:
        given = {"beds": number(beds, "Beds"), "occupancy": number(occupancy, "Occupancy", True)}
        return Unit.model_validate(given)
    except ValueError:
        raise InputError("Give 1 to 10000 beds, and an occupancy above 0 and up to 100%.") from None


def limits_of(boxes: dict[str, Box]) -> Limits:
    given = {}
    for name, metric in BOUNDED.items():
        if (box := boxes.get(name)) and box.text.strip():
            given[name] = number(box.text, box.label, share := is_share(metric))
            if not 0 < given[name] <= (1 if share else 1e9):
                span = "above 0 and at most 100" if share else "above 0"
                raise InputError(f"{box.label}: give a number {span}.")
    with checking("Limits"):
        return Limits(**given)
