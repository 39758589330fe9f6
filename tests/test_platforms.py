"""Machines that lack something: a writable folder, or a library."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import dsa_core

pytestmark = pytest.mark.slow


def python(script, **more):
    return subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, **more)


@pytest.mark.parametrize("home", ["home", "blocked/home"])
def test_kernels_run_in_an_install_where_numba_has_no_folder_to_write_to(tmp_path, home):
    package = tmp_path / "dsa_core"
    ignored = shutil.ignore_patterns("__pycache__")
    shutil.copytree(Path(dsa_core.__file__).parent, package, ignore=ignored)
    # A file in a folder's place stops the administrator too, as permissions would not.
    for blocked in (package / "alarms/__pycache__", tmp_path / "blocked"):
        blocked.touch()
    env = {name: value for name, value in os.environ.items() if name != "NUMBA_CACHE_DIR"}
    env |= dict.fromkeys(["HOME", "XDG_CACHE_HOME"], str(tmp_path / "blocked"))
    result = python(
        "import numba, numpy; from dsa_core.alarms._kernels import highest_below as below\n"
        "print(below(numpy.arange(5.0), numpy.ones(5, bool), 3.0), repr(numba.config.CACHE_DIR))",
        cwd=tmp_path,
        env=env | {"DSA_HOME": str(tmp_path / home)},
    )
    assert result.stdout.split() == ["2.0", "''"], result.stderr
    assert bool(list(tmp_path.glob("home/compiled/*/*.nbc"))) == (home == "home")


def test_lightgbm_keeps_to_one_thread_on_macos():
    result = python(
        "import ctypes, lightgbm, sys, dsa_core.support.errors; sys.platform = 'darwin'\n"
        "import dsa_core.support.boosting\n"
        "lightgbm.basic._LIB.LGBM_GetMaxThreads(ctypes.byref(most := ctypes.c_int()))\n"
        "print(most.value)"
    )
    assert result.stdout.split() == ["1"], result.stderr


def without_openmp(words):
    return python(
        "import ctypes, sys; from dsa_core.cli import main\n"
        "def load(path, load=ctypes.cdll.LoadLibrary):\n"
        "    return load('libomp.dylib' if 'lightgbm' in path else path)\n"
        f"ctypes.cdll.LoadLibrary, sys.argv[1:] = load, {words.split()}; main()"
    )


def test_a_missing_openmp_library_is_named():
    result = without_openmp("train mimic-iv-demo --predictor trees --out never-made")
    assert "Traceback" not in result.stderr
    assert "brew install libomp" in result.stderr.splitlines()[-1]


def test_icu_trees_run_without_it():
    result = without_openmp("evaluate circulatory-lightgbm mimic-iv-demo")
    assert result.returncode == 0, result.stderr
