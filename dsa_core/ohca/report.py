"""A model's card and scores as tables of text, for the terminal and the page alike."""

from dsa_core.ohca.card import Card, Evaluation, Interval, Scores
from dsa_core.ohca.schema import OUTCOMES, PREDICTORS, SHORT_OUTCOMES, Outcome
from dsa_core.ohca.settings import GRID
from dsa_core.reporting.text_table import TextTable
from dsa_core.support.numerals import DASH


def titled(title: str, header: list[str], rows: list[list[str]], note: str = "") -> TextTable:
    return TextTable.plain(header, rows, [note] if note else [], title)


def interval(area: Interval | None) -> str:
    return f"{area.value:.3f} ({area.low:.3f}–{area.high:.3f})" if area else DASH


def headline(card: Card) -> str:
    source = "simulated patients" if card.simulated else f"patients of {card.registry}"
    return (
        f"{card.settings.label}, {len(card.encoding.predictors)} predictors. Trained on "
        f"{card.training.in_cpr[0]:,} {source} ({card.training.label}), tested on "
        f"{card.test.in_cpr[0]:,} ({card.test.label})."
    )


def flow(card: Card) -> TextTable:
    rows = [[step.label, f"{step.patients:,}".replace("-", "−")] for step in card.flow]
    for row in rows[1:-1]:
        row[0] = f"Excluded: {row[0][0].lower()}{row[0][1:]}"
    for use, cohort in {"Training": card.training, "Test": card.test}.items():
        rows.append([f"{use} ({cohort.label})", f"{cohort.in_cpr[0]:,}"])
    return titled("Flow of patients", ["Step", "Patients"], rows)


def scores_by_minute(card: Card, evaluation: Evaluation, outcome: Outcome) -> TextTable:
    rows = [
        [
            str(score.minute),
            f"{card.test.positives[outcome][score.minute]:,} of {card.test.in_cpr[score.minute]:,}",
            interval(score.auroc),
            interval(score.auprc),
            "" if card.training.reliable(outcome)[score.minute] else "unreliable",
        ]
        for score in evaluation.model[outcome].minutes
        if score.minute % 10 == 0
    ]
    return titled(
        f"{OUTCOMES[outcome]}, on the {'simulated ' if card.simulated else ''}test patients",
        ["Minute", "Positive", "AUROC (95% CI)", "AUPRC (95% CI)", ""],
        rows,
        "A dash: the test patients at that minute all have one outcome."
        if any(DASH in row for row in rows)
        else "",
    )


def contenders(card: Card, evaluation: Evaluation, outcome: Outcome) -> dict[str, Scores]:
    """The model itself, and then those that it was compared with."""
    others = {name: scores[outcome] for name, scores in evaluation.comparisons.items()}
    return {card.settings.label: evaluation.model[outcome], **others}


def comparison(card: Card, evaluation: Evaluation, outcome: Outcome) -> TextTable:
    minutes, rows = (0, 15, 30), []
    for name, scores in contenders(card, evaluation, outcome).items():
        found = (scores.at(minute) for minute in minutes)
        rows.append([name, *(interval(score.auroc if score else None) for score in found)])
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
        "The simulator was tuned to these figures of Kim et al. 2021, so agreement says nothing "
        "about real patients. Counts by minute are derived from the authors’ released models, "
        "and scaled to their 39,602 training patients.",
    )


def predictors(card: Card) -> TextTable:
    """Only those that the model does not take as they are recorded."""
    rows = []
    for field in PREDICTORS:
        if field not in card.settings.predictors:
            rows.append([field.label, "left out: recorded after the fact"])
        elif field.name not in card.encoding.predictors:
            rows.append([field.label, "not in the registry"])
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
    def figure(value: float | None, level: bool) -> str:
        return "" if level else DASH if value is None else f"{value:.3f}"

    rows = [
        [
            f"\u2003{row.label}" if row.level else row.label,
            row.training,
            row.test,
            "<0.001" if row.p is not None and row.p < 0.001 else figure(row.p, row.level),
            figure(row.smd, row.level),
        ]
        for row in evaluation.baseline
    ]
    return titled(
        f"Baseline characteristics{' of the simulated patients' if card.simulated else ''}",
        [
            "Characteristic",
            f"Training ({card.training.label})",
            f"Test ({card.test.label})",
            "P",
            "SMD",
        ],
        rows,
        "Mean (SD) with Welch’s t test, or patients (%) with the χ² test. SMD is the standardised "
        "mean difference. A dash: every patient has the same value.",
    )
