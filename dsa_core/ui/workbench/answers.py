"""Answer the policy page's requests."""

from dsa_core.alarms.counts import WARD_METRICS, Unit
from dsa_core.reporting.metrics import ward_basis_in_words
from dsa_core.support.errors import InputError
from dsa_core.ui.icu.messages import Tile
from dsa_core.ui.icu.panel import tiles
from dsa_core.ui.icu.typed import unit_of
from dsa_core.ui.icu.visit import Visit
from dsa_core.ui.workbench.files import download, upload
from dsa_core.ui.workbench.messages import Answer, Request
from dsa_core.ui.workbench.tabs import TABS, Tabs


def answer(visit: Visit, request: Request) -> Answer:
    review, state, windows = visit.review, visit.state, visit.review.forecast.windows
    if state.tab not in TABS:
        state.tab = TABS[0]
    if state.pinned and state.pinned.get("model_identity") != review.model.identity:
        state.pinned = None
    reply: Answer = {"unitProblem": "", "workload": [], "tab": state.tab, "content": None}
    try:
        unit = unit_of(state.beds, state.occupancy)
    except InputError as error:
        reply["unitProblem"] = str(error)
    else:
        reply["workload"] = _workload(visit, unit)
        reply["content"] = Tabs(visit, unit).answer(request.drawnSearch)
    if visit.fresh:
        reply["basis"] = ward_basis_in_words(windows.scored_days, windows.bed_days)
    if request.download:
        reply["download"] = download(review, visit.policy, request.download)
    if request.upload:
        reply["upload"] = upload(review, request.upload)
    if not visit.dragging:
        reply["query"] = visit.query(tab=state.tab)
    return reply


def _workload(visit: Visit, unit: Unit) -> list[Tile]:
    values = visit.review.forecast.counts(visit.policy, visit.raised).summary(unit)
    if not visit.review.cohort.labelled:
        values |= dict.fromkeys(WARD_METRICS[1:])
    return [tile for tile in tiles(visit.review, values) if tile["name"] in WARD_METRICS]
