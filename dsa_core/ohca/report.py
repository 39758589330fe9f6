"""A model's card and scores as tables of text, for the terminal and the page alike."""

from collections.abc import Sequence

from dsa_core.ohca import basis
from dsa_core.ohca.card import RELIABLE_FROM, Card, Evaluation, Interval, Scores
from dsa_core.ohca.evidence import CLOSE, MANY_SURVIVORS, Agreement, Evidence
from dsa_core.ohca.groups import LAST_MINUTE
from dsa_core.ohca.metrics import FEWEST_OUTCOMES
from dsa_core.ohca.registry import Step
from dsa_core.ohca.schema import OUTCOMES, PREDICTORS, SHORT_OUTCOMES, Outcome, in_sentence
from dsa_core.ohca.settings import GRID
from dsa_core.reporting.text_table import TextTable
from dsa_core.support.numerals import DASH


def titled(title: str, header: list[str], rows: list[list[str]], note: str = "") -> TextTable:
    return TextTable.plain(header, rows, [note] if note else [], title)


def area_text(card: Card, outcome: Outcome, minute: int, area: Interval | None) -> str:
    """An area with its interval, and a warning if few patients stand behind it."""
    if not area or card.test.positives[outcome][minute] < FEWEST_OUTCOMES:
        return DASH
    text = f"{area.value:.3f} ({area.low:.3f}–{area.high:.3f})"
    return text if card.reliably_scored(outcome)[minute] else f"{text}, unreliable"


def positives_text(card: Card, outcome: Outcome, minute: int) -> str:
    counts = f"{card.test.positives[outcome][minute]:,} of {card.test.in_cpr[minute]:,}"
    return f"about {counts}" if card.counts == "rounded" else counts


def headline(card: Card) -> str:
    kind = f"{card.settings.label}, {len(card.encoding.predictors)} predictors."
    if card.fitted_to:
        said = (
            f"{kind} Fitted to {card.fitted_to:,} groups of {card.training.in_cpr[0]:,} real "
            f"patients. Scores by patient are on {card.test.in_cpr[0]:,} simulated ones."
        )
    else:
        source = "simulated patients" if card.simulated else f"patients of {card.registry}"
        said = (
            f"{kind} Trained on {card.training.in_cpr[0]:,} {source} ({card.training.label}), "
            f"tested on {card.test.in_cpr[0]:,} ({card.test.label})."
        )
    if card.counts == "rounded":
        said += " Counts are rounded to tens, and details stay with whoever trained it."
    return f"{said} These scores are from before its calibration." if card.adaptation else said


def steps(flow: Sequence[Step], more: Sequence[list[str]] = ()) -> TextTable:
    rows = [
        [step.label, f"{step.patients:,}"]
        if step.label in ("Records", "Included", "Scored")
        else [f"Excluded: {in_sentence(step.label)}", f"{step.patients:,}".replace("-", "−")]
        for step in flow
    ]
    return titled("Flow of patients", ["Step", "Patients"], [*rows, *more] if rows else [])


def flow(card: Card) -> TextTable:
    uses = {"Training": card.training, "Test": card.test}.items()
    return steps(card.flow, [[f"{use} ({c.label})", f"{c.in_cpr[0]:,}"] for use, c in uses])


def agreement(evidence: Evidence) -> TextTable:
    rates = {"Fitted to them": evidence.predicted, "Held out from the fit": evidence.held_out}
    rows = [
        [
            name,
            f"{found.groups:,}",
            f"{found.share_close:.1%}",
            f"{found.worst_factor:.2f}×" if found.worst_factor else DASH,
        ]
        for name, each in rates.items()
        if (found := Agreement.of(evidence.groups, each))
    ]
    return titled(
        "Predicted against real survival, group by group",
        ["Groups", "Count", f"Within {CLOSE}×", f"Worst with {MANY_SURVIVORS} survivors"],
        rows,
        "Held out: the population was fitted again without that kind of group, at any minute. The "
        "groups share their patients, so this is no test on new ones. The counts are derived from "
        "the models of Kim et al. 2021, on the Korean out-of-hospital cardiac arrest registry.",
    )


def groups_at(evidence: Evidence, minute: int) -> TextTable:
    at = min(minute, LAST_MINUTE)
    rows = [
        [
            "Patients " + ", ".join(group.traits()) if group.traits() else "All patients",
            f"{'' if group.exact else 'about '}{group.survivors:,} of {group.patients:,}",
            *(DASH if rate is None else f"{rate:.1%}" for rate in (group.rate, *rates)),
        ]
        for group, rates in zip(
            evidence.groups, zip(evidence.predicted, evidence.held_out, strict=True), strict=True
        )
        if group.minute == at
    ]
    header = ["Group", "Survived", "Real", "Predicted", "Held out"]
    return titled(
        f"Real groups at minute {at}", header, rows, "The group of all patients is never held out."
    )


