"""Numbers as they are shown to users, and as users type them."""

import re
from contextlib import suppress

# Stands for a value that is undefined.
DASH = "–"


def percent(share: float) -> str:
    """
    >>> percent(0.6703), percent(0.0004), percent(0), percent(0.9999)
    ('67.0%', '<0.1%', '0.0%', '>99.9%')
    """
    if 0 < share < 0.0005:
        return "<0.1%"
    return ">99.9%" if 0.9995 <= share < 1 else f"{share:.1%}"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}" + ("" if count == 1 else "s")


def readings(text: str) -> list[float]:
    """What a typed number can mean. A comma may mark decimals or thousands.

    >>> readings("1,9"), readings("0,125"), readings("1,200"), readings("1,200.5"), readings("x")
    ([1.9], [0.125], [1.2, 1200.0], [1200.5], [])
    """
    found = []
    with suppress(ValueError):
        found.append(float(text.replace(",", ".")))
    if re.fullmatch(r"\s*-?[1-9]\d{0,2}(,\d{3})+(\.\d+)?\s*", text):
        found.append(float(text.replace(",", "")))
    return found
