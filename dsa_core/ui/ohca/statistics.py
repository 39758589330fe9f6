"""The models page: the paper's figures and tables for a stored model, one tab at a time."""

from dataclasses import asdict

from dsa_core.ohca import cautions, report
from dsa_core.ohca.card import Card, Evaluation
from dsa_core.ohca.schema import OUTCOMES, Outcome
from dsa_core.ohca.store import MODELS
from dsa_core.support.errors import InputError
from dsa_core.ui.live import Message
from dsa_core.ui.ohca import charts
from dsa_core.ui.ohca.stored import remembered, statistics_of

VIEW = "arrest_models"
_TABS = {
    "performance": "Performance",
    "comparisons": "Other models",
    "patients": "Patients",
    "card": "Model card",
}
_NO_COMPARISONS = "This model was trained without --compare, so it stands here alone."


def answer(request: Message | None) -> Message:
    # The paper shows its ROC and PR curves at minute 2.
    state: Message = {"tab": "performance", "outcome": "survival", "minute": 2}
    state |= remembered(VIEW, request)
    reply: Message = {
        "state": state,
        "models": list(MODELS.known()),
        "tabs": list(_TABS.items()),
        "outcomes": list(OUTCOMES.items()),
        "charts": [],
        "tables": [],
    }
    try:
        card, evaluation = statistics_of(state["model"])
    except InputError as error:
        return reply | {"headline": str(error)}
    drawn, tables = _tab(state, card, evaluation)
    return reply | {
        "headline": report.headline(card),
        "source": cautions.SIMULATED if card.simulated else "",
        "hint": _NO_COMPARISONS * (state["tab"] == "comparisons" and not evaluation.comparisons),
        "charts": drawn,
        "tables": [asdict(table) for table in tables if table.rows],
    }


def _tab(
    state: Message, card: Card, evaluation: Evaluation
) -> tuple[list[Message], list[report.TextTable]]:
    outcome: Outcome = state["outcome"]
    scores, minute = evaluation.model[outcome], state["minute"]
    match state["tab"]:
        case "performance":
            return [
                charts.area_by_minute(card, scores, outcome, "auroc", minute),
                charts.area_by_minute(card, scores, outcome, "auprc", minute),
                charts.mean_prediction(card, {"Mean prediction": scores}, outcome, minute),
                charts.roc_curve(scores, minute),
                charts.precision_recall_curve(scores, minute),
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
