"""Each ICU model's card, and the DSA paper's experiments."""

from dsa_core.ui.models.cards import show_cards
from dsa_core.ui.models.studies import show_studies
from dsa_core.ui.shell import page, show_tabs

with page():
    show_tabs("models", {"Model cards": show_cards, "Studies": show_studies})
