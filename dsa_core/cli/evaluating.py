"""`dsa evaluate`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from dsa_core.cli.options import Device
from dsa_core.cli.terminal import AsJson, note, print_json, print_table, progress_bar
from dsa_core.errors import InputError, checking

if TYPE_CHECKING:
    from dsa_core.alarms.forecast import Forecast
    from dsa_core.alarms.policy import Policy


def _policy(text: str, *names: str) -> Any:
    return typer.Option(*names, help=text, rich_help_panel="Policy (replaces the model's whole)")


def _files(text: str) -> Any:
    return typer.Option(help=text, rich_help_panel="Scores file (in place of MODEL and COHORT)")


def evaluate(
    model: Annotated[str | None, typer.Argument(help="A folder or a known name.")] = None,
    cohort: Annotated[str | None, typer.Argument(help="A folder or a known name.")] = None,
    split: Annotated[
        str, typer.Option(help="unseen (by the model), all, train, validation or test.")
    ] = "unseen",
    device: Device = "auto",
    as_json: AsJson = False,
    scores: Annotated[Path | None, _files("stay_id, time, and hazard_1… or score.")] = None,
    events: Annotated[Path | None, _files("stay_id, start, end.")] = None,
    horizon: Annotated[float | None, _files("Hours within which an alarm is true.")] = None,
    threshold: Annotated[float | None, _policy("Alarm when the score reaches this.")] = None,
    gamma: Annotated[float | None, _policy("Priority decay per hour. None: fixed horizon.")] = None,
    h_max: Annotated[float | None, _policy("Hours at which the priority reaches 0.")] = None,
    concave: Annotated[bool, _policy("Use the concave priority.", "--concave")] = False,
    silence: Annotated[float | None, _policy("Hours from one alarm to the next.")] = None,
    policy: Annotated[Path | None, _policy("A policy file, in place of these options.")] = None,
) -> None:
    """Judge an alarm policy on a model's or a file's scores."""
    from dsa_core.alarms.policy import Policy
    from dsa_core.alarms.report import report
    from dsa_core.score_files import read_forecast

    given = _given_policy(
        policy,
        threshold=threshold,
        gamma=gamma,
        h_max=h_max,
        concave=concave or None,
        silence=silence,
    )
    if model and cohort and not (scores or events) and horizon is None:
        forecast, default, notes = _run_model(model, cohort, split, device)
    elif scores and events and not model and split in ("unseen", "all"):
        (forecast, notes), default = read_forecast(scores, events, horizon), Policy()
    else:
        raise InputError(
            "Give MODEL COHORT [--split S], or --scores FILE --events FILE --horizon H."
        )

    result = report(forecast, given or default)
    for text in notes:
        note(text)
    if as_json:
        print_json(result | {"notes": notes})
    else:
        print_report(result, forecast.horizon * forecast.timeline.step_hours)


def _given_policy(file: Path | None, **options: float | None) -> "Policy | None":
    from dsa_core.alarms.policy import Policy

    settings: dict[str, Any] = {name: value for name, value in options.items() if value is not None}
    if file and settings:
        raise InputError("Give either --policy FILE or policy options, not both.")
    if file:
        return Policy.read(file, "A policy has threshold, gamma, h_max, concave and silence.")
    if "gamma" not in settings and settings.keys() & {"h_max", "concave"}:
        note("Without --gamma the policy is fixed-horizon: --h-max and --concave play no part.")
    with checking("Policy"):
        return Policy(**settings) if settings else None


def _run_model(
    model_name: str, cohort_name: str, split: str, device: str
) -> tuple["Forecast", "Policy", list[str]]:
    from dsa_core.cohorts.cohort import Cohort
    from dsa_core.survival.model import Model
    from dsa_core.wording import stays_in_words

    model, cohort = Model.load(model_name), Cohort.load(cohort_name)
    stays = model.stays_of(cohort, split)
    stays.require_labels()
    with progress_bar() as progress:
        forecast = model.forecast(stays, device, progress)
    seen = int(model.has_seen(stays).sum())
    which = stays_in_words(split, stays.timeline.stays, cohort.timeline.stays, seen)
    return forecast, model.policy, [which, *model.caveats(stays)]


def print_report(result: dict[str, Any], horizon_hours: float) -> None:
    from dsa_core.alarms.policy import Policy
    from dsa_core.numerals import DASH, percent
    from dsa_core.wording import figures, policy_in_words, uncounted_in_words

    policy = Policy(**result["policy"])
    typer.echo(f"Policy: {policy_in_words(policy)}")
    reason = "needs --threshold" if policy.threshold is None and result["events"] else ""
    rows = [(f.label, f.value, f.detail) for f in figures(result, horizon_hours, reason)]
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
