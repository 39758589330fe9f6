"""The dossier: one self-contained file for a committee. It holds totals, and names no patient."""

from datetime import date

from dsa_core import __version__
from dsa_core.alarms.bootstrap import RESAMPLES
from dsa_core.reporting import evidence
from dsa_core.reporting.html import render
from dsa_core.reporting.metrics import (
    policy_in_words,
    unit_in_words,
    ward_basis_in_words,
)
from dsa_core.support.progress import Progress, silent
from dsa_core.validation.population import cohort_table, flow
from dsa_core.validation.results import Validation
from dsa_core.validation.sections import SECTIONS
from dsa_core.validation.tripod import checklist
from dsa_core.workbench import tables
from dsa_core.workbench.decision_record import basis_of


def dossier(validation: Validation, intended_use: str = "", progress: Progress = silent) -> str:
    """HTML that prints well, with all of a validation, its stays, its policy and its limits.

    Args:
        validation: From `validate`.
        intended_use: Who will act on the alarms, for which patients, and how.
        progress: Told how far it has come.
    """
    review, policy, unit = validation.review, validation.policy, validation.unit
    windows, origin, sections = review.forecast.windows, policy.origin, []
    for number, section in enumerate(SECTIONS.values()):
        progress("Writing the dossier", number / len(SECTIONS))
        sections.append(section(validation))
    return render(
        "validation/dossier.html",
        today=date.today().isoformat(),
        version=__version__,
        review=review,
        validation=validation,
        intended_use=intended_use.strip(),
        flow=flow(review),
        cohort=cohort_table(validation),
        policy=policy_in_words(policy),
        origin=[
            evidence.verdict(origin, unit) if origin else "",
            basis_of(review, policy),
            evidence.result_on_test(origin) if origin else "",
            review.tuning_note(policy),
        ],
        workload=tables.metrics_table({f"For {unit_in_words(unit)}": validation.figures}),
        sections=sections,
        resamples=RESAMPLES,
        limitations=[ward_basis_in_words(windows.scored_days, windows.bed_days), *review.caveats],
        checklist=checklist(validation, intended_use),
    )
