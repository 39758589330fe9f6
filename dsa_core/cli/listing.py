"""`dsa list`."""

from dsa_core.cli.terminal import AsJson, print_json, print_table


def list_(as_json: AsJson = False) -> None:
    """Show the ICU models and cohorts that can be given by name."""
    from dsa_core.support.stores import COHORTS, MODELS

    known = {store.noun: store.known() for store in (MODELS, COHORTS)}
    rows = [
        (noun, name, str(path)) for noun, found in known.items() for name, path in found.items()
    ]
    if as_json:
        print_json([dict(zip(("kind", "name", "folder"), row, strict=True)) for row in rows])
    else:
        print_table(rows, header=("Kind", "Name", "Folder"))
