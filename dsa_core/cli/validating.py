"""`dsa validate` and `dsa calibrate`: whether a model works on a cohort, and fitting it to one."""

from pathlib import Path
from typing import Annotated, Literal

import typer

from dsa_core.cli.events import OtherTask, RuleText, open_cohort
from dsa_core.cli.options import CohortName, Destination, Device, ModelName
from dsa_core.cli.policy_options import (
    AgainstModel,
    AgainstRule,
    Beds,
    By,
    Concave,
    Force,
    Gamma,
    HMax,
    Hold,
    Occupancy,
    PolicyFile,
    PolicyOptions,
    Silence,
    Split,
    Threshold,
    Where,
    against_of,
    open_review,
    unit_of,
)
from dsa_core.cli.terminal import (
    AsJson,
    Overwrite,
    note,
    print_json,
    print_section,
    print_text_table,
    progress_bar,
)


def validate(
    model: ModelName,
    cohort: CohortName,
    out: Annotated[Path | None, typer.Option(help="Write the dossier, as HTML.")] = None,
    intended_use: Annotated[
        str, typer.Option(help="For the dossier: who acts on the alarms, for whom, and how.")
    ] = "",
    task: OtherTask = None,
    rule: RuleText = None,
    by: By = None,
    where: Where = None,
    period: Annotated[
        Literal["month", "quarter", "year"] | None,
        typer.Option(help="By default the shortest that has enough events."),
    ] = None,
    against_rule: AgainstRule = None,
    against_model: AgainstModel = None,
    split: Split = "unseen",
    beds: Beds = 20,
    occupancy: Occupancy = 0.85,
    device: Device = "auto",
    overwrite: Overwrite = False,
    as_json: AsJson = False,
    threshold: Threshold = None,
    gamma: Gamma = None,
    h_max: HMax = None,
    concave: Concave = False,
    silence: Silence = None,
    policy_file: PolicyFile = None,
    hold: Hold = None,
    force: Force = False,
) -> None:
    """Show whether a model ranks well, has right risks and beats the bedside rule, and for whom."""
    from dsa_core.reporting.html import save_html
    from dsa_core.reporting.metrics import policy_in_words
    from dsa_core.support.writing import check_free
    from dsa_core.validation import results
    from dsa_core.validation.dossier import dossier
    from dsa_core.validation.sections import SECTIONS
    from dsa_core.workbench.tables import INTERVALS

    options = PolicyOptions(threshold, gamma, h_max, concave, silence, policy_file, hold, force)
    unit, against = unit_of(beds, occupancy), against_of(against_rule, against_model)
    if out:
        check_free(out, overwrite)
    review, policy = options.review(model, open_cohort(cohort, task, rule), split, device, where)
    found = results.validate(review, policy, unit, by=by or (), against=against, period=period)
    with progress_bar() as progress:
        progress("Validating", None)
        result = found.as_dict()
        if out:
            save_html(dossier(found, intended_use, progress), out, overwrite)
    for text in [*result["notes"], *([f"Saved to {out}"] if out else [])]:
        note(text)
    if as_json:
        print_json(result)
        return
    for finding in found.findings:
        typer.secho(f"{finding.question} {finding.answer}", bold=True)
        typer.echo(f"  {finding.evidence}")
    typer.echo(f"\nPolicy: {policy_in_words(policy)}\n{INTERVALS}")
    for section in (make(found) for make in SECTIONS.values()):
        typer.secho(f"\n{section.title}", bold=True)
        typer.echo(section.text)
        for table in section.tables:
            print_section(table.title, table) if table.title else print_text_table(table)


def calibrate(
    model: ModelName,
    cohort: CohortName,
    out: Destination,
    where: Where = None,
    split: Split = "unseen",
    device: Device = "auto",
    overwrite: Overwrite = False,
    as_json: AsJson = False,
) -> None:
    """Store a copy of a model whose risks fit this cohort. A vendor's score becomes a risk."""
    from dsa_core.reporting.cards import recalibration_table
    from dsa_core.reporting.metrics import policy_in_words
    from dsa_core.support.stores import MODELS
    from dsa_core.validation import recalibration
    from dsa_core.workbench.tables import INTERVALS

    folder = MODELS.destination(out, overwrite)
    review = open_review(model, cohort, split, device, where)
    with progress_bar() as progress:
        new = recalibration.calibrate(review, folder.name, progress)
    new.save(folder, overwrite)
    fitted, notes = new.card.recalibration, [review.which_stays, *review.caveats]
    assert fitted
    for text in [*notes, f"Saved to {folder}"]:
        note(text)
    if as_json:
        print_json(fitted.model_dump() | {"policy": new.policy.settings(), "notes": notes})
        return
    table = recalibration_table(fitted)
    print_section(table.title, table)
    typer.echo(f"{INTERVALS}\nIts policy, tuned anew: {policy_in_words(new.policy)}")
