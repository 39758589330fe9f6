"""Imports run one way, and each layer loads only the libraries that it may."""

import subprocess
import sys

import pytest

PAGES = {"streamlit", "plotly", "dsa_core.ui"}


@pytest.mark.slow
@pytest.mark.parametrize(
    ("package", "forbidden"),
    [
        ("alarms", PAGES | {"torch", "pandas", "dsa_core.data", "dsa_core.models"}),
        ("data", PAGES | {"torch", "dsa_core.alarms", "dsa_core.models"}),
        ("models", PAGES | {"lightgbm", "dsa_core.ohca"}),
        ("workbench", PAGES | {"lightgbm", "dsa_core.ohca"}),
        ("reporting", PAGES | {"torch", "dsa_core.workbench", "dsa_core.ohca"}),
        ("study", PAGES | {"lightgbm", "distributed", "dsa_core.ohca"}),
        ("ohca", PAGES | {"torch", "dsa_core.alarms", "dsa_core.data", "dsa_core.models"}),
        ("cli", PAGES | {"torch"}),
    ],
)
def test_layer(package, forbidden):
    script = (
        f"import importlib, pkgutil, sys, dsa_core.{package} as package\n"
        "for found in pkgutil.walk_packages(package.__path__, package.__name__ + '.'):\n"
        "    importlib.import_module(found.name)\n"
        "print(*sys.modules)"
    )
    loaded = subprocess.run(
        [sys.executable, "-c", script], capture_output=True, text=True, check=True
    )
    assert not forbidden & set(loaded.stdout.split())


def test_the_command_starts_without_any_large_library():
    script = "import sys, dsa_core.cli; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert not {"numpy", "pandas", "pydantic", "torch", "streamlit"} & set(loaded)
