"""Odds in words, alike on the form and in the terminal."""

from dsa_core.ohca.findings import SMALLEST_GROUP, Peers


def frequency(chance: float) -> str:
    """Always out of 1,000, so that any two figures can be compared at a glance.

    >>> frequency(0.163), frequency(0.0172), frequency(0.0003)
    ('163 in 1,000', '17 in 1,000', 'under 1 in 1,000')
    """
    return f"{round(1000 * chance) or 'under 1'} in 1,000"


def frequency_range(low: float, high: float) -> str:
    """
    >>> frequency_range(0.081, 0.24), frequency_range(0.0001, 0.0004)
    ('81 to 240', '0 to 1')
    """
    return f"{round(1000 * low)} to {max(round(1000 * high), 1)}"


def peers_sentence(peers: Peers, minute: int, simulated: bool) -> str:
    who = "simulated patients" if simulated else "patients"
    who = f"similar {who}" if peers.matched_on else who
    if peers.patients is None or peers.positives is None:
        return f"Fewer than {SMALLEST_GROUP} {who} were still in CPR at minute {minute}."
    return (
        f"{peers.patients:,} {who} were still in CPR at minute {minute}. "
        f"Of them, {peers.positives['survival']:,} survived and "
        f"{peers.positives['good_outcome']:,} had a good outcome."
    )
