import io
import json
import os
import subprocess
import sys
from contextlib import redirect_stderr, redirect_stdout
from pathlib import Path
from unittest import mock

import pytest
from hypothesis import settings

import dsa_core
from dsa_core.cli import main

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        if {"test_data", "browser"} & set(getattr(item, "fixturenames", ())):
            item.add_marker("slow")


def unavailable(reason):
    """Skip on a developer's machine. In CI nothing may be skipped for want of data or a browser."""
    (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)


@pytest.fixture(scope="session", autouse=True)
def home(tmp_path_factory):
    """No test sees or touches the user's own models and cohorts."""
    with pytest.MonkeyPatch.context() as patch:
        folder = tmp_path_factory.mktemp("home")
        patch.setenv("DSA_HOME", str(folder))
        # The last bit of a risk depends on the stays in its batch, and so would on earlier tests.
        patch.setenv("DSA_CACHE_MB", "0")
        yield folder


@pytest.fixture(scope="session")
def test_data():
    """The folder that holds `data/` (open ICU data) and `reference-cases/`."""
    if not os.environ.get("DSA_TEST_DATA"):
        unavailable("DSA_TEST_DATA is not set")
    return Path(os.environ["DSA_TEST_DATA"])


class Command:
    """Runs `dsa` as a user would, but in this process, which saves seconds of imports each time."""

    def run(self, *words):
        out, err, code = io.StringIO(), io.StringIO(), 0
        with (
            mock.patch.object(sys, "argv", ["dsa", *map(str, words)]),
            mock.patch.object(sys, "stdin", io.StringIO()),
            redirect_stdout(out),
            redirect_stderr(err),
        ):
            try:
                main()
            except SystemExit as end:
                code = end.code or 0
        if isinstance(code, str):
            print(code, file=err)
            code = 1
        return subprocess.CompletedProcess(words, code, out.getvalue(), err.getvalue())

    def __call__(self, *words):
        result = self.run(*words)
        assert result.returncode == 0, result.stderr
        return result

    def json(self, *words):
        return json.loads(self(*words, "--json").stdout)

    def error(self, *words):
        """The one line that a refused command ends with."""
        result = self.run(*words)
        assert result.returncode == 1, result.stderr
        last = result.stderr.splitlines()[-1]
        assert last.startswith("Error: ")
        return last


@pytest.fixture(scope="session")
def dsa():
    return Command()


@pytest.fixture(scope="session")
def circulatory_2019(test_data):
    return dsa_core.import_cohort(
        "physionet2019", [test_data / "data/physionet2019"], "circulatory"
    )


@pytest.fixture(scope="session")
def sepsis_2019(test_data):
    return dsa_core.import_cohort("physionet2019", [test_data / "data/physionet2019"], "sepsis")


@pytest.fixture
def few_shapes(monkeypatch):
    """A search that tries only some of its shapes, and so takes a moment."""
    from dsa_core.alarms import search

    every = search.shapes
    monkeypatch.setattr(search, "shapes", lambda *given: every(*given)[::25])
