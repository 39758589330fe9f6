"""The `dsa` command. Commands import their libraries when they run, so that help is instant."""

import sys

import typer

from dsa_core.cli import (
    checking,
    comparing,
    evaluating,
    events,
    importing,
    listing,
    ohca,
    one_patient,
    predicting,
    serve,
    shifting,
    simulate,
    studying,
    training,
    tuning,
    validating,
    ward,
    ward_trial,
)
from dsa_core.support.errors import USER_ERRORS, error_text

app = typer.Typer(
    name="dsa",
    help="ICU early warning and cardiac arrest odds. For research, not a medical device.",
    no_args_is_help=True,
    add_completion=False,
    # A traceback with local variables would print patient data.
    pretty_exceptions_enable=False,
)
app.command("app")(serve.serve)
app.command("list")(listing.list_)
app.command("import")(importing.import_)
app.command()(events.event)
app.command()(events.tasks)
app.command()(training.train)
app.command()(training.pretrain)
app.command()(predicting.predict)
app.command()(evaluating.evaluate)
app.command()(validating.validate)
app.command()(validating.calibrate)
app.command()(tuning.tune)
app.command()(comparing.compare)
app.command()(comparing.record)
app.command()(comparing.alarms)
app.command()(one_patient.what_if)
app.command()(one_patient.explain)
app.command()(shifting.shift)
app.command()(ward.ward)
app.command()(ward_trial.watch)
app.command()(ward_trial.trial)
app.command()(ward_trial.demo_ward)
app.command()(studying.study)
app.command()(simulate.simulate)
app.command()(checking.check)
app.add_typer(ohca.app, name="ohca")


def main() -> None:
    """Run the command, and turn what the user can mend into one line on standard error."""
    try:
        app(prog_name="dsa")
    except USER_ERRORS as error:
        sys.exit(f"Error: {error_text(error)}")
