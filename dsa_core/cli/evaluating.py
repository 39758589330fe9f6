"""`dsa evaluate`."""

from pathlib import Path
from typing import Annotated, Any

import typer

from dsa_core.cli.events import OtherTask, RuleText, open_cohort
from dsa_core.cli.options import Device
from dsa_core.cli.policy_options import (
    Beds,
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
    unit_of,
)
from dsa_core.cli.table_options import mapping_of, table_option
from dsa_core.cli.terminal import AsJson, note, print_json, print_table
from dsa_core.support.errors import InputError

_FILES = "Scores file (in place of MODEL and COHORT)"


def _files(text: str) -> Any:
    return typer.Option(help=text, rich_help_panel=_FILES)


def evaluate(
    context: typer.Context,
    model: Annotated[str | None, typer.Argument(help="A folder or a known name.")] = None,
    cohort: Annotated[str | None, typer.Argument(help="A folder or a known name.")] = None,
    split: Split = "unseen",
    where: Where = None,
    task: OtherTask = None,
    rule: RuleText = None,
    device: Device = "auto",
    as_json: AsJson = False,
    scores: Annotated[Path | None, _files("stay_id, time, and hazard_1… or score.")] = None,
    events: Annotated[Path | None, _files("stay_id, start, end.")] = None,
    horizon: Annotated[float | None, _files("Hours within which an alarm is true.")] = None,
    event: Annotated[str | None, table_option("event", _FILES)] = None,
    names: Annotated[
        list[str] | None, table_option("names", _FILES, metavar="NAME=MEANING")
    ] = None,
    only: Annotated[list[str] | None, table_option("only", _FILES, metavar="COLUMN=VALUE")] = None,
    date_order: Annotated[str | None, table_option("date_order", _FILES)] = None,
    timezone: Annotated[str | None, table_option("timezone", _FILES)] = None,
    time_unit: Annotated[str | None, table_option("time_unit", _FILES)] = None,
    beds: Beds = 20,
    occupancy: Occupancy = 0.85,
    threshold: Threshold = None,
    gamma: Gamma = None,
    h_max: HMax = None,
    concave: Concave = False,
    silence: Silence = None,
    policy_file: PolicyFile = None,
    hold: Hold = None,
    force: Force = False,
) -> None:
    """Judge an alarm policy on a model's or a file's scores."""
    from dsa_core.alarms.policy import Policy
    from dsa_core.alarms.report import report, ward_report
    from dsa_core.reporting.metrics import described, unit_in_words
    from dsa_core.workbench.score_files import read_forecast

    options = PolicyOptions(threshold, gamma, h_max, concave, silence, policy_file, hold, force)
    unit = unit_of(beds, occupancy)
    if model and cohort and not (scores or events or event) and horizon is None:
        review, policy = options.review(
            model, open_cohort(cohort, task, rule), split, device, where
        )
        review.cohort.require_labels()
        forecast, utility_threshold = review.forecast, review.model.card.utility_threshold
        notes = [*review.notes(policy), *review.differences]
    elif scores and events and not (model or task or rule or where) and split in ("unseen", "all"):
        given = options.given() or Policy()
        forecast, notes = read_forecast(scores, events, horizon, mapping_of(context.params))
        policy, utility_threshold = options.held(forecast, given), None
    else:
        raise InputError(
            "Give MODEL COHORT [--split S] [--where W], or --scores FILE --events FILE --horizon H."
        )

    result, ward = report(forecast, policy, utility_threshold), ward_report(forecast, policy, unit)
    for text in notes:
        note(text)
    if as_json:
        print_json(result | {"ward": ward, "notes": notes})
        return
    horizon_hours = forecast.horizon * forecast.timeline.step_hours
    print_report(result, horizon_hours)
    if ward:
        typer.echo(f"\nFor {unit_in_words(unit)}:")
        print_table((f.label, f.value, f.detail) for f in described(ward, horizon_hours))


def print_report(result: dict[str, Any], horizon_hours: float) -> None:
    from dsa_core.alarms.policy import Policy
    from dsa_core.reporting.metrics import described, policy_in_words, uncounted_in_words
    from dsa_core.support.numerals import DASH, percent

    policy = Policy(**result["policy"])
    typer.echo(f"Policy: {policy_in_words(policy)}")
    reason = "needs --threshold" if policy.threshold is None and result["events"] else ""
    rows = [(f.label, f.value, f.detail) for f in described(result, horizon_hours, reason)]
    for least, point in result["at_precision"].items():
        label = f"Caught at {float(least):.0%} precision"
        if point:
            detail = f"{point['mean_lead_hours']:.1f} h ahead, at threshold {point['threshold']}"
            rows.append((label, percent(point["event_recall"]), detail))
        else:
            rows.append((label, DASH, "not reached"))
    print_table(rows)
    if uncounted := uncounted_in_words(result["uncounted_events"]):
        typer.echo(uncounted)
