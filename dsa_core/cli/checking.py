"""`dsa check`."""

import typer

from dsa_core.cli.terminal import AsJson, print_json, print_table, progress_bar


def check(as_json: AsJson = False) -> None:
    """Check that each device gives the CPU's hazards and can train, and print its speed."""
    from dsa_core.models.checking import check_devices
    from dsa_core.support.numerals import DASH

    with progress_bar() as progress:
        checks = check_devices(progress)
    if as_json:
        print_json({"checks": [each._asdict() for each in checks]})
    else:
        rows = [
            (device, work, "ok" if passed else "FAILED", f"{speed:,.0f}" if speed else DASH, found)
            for device, work, passed, speed, found in checks
        ]
        print_table(rows, ("Device", "Work", "Result", "Steps a second", "Found"))
    raise typer.Exit(not all(each.passed for each in checks))
