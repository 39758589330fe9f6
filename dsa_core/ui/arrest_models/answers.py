"""The models page: the paper's figures and tables for a stored model, one tab at a time."""

from dsa_core.ohca import basis, report
from dsa_core.ohca.card import Card, Evaluation
from dsa_core.ohca.evidence import Evidence
from dsa_core.ohca.schema import OUTCOMES
from dsa_core.ohca.store import DEFAULT_MODEL, MODELS
from dsa_core.reporting.text_table import TextTable
from dsa_core.support.errors import InputError
from dsa_core.ui.arrest.stored import statistics_of
from dsa_core.ui.arrest_models import charts
from dsa_core.ui.arrest_models.messages import Answer, Chart, Request

_TABS = {
    "groups": "Real groups",
    "performance": "Performance",
    "comparisons": "Other models",
    "patients": "Patients",
    "card": "Model card",
}
_NO_COMPARISONS = "This model was trained without the other models, so it stands here alone."


def answer(request: Request) -> Answer:
    reply: Answer = {
        "models": list(MODELS.known()),
        "model": request.model or DEFAULT_MODEL,
        "tabs": [],
        "outcomes": [],
        "tab": "",
        "charts": [],
        "tables": [],
    }
    try:
        card, evaluation, evidence = statistics_of(reply["model"])
    except InputError as error:
        reply["headline"] = str(error)
        return reply
    tabs = [tab for tab in _TABS if evidence or tab != "groups"]
    reply["tabs"] = [(tab, _TABS[tab]) for tab in tabs]
    reply["tab"] = request.tab if request.tab and request.tab in tabs else tabs[0]
    if evidence and reply["tab"] == "groups":
        reply["charts"], tables = _groups(evidence, request.minute)
    else:
        reply["outcomes"] = list(OUTCOMES.items())
        reply["charts"], tables = _tab(reply["tab"], request, card, evaluation)
    reply["tables"] = [
        {"title": t.title, "header": t.header, "rows": t.lines(" "), "note": " ".join(t.remarks())}
        for t in tables
        if t.rows
    ]
    reply["headline"] = report.headline(card)
    reply["source"] = basis.of_model(card)
    if reply["tab"] == "comparisons" and not evaluation.comparisons:
        reply["hint"] = _NO_COMPARISONS
    return reply


def _groups(evidence: Evidence, minute: int) -> tuple[list[Chart], list[TextTable]]:
    rates = {
        "The model against real groups": evidence.predicted,
        "Groups held out from the fit": evidence.held_out,
    }
    drawn = [
        charts.against_real(title, evidence.groups, each, minute)
        for title, each in rates.items()
        if any(each)
    ]
    return drawn, [report.groups_at(evidence, minute), report.agreement(evidence)]


def _tab(
    tab: str, request: Request, card: Card, evaluation: Evaluation
) -> tuple[list[Chart], list[TextTable]]:
    outcome, minute = request.outcome, request.minute
    scores = evaluation.model[outcome]
    match tab:
        case "performance":
            return [
                charts.area_by_minute(card, scores, outcome, "auroc", minute),
                charts.area_by_minute(card, scores, outcome, "auprc", minute),
                charts.mean_prediction(card, {"Mean prediction": scores}, outcome, minute),
                charts.roc_curve(card, scores, outcome, minute),
                charts.precision_recall_curve(card, scores, outcome, minute),
                charts.cohort(card, outcome, minute),
            ], []
        case "comparisons":
            models = report.contenders(card, evaluation, outcome)
            tables = [
                report.comparison(card, evaluation, outcome),
                report.truth_errors(card, evaluation),
            ]
            return [
                charts.auroc_of_each(card, models, outcome),
                charts.mean_prediction(card, models, outcome),
                charts.example_patient(card, models, evaluation.true_example.get(outcome), outcome),
            ], tables
        case "patients":
            return [], [report.baseline(card, evaluation), report.flow(card)]
    return [], [report.calibration(card), report.predictors(card), report.grid_search(card)]
