"""This checkout and a released one, run as users run them, for ratios within one run.

Make the released one with `git worktree add FOLDER 1b9a1ae`. Both use the installed libraries.
"""

import os
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from tests.browser.harness import ROOT, running_app


@dataclass(frozen=True)
class Checkout:
    root: Path
    home: Path

    def where(self, **settings):
        """For `subprocess`. A user sets no limit on threads, so none is passed on."""
        kept = {name: text for name, text in os.environ.items() if "NUM_THREADS" not in name}
        own = {"PYTHONPATH": str(self.root), "DSA_HOME": str(self.home)}
        return {"cwd": self.root, "env": kept | own | settings}

    def python(self, script, *arguments, **settings):
        """What a script prints."""
        command = [sys.executable, "-c", script, *map(str, arguments)]
        return subprocess.check_output(command, text=True, **self.where(**settings))

    def dsa(self, *words, at_once=1, **settings):
        """The seconds until that many copies of a command have ended."""
        command, start = [sys.executable, "-m", "dsa_core", *map(str, words)], time.perf_counter()
        quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.PIPE, **self.where(**settings)}
        for copy in [subprocess.Popen(command, **quiet) for _ in range(at_once)]:
            _, said = copy.communicate()
            assert not copy.returncode, said.decode()
        return time.perf_counter() - start

    def app(self, **settings):
        return running_app(**self.where(**settings))


@contextmanager
def released_and_current(released):
    """Two checkouts, which share one empty `DSA_HOME`."""
    with tempfile.TemporaryDirectory() as home:
        yield Checkout(Path(released).resolve(), Path(home)), Checkout(ROOT, Path(home))
