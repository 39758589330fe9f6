"""Answer the Validation page's requests."""

from functools import partial

from dsa_core.reporting.cards import recalibration_table
from dsa_core.support.errors import InputError
from dsa_core.support.progress import Progress
from dsa_core.support.stores import MODELS
from dsa_core.ui.icu.filtering import against_of
from dsa_core.ui.icu.messages import Outcome
from dsa_core.ui.icu.typed import unit_of
from dsa_core.ui.icu.visit import Visit
from dsa_core.ui.live import Message
from dsa_core.ui.validation.figures import drawn
from dsa_core.ui.validation.messages import Answer, Calibrate, Request
from dsa_core.ui.workbench.files import file_name
from dsa_core.validation.dossier import dossier
from dsa_core.validation.recalibration import calibrate
from dsa_core.validation.results import Validation, validate
from dsa_core.validation.sections import SECTIONS
from dsa_core.workbench.columns import heading
from dsa_core.workbench.review import Review

_DOSSIER = "dossier"
# Most results come sooner, and asking again for them would add a wait of its own.
_PATIENCE_SECONDS = 0.8


def answer(visit: Visit, request: Request) -> Answer:
    review, state = visit.review, visit.state
    if state.section not in (*SECTIONS, _DOSSIER):
        state.section = next(iter(SECTIONS))
    if state.by not in review.columns.names:
        state.by = None
    reply: Answer = {"section": state.section, "findings": None, "content": None}
    if visit.fresh:
        reply["columns"] = {name: heading(name) for name in review.columns.names}
    if wanted := request.calibrate:
        reply["calibrated"] = visit.jobs["calibrate"].run(
            wanted, partial(_calibrate, review, wanted)
        )
    if not visit.dragging:
        reply["findings"], reply["content"] = _results(visit)
        reply["query"] = visit.query(section=state.section, by=state.by)
    return reply


def _results(visit: Visit) -> tuple[Outcome, Outcome]:
    state, jobs, policy = visit.state, visit.jobs, visit.policy

    def start(_: Progress) -> Validation:
        unit, by = unit_of(state.beds, state.occupancy), filter(None, [state.by])
        return validate(visit.review, policy, unit, by=list(by), against=against_of(state))

    key = policy, policy.origin, state.beds, state.occupancy, state.by, state.rules, state.rivals
    started = jobs["validation"].run(key, start, patience=None)
    if not (validation := started.get("result")):
        return started, {}
    findings = jobs["findings"].run(validation, partial(_findings, validation), _PATIENCE_SECONDS)
    if "result" not in findings:
        return findings, {}
    section, use = state.section, state.intended_use
    work = (
        partial(_dossier, validation, use)
        if section == _DOSSIER
        else partial(_section, validation, section)
    )
    return findings, jobs[f"validation {section}"].run((validation, use), work, _PATIENCE_SECONDS)


def _findings(validation: Validation, progress: Progress) -> list[Message]:
    progress("Resampling the patients", None)
    return [finding._asdict() for finding in validation.findings]


def _section(validation: Validation, name: str, progress: Progress) -> Message:
    progress(
        "Running the comparators" if name == "comparators" else "Resampling the patients", None
    )
    section = SECTIONS[name](validation)
    return {
        "text": section.text,
        "charts": [drawn(chart) for chart in section.charts],
        "tables": [table._asdict() for table in section.tables],
    }


def _dossier(validation: Validation, intended_use: str, progress: Progress) -> Message:
    html = dossier(validation, intended_use, progress)
    return {"name": file_name(validation.review, "dossier.html"), "text": html}


def _calibrate(review: Review, wanted: Calibrate, progress: Progress) -> Message:
    if wanted.review != review.token:
        raise InputError("The model or the stays have changed. Press Recalibrate again.")
    if (folder := MODELS.own_folder(wanted.name.strip())).exists():
        raise InputError(f"There is already a model {folder.name}. Choose another name.")
    model = calibrate(review, folder.name, progress)
    model.save(folder)
    assert model.card.recalibration
    # The stays of this filter are no longer unseen, while others still are.
    split = "all" if review.where and review.split == "unseen" else review.split
    table = recalibration_table(model.card.recalibration)._asdict()
    return {"model": folder.name, "split": split, "table": table}
