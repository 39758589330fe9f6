"""`dsa tune`."""

from pathlib import Path
from typing import Annotated, Any

import typer

from dsa_core.cli.events import OtherTask, RuleText, open_cohort
from dsa_core.cli.options import CohortName, Device, ModelName
from dsa_core.cli.policy_options import Beds, Occupancy, Where, unit_of
from dsa_core.cli.terminal import AsJson, Overwrite, note, print_json, print_section, progress_bar
from dsa_core.support.errors import InputError, checking


def _limit(text: str) -> Any:
    return typer.Option(help=text, rich_help_panel="Limits")


def tune(
    model: ModelName,
    cohort: CohortName,
    max_alarms_per_day: Annotated[float | None, _limit("Alarms per patient-day.")] = None,
    max_alarms_per_shift: Annotated[float | None, _limit("The unit's alarms in 12 h.")] = None,
    min_precision: Annotated[float | None, _limit("The share of alarms that are true.")] = None,
    min_recall: Annotated[float | None, _limit("The share of events caught.")] = None,
    min_lead_hours: Annotated[float | None, _limit("The mean lead time.")] = None,
    silence: Annotated[float | None, _limit("Keep this silencing, and search the rest.")] = None,
    leaner: Annotated[
        bool, typer.Option("--leaner", help="Save and record the leaner policy, not the best.")
    ] = False,
    where: Where = None,
    beds: Beds = 20,
    occupancy: Occupancy = 0.85,
    out: Annotated[Path | None, typer.Option(help="Save the policy as JSON.")] = None,
    record: Annotated[Path | None, typer.Option(help="Write the decision record, as HTML.")] = None,
    map_out: Annotated[Path | None, typer.Option(help="Write the γ × h_max map, as CSV.")] = None,
    task: OtherTask = None,
    rule: RuleText = None,
    device: Device = "auto",
    overwrite: Overwrite = False,
    as_json: AsJson = False,
) -> None:
    """Find the best alarm policy under limits, and judge it on stays that the search left out."""
    import pandas as pd

    from dsa_core.alarms.limits import Limits
    from dsa_core.models.model import open_model
    from dsa_core.reporting.html import save_html
    from dsa_core.reporting.metrics import policy_in_words, unit_in_words
    from dsa_core.support.writing import check_free
    from dsa_core.tables import check_table_path, write_table
    from dsa_core.workbench.decision_record import decision_record
    from dsa_core.workbench.filters import filters_in_words
    from dsa_core.workbench.tables import INTERVALS, leaner_in_words, tuning_table
    from dsa_core.workbench.tuning import tune_policy

    unit = unit_of(beds, occupancy)
    with checking("Limits (precision and recall are shares, such as 0.8)"):
        limits = Limits(
            max_alarms_per_day=max_alarms_per_day,
            max_alarms_per_shift=max_alarms_per_shift,
            min_precision=min_precision,
            min_recall=min_recall,
            min_lead_hours=min_lead_hours,
        )
    paths = [path for path in (out, record, map_out) if path]
    if len({path.resolve() for path in paths}) < len(paths):
        raise InputError("--out, --record and --map-out must name different files.")
    for path in paths:
        (check_table_path if path is map_out else check_free)(path, overwrite)

    with progress_bar() as progress:
        stays = open_cohort(cohort, task, rule)
        loaded = open_model(model, stays)
        tuning = tune_policy(
            loaded,
            stays,
            limits,
            unit,
            silence=silence,
            where=where or (),
            device=device,
            progress=progress,
        )
        chosen = tuning.leaner or tuning if leaner else tuning
        if out:
            chosen.policy.save(out, overwrite=overwrite)
        if map_out:
            frame = pd.DataFrame(tuning.search.map())
            frame = frame.assign(filter=filters_in_words(where)) if where else frame
            write_table(frame.rename(columns={"merit": limits.objective}), map_out, overwrite)
        if record:
            html = decision_record(
                chosen.judged, chosen.policy, unit, tuning=chosen, progress=progress
            )
            save_html(html, record, overwrite)

    for text in [*tuning.judged.caveats, *(f"Saved to {path}" for path in paths)]:
        note(text)
    if leaner and not tuning.leaner:
        note("No leaner policy catches nearly as many events, so this is the best one.")
    result = tuning.as_dict()
    if as_json:
        print_json(result)
        return
    typer.echo(f"Policy: {policy_in_words(tuning.policy)}\n{result['verdict']}\n{result['basis']}")
    if tuning.leaner:
        typer.echo(f"{leaner_in_words(tuning)} To save that one, pass --leaner.")
    print_section(f"Figures, for {unit_in_words(unit)}", tuning_table(tuning))
    typer.echo(INTERVALS)
