"""The replay's questions about one patient: what if, and what drove the risk."""

from dataclasses import dataclass, replace

import numpy as np

from dsa_core.ui.icu.visit import Visit
from dsa_core.ui.live import Message
from dsa_core.ui.replay.messages import Drivers
from dsa_core.ui.replay.stay import Stay
from dsa_core.workbench.attribution import METHOD, drivers
from dsa_core.workbench.edits import edits_in_words
from dsa_core.workbench.tables import drivers_table
from dsa_core.workbench.what_if import NOT_A_TREATMENT_EFFECT, WhatIf, what_if

_DRIVERS = 8


@dataclass(frozen=True)
class EditedStay:
    result: WhatIf
    # The stay as edited, in a review of its own.
    stay: Stay

    def summary(self) -> str:
        hours, edits = self.stay.hours[self.result.row], edits_in_words(self.result.edits)
        return f"{NOT_A_TREATMENT_EFFECT} From {hours:.5g} h on: {edits}."

    def outlooks(self) -> list[str]:
        """By step: the edited forecast, or why there is none."""
        event, in_event = self.result.stay.task.event, self.result.stay.timeline.in_event
        within = f" within {self.result.stay.task.horizon_hours:g} h"
        said = np.select(
            [np.arange(len(in_event)) < self.result.row, self.result.caused, in_event],
            [
                "",
                f"The edit itself meets the definition of {event}: the event is under way",
                "Edited: the event is still under way",
            ],
            [f"Edited: {risk.removesuffix(within)}" for risk, _ in self.stay.outlooks()],
        )
        return said.tolist()


def current_edit(visit: Visit, stay: Stay) -> tuple[EditedStay | None, str]:
    """The state's edit of this stay, or why it cannot be made."""
    if not (wanted := visit.state.edit):
        return None, ""

    def work(_: object) -> EditedStay:
        result = what_if(stay.review, stay.id, wanted.hours or 0, wanted.text)
        alone = replace(stay.review, cohort=result.stay, forecast=result.edited)
        return EditedStay(result, Stay(alone, 0, first_row=result.row))

    outcome = visit.jobs["edit"].run((stay.id, wanted), work, patience=None)
    return outcome.get("result"), outcome.get("problem", "")


def explanation(visit: Visit, stay: Stay, hours: float) -> Drivers:
    def work(_: object) -> Message:
        result = drivers(stay.review, stay.id, hours)
        table, sizes = (
            drivers_table(result, _DRIVERS),
            [d["contribution"] for d in result["drivers"]],
        )
        return {
            "title": f"{table.header[1]} at {hours:.5g} h.",
            "note": table.notes[0],
            "method": METHOD,
            "rows": [
                {
                    "label": label,
                    "reading": reading,
                    "text": text,
                    "error": error,
                    "share": size / (abs(sizes[0]) or 1),
                }
                for ((label, reading), (text, error)), size in zip(table.rows, sizes, strict=False)
            ],
        }

    return {**visit.jobs["drivers"].run((stay.id, hours), work), "stay": stay.id, "hours": hours}