def scores_by_minute(card: Card, evaluation: Evaluation, outcome: Outcome) -> TextTable:
    rows = [
        [
            str(score.minute),
            positives_text(card, outcome, score.minute),
            *(area_text(card, outcome, score.minute, a) for a in (score.auroc, score.auprc)),
        ]
        for score in evaluation.model[outcome].minutes
        if score.minute % 10 == 0
    ]
    whom = "simulated test patients" if card.tested_on_simulation else "test patients"
    return titled(
        f"{OUTCOMES[outcome]}, on the {whom}",
        ["Minute", "Positive", "AUROC (95% CI)", "AUPRC (95% CI)"],
        rows,
        f"Unreliable: fewer than {RELIABLE_FROM} training or test patients had the outcome. "
        f"A dash: fewer than {FEWEST_OUTCOMES} test patients had it, or did not.",
    )


def contenders(card: Card, evaluation: Evaluation, outcome: Outcome) -> dict[str, Scores]:
    """The model itself, and then those that it was compared with."""
    others = {name: scores[outcome] for name, scores in evaluation.comparisons.items()}
    own = "Fitted to the counts" if card.fitted_to else card.settings.label
    return {own: evaluation.model[outcome], **others}


def comparison(card: Card, evaluation: Evaluation, outcome: Outcome) -> TextTable:
    minutes, rows = (0, 15, 30), []
    for name, scores in contenders(card, evaluation, outcome).items():
        areas = {score.minute: score.auroc for score in scores.minutes}
        rows.append([name, *(area_text(card, outcome, m, areas.get(m)) for m in minutes)])
    header = ["Model", *(f"Minute {minute}" for minute in minutes)]
    return titled(f"AUROC (95% CI), {OUTCOMES[outcome].lower()}", header, rows)


def truth_errors(card: Card, evaluation: Evaluation) -> TextTable:
    rows = [
        [
            SHORT_OUTCOMES[outcome],
            name,
            f"{100 * error.mean_absolute:.3f}",
            f"{100 * error.root_mean_square:.3f}",
            f"{error.band_coverage:.0%}",
        ]
        for outcome in OUTCOMES
        for name, scores in contenders(card, evaluation, outcome).items()
        if (error := scores.truth_error)
    ]
    return titled(
        "Error against the simulator’s true probabilities",
        ["Outcome", "Model", "Mean error", "RMS error", "Truth in band"],
        rows,
        "Absolute error in percentage points, over each test patient’s every minute in CPR.",
    )


def calibration(card: Card) -> TextTable:
    def number(value: float | None, published: float) -> str:
        digits = 3 if published < 1 else 2 if published < 10 else 1 if published < 100 else 0
        return DASH if value is None else f"{value:,.{digits}f}"

    rows = [
        [
            row.label,
            *(number(value, row.published) for value in (row.published, row.simulated)),
            f"{'within' if row.close else 'outside'} ±{number(row.tolerance, row.published)}",
        ]
        for row in card.simulator_calibration_not_validation
    ]
    return titled(
        "Calibration of the simulator, not validation of the model",
        ["Figure", "Published", "Simulated", ""],
        rows,
        "The simulator was fitted to the counts of Kim et al. 2021, so agreement validates "
        "nothing. It was not fitted to their AUROCs, which are those of the authors’ own models. "
        "Counts by minute are scaled to their 39,602 training patients.",
    )


def predictors(card: Card) -> TextTable:
    """The predictors that the model leaves out, or whose effect is assumed."""
    rows = []
    for field in PREDICTORS:
        if field not in card.settings.predictors:
            rows.append([field.label, "left out: recorded after the fact"])
        elif field.name not in card.encoding.predictors:
            rows.append([field.label, "not in the registry"])
        elif field.name in basis.assumed_predictors(card):
            rows.append([field.label, "not in the real counts: its effect is assumed"])
    if not card.settings.all_predictors:
        rows.append(["A history recorded as unknown", "counts as not entered"])
    return titled("What the model does not learn from", ["Predictor", "Why"], rows)


def grid_search(card: Card) -> TextTable:
    rows = [
        [
            SHORT_OUTCOMES[outcome],
            name,
            str(getattr(found.shape, name)),
            f"{min(areas):.3f}–{max(areas):.3f}"
            if (areas := found.aurocs.get(name))
            else "not searched",
        ]
        for outcome, found in card.search.items()
        for name in GRID
    ]
    years = next((found.validation for found in card.search.values() if found.validation), None)
    note = (
        f"One parameter at a time, at minutes 0 and 20, on the validation patients ({years})."
        if years
        else ""
    )
    return titled(
        "Grid search", ["Outcome", "Parameter", "Chosen", "AUROC over the grid"], rows, note
    )


def baseline(card: Card, evaluation: Evaluation) -> TextTable:
    def number(value: float | None, level: bool) -> str:
        return "" if level else DASH if value is None else f"{value:.3f}"

    rows = [
        [
            f"\u2003{row.label}" if row.level else row.label,
            row.training,
            row.test,
            "<0.001" if row.p is not None and row.p < 0.001 else number(row.p, row.level),
            number(row.smd, row.level),
        ]
        for row in evaluation.baseline
    ]
    whom = "simulated patients" if card.tested_on_simulation else "patients"
    return titled(
        f"Baseline characteristics of the {whom}",
        [
            "Characteristic",
            "Earlier years" if card.fitted_to else f"Training ({card.training.label})",
            f"Test ({card.test.label})",
            "P",
            "SMD",
        ],
        rows,
        "Mean (SD) with Welch’s t test, or patients (%) with the χ² test. SMD is the standardised "
        "mean difference. A dash: every patient has the same value.",
    )
