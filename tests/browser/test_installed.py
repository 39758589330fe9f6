import os
import subprocess
import sys
import zipfile
from urllib.parse import urlsplit

from playwright.sync_api import expect

from tests.browser.harness import ROOT, running_app


def test_a_wheel_runs_the_app_from_any_folder_with_its_safe_settings(page, tmp_path):
    build = [sys.executable, "-m", "build", "--wheel", "--no-isolation", "--outdir", tmp_path, ROOT]
    subprocess.run(build, check=True, capture_output=True)
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        wheel.extractall(tmp_path / "site")
        kinds = (".py", ".pyi", ".toml", ".js", ".css", ".html", ".svg", ".typed")
        own = [file for file in ROOT.glob("dsa_core/**/*") if file.suffix in kinds]
        assert {file.relative_to(ROOT).as_posix() for file in own} <= set(wheel.namelist())
    installed = {"cwd": tmp_path, "env": os.environ | {"PYTHONPATH": str(tmp_path / "site")}}
    dsa = [sys.executable, "-m", "dsa_core"]
    listed = subprocess.check_output([*dsa, "list", "--json"], text=True, **installed)
    assert str(tmp_path / "site/dsa_core/_bundle/models/circulatory") in listed

    with running_app([*dsa, "app", "--no-browser", "--port"], **installed) as address:
        page.goto(f"{address}/early_warning")
        expect(page.get_by_role("region", name="Event metrics")).to_contain_text("of 89")
        expect(page.get_by_role("link", name="Cardiac arrest", exact=True)).to_be_visible()
        if sys.platform == "linux":
            with open("/proc/net/tcp") as sockets:  # noqa: PTH123
                own = [
                    line.split()[1]
                    for line in sockets
                    if f":{urlsplit(address).port:04X} 00000000:0000" in line
                ]
            assert [place.split(":")[0] for place in own] == ["0100007F"]
