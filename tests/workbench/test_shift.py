from dataclasses import replace

import numpy as np
import pytest

from dsa_core import Cohort, Model
from dsa_core.workbench.shift import calibration_shift, input_shifts


def test_a_changed_input_stands_out_and_the_training_source_does_not(circulatory_2019):
    model, cohort = Model.load("circulatory"), circulatory_2019.select(np.arange(0, 32_000, 20))
    thinned = np.where(np.arange(cohort.timeline.steps) % 10, np.nan, cohort.values["heart_rate"])
    changed = replace(
        cohort,
        values=cohort.values | {"lactate": cohort.values["lactate"] * 3, "heart_rate": thinned},
    )
    before, after = (
        {s.variable: s.remark for s in input_shifts(model, each)} for each in (cohort, changed)
    )
    assert (before["lactate"], before["heart_rate"], before["gcs"]) == ("", "", "never measured")
    assert (after["lactate"], after["heart_rate"]) == ("higher", "measured less often")


@pytest.mark.slow
def test_calibration_here_stands_beside_the_cards():
    model, cohort = Model.load("circulatory"), Cohort.load("mimic-iv-demo")
    rates, scored = calibration_shift(model, model.forecast(cohort)), cohort.timeline.scored(12)
    risk = 1 - np.prod(1 - model.predict(cohort)[scored].astype(float), axis=1)
    observed = np.mean(cohort.timeline.distance[scored] <= 12)
    assert rates["these stays"] == pytest.approx(
        {"predicted": risk.mean(), "observed": observed}, rel=1e-3
    )
    assert list(rates)[1:] == [
        f"test stays of {source}" for source in ("PhysioNet 2019", "PhysioNet 2012", "MIMIC-IV")
    ]
