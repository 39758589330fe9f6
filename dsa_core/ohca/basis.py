"""What each figure rests on, in the words that stand beside it."""

import numpy as np

from dsa_core.ohca.card import Card
from dsa_core.ohca.findings import Basis
from dsa_core.ohca.groups import LAST_MINUTE
from dsa_core.ohca.patients import Patients
from dsa_core.ohca.population import COUNTED_PREDICTORS
from dsa_core.ohca.schema import FIELDS, Outcome, in_sentence

SIMULATED = "This model learned from simulated patients: its odds say nothing about a real one."
_NOT_VALIDATED = "not validated on individual patients"


def of_model(card: Card) -> str:
    """Where a model's odds come from."""
    if card.simulated:
        said = SIMULATED
    elif card.fitted_to:
        said = (
            f"Survival to minute {LAST_MINUTE} is fitted to real group counts from "
            f"{card.registry}, whose rhythm codes we inferred, and is {_NOT_VALIDATED}. "
            "Good outcome, later minutes and the entries that the counts do not inform are assumed."
        )
    else:
        said = f"This model learned from {card.registry}."
    return f"{said} {adapted(card)}".strip()


def adapted(card: Card) -> str:
    """A sentence on the registry that a model was calibrated to, or an empty one."""
    if not (to := card.adaptation):
        return ""
    many = f"about {to.patients:,}" if to.patients else "a few"
    if to.simulated:
        return f"Calibrated to {many} simulated patients, so it says nothing about real ones."
    return f"Calibrated to {many} patients of {to.registry}."


def assumed_predictors(card: Card) -> list[str]:
    """The predictors whose effect the real counts do not inform."""
    used = card.encoding.predictors if card.fitted_to else []
    return [name for name in used if name not in COUNTED_PREDICTORS]


def of_figure(card: Card, outcome: Outcome, minute: int, patient: Patients) -> Basis:
    """What one patient's chance of an outcome at a minute rests on."""
    if card.rests_on_simulation:
        return Basis(kind="simulated", text="Simulated patients: says nothing about a real one.")
    if not card.fitted_to:
        text = f"Learned from {card.registry}."
        if minute > card.last_minute:
            text = f"Held at minute {card.last_minute}: too few were in CPR for longer."
        return Basis(kind="registry", text=text, detail=adapted(card))
    if outcome == "good_outcome":
        text = "Assumed: the real counts say nothing of neurological outcome."
        return Basis(kind="assumed", text=text, detail=adapted(card))
    if minute > LAST_MINUTE:
        text = f"Assumed: the real counts end at minute {LAST_MINUTE}."
        return Basis(kind="assumed", text=text, detail=adapted(card))
    names = [name for name in assumed_predictors(card) if not np.isnan(patient[name][0])]
    labels = [in_sentence(FIELDS[name].label) for name in names]
    if any(patient.has(name, "non_shockable")[0] for name in ("prehospital_rhythm", "ed_rhythm")):
        labels.append("“non-shockable”, which is read as an unclassified rhythm")
    assumed = f"Assumed: the effect of {', '.join(labels)}." if labels else ""
    return Basis(
        kind="groups",
        text=f"Fitted to real group counts ({card.registry}; rhythm codes inferred), "
        f"{_NOT_VALIDATED}.",
        detail=f"{assumed} {adapted(card)}".strip(),
    )
