"""An audit and an adaptation as tables of text, for the terminal and the page alike."""

from dsa_core.ohca import report
from dsa_core.ohca.audit import FOLDS, Adapted, Audit, Minute, Performance
from dsa_core.ohca.card import RELIABLE_FROM, Interval
from dsa_core.ohca.metrics import FEWEST_OUTCOMES
from dsa_core.ohca.schema import OUTCOMES, Outcome
from dsa_core.reporting.text_table import Cell, TextTable
from dsa_core.support.numerals import DASH

SIMULATED = "These patients are simulated: the results say nothing about real ones."
_SHOWN_MINUTES = (0, 5, 10, 15, 20, 25, 30, 45, 60)
_FEW = (
    "Ratio: predicted ÷ observed. Slope: of the calibration line. Both are 1 at best. "
    f"Ranges are 95% intervals. Unreliable: fewer than {RELIABLE_FROM} had the outcome. A dash: "
    f"too few had it to say. AUROC and slope need {FEWEST_OUTCOMES} with it, and as many without."
)


def remarks(audit: Audit) -> list[str]:
    """What to read before the tables."""
    return [*([SIMULATED] if audit.simulated else []), *audit.remarks]


def tables(audit: Audit) -> list[TextTable]:
    by_minute = (scores(audit.minutes, outcome) for outcome in OUTCOMES)
    found = [*by_minute, rules(audit), utstein(audit), report.steps(audit.flow)]
    return [table for table in found if table.rows]


def scores(minutes: list[Minute], outcome: Outcome) -> TextTable:
    rows = [
        [
            (str(row.minute), ""),
            (f"{found.positives:,} of {row.patients:,}", "" if found.reliable else "unreliable"),
            _cell(found.observed, ".1%"),
            (f"{found.predicted:.1%}", ""),
            _cell(found.predicted_over_observed),
            _cell(found.calibration_slope),
            _cell(found.auroc),
        ]
        for row, found in _shown(minutes, outcome)
    ]
    header = ["Minute", "Outcome", "Observed", "Predicted", "Ratio", "Slope", "AUROC"]
    return TextTable(header, rows, [_FEW], f"{OUTCOMES[outcome]}, among those still in CPR")


def rules(audit: Audit) -> TextTable:
    rows = [
        [
            (rule.name, ""),
            (f"{rule.met:,}", ""),
            (f"{rule.survivors:,}", ""),
            _cell(rule.survival, ".1%"),
            *(
                (f"{n:,}", "")
                for n in (rule.good_outcomes, rule.cannot_be_judged, rule.does_not_apply)
            ),
        ]
        for rule in audit.rules
    ]
    header = ["Rule", "Met", "Survived", "Survival", "Good outcome", "Not judged", "Exempt"]
    note = (
        "Among the included patients. Not judged: the registry lacks an entry that the rule needs. "
        "Exempt: children from the stopping rules, and poisonings from ARREST. "
        "A dash: nobody met the rule."
    )
    return TextTable(header, rows, [note], "Published stopping rules and ECPR criteria")


def utstein(audit: Audit) -> TextTable:
    rows = [
        [
            ("\u2003" * box.depth + box.label, ""),
            (f"{box.patients:,}", ""),
            (f"{box.survivors:,}", f"{box.survivors / box.patients:.1%}"),
            (f"{box.good_outcomes:,}", ""),
        ]
        for box in audit.utstein
    ]
    note = (
        "Witnessed, not by the crew, with a shockable first rhythm is Utstein’s comparator group. "
        "Its survival here is lower than an Utstein report’s, which also counts those whose "
        "circulation returned before arrival."
    )
    header = ["Patients", "Count", "Survived", "Good outcome"]
    return TextTable(header, rows, [note], "Utstein-style flow")


def adaptation_tables(adapted: Adapted) -> list[TextTable]:
    found = []
    for outcome, title in OUTCOMES.items():
        pairs = zip(
            *(_shown(m, outcome) for m in (adapted.before, adapted.cross_fitted)), strict=True
        )
        rows = [
            [
                (str(row.minute), ""),
                (f"{old.positives:,} of {row.patients:,}", "" if old.reliable else "unreliable"),
                *(_cell(each.predicted_over_observed) for each in (old, new)),
                *((f"{each.brier:.4f}", "") for each in (old, new)),
            ]
            for (row, old), (_, new) in pairs
        ]
        header = ["Minute", "Outcome", "Ratio before", "Ratio after", "Brier before", "Brier after"]
        note = (
            "Ratio: predicted ÷ observed, 1 at best. A lower Brier score is better. After: "
            f"cross-fitted in {FOLDS} folds, so each patient is scored by a calibration that did "
            "not see them. A dash: nobody had the outcome."
        )
        found.append(TextTable(header, rows, [note], f"{title}, before and after calibration"))
    return [table for table in found if table.rows]


def _shown(minutes: list[Minute], outcome: Outcome) -> list[tuple[Minute, Performance]]:
    rows = (row for row in minutes if row.minute in _SHOWN_MINUTES)
    return [(row, found) for row in rows if (found := getattr(row, outcome))]


def _cell(found: Interval | None, form: str = ".2f") -> Cell:
    if not found:
        return DASH, ""
    low = f"{found.low:{form}}".rstrip("%")
    return f"{found.value:{form}}", f"{low}{' to ' if found.low < 0 else '–'}{found.high:{form}}"
