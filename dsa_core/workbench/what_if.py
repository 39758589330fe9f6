"""What the model would have said of one stay, had some measurements been different."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from dsa_core.alarms import _kernels as kernels
from dsa_core.alarms.forecast import Forecast
from dsa_core.alarms.policy import Policy
from dsa_core.curves import hazard_of, pmf_of
from dsa_core.data.cohort import Cohort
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
        hours = self.stay.timeline.hours()
        return {
            "stay_id": self.stay.stays["stay_id"].iloc[0],
            "time": float(hours[self.row]),
            "edits": dict(self.edits),
            "edit_meets_definition": bool(self.caused[self.row]),
            # A rule with `for` is met only after a while.
            "meets_definition_at": next(map(float, hours[self.caused]), None),
            "original": self._outlook(self.original, policy),
            "edited": self._outlook(self.edited, policy),
            "notes": [NOT_A_TREATMENT_EFFECT, *self.review.caveats],
        }

    def _outlook(self, forecast: Forecast, policy: Policy) -> dict[str, Any]:
        hours, in_event = forecast.timeline.hours()[self.row :], forecast.timeline.in_event
        state, risk = forecast.alarms(policy).state[self.row :], forecast.risk[:, self.row]
        curves = not (in_event[self.row] or forecast.single_score)
        is_risk = self.review.model.card.gives_risk and not in_event[self.row]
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
    """Run the model again on one stay, with some of its measurements changed.

    Args:
        review: The model and the stays.
        stay_id: The stay to edit.
        hours: Each edit is measured then, and is the result of every later test of its variable.
        edits: Text such as "lactate 1.9, MAP 68", or values by variable in its own unit.
    """
    if review.cohort.description.scaled:
        raise InputError("Edits do not apply: this cohort holds scaled features, with no units.")
    task = review.cohort.task
    rule = task.rule or task.implied_by
    own = {*review.model.card.variables, *(rule.variables if rule else ())}
    edits = parse_edits(edits, own) if isinstance(edits, str) else edits
    check_edits(edits, own)
    number, row = review.moment(stay_id, hours)
    one = np.array([number])
    stay, original = review.cohort.select(one), review.forecast.select(one)
    values, later = dict(stay.values), np.arange(stay.timeline.steps) >= row
    for name, value in edits.items():
        if name not in own:
            raise InputError(f"Model {review.model.name} does not read {label_of(name)}.")
        before = values.get(name, np.full(len(later), np.nan, np.float32))
        values[name] = np.where(later & ~np.isnan(before), before.dtype.type(value), before)
        values[name][row] = value

    timeline, in_event = stay.timeline, stay.timeline.in_event
    if rule:
        was, met, by_edits_alone = (
            replace(timeline, events=rule.events(each, timeline)).in_event
            for each in (stay.values, values, {name: values[name] for name in edits})
        )
        if not (task.rule and np.array_equal(was, in_event)):
            # Events that the source brought may have causes that no edit removes.
            met = in_event | (met & (by_edits_alone | ~was))
        in_event = np.where(later, met, in_event)
    events = Events.from_flags(in_event, timeline.lengths)
    changed = replace(stay, values=values, timeline=replace(timeline, events=events))
    risk = np.where(later, review.model.forecast(changed, review.device).risk, original.risk)
    edited = Forecast(risk, changed.timeline, original.horizon, False, original.output)
    return WhatIf(review, edits, row, changed, original, edited, in_event & ~timeline.in_event)
