"""Random rules with their text, judged step by step in exact fractions."""

from fractions import Fraction
from operator import ge, gt, le, lt

import numpy as np

from dsa_core.timeline import Timeline

OPERATORS = {"<": lt, "<=": le, ">": gt, ">=": ge}
# By variable: its values in tenths, how often it is measured, and its hold in hours.
MEASURED = {
    "map": (range(600, 710, 10), 0.7, 1),
    "temperature": (range(378, 386), 0.3, 4),
    "creatinine": (range(6, 19), 0.3, 6),
    "tremor": (range(1, 9), 0.4, 6),
}


def random_stays(rng, step):
    """Each stay's values by variable, as fractions or None, and the same as a cohort holds them."""
    lengths, stays = rng.integers(1, 30, 8), []
    for length in lengths:
        stay = {
            name: [
                Fraction(int(rng.choice(tenths)), 10) if rng.random() < share else None
                for _ in range(length)
            ]
            for name, (tenths, share, _) in MEASURED.items()
        }
        stays.append(stay | {"vasopressor": list(rng.choice([None, None, None, 0, 1], length))})
    values = {
        name: np.array([np.nan if v is None else v for s in stays for v in s[name]], np.float32)
        for name in stays[0]
    }
    return stays, values, Timeline.plain(lengths, float(step))


def random_rule(rng, step, depth=3):
    """Its text, and a function of a stay and a row that gives True, False or None."""
    kind = rng.choice(["and", "or", "not", "for", "leaf"]) if depth else "leaf"
    if kind == "leaf":
        return _criterion(rng, step)
    text, judge = random_rule(rng, step, depth - 1)
    if kind == "not":
        return f"not ({text})", lambda stay, t: _not(judge(stay, t))
    if kind == "for":
        hours = Fraction(int(rng.integers(0, 6)), 2)
        back = range(int(hours / step) + 1)
        return f"({text}) for {hours * 60} min", lambda stay, t: _all(
            [judge(stay, t - k) if k <= t else None for k in back]
        )
    other_text, other = random_rule(rng, step, depth - 1)
    both = f"({text}) {kind} ({other_text})"
    if kind == "and":
        return both, lambda stay, t: _all([judge(stay, t), other(stay, t)])
    return both, lambda stay, t: _not(_all([_not(judge(stay, t)), _not(other(stay, t))]))


def events_of(flags, gap):
    events = []
    for row in [row for row, flag in enumerate(flags) if flag]:
        if events and row - events[-1][1] <= gap:
            events[-1][1] = row + 1
        else:
            events.append([row, row + 1])
    return events


def _criterion(rng, step):
    kind, name = rng.choice(["limit", "limit", "change", "state"]), rng.choice(list(MEASURED))
    tenths, _, hold = MEASURED[name]

    def latest(column, t):
        return next((row for row in range(t, -1, -1) if column[row] is not None), None)

    def state(stay, t):
        row = latest(stay["vasopressor"], t)
        return row is not None and stay["vasopressor"][row] == 1

    def compare(stay, t):
        row = latest(stay[name], t)
        if row is None or (t - row) * step > hold:
            return None
        return OPERATORS[sign](stay[name][row], limit)

    def change(stay, t):
        if (row := latest(stay[name], t)) is None:
            return None
        value = stay[name][row]
        span = [v for v in stay[name][max(0, row - int(hours / step)) : row + 1] if v is not None]
        low, high = (min(span), value) if verb == "rises" else (value, max(span))
        if amount == "25%":
            return high - low >= (low if verb == "rises" else high) / 4
        return high >= low * Fraction(3, 2) if amount == "1.5x" else high - low >= Fraction(amount)

    if kind == "state":
        return "vasopressor", state
    if kind == "change":
        verb, amount = rng.choice(["rises", "falls"]), rng.choice(["0.3", "0.4", "1.5x", "25%"])
        hours = int(rng.integers(1, 12))
        return f"{name} {verb} {amount} in {hours} h", change
    sign, limit = rng.choice(list(OPERATORS)), Fraction(int(rng.choice(tenths)), 10)
    text = f"{name} {sign} {float(limit)}"
    if rng.random() < 0.3:
        hold = int(rng.integers(0, 9))
        text += f" within {hold} h"
    return text, compare


def _not(value):
    return None if value is None else not value


def _all(values):
    return False if False in values else None if None in values else True
