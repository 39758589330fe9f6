"""Odds in words, alike on the form and in the terminal."""

from dsa_core.ohca.findings import Peers
from dsa_core.ohca.schema import SMALLEST_GROUP


def frequency(chance: float) -> str:
    """A chance out of 1,000. One denominator lets any two figures be compared at a glance.

    >>> frequency(0.163), frequency(0.0172), frequency(0.0003)
    ('163 in 1,000', '17 in 1,000', 'under 1 in 1,000')
    """
    return f"{round(1000 * chance) or 'under 1'} in 1,000"


def frequency_range(low: float, high: float) -> str:
    """A band's edges, out of 1,000.

    >>> frequency_range(0.081, 0.24), frequency_range(0.0001, 0.0004)
    ('81 to 240', '0 to 1')
    """
    return f"{round(1000 * low)} to {max(round(1000 * high), 1)}"


def peers_sentence(peers: Peers, minute: int) -> str:
    """How those like the patient fared.

    Args:
        peers: The group.
        minute: The minute that was asked about, which may be later than the group's.
    """
    who = "simulated patients" if peers.simulated else "patients"
    if peers.matched_on and not peers.real_group:
        who = f"similar {who} ({'; '.join(peers.matched_on)})"
    if peers.patients is None or peers.positives is None:
        return f"Fewer than {SMALLEST_GROUP} {who} were still in CPR at minute {peers.minute}."
    alive, good = peers.positives.values()
    if not peers.real_group:
        return (
            f"{peers.patients:,} {who} were still in CPR at minute {peers.minute}. "
            f"Of them, {alive:,} survived and {good:,} had a good outcome."
        )
    lead = "The closest real group" if minute == peers.minute else "The last real count"
    who = f"{who} {', '.join(peers.matched_on)}".strip()
    survived = f"{alive:,}" if peers.exact else f"about {alive:,}"
    return (
        f"{lead}: of {peers.patients:,} {who} who were still in CPR at minute {peers.minute}, "
        f"{survived} survived."
    )
