from dataclasses import replace

import numpy as np
import pytest
from scipy.special import expit, logit

from dsa_core import Cohort, Model
from dsa_core.models.card import Recalibration


def test_a_recalibration_maps_every_hazard_and_makes_another_model(tmp_path):
    model, cohort = Model.load("circulatory"), Cohort.load("mimic-iv-demo").select(np.arange(3))
    changed = model.with_card(recalibration=Recalibration(intercept=-0.5, slope=0.9))
    replace(changed, policy=changed.tie(model.policy)).save(tmp_path / "local")
    loaded = Model.load(tmp_path / "local")
    expected = expit(-0.5 + 0.9 * logit(model.predict(cohort).astype(float)))
    assert loaded.predict(cohort) == pytest.approx(expected, rel=1e-4)
    assert loaded.identity == changed.identity != model.identity
    assert not model.policy.fits(loaded.identity)
