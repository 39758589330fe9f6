"""A model's card in sentences."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from dsa_core.models.card import Card, Data, Recalibration
from dsa_core.models.predictor import PREDICTORS
from dsa_core.reporting.metrics import CALIBRATION, interval_table, label_of, with_interval
from dsa_core.reporting.text_table import TextTable
from dsa_core.support.numerals import counted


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


def comparisons_in_words(card: Card, data: Data) -> list[str]:
    """The card's other figures to set beside those of one cohort's test stays."""
    others = {
        "Before fine-tuning, on the same stays": data.base_test,
        "Cross-validated, on the stays that it was built from": card.cross_validated,
    }
    return [
        "{}: {} {} ({}).".format(
            where, label_of("event_auprc"), *with_interval("event_auprc", values)
        )
        for where, values in others.items()
        if values
    ]


def interval_in_words(name: str, values: Mapping[str, Any]) -> str:
    """A metric's interval, or nothing if the report has none for it."""
    known = values.get("intervals", {}).get(name)
    return f"95% interval {with_interval(name, values)[1]}" if known else ""


def recalibration_table(fitted: Recalibration) -> TextTable:
    """Its calibration before and after."""
    rows = [("Before", fitted.before), ("After, cross-fitted", fitted.after)]
    level = f"{fitted.intercept:.4g}".replace("-", "−")
    sign = "−" if fitted.slope < 0 else "+"
    note = (
        f"Fitted on {counted(fitted.stays, 'stay')} of {fitted.cohort}, with "
        f"{counted(fitted.events, 'event')}: logit = {level} {sign} "
        f"{abs(fitted.slope):.4g} × the old logit, or a vendor's score. Each fifth of the patients "
        "was judged under the fit on the others."
    )
    if fitted.slope == 1:
        note += " With so few events only the level was corrected, and not the slope."
    table = interval_table([(label, values) for label, values in rows if values], CALIBRATION)
    return table._replace(title=f"Recalibration of {fitted.model}", notes=[note])
