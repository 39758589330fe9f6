"""What the model would have said of one stay, had some measurements been different."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from dsa_core.alarms import _kernels as kernels
from dsa_core.alarms.forecast import Forecast
from dsa_core.alarms.policy import Policy
from dsa_core.curves import hazard_of, pmf_of, risk_of
from dsa_core.data.cohort import Cohort
from dsa_core.data.rules import Rule
from dsa_core.data.tasks import TASKS, Task
from dsa_core.data.variables import label_of
from dsa_core.support.errors import InputError
from dsa_core.timeline import Events, Flags
from dsa_core.workbench.edits import check_edits, parse_edits
from dsa_core.workbench.review import Review

NOT_A_TREATMENT_EFFECT = "This is the model's response, not a treatment effect."


@dataclass(frozen=True, eq=False)
class WhatIf:
    """One stay as it was and as edited. The two agree before `row`."""

    review: Review
    edits: Mapping[str, float]
    row: int
    stay: Cohort
    original: Forecast
    edited: Forecast
    # By row: whether the edited values meet the event's definition, where the real ones did not.
    caused: Flags

    def as_dict(self, policy: Policy) -> dict[str, Any]:
        """What `dsa what-if --json` prints: both forecasts at the edit, and alarms from then on."""
        return {
            "stay_id": self.stay.stays["stay_id"].iloc[0],
            "time": float(self.stay.timeline.hours()[self.row]),
            "edits": dict(self.edits),
            "edit_meets_definition": bool(self.caused[self.row]),
            "original": self._outlook(self.original, policy),
            "edited": self._outlook(self.edited, policy),
            "notes": [NOT_A_TREATMENT_EFFECT, *self.review.caveats],
        }

    def _outlook(self, forecast: Forecast, policy: Policy) -> dict[str, Any]:
        hours, in_event = forecast.timeline.hours()[self.row :], forecast.timeline.in_event
        state, risk = forecast.alarms(policy).state[self.row :], forecast.risk[:, self.row]
        curves = not (in_event[self.row] or forecast.single_score)
        is_risk = self.review.model.card.settings.gives_risk and not in_event[self.row]
        return {
            "in_event": bool(in_event[self.row]),
            "score": None if in_event[self.row] else float(forecast.scores(policy)[self.row]),
            "risk": float(risk[-1]) if is_risk else None,
            "hazard": np.nan_to_num(hazard_of(risk), nan=1).tolist() if curves else None,
            "pmf": pmf_of(risk).tolist() if curves else None,
            "alarm_times": hours[np.isin(state, kernels.SOUNDED)].tolist(),
            "hours_in_event": float(in_event[self.row :].sum() * forecast.timeline.step_hours),
        }


def what_if(review: Review, stay_id: str, hours: float, edits: str | Mapping[str, float]) -> WhatIf:
    """Each edit is measured at that hour, and is the result of every later test of its variable."""
    if review.cohort.description.scaled:
        raise InputError("Edits do not apply: this cohort holds scaled features, with no units.")
    edits = parse_edits(edits) if isinstance(edits, str) else edits
    check_edits(edits)
    number, row = review.moment(stay_id, hours)
    one = np.array([number])
    stay, original = review.cohort.select(one), review.forecast.select(one)
    rule = _definition(stay.task)
    read = {*review.model.card.variables, *(c.variable for c in (rule.criteria if rule else ()))}
    values, later = dict(stay.values), np.arange(stay.timeline.steps) >= row
    for name, value in edits.items():
        if name not in read:
            raise InputError(f"Model {review.model.name} does not read {label_of(name)}.")
        before = values.get(name, np.full(len(later), np.nan, np.float32))
        values[name] = np.where(later & ~np.isnan(before), np.float32(value), before)
        values[name][row] = value

    timeline, in_event = stay.timeline, stay.timeline.in_event
    if rule:
        was, met = (
            replace(timeline, events=rule.events(each, timeline)).in_event
            for each in (stay.values, values)
        )
        # Events that the source brought may have causes that no edit removes.
        in_event = np.where(later, met if stay.task.rule else in_event | (met & ~was), in_event)
    events = Events.from_flags(in_event, timeline.lengths)
    changed = replace(stay, values=values, timeline=replace(timeline, events=events))
    risk = risk_of(review.model.predict(changed, review.device))
    edited = Forecast(
        np.where(later, risk, original.risk), changed.timeline, original.horizon, labelled=False
    )
    return WhatIf(review, edits, row, changed, original, edited, in_event & ~timeline.in_event)


def _definition(task: Task) -> Rule | None:
    """The task's rule, or else that of another task for the same event, which suffices for it."""
    same = (other.rule for other in (task, *TASKS.values()) if other.event == task.event)
    return next(filter(None, same), None)
