"""What a reader of the odds must be told: about these entries, and about the model."""

from dataclasses import dataclass

import numpy as np

from dsa_core.ohca import basis, published
from dsa_core.ohca.card import Card
from dsa_core.ohca.patients import Flags, Patients
from dsa_core.ohca.registry import outside_the_cohort
from dsa_core.ohca.schema import ADULT, AGE, CHOICES, FIELDS, HISTORIES, UNKNOWN

EXTRAPOLATED = (
    f"Minutes {published.LAST_MINUTE + 1} to 60 are extrapolated, past the published cohort."
)
NOT_FOR = (
    "The odds do not fit children, hypothermia, poisoning, pregnancy or patients who receive ECPR."
)
STOPPING = (
    "Registry odds also reflect when teams stopped, since a patient whose CPR is stopped dies. "
    "They are not advice."
)


@dataclass(frozen=True)
class Conflict:
    """Entries that cannot all be true, or that seldom are."""

    entries: dict[str, str]
    possible: bool = False

    def applies(self, patients: Patients) -> Flags:
        return np.all([patients.has(*entry) for entry in self.entries.items()], axis=0)

    @property
    def text(self) -> str:
        named = " and ".join(
            f"“{CHOICES[name].label}: {CHOICES[name].known[level][0]}”"
            for name, level in self.entries.items()
        )
        return f"{named} {'seldom go together' if self.possible else 'contradict each other'}."


CONFLICTS = (
    Conflict({"witnessed": "no", "ems_witnessed": "yes"}),
    Conflict({"bystander_cpr": "yes", "prehospital_cpr": "no"}),
    Conflict({"prehospital_cpr": "no", "ems_cpr_over_20": "yes"}),
    Conflict({"prehospital_shock": "no", "first_shock_place": "prehospital"}),
    Conflict({"prehospital_shock": "yes", "first_shock_place": "ed"}),
    Conflict({"prehospital_shock": "yes", "first_shock_place": "none"}),
    Conflict({"ed_shock": "no", "first_shock_place": "ed"}),
    Conflict({"ed_shock": "yes", "first_shock_place": "none"}),
    Conflict({"first_shock_place": "none", "three_shocks": "yes"}),
    Conflict({"prehospital_shock": "no", "ed_shock": "no", "three_shocks": "yes"}),
    Conflict({"prehospital_rhythm": "shockable", "prehospital_shock": "no"}, possible=True),
    Conflict({"prehospital_rhythm": "asystole", "prehospital_shock": "yes"}, possible=True),
    Conflict({"ed_rhythm": "shockable", "ed_shock": "no"}, possible=True),
)


def about_model(card: Card) -> list[str]:
    """The first note says where the odds come from."""
    said = [basis.of_model(card), EXTRAPOLATED] if card.simulated else [basis.of_model(card)]
    if card.settings.all_predictors:
        said.append("This model uses entries that are recorded after the fact, which flatters it.")
    return [*said, NOT_FOR, STOPPING]


def contradictions(patients: Patients) -> dict[str, Flags]:
    """Each contradiction among the entries, and whom it concerns."""
    found = {conflict.text: conflict.applies(patients) for conflict in CONFLICTS}
    text = "“Transfer under 30 min: No” and under 30 min from call to ED contradict each other."
    return found | {
        text: patients.has("transfer_under_30", "no") & (patients["minutes_to_ed"] < 30)
    }


def exclusions(patients: Patients, card: Card) -> dict[str, Flags]:
    """Why there are no odds, and for whom."""
    found = {
        f"{reason}: such patients were left out of the study, so there are no odds.": who
        for reason, who in outside_the_cohort(patients).items()
    }
    lowest, highest = card.encoding.ages
    text = f"This model knows ages {lowest:g} to {highest:g}, so there are no odds for this one."
    return found | {text: card.encoding.outside_ages(patients)}


def about_patients(patients: Patients, card: Card) -> dict[str, Flags]:
    """Each caution about the entries, and whom it concerns."""
    known = ~card.encoding.outside_ages(patients)
    found = {
        "The odds do not fit children.": (patients["age"] < ADULT) & known,
        "The odds do not fit poisoning.": patients.has("cause", "poisoning"),
    }
    for name, scale in card.encoding.scales.items():
        if (field := FIELDS[name]) is not AGE:
            text = (
                f"{field.label} is outside what the model saw ({scale.lowest:g} to "
                f"{field.describe(scale.highest)}), so the nearer end is used."
            )
            found[text] = (patients[name] < scale.lowest) | (patients[name] > scale.highest)
    for name, seen in card.encoding.levels.items():
        choice = CHOICES[name]
        for value, level in enumerate(choice.levels):
            if level not in (*seen, "trauma") and not (choice in HISTORIES and level == UNKNOWN):
                entry = f"{choice.label}: {choice.describe(value)}"
                text = f"The model saw too few with “{entry}”, so it counts as not entered."
                found[text] = patients.has(name, level)
    return found
