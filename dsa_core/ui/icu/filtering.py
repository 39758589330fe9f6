"""The filters and comparators that a visitor has set, which hold on every ICU page."""

from dsa_core.support.stores import MODELS, SCORE
from dsa_core.ui.icu.jobs import Job
from dsa_core.ui.icu.messages import Column, State
from dsa_core.workbench.columns import SMALL_GROUPS, heading
from dsa_core.workbench.review import Review
from dsa_core.workbench.rivals import Against


def settle_filters(review: Review, state: State, job: Job, notices: list[str]) -> Review:
    """The review under the state's filters or, if those fail, under the last that did not."""

    def under(where: list[str]) -> Review | None:
        outcome = job.run((review.token, where), lambda _: review.filtered(*where), patience=None)
        if "problem" in outcome:
            notices.append(f"That filter is not applied. {outcome['problem']}")
        return outcome.get("result")

    filtered = under(state.where)
    if not filtered and state.accepted.where != state.where:
        filtered = under(state.accepted.where)
    state.where = list((filtered or review).where)
    state.accepted = state.accepted.model_copy(update={"where": state.where})
    return filtered or review


def filter_choices(review: Review) -> list[Column]:
    """Groups that are too small to name are not offered."""
    source = review.unfiltered or review
    return [
        {
            "name": name,
            "label": heading(name),
            "groups": [
                group
                for group, _ in source.columns.groups(name, source.places, source.patients)
                if group != SMALL_GROUPS
            ],
            "example": _example(source, name),
        }
        for name in source.columns.names
    ]


def against_of(state: State) -> Against:
    """A visitor may name only the models that the app lists."""
    models = (name if name == SCORE else str(MODELS.folder_of(name)) for name in state.rivals)
    return Against(rules=tuple(state.rules), models=tuple(models))


def _example(review: Review, name: str) -> str:
    values = review.columns.quantities(name)
    if values is None or values.isna().all():
        return ""
    return "2025-01-31" if values.dtype.kind == "M" else "a number"
