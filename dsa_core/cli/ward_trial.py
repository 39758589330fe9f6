"""`dsa watch`, `dsa trial` and `dsa demo-ward`."""

import time
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from dsa_core.cli.options import Device, ModelName
from dsa_core.cli.policy_options import (
    Beds,
    Concave,
    Force,
    Gamma,
    HMax,
    Occupancy,
    PolicyFile,
    PolicyOptions,
    Silence,
    Threshold,
    unit_of,
)
from dsa_core.cli.serve import serve
from dsa_core.cli.table_options import mapping_of, table_option
from dsa_core.cli.terminal import AsJson, Seed, note, print_json, print_section
from dsa_core.cli.ward import StaleAfter, print_board
from dsa_core.support.errors import USER_ERRORS, InputError, error_text

if TYPE_CHECKING:
    from dsa_core.ward.watcher import Step, Watcher

# A live extract's files may be written one after the other.
_REST_SECONDS = 5


def _own(field: str, metavar: str | None = None) -> Any:
    return table_option(field, "Your own tables", metavar=metavar)


def watch(
    context: typer.Context,
    model: ModelName,
    folder: Annotated[Path, typer.Argument(help="Where the extracts are dropped.")],
    log: Annotated[
        str, typer.Option(help="A bare name, which the app lists, or a folder. Made or continued.")
    ],
    source_format: Annotated[
        str | None,
        typer.Option("--format", help="As for dsa import. By default clif or table, by the names."),
    ] = None,
    once: Annotated[
        bool, typer.Option("--once", help="Take one step, and print the ward.")
    ] = False,
    at: Annotated[
        str | None,
        typer.Option(metavar="TIME", help="With --once: take this for the time now."),
    ] = None,
    every: Annotated[
        float, typer.Option(min=0.1, max=86_400, help="Seconds between looks at the folder.")
    ] = 10,
    stale_after: StaleAfter = None,
    device: Device = "auto",
    as_json: AsJson = False,
    mapping: Annotated[str | None, _own("mapping")] = None,
    tables: Annotated[list[str] | None, _own("tables", "FILE=KIND")] = None,
    names: Annotated[list[str] | None, _own("names", "NAME=MEANING")] = None,
    units: Annotated[list[str] | None, _own("units", "NAME=UNIT")] = None,
    only: Annotated[list[str] | None, _own("only", "COLUMN=VALUE")] = None,
    date_order: Annotated[str | None, _own("date_order")] = None,
    timezone: Annotated[str | None, _own("timezone")] = None,
    time_unit: Annotated[str | None, _own("time_unit")] = None,
    event: Annotated[str | None, _own("event")] = None,
    threshold: Threshold = None,
    gamma: Gamma = None,
    h_max: HMax = None,
    concave: Concave = False,
    silence: Silence = None,
    policy_file: PolicyFile = None,
    force: Force = False,
) -> None:
    """Run a silent trial: score a folder's extracts as they come, into a log. It pages nobody."""
    from dsa_core.models.model import Model
    from dsa_core.ward.watcher import Watcher

    if not once and (at or as_json):
        raise InputError("--at and --json are for a single step. Add --once.")
    options = PolicyOptions(threshold, gamma, h_max, concave, silence, policy_file, None, force)
    policy = options.accepted(Model.load(model), options.given())
    reading: dict[str, Any] = {
        "mapping": mapping_of(context.params),
        "source_format": source_format,
    }
    watcher = Watcher(model, folder, log, policy, stale_hours=stale_after, device=device, **reading)
    with watcher:
        if not once:
            _follow(watcher, every)
        step, ward = watcher.step(at), watcher.ward()
    if ward["problems"] and not ward["last_extract"]:
        raise InputError(f"No extract could be read. {' '.join(ward['problems'])}")
    note(_in_words(step))
    for problem in ward["problems"]:
        note(f"Warning: {problem}")
    print_board(ward | {"logged_rows": step.rows}, as_json)


def trial(
    log: Annotated[str, typer.Argument(help="A log of dsa watch: its folder or known name.")],
    device: Device = "auto",
    as_json: AsJson = False,
    beds: Beds = 20,
    occupancy: Occupancy = 0.85,
) -> None:
    """Show a silent trial's figures beside the retrospective ones: what late data costs."""
    from dsa_core.ward.trial import trial_report
    from dsa_core.workbench.tables import trial_table

    result = trial_report(log, unit_of(beds, occupancy), device)
    if as_json:
        print_json(result)
    else:
        table = trial_table(result)
        print_section(table.title, table)


def demo_ward(
    port: Annotated[int, typer.Option(min=1, max=65535, help="Of the app.")] = 8501,
    browser: Annotated[bool, typer.Option(help="Open the page in a browser.")] = True,
    beds: Annotated[int, typer.Option(min=1, max=200, help="Beds in the unit.")] = 20,
    seconds: Annotated[float, typer.Option(min=1, max=3600, help="For each hour.")] = 5,
    seed: Seed = 0,
) -> None:
    """Show a running silent trial: a simulated feed, its watcher, and the app."""
    import threading
    import webbrowser

    from dsa_core.ward.demo import LOG, running_demo

    note("Simulating a unit")
    address = f"http://localhost:{port}/ward?cohort={LOG}"
    with running_demo(beds, seconds, seed):
        note(f"The simulated ward is at {address}. Stop it with Ctrl+C.")
        if browser:
            threading.Timer(2, webbrowser.open, [address]).start()
        serve(port, browser=False)


def _follow(watcher: "Watcher", every: float) -> None:
    """Until interrupted. A folder that is away for a while, as a network's may be, ends nothing."""
    note(f"Watching {watcher.folder}, and logging to {watcher.log}. Stop with Ctrl+C.")
    said = set[str]()
    while True:
        try:
            if (step := watcher.step(rest_seconds=_REST_SECONDS)).files or step.rows:
                note(_in_words(step))
            troubles = watcher.troubles()
        except USER_ERRORS as error:
            troubles = {"error": error_text(error)}
        for key in troubles.keys() - said:
            note(f"Warning: {troubles[key]}")
        said = set(troubles)
        time.sleep(every)


def _in_words(step: "Step") -> str:
    from dsa_core.support.numerals import counted

    logged = f"{counted(step.rows, 'row')} logged, with {counted(step.alarms, 'alarm')}"
    return f"{step.time}: {counted(step.files, 'new file')}, {logged}."
