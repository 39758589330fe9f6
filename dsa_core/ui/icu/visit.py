"""From a request of either ICU page to its review and its policy."""

from collections import defaultdict
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, TypeVar

from dsa_core.alarms.policy import Policy
from dsa_core.alarms.scoring import Alarms
from dsa_core.data.tasks import known_tasks
from dsa_core.support.progress import Progress
from dsa_core.support.stores import COHORTS, MODELS, SCORE
from dsa_core.ui.icu import panel
from dsa_core.ui.icu.filtering import filter_choices, settle_filters
from dsa_core.ui.icu.jobs import Job
from dsa_core.ui.icu.link import query_of, state_of
from dsa_core.ui.icu.messages import About, IcuAnswer, IcuRequest, Outcome, State
from dsa_core.ui.icu.picks import event_choices, settle_picks
from dsa_core.ui.icu.reviews import forget_reviews, shared_review, version_of
from dsa_core.ui.uploads import uploads
from dsa_core.ui.visitor import kept, visitor
from dsa_core.workbench.review import Review

Request = TypeVar("Request", bound=IcuRequest)


@dataclass
class _Work:
    """What Python has computed for one visitor. All of it can be computed again from a request."""

    opening: Job = field(default_factory=Job)
    filtering: Job = field(default_factory=Job)
    # The picks that the review is of, and by name the work that was done on it.
    picks: tuple[str | None, ...] = ()
    review: Review | None = None
    jobs: defaultdict[str, Job] = field(default_factory=lambda: defaultdict(Job))


@dataclass(frozen=True)
class Visit:
    """A request once its review is open. A page may correct the `state`, and add `notices`."""

    review: Review
    state: State
    policy: Policy
    raised: Alarms
    dragging: bool
    # Whether the browser is not set up for this review yet.
    fresh: bool
    notices: list[str]
    jobs: defaultdict[str, Job]

    def query(self, **own: object) -> str:
        return query_of(self.state, self.policy, **own)


def answer_with(
    page: Callable[[Visit, Request], Mapping[str, Any]],
    request: Request,
    instead: Callable[[State, Request], Mapping[str, Any] | None] = lambda *_: None,
) -> IcuAnswer:
    """The answer that the ICU pages share, and under `page` that of one of them.

    If `instead` answers for these picks, no model is run and there is no panel.
    """
    notices: list[str] = []
    state = request.state.model_copy() if request.link is None else state_of(request.link, notices)
    work = kept("icu work", _Work)
    answer: IcuAnswer = {"corrected": {}, "notices": notices}
    if own := instead(state, request):
        answer["choices"], answer["page"] = settle_picks(state, notices), own
        work.review = None
    elif not (request.dragging and work.review and work.picks == _picks(state)):
        answer["choices"] = settle_picks(state, notices)
        opening = _open(work, state, notices)
        if review := opening.get("result"):
            review = settle_filters(review, state, work.filtering, notices)
        if review is not work.review:
            work.jobs.clear()
        work.picks, work.review = _picks(state), review
        answer["choices"]["event"] = event_choices(state, review)
        if not review:
            answer["opening"] = opening
    if review := work.review:
        policy, raised, answer["panel"] = panel.settle_policy(review, state)
        answer["review"] = review.token
        if fresh := request.review != review.token:
            answer["setup"] = panel.setup(review)
        if request.about:
            answer["about"] = _about(review)
        if request.filtering:
            answer["columns"] = filter_choices(review)
        visit = Visit(review, state, policy, raised, request.dragging, fresh, notices, work.jobs)
        answer["page"] = page(visit, request)
    sent = request.state.model_dump(mode="json", exclude_unset=True)
    now = state.model_dump(mode="json")
    answer["corrected"] = {k: v for k, v in now.items() if k not in sent or v != sent[k]}
    return answer


def forget_work() -> None:
    """After a deletion, so that no forecast of what was deleted lingers in memory."""
    visitor().kept.pop("icu work", None)
    forget_reviews()


def _picks(state: State) -> tuple[str | None, ...]:
    return state.model, state.cohort, state.event, state.split, state.device, *state.where


def _open(work: _Work, state: State, notices: list[str]) -> Outcome:
    model = SCORE if state.model == SCORE else version_of(MODELS.folder_of(str(state.model)))
    upload = uploads().get(str(state.cohort))
    cohort = upload or version_of(COHORTS.folder_of(str(state.cohort)))
    if state.device not in ("auto", "cpu") and state.device not in _devices():
        notices.append(f"There is no device {state.device} here. One is chosen automatically.")
        state.device = "auto"
    split, device, event = state.split, state.device, known_tasks().get(state.event)

    def run(progress: Progress) -> Review:
        if isinstance(cohort, tuple):
            return shared_review(model, cohort, split, device, progress, event=event)
        # A cohort that is not saved stays with its visitor.
        name = model if isinstance(model, str) else model[0]
        return Review.open(
            name, cohort.with_event(event) if event else cohort, split, device, progress
        )

    return work.opening.run((model, cohort, event, split, device), run)


def _devices() -> dict[str, str]:
    from dsa_core.models import devices

    present = {name: devices.describe(devices.choose(name)) for name in devices.available()}
    return {"auto": f"Auto: {next(iter(present.values()))}"} | present


def _about(review: Review) -> About:
    card = review.model.card
    lines = [f"Predicts {card.task.event} within {card.task.horizon_hours:g} h."]
    for data in card.data:
        kind = "simulated stays" if data.simulated else "stays"
        trained = f"Trained on {data.stays['train']:,} {kind} of"
        lines.append(f"{trained if data.stays['train'] else 'Only tested on'} {data.source}.")
        if data.test and data.test["event_auprc"] is not None:
            area, stays = data.test["event_auprc"], data.test["stays"]
            lines[-1] += f" Alarm/Event AuPRC {area:.3f} on its {stays:,} test stays."
    lines += review.differences
    if card.data:
        lines.append(
            f"{card.split} Unseen stays are not an external validation if they come from a "
            "hospital that the model learned from, as the sample stays do for the shipped models."
        )
    lines.append(f"It ran on the {review.model.predictor.device_name(review.device)}.")
    return {"lines": lines, "commands": card.commands, "devices": _devices()}
