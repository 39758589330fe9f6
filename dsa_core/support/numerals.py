"""Numbers as they are shown to users."""

# Stands for a figure that is undefined.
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
