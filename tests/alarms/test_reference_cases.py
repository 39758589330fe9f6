"""Results of the paper authors' own code, for 30 settings."""

import json

import pytest

from dsa_core import Policy
from dsa_core.workbench.score_files import read_forecast


@pytest.mark.parametrize("name", ["hourly", "half-hourly"])
def test_reference_cases(test_data, name):
    folder = test_data / "reference-cases" / name
    cases = json.loads((folder / "expected.json").read_text())
    assert len(cases) == 15
    for case in cases:
        expected = case.pop("expected")
        forecast, _ = read_forecast(
            folder / "scores.csv", folder / "events.csv", case.pop("horizon")
        )
        metrics = forecast.metrics(Policy(**case))
        assert {key: getattr(metrics, key) for key in expected} == pytest.approx(expected, abs=1e-6)
