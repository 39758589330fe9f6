"""What the dossier covers of TRIPOD+AI (Collins et al., BMJ 2024;385:e078378)."""

from dsa_core.reporting.text_table import TextTable
from dsa_core.validation.results import Validation


def checklist(validation: Validation, intended_use: str) -> TextTable:
    """By item for a model's evaluation: where it is covered, and what is left to the user."""
    review = validation.review
    card, dated = review.model.card, validation.dates.admitted is not None
    sites = len(set(review.cohort.stays["site"])) > 1

    def given(condition: object, where: str, wanted: str, rest: str = "") -> tuple[str, str]:
        return (where, rest) if condition else ("", wanted)

    items = [
        ("1", "Title", "The heading", "The target population"),
        ("2", "Abstract", "Findings", "Background and setting"),
        ("3a, 3c", "Context, known inequalities", "", "All"),
        ("3b", "Intended use", *given(intended_use.strip(), "Intended use", "All")),
        ("4", "Objectives", "", "All"),
        ("5a", "Sources of data", "What was validated", "Why these, and whom they represent"),
        ("5b", "Dates", *given(dated, "What was validated", "All: the data has no true dates")),
        ("6a, 6c", "Setting, treatments", "", "All"),
        ("6b", "Eligibility", "Patient flow", "How the export was drawn"),
        ("7", "Data preparation", "What was validated", "Checks before the import"),
        ("8a", "Outcome and horizon", "What was validated", "Why this outcome"),
        ("8b, 8c, 9c", "Assessors, blinding", "", "All"),
        (
            "9b",
            "Predictors",
            *given(review.shifts, "Inputs against training", "All", "How they were measured"),
        ),
        ("10", "Sample size", "Patient flow", "Why it suffices"),
        ("11", "Missing data", *given(review.shifts, "Methods; Inputs against training", "All")),
        (
            "12d, 23b",
            "Differences between sites",
            *given(sites, "Groups", "Only if there are several"),
        ),
        ("12e", "Measures", "Methods", ""),
        ("12f, 24", "Updating", *given(card.recalibration, "Calibration", "Only if it is updated")),
        ("12g", "How predictions were made", "What was validated; Methods", ""),
        ("13", "Class imbalance", "Methods", "What was done in training"),
        ("14", "Fairness", "Groups", "What follows from it"),
        (
            "16, 20c",
            "Against the training data",
            *given(review.shifts, "Inputs against training", "All", "Setting and eligibility"),
        ),
        ("17 to 19", "Ethics, funding, protocol, sharing, patient involvement", "", "All"),
        ("20a, 21", "Flow and numbers", "Patient flow", ""),
        ("20b", "Characteristics", "Cohort", "Treatments"),
        ("23a", "Performance with intervals", "Ranking to Over time", ""),
        ("25", "Interpretation", "Findings", "In the light of other studies"),
        ("26", "Limitations", "Limits of this evidence", "Those of the local data"),
        ("27c", "Next steps", "", "All"),
    ]
    note = (
        "Items 9a, 12a to 12c, 15, 22, 27a and 27b concern a model's development, and are left out."
    )
    return TextTable.plain(["Item", "Topic", "Covered under", "Left to you"], items, [note])
