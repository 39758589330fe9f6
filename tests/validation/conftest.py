from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from dsa_core import Forecast, Review
from dsa_core.curves import risk_of
from dsa_core.timeline import Events, Timeline

HORIZON = 12


@pytest.fixture(scope="package")
def review():
    return Review.open("circulatory", "mimic-iv-demo")


def with_known_hazards(review, stays, told, seed=0, **columns):
    """Stays whose one event comes at a steady hazard, and a forecast of `told(logit, stays)`."""
    rng = np.random.default_rng(seed)
    logit = rng.normal(-6, 1.3, stays)
    onset, lengths = rng.geometric(1 / (1 + np.exp(-logit))), np.full(stays, 48)
    stay = np.flatnonzero(onset < 48)
    timeline = Timeline.plain(lengths, 1, Events(stay, onset[stay], lengths[stay]))
    timeline = replace(timeline, censored=np.ones(stays, bool))
    ids = [f"{seed}-{number}" for number in range(stays)]
    table = pd.DataFrame({"stay_id": ids, "patient_id": ids, "split": "test", "site": "A"})
    table = table.assign(**columns)
    cohort = replace(review.cohort, stays=table, timeline=timeline, values={}, source_labels={})
    hazard = timeline.by_step(1 / (1 + np.exp(-np.asarray(told(logit, table)))))
    risk = risk_of(np.repeat(hazard[:, None], HORIZON, axis=1).astype(np.float32))
    return replace(review, whole=cohort, cohort=cohort, forecast=Forecast(risk, timeline, HORIZON))
