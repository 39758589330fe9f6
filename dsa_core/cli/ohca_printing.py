"""What the `dsa ohca` commands print."""

from typing import TYPE_CHECKING

import pandas as pd
from typer import echo

from dsa_core.cli.terminal import print_json, print_section, print_table
from dsa_core.ohca import basis, cautions, report
from dsa_core.ohca.card import Card, Evaluation
from dsa_core.ohca.evidence import Evidence
from dsa_core.ohca.findings import CLOCK, Assessment
from dsa_core.ohca.schema import MINUTES, OUTCOMES, Outcome
from dsa_core.ohca.wording import frequency, frequency_range, peers_sentence
from dsa_core.support.numerals import DASH

if TYPE_CHECKING:
    from dsa_core.ohca.audit import Adapted, Audit

_LISTED_PATIENTS = 50


def print_model(
    card: Card,
    evaluation: Evaluation,
    evidence: Evidence | None,
    as_json: bool,
    baseline: bool = False,
) -> None:
    if as_json:
        parts = {"evaluation": evaluation.model_dump(mode="json")}
        if evidence:
            parts["evidence"] = evidence.model_dump(mode="json", exclude={"weights"})
        print_json(card.model_dump(mode="json") | parts)
        return
    tables = [report.agreement(evidence) if evidence else report.flow(card)]
    tables += [report.scores_by_minute(card, evaluation, outcome) for outcome in OUTCOMES]
    if evaluation.comparisons:
        tables += [report.comparison(card, evaluation, outcome) for outcome in OUTCOMES]
    tables += [
        report.truth_errors(card, evaluation),
        report.predictors(card),
        report.grid_search(card),
        report.calibration(card),
    ]
    if baseline:
        tables.append(report.baseline(card, evaluation))
    echo(basis.of_model(card))
    echo(f"{report.headline(card)}\nTraining took {card.training_seconds:g} s, search aside.")
    for table in tables:
        if table.rows:
            print_section(table.title, table)


def print_audit(found: "Audit", as_json: bool) -> None:
    from dsa_core.ohca import audit_report

    if as_json:
        print_json(found.model_dump(mode="json"))
        return
    for line in audit_report.remarks(found):
        echo(line)
    for table in audit_report.tables(found):
        print_section(table.title, table)


def print_adaptation(found: "Adapted", as_json: bool) -> None:
    from dsa_core.ohca import audit_report

    if as_json:
        print_json(found.model_dump(mode="json"))
        return
    if found.adaptation.simulated:
        echo(audit_report.SIMULATED)
    for table in audit_report.adaptation_tables(found):
        print_section(table.title, table)


def print_assessment(found: Assessment) -> None:
    for line in (*found.excluded, *found.contradictions, *found.cautions):
        echo(f"! {line}")

    def cell(outcome: Outcome, minute: int) -> str:
        chance, low, high = (curve[minute] for curve in found.curves(outcome))
        flag = "" if found.reliable[outcome][minute] else ", unreliable"
        return f"{frequency(chance)} ({frequency_range(low, high)}){flag}"

    if not found.excluded:
        echo(f"The chance if still in CPR at this minute ({CLOCK}), with its 95% band")
        minutes = sorted({0, 5, 10, 15, 20, 25, 30, 45, 60, found.minute})
        rows = [[str(minute), *(cell(o, minute) for o in OUTCOMES)] for minute in minutes]
        print_table(rows, ["Minute", *OUTCOMES.values()])
        echo(f"\nAt minute {found.minute}")
        for outcome, rests_on in found.basis.items():
            echo(f"{OUTCOMES[outcome]}. {rests_on.text} {rests_on.detail}".strip())
    if found.similar:
        echo(peers_sentence(found.similar, found.minute))
    if found.drivers:
        echo(f"\nThe odds at minute {found.minute}, against leaving the entry blank")
        rows = [[d.entry, *(f"×{r:.2f}" for r in d.odds_ratio.values())] for d in found.drivers]
        print_table(rows, ["Entry", "Survival", "Good outcome"])
    echo("\nPublished stopping rules and ECPR criteria, for reference")
    print_table([[rule.rule, rule.status] for rule in found.rules])
    echo("\n" + "\n".join(found.notes))


def print_cases(card: Card, table: pd.DataFrame, minute: int, as_json: bool, listed: bool) -> None:
    """`table` is from `assess_table`, behind the columns that identify each patient."""
    labels = list(table.columns[: table.columns.get_loc("remarks")])
    notes = cautions.about_model(card)
    if as_json:
        patients = table[[*labels, "remarks"]].to_dict("records") if listed else []
        for outcome in OUTCOMES:
            curves = table[[f"{outcome}_{minute}" for minute in MINUTES]].to_numpy()
            for patient, curve in zip(patients, curves, strict=False):
                patient[outcome] = None if pd.isna(curve[0]) else curve.tolist()
        reliable = {outcome: card.training.reliable(outcome) for outcome in OUTCOMES}
        about = {
            "clock": CLOCK,
            "simulated": card.rests_on_simulation,
            "reliable": reliable,
            "notes": notes,
        }
        print_json({**about, "patients": patients})
        return
    if listed:
        shown = table.head(_LISTED_PATIENTS)
        columns = [shown[label].astype(str) for label in labels]
        header = list(labels)
        for outcome, name in OUTCOMES.items():
            chances = shown[f"{outcome}_{minute}"].map(frequency, na_action="ignore")
            columns.append(chances.astype(object).fillna(DASH))
            header.append(
                name + ("" if card.training.reliable(outcome)[minute] else " (unreliable)")
            )
        echo(f"The chance if still in CPR at minute {minute} ({CLOCK})")
        print_table(zip(*columns, shown["remarks"], strict=True), [*header, "Remarks"])
        if len(shown) < len(table):
            echo(f"The first {len(shown)} of {len(table):,}. Pass --out FILE for all of them.")
    echo("\n".join(notes))
