"""`dsa app`."""

import os
from typing import Annotated

import typer


def serve(
    port: Annotated[
        int | None, typer.Option(min=1, max=65535, help="By default 8501, or the next free one.")
    ] = None,
    browser: Annotated[bool, typer.Option(help="Open the page in a browser.")] = True,
) -> None:
    """Start the dashboard, on this machine only."""
    from streamlit.web.cli import main

    from dsa_core.support.stores import ROOT, home

    # Streamlit reads its safe settings from the folder it starts in.
    os.environ["DSA_HOME"] = str(home().resolve())
    os.chdir(ROOT)
    options = [f"--server.port={port}"] if port else []
    if not browser:
        options.append("--server.headless=true")
    main(["run", str(ROOT / "app.py"), *options], prog_name="streamlit")
