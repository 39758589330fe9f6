"""A model's card in sentences."""

import numpy as np

from dsa_core.models.card import Card
from dsa_core.models.predictor import PREDICTORS


def method_in_words(card: Card) -> str:
    """What kind of model it is, and what it began as."""
    sentences = [PREDICTORS.named(card.settings.predictor).describe(card.settings)]
    if card.base and card.settings.rule_slots:
        epochs = int(np.argmin(card.validation_loss[0]))
        kept = (
            f"retrained for {epochs} epoch{'' if epochs == 1 else 's'}" if epochs else "as it was"
        )
        sentences.append(f"The network is {card.base.name}, {kept}.")
    elif card.base:
        sentences.append(f"It was fine-tuned from {card.base.name}.")
    if card.teachers:
        sentences.append("It was distilled from other models.")
    return " ".join(sentences)
