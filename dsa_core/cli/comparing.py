"""`dsa compare`, `dsa record` and `dsa alarms`: the evidence for one policy."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from dsa_core.cli.events import OtherTask, RuleText, open_cohort
from dsa_core.cli.options import CohortName, Device, ModelName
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
    unit_of,
)
from dsa_core.cli.terminal import (
    AsJson,
    Overwrite,
    note,
    print_json,
    print_section,
    print_table,
    progress_bar,
)

if TYPE_CHECKING:
    from dsa_core.alarms.policy import Policy

Pinned = Annotated[Path | None, typer.Option(help="A policy file to compare with.")]
_LEAD_ROWS = 12


def compare(
    model: ModelName,
    cohort: CohortName,
    pinned: Pinned = None,
    against_rule: AgainstRule = None,
    against_model: AgainstModel = None,
    split: Split = "unseen",
    where: Where = None,
    task: OtherTask = None,
    rule: RuleText = None,
    by: By = None,
    beds: Beds = 20,
    occupancy: Occupancy = 0.85,
    device: Device = "auto",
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
    """Show a policy's workload with intervals, beside comparators, by lead time and by group."""
    from dsa_core.reporting.metrics import policy_in_words, unit_in_words
    from dsa_core.support.numerals import percent
    from dsa_core.workbench import tables
    from dsa_core.workbench.comparing import against_pinned, comparators
    from dsa_core.workbench.subgroups import subgroups

    options = PolicyOptions(threshold, gamma, h_max, concave, silence, policy_file, hold, force)
    unit, other = unit_of(beds, occupancy), _pinned(pinned)
    review, policy = options.review(model, open_cohort(cohort, task, rule), split, device, where)
    with progress_bar() as progress:
        rivals = comparators(
            review, policy, unit, progress, against_of(against_rule, against_model)
        )
    groups = subgroups(review, policy, unit, by or ())
    lead = review.forecast.recall_by_lead(policy)
    versus = (
        against_pinned(review, policy, options.accepted(review.model, other), unit)
        if other
        else None
    )
    notes = review.notes(policy)
    for text in notes:
        note(text)
    if as_json:
        print_json(
            {
                "policy": policy.settings(),
                "unit": unit.model_dump(),
                "figures": rivals[0]["figures"],
                "pinned": versus,
                "comparators": rivals[1:],
                "recall_by_lead": lead,
                "subgroups": groups,
                "notes": notes,
            }
        )
        return
    typer.echo(f"Policy: {policy_in_words(policy)}\n{tables.INTERVALS}")
    alone = tables.metrics_table({"This policy": rivals[0]["figures"]})
    print_section(
        f"Figures, for {unit_in_words(unit)}", tables.pinned_table(versus) if versus else alone
    )
    print_section("At equal workload", tables.comparators_table(rivals))
    print_section("By group", tables.subgroups_table(groups))
    typer.secho("\nBy lead time", bold=True)
    every = max(len(lead["hours"]) // _LEAD_ROWS, 1)
    rows = list(zip(*lead.values(), strict=True))[every - 1 :: every]
    print_table(
        [(f"{hours:g} h", *map(percent, shares)) for hours, *shares in rows],
        ["At least", "Events caught", "Possible"],
    )


def record(
    model: ModelName,
    cohort: CohortName,
    out: Annotated[Path, typer.Option(help="The HTML file to write.")],
    pinned: Pinned = None,
    against_rule: AgainstRule = None,
    against_model: AgainstModel = None,
    split: Split = "unseen",
    where: Where = None,
    task: OtherTask = None,
    rule: RuleText = None,
    beds: Beds = 20,
    occupancy: Occupancy = 0.85,
    device: Device = "auto",
    overwrite: Overwrite = False,
    threshold: Threshold = None,
    gamma: Gamma = None,
    h_max: HMax = None,
    concave: Concave = False,
    silence: Silence = None,
    policy_file: PolicyFile = None,
    hold: Hold = None,
    force: Force = False,
) -> None:
    """Write the one-page decision record for a policy. It holds no patient-level data."""
    from dsa_core.reporting.html import save_html
    from dsa_core.support.writing import check_free
    from dsa_core.workbench.decision_record import decision_record

    options = PolicyOptions(threshold, gamma, h_max, concave, silence, policy_file, hold, force)
    check_free(out, overwrite)
    unit, other = unit_of(beds, occupancy), _pinned(pinned)
    review, policy = options.review(model, open_cohort(cohort, task, rule), split, device, where)
    with progress_bar() as progress:
        other = other and options.accepted(review.model, other)
        against = against_of(against_rule, against_model)
        html = decision_record(
            review, policy, unit, pinned=other, against=against, progress=progress
        )
    save_html(html, out, overwrite)
    typer.echo(f"Saved to {out}")


def alarms(
    model: ModelName,
    cohort: CohortName,
    out: Annotated[Path, typer.Option(help="The table to write: .csv or .parquet.")],
    rows: Annotated[
        Literal["alarms", "missed-events", "false-alarm-stays"], typer.Option(help="What to list.")
    ] = "alarms",
    split: Split = "unseen",
    where: Where = None,
    task: OtherTask = None,
    rule: RuleText = None,
    device: Device = "auto",
    overwrite: Overwrite = False,
    threshold: Threshold = None,
    gamma: Gamma = None,
    h_max: HMax = None,
    concave: Concave = False,
    silence: Silence = None,
    policy_file: PolicyFile = None,
    hold: Hold = None,
    force: Force = False,
) -> None:
    """Write a policy's alarms, its missed events, or its stays with false alarms."""
    from dsa_core.tables import check_table_path, write_table
    from dsa_core.workbench.cases import LISTS

    options = PolicyOptions(threshold, gamma, h_max, concave, silence, policy_file, hold, force)
    check_table_path(out, overwrite)
    review, policy = options.review(model, open_cohort(cohort, task, rule), split, device, where)
    frame = LISTS[rows](review, policy)
    write_table(frame, out, overwrite)
    for text in review.notes(policy):
        note(text)
    typer.echo(f"Saved {len(frame):,} rows to {out}")


def _pinned(file: Path | None) -> "Policy | None":
    from dsa_core.alarms.policy import Policy

    return Policy.load(file) if file else None
