import numpy as np
import pytest

from dsa_core import Cohort, InputError, Policy, import_cohort
from dsa_core.models.model import open_model


@pytest.fixture
def cohort(tmp_path):
    times = ["08:00", "08:20", "09:50", "10:10", "16:00"]
    rows = [
        f"a,2024-05-20 {time},{score}"
        for time, score in zip(times, [10, 20, 70.7, 95, 5], strict=True)
    ]
    (tmp_path / "vendor.csv").write_text("\n".join(["Encounter,Timestamp,Deterioration", *rows]))
    (tmp_path / "events.csv").write_text("Encounter,Onset\na,2024-05-20 11:30")
    return import_cohort("scores", [tmp_path], "arrest", horizon_hours=4, hold_hours=3)


def test_an_irregular_score_is_held_forwards_for_a_while_on_its_own_scale(cohort):
    forecast = open_model("score", cohort).forecast(cohort)
    assert forecast.risk[0].tolist() == [10, 20, 70.7, 95, 95, 95, 95, 95, 5]
    assert np.flatnonzero(~forecast.windows.scored).tolist() == [4, 7]
    metrics = forecast.metrics(Policy(threshold=70.7))
    assert (metrics.caught, metrics.mean_lead_hours, metrics.alarms, metrics.true_alarms) == (
        1,
        2,
        4,
        2,
    )


def test_a_cohort_without_a_score_says_so():
    with pytest.raises(InputError, match="dsa import scores"):
        open_model("score", Cohort.load("mimic-iv-demo"))
