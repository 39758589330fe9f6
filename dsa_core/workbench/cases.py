"""What a policy did to each patient: its alarms, the events, and the stays with false alarms."""

import numpy as np
import pandas as pd

from dsa_core.alarms import _kernels as kernels
from dsa_core.alarms.policy import Policy
from dsa_core.alarms.scoring import Scoring, Windows
from dsa_core.curves import time_quantile
from dsa_core.timeline import Ints
from dsa_core.ward.alarming import FALSE, OUTCOMES, PENDING, TRUE, Sequels, sequels, uncut
from dsa_core.ward.census import still_open
from dsa_core.workbench.filters import filters_in_words
from dsa_core.workbench.review import Review


def events_frame(review: Review, policy: Policy) -> pd.DataFrame:
    """A row for each counted event. `time` is its first true alarm, or else its highest score."""
    review.cohort.require_labels()
    forecast = review.forecast
    windows, timeline = forecast.windows, forecast.timeline
    stay, onset = windows.onsets
    lead = forecast.alarms(policy).lead_by_event * timeline.step_hours
    score = forecast.scores(policy)[windows.steps]
    event = np.repeat(np.arange(windows.events), np.diff(np.r_[windows.firsts, len(score)]))
    top = np.lexsort((-score, event))[windows.firsts]
    ahead = np.where(lead > 0, lead, windows.warning[windows.steps[top]] * timeline.step_hours)
    return pd.DataFrame(
        {
            "stay_id": _ids(review, stay),
            "onset": onset,
            "caught": lead > 0,
            "time": np.round(onset - ahead, 6),
            "hours_before_onset": ahead,
            "top_score": score[top],
        }
    )


def missed_events(review: Review, policy: Policy) -> pd.DataFrame:
    """An event whose `top_score` reached the threshold was missed because of silencing."""
    events = events_frame(review, policy)
    missed = events[~events["caught"]].drop(columns="caught")
    missed = missed.assign(silenced=missed["top_score"] >= policy.threshold)
    return _marked(missed.reset_index(drop=True), review)


def false_alarm_stays(review: Review, policy: Policy) -> pd.DataFrame:
    """A row for each stay with a false alarm. `time` is its first."""
    review.cohort.require_labels()
    forecast, timeline = review.forecast, review.cohort.timeline
    steps = np.flatnonzero(forecast.alarms(policy).state == kernels.FALSE_ALARM)
    steps = steps[_sequels(review).outcome[steps] == FALSE]
    stay, first, count = np.unique(_stays(review, steps), return_index=True, return_counts=True)
    frame = pd.DataFrame(
        {
            "stay_id": _ids(review, stay),
            "time": timeline.hours_at(stay, steps[first] - timeline.starts[stay]),
            "false_alarms": count,
            "top_score": np.maximum.reduceat(forecast.scores(policy)[steps], first),
            "events": forecast.windows.events_by_stay[stay],
        }
    )
    return _marked(frame, review)


def alarms_frame(review: Review, policy: Policy) -> pd.DataFrame:
    """A row for each alarm that sounds, with what it would tell a clinician.

    An alarm's `outcome` is pending, and `true_alarm` empty, if its stay's record stops within the
    horizon and no event has come yet. `counted` says whether the metrics include it: they leave out
    the last hours of a record that is cut off.
    """
    forecast, timeline = review.forecast, review.cohort.timeline
    raised = forecast.alarms(policy)
    if timeline.censored.any():
        to_the_end = Scoring(forecast.scores(policy), Windows(uncut(timeline), forecast.horizon))
        raised = to_the_end.alarms(policy.threshold or 0, forecast.silence_steps(policy))
    steps = np.flatnonzero(np.isin(raised.state, kernels.SOUNDED))
    stay, risk = _stays(review, steps), forecast.risk[:, steps]
    frame = pd.DataFrame(
        {
            "stay_id": _ids(review, stay),
            "time": timeline.hours_at(stay, steps - timeline.starts[stay]),
            "score": forecast.scores(policy)[steps],
        }
    )
    if review.model.card.gives_risk:
        frame["risk"] = risk[-1]
    if not forecast.single_score:
        frame["median_hours_if_it_comes"] = time_quantile(risk, 0.5) * timeline.step_hours
    if forecast.labelled:
        outcome, hours = _sequels(review)
        outcome, hours = outcome[steps], hours[steps]
        frame["true_alarm"] = pd.arrays.BooleanArray(outcome == TRUE, outcome == PENDING)
        frame["hours_to_onset"] = hours
        frame["outcome"] = np.array(OUTCOMES)[outcome]
        frame["counted"] = forecast.windows.scored[steps]
    frame["split"] = review.cohort.stays["split"].array[stay]
    if (searched := review.searched(policy)) is not None:
        frame["policy_tuned_on_stay"] = searched[stay]
    return _marked(frame, review)


LISTS = {
    "alarms": alarms_frame,
    "missed-events": missed_events,
    "false-alarm-stays": false_alarm_stays,
}


def _sequels(review: Review) -> Sequels:
    timeline, unended = review.cohort.timeline, still_open(review.whole)[review.places]
    return sequels(timeline, review.forecast.horizon, np.where(unended, timeline.lengths, np.inf))


def _marked(frame: pd.DataFrame, review: Review) -> pd.DataFrame:
    """With what must stand in every export."""
    if review.where:
        frame = frame.assign(filter=filters_in_words(review.where))
    return frame.assign(simulated=True) if review.simulated else frame


def _stays(review: Review, steps: Ints) -> Ints:
    return np.searchsorted(review.cohort.timeline.starts, steps, side="right") - 1


def _ids(review: Review, stays: Ints) -> pd.api.extensions.ExtensionArray:
    return review.cohort.stays["stay_id"].array[stays]
