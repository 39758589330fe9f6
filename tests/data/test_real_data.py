"""The importers on the open data sets, against counts that were made without them."""

import numpy as np
import pandas as pd

from dsa_core import Cohort, Model, import_cohort
from dsa_core.alarms.scoring import Windows


def test_circulatory_events_of_2019(circulatory_2019):
    timeline = circulatory_2019.timeline
    assert (timeline.stays, timeline.steps) == (16_269 + 16_000, 631_260 + 610_475)
    assert (len(timeline.events.stay), Windows(timeline, 12).events) == (3062, 2963)


def test_septic_stays_of_2019(sepsis_2019):
    assert len(sepsis_2019.timeline.events.stay) == 1442 + 904
    shares = sepsis_2019.stays["split"].value_counts(normalize=True)
    np.testing.assert_allclose(
        shares[["train", "validation", "test"]], [0.7, 0.15, 0.15], atol=0.01
    )


def test_2012(test_data):
    cohort = import_cohort("physionet2012", [test_data / "data/physionet2012"], "circulatory")
    with_lactate = np.add.reduceat(~np.isnan(cohort.values["lactate"]), cohort.timeline.starts)
    assert (cohort.timeline.stays, np.count_nonzero(with_lactate)) == (8000, 2183 + 2215)


def test_the_sample_is_what_the_importer_makes_of_the_demo(test_data):
    sample = Cohort.load("mimic-iv-demo")
    fresh = import_cohort("meds", [test_data / "data/mimic4_demo_meds"], "circulatory")
    pd.testing.assert_frame_equal(sample.stays, fresh.stays)
    np.testing.assert_equal(sample.values, fresh.values)
    np.testing.assert_equal(sample.timeline.events, fresh.timeline.events)

    listed = pd.read_csv(test_data / "data/mimic4_demo/icu/icustays.csv.gz").sort_values("stay_id")
    assert sample.stays["stay_id"].tolist() == listed["stay_id"].astype(str).tolist()
    np.testing.assert_array_equal(sample.timeline.lengths, np.ceil(24 * listed["los"] - 1e-4) + 1)


def test_no_input_gives_ventilation_away(test_data):
    cohort = import_cohort("physionet2012", [test_data / "data/physionet2012"], "ventilation")
    timeline = cohort.timeline
    scored = timeline.scored(12)
    positive = timeline.distance[scored] <= 12

    def relative_risk(name):
        """Of an onset, once the variable has been measured at all."""
        measured = np.isfinite(timeline.latest(cohort.values[name])[0][scored])
        return positive[measured].mean() / positive.mean()

    assert relative_risk("resp_rate") < 0.01
    for model in ("ventilation", "ventilation-lightgbm"):
        inputs = Model.load(model).card.variables
        assert not {"ventilated", "fio2"} & set(inputs)
        assert all(0.5 < relative_risk(name) < 2 for name in inputs)
