"""A running app and a Chromium to drive it, for the browser tests and the benchmarks."""

import shutil
import socket
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path

from playwright.sync_api import sync_playwright

ROOT = Path(__file__).parents[2]
STREAMLIT = [sys.executable, "-m", "streamlit", "run", "app.py", "--server.headless=true"]
_FLAGS = [
    "--disable-gpu",
    "--font-render-hinting=none",
    # The address bar's menus are pages of their own, which take longer to load than the app's.
    "--disable-features=WebUIOmniboxPopup,WebUIOmniboxAimPopup",
]
SCREEN = {"width": 1440, "height": 900}


def find_chromium():
    names = ("chromium-headless-shell", "chromium", "chromium-browser", "google-chrome")
    return next(filter(None, map(shutil.which, names)), None)


@contextmanager
def running_app(command=(*STREAMLIT, "--server.port"), cwd=ROOT, env=None, port=0):
    """Start `command`, which takes the port as its last word, and yield the app's address."""
    with socket.create_server(("127.0.0.1", port)) as probe:
        port = probe.getsockname()[1]
    server = subprocess.Popen([*command, str(port)], cwd=cwd, env=env, stdout=subprocess.DEVNULL)
    try:
        deadline = time.monotonic() + 60
        while True:
            with socket.socket() as probe:
                if probe.connect_ex(("127.0.0.1", port)) == 0:
                    break
            if server.poll() is not None or time.monotonic() > deadline:
                raise RuntimeError("the app did not start")
            time.sleep(0.02)
        yield f"http://localhost:{port}"
    finally:
        server.terminate()
        server.wait()


@contextmanager
def chromium():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=find_chromium(), args=_FLAGS)
