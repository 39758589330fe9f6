"""What a cohort keeps beside its values."""

import numpy as np
import pandas as pd

from dsa_core import Cohort
from dsa_core.data.grid import build_cohort
from dsa_core.data.records import Labels, Records, long_table, measured
from dsa_core.data.tasks import choose_task


def test_a_cohort_keeps_what_is_known_of_each_stay_and_the_events_of_other_tasks(tmp_path):
    admitted = pd.to_datetime(["2024-03-02 10:30", "2024-03-01 08:00"])
    stays = pd.DataFrame(
        {"stay_id": ["b", "a"], "patient_id": ["2", "1"], "start": 0.0, "end": [9.5, 20]}
    ).assign(censored=False, admitted=admitted, bed=["7", None], steps=[1.5, 2])
    values = [measured(name, np.array([0, 1]), 1, [70, 80]) for name in ("map", "heart_rate")]
    labels = {
        "death": Labels(np.array([0]), np.array([9.5]), np.array([np.nan])),
        "sepsis": Labels(np.zeros(0, int), np.zeros(0), np.zeros(0), scored_until=5),
    }
    records = Records("unit", stays, long_table(values), labels, recorded=["lactate"])
    build_cohort(records, [choose_task("circulatory")], "").save(tmp_path / "c")

    cohort = Cohort.load(tmp_path / "c")
    assert cohort.stays["admitted"].tolist() == admitted[::-1].tolist()
    assert cohort.stays["bed"].fillna("").tolist() == ["", "7"]
    assert cohort.stays["steps"].tolist() == [2, 1.5]
    assert set(cohort.values) == {"map", "heart_rate"}
    assert len(cohort.timeline.events.stay) == 0

    dying = cohort.select(np.array([1, 0, 1])).under(choose_task("decompensation"))
    assert dying.labelled
    assert np.transpose(dying.timeline.events).tolist() == [[0, 10, 11], [2, 10, 11]]
    septic = cohort.under(choose_task("sepsis"))
    assert septic.labelled
    assert septic.timeline.eligible.sum() == 12
