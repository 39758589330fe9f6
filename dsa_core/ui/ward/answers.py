"""Answer the ward's requests for a cohort."""

from collections.abc import Callable
from typing import Any

from dsa_core.alarms.counts import Unit
from dsa_core.support.errors import InputError
from dsa_core.ui.icu.typed import unit_of
from dsa_core.ui.icu.visit import Visit
from dsa_core.ui.ward.drawing import choose, drawn_alarms, drawn_shifts, shifts_around
from dsa_core.ui.ward.messages import Answer, Request
from dsa_core.ward.census import Census, has_calendar
from dsa_core.ward.replaying import Replayed

# More tiles than this make no ward, and no page.
_MOST_DEALT_BEDS = 300


def answer(visit: Visit, request: Request) -> Answer:
    review, state, policy = visit.review, visit.state, visit.policy
    model, cohort, name = review.model, review.cohort, str(state.cohort)

    def kept(job: str, key: object, work: Callable[[], Any]) -> Any:
        outcome = visit.jobs[job].run(key, lambda _: work(), patience=None)
        if "problem" in outcome:
            raise InputError(outcome["problem"])
        return outcome["result"]

    beds, problem = _beds(state.beds, state.occupancy)
    whole = kept("census", beds, lambda: Census.of(cohort, beds, dated=has_calendar(review.whole)))
    choice = choose(request, name, whole)
    census, at = choice.census, choice.census.opening() if choice.at is None else choice.at
    bounds = shifts_around(census.clock, at)
    drawing = f"{review.token}/{beds}/{choice.unit}/{bounds[1]}"
    hours, known = (bounds[0], bounds[-1]), (review.device, review.forecast)
    replayed = kept("shifts", drawing, lambda: Replayed.of(model, cohort, census, hours, *known))
    left_out = review.whole.timeline.stays - cohort.timeline.stays
    absent = f"Beds of the {left_out:,} stays that are not chosen stand empty." if left_out else ""
    reply: Answer = {
        "drawing": drawing,
        "cohort": name,
        "at": at,
        "span": census.span,
        "unit": choice.unit,
        "arranged": bool(census.arrangement),
        "simulated": review.simulated,
        "note": census.arrangement or f"The ward as it was. {absent}".strip(),
        "problem": choice.problem or (problem if census.arrangement else ""),
    }
    if request.drawing != drawing:
        scale = model.scale or (0, kept("top", 0, lambda: float(review.forecast.risk[-1].max())))
        board = replayed and replayed.board
        reply["shifts"] = drawn_shifts(census, whole.units, bounds, cohort.task, board, scale)
    if replayed:
        sequels = replayed.sequels if request.reveal else None
        verdicts = replayed.verdicts(policy)
        reply["alarms"] = drawn_alarms(verdicts, policy.threshold or 0, model.scale, sequels)
    if not visit.dragging:
        reply["query"] = visit.query(**choice.link(at))
    return reply


def _beds(beds: str, occupancy: str) -> tuple[Unit, str]:
    """The unit to deal stays into, or the default one and why."""
    try:
        unit = unit_of(beds, occupancy)
    except InputError:
        unit = None
    if unit and unit.beds <= _MOST_DEALT_BEDS:
        return unit, ""
    return Unit(), f"Give 1 to {_MOST_DEALT_BEDS} beds, and an occupancy above 0 and up to 100%."
