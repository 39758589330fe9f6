"""Folds of patients, for cross-fitting on a cohort that is too small to split."""

import numpy as np

from dsa_core.timeline import Ints
from dsa_core.workbench.review import Review

FOLDS = 5


def folds_of(review: Review) -> Ints | None:
    """By stay: its patient's fold. None unless each fold can have a patient with an event.

    Patients are dealt out in the order of their events, and then of a hash of their id, so that
    the folds have about as many events.
    """
    _, patient = np.unique(review.patients, return_inverse=True)
    events = np.bincount(patient, review.forecast.windows.events_by_stay)
    if np.count_nonzero(events) < FOLDS:
        return None
    return np.argsort(np.argsort(-events, kind="stable"))[patient] % FOLDS
