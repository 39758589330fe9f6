import re
import shutil

import pandas as pd
from playwright.sync_api import expect

from tests.browser.test_cardiac_arrest import Form
from tests.ohca.conftest import SAMPLES


def test_a_registry_is_uploaded_judged_calibrated_to_and_trained_on(page, app, tmp_path, home):
    frame = pd.read_csv(SAMPLES / "registry.csv").iloc[::5]
    frame = frame[["cpr_minutes", "survival", "good_outcome", "age", "witnessed", "ed_rhythm"]]
    frame.assign(witnessed="<b>").to_csv(tmp_path / "bad.csv", index=False)
    frame.to_csv(tmp_path / "ours.csv", index=False)
    page.goto(f"{app}/cardiac_arrest_registry")
    upload = page.locator("input[type=file]").first
    upload.set_input_files(tmp_path / "bad.csv")
    expect(page.get_by_role("alert")).to_have_text(re.compile("^bad.csv, row 2: witnessed '<b>'"))
    upload.set_input_files(tmp_path / "ours.csv")
    met = frame.query("witnessed == 'no' and ed_rhythm == 'asystole' and cpr_minutes > 0")
    cells = page.get_by_role("row", name="KoCARC model 2").get_by_role("cell")
    expect(cells.nth(1)).to_have_text(str(len(met)))
    expect(cells.nth(2)).to_have_text(str((met["survival"] == "yes").sum()))
    for verb, name in {"Calibrate": "my-calibrated", "Train": "my-trained"}.items():
        page.get_by_role("tab", name=verb).click()
        page.get_by_role("button", name=verb).click()
        expect(page.get_by_text(f"Saved as {name}")).to_be_visible(timeout=300_000)
    page.get_by_role("button", name="Train").click()
    expect(page.get_by_text("Change Name of the new model")).to_be_visible()
    page.goto(f"{app}/cardiac_arrest_registry?arrest_model=my-calibrated")
    page.get_by_role("button", name="Try the simulated sample").click()
    expect(page.get_by_text("Calibrated to about")).to_be_visible()
    form = Form(page, app)
    page.get_by_label("Model").first.select_option("my-calibrated")
    expect(form.figure("basis")).to_contain_text("patients of ours.csv")
    for name in ("my-calibrated", "my-trained"):
        shutil.rmtree(home / "models" / name)
