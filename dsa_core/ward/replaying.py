"""A cohort's stays on a ward, under any policy."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from dsa_core.alarms.counts import Unit
from dsa_core.alarms.forecast import Forecast
from dsa_core.alarms.policy import Policy
from dsa_core.data.cohort import Cohort
from dsa_core.models.model import Model
from dsa_core.support.numerals import counted
from dsa_core.timeline import SAME_TIME_HOURS, Floats, Ints, ranges
from dsa_core.ward.alarming import (
    Bedside,
    Sequels,
    Verdicts,
    found_by_rule,
    hours_since_value,
    require_usable,
    sequels,
)
from dsa_core.ward.board import Board, stale_after
from dsa_core.ward.census import UNHEARD_HOURS, Census, has_calendar
from dsa_core.ward.clock import is_date


@dataclass(frozen=True, eq=False)
class Replayed:
    """Some hours of a cohort's ward. A patient whose data has stopped is scored without any."""

    board: Board
    # Of the whole stays, among whose steps the board's are `steps`.
    forecast: Forecast
    bedside: Bedside
    steps: Ints
    # None if the events are not known.
    sequels: Sequels | None

    @classmethod
    def of(
        cls,
        model: Model,
        cohort: Cohort,
        census: Census,
        hours: tuple[float, float],
        device: str = "auto",
        forecast: Forecast | None = None,
        stale_hours: float | None = None,
    ) -> Self | None:
        """The stays that are present between two times, or None if there are none.

        Args:
            model: What scores them.
            cohort: Under the model's task.
            census: Of that cohort.
            hours: The first and the last time, on the ward's clock.
            device: "auto", "cuda", "mps" or "cpu".
            forecast: The model's for the whole cohort, if it is at hand.
            stale_hours: The age of a patient's newest value beyond which it is stale.
        """
        if (stays := census.between(*hours)).empty:
            return None
        numbers, step = stays.index.to_numpy(), cohort.timeline.step_hours
        part, recorded = cohort.select(numbers), cohort.timeline.lengths[numbers]
        until = np.minimum(stays["leaves"] - 2 * SAME_TIME_HOURS, hours[1]) - stays["arrives"]
        due = ((until.to_numpy() + SAME_TIME_HOURS) // step).astype(np.int64) + 1
        lengths = due.clip(recorded, recorded + int(UNHEARD_HOURS // step))
        if (lengths > recorded).any():
            part, forecast = _lengthened(part, lengths), None
        forecast = forecast.select(numbers) if forecast else model.forecast(part, device)
        age = hours_since_value(part, model.card.variables)
        stale_hours = stale_hours or stale_after(step)
        board = Board(stays, part.timeline, forecast.risk, model.card.gives_risk, age, stale_hours)
        unended = part.timeline.censored | np.isinf(stays["leaves"].to_numpy())
        known = sequels(part.timeline, forecast.horizon, np.where(unended, recorded, np.inf))
        board, steps = board.between(*hours)
        shown = Sequels._make(each[steps] for each in known) if cohort.labelled else None
        return cls(board, forecast, Bedside.of(part), steps, shown)

    def verdicts(self, policy: Policy) -> Verdicts:
        verdicts = self.bedside.verdicts(self.forecast.scores(policy), policy)
        return Verdicts._make(each[self.steps] for each in verdicts)


def ward_at(
    model: Model,
    cohort: Cohort,
    at: str | float | None = None,
    policy: Policy | None = None,
    *,
    beds: Unit | None = None,
    seed: int = 0,
    unit: str | None = None,
    stale_hours: float | None = None,
    device: str = "auto",
) -> dict[str, Any]:
    """A whole unit at one moment, as `dsa ward --json` gives it.

    Args:
        model: What scores the patients.
        cohort: Any that it fits.
        at: A date and time, or hours: of an arrangement, or since a calendar's first admission.
            By default, the end of a cohort whose patients are still there, or else a busy time.
        policy: By default the model's own.
        beds: What a cohort without a calendar is dealt into. By default 20 at 85% occupancy.
        seed: Of the order in which it is dealt.
        unit: The name of the one unit to show.
        stale_hours: The age of a patient's newest value beyond which it is stale. By default 3.
        device: "auto", "cuda", "mps" or "cpu".
    """
    cohort, policy = model.adapt(cohort), policy or model.policy
    require_usable(policy, model)
    by_date = "admitted" in cohort.stays and is_date(str(at))
    census = Census.of(cohort, beds or Unit(), seed, by_date or has_calendar(cohort)).of_unit(unit)
    clock, (first, last) = census.clock, census.span
    hours = census.opening() if at is None else clock.parse(str(at), first)
    replayed = Replayed.of(model, cohort, census, (hours, hours), device, None, stale_hours)
    notes = [census.arrangement, *model.caveats(cohort)]
    if not replayed:
        span = f"{clock.text(first)} to {clock.text(last)}"
        notes.append(f"Nobody is present then. These stays run from {span}.")
    elif seen := int(model.has_seen(cohort)[replayed.board.stays.index].sum()):
        notes.append(f"The model was trained or tuned on {counted(seen, 'patient')} of these.")
    return {
        "at": clock.exact(hours),
        "time": clock.text(hours),
        "arranged": bool(census.arrangement),
        "simulated": model.card.simulated or cohort.description.simulated,
        "model": model.name,
        "policy": policy.settings(),
        "patients": replayed.board.patients(replayed.verdicts(policy), hours) if replayed else [],
        "notes": [note for note in notes if note],
    }


def _lengthened(cohort: Cohort, lengths: Ints) -> Cohort:
    """The stays with further rows, in which nothing is measured."""
    old, starts = cohort.timeline, np.cumsum(lengths) - lengths
    kept = ranges(starts, old.lengths)

    def spread(column: Floats) -> Floats:
        longer = np.full(lengths.sum(), np.nan, column.dtype)
        longer[kept] = column
        return longer

    eligible = np.repeat(old.eligible[old.starts + old.lengths - 1], lengths)
    eligible[kept] = old.eligible
    stay, _, stop = old.events
    events = old.events._replace(stop=np.where(stop == old.lengths[stay], lengths[stay], stop))
    timeline = replace(old, lengths=lengths, eligible=eligible, events=events)
    values: dict[str, Any] = {name: spread(column) for name, column in cohort.values.items()}
    if found_by_rule(cohort):
        timeline = cohort.task.label(timeline, values)
    return replace(cohort, timeline=timeline, values=values)
