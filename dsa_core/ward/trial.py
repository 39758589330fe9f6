"""A log as a cohort with its own score, and beside what the model makes of the same stays now."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from dsa_core.alarms.bootstrap import estimates
from dsa_core.alarms.counts import Unit
from dsa_core.alarms.forecast import Forecast
from dsa_core.alarms.policy import Policy
from dsa_core.data.cohort import Cohort
from dsa_core.models.model import Model
from dsa_core.reporting.ward import duration
from dsa_core.support.errors import InputError
from dsa_core.support.stores import SCORE
from dsa_core.timeline import ranges
from dsa_core.ward.alarming import ALARM, Bedside, Sequels, sequels
from dsa_core.ward.board import Board
from dsa_core.ward.census import UNHEARD_HOURS
from dsa_core.ward.charts import cohort_of
from dsa_core.ward.log import Log, State, Stay


def log_cohort(folder: Path) -> Cohort:
    """The logged stays with all values that have come since, and the logged score as `score`.

    Only rows whose score is on the scale of the log's present model and priority are scored.
    """
    with Log.open(folder) as log:
        state, (cohort, rows) = log.state, _logged(log)
    described, grid = state.description(), (state.task.step_hours, state.task.horizon)
    own = _rows_of(state, rows, lambda policy: policy.priority(*grid) == state.shape)
    cohort = _scored_where(cohort, own.to_numpy())
    values = {**cohort.values, SCORE: rows["score"].where(own).to_numpy(float)}
    fields = {name: getattr(described, name) for name in ("own_score", "score_name", "trial")}
    cohort = replace(cohort.described(**fields), name=folder.name, values=values)
    return cohort.noting(*_notes(state, rows, own))


def trial_report(log: str | Path, unit: Unit | None = None, device: str = "auto") -> dict[str, Any]:
    """The `logged` alarms' figures beside the `retrospective` ones, and their `difference`.

    Both are of the log's present model and policy, on the same steps and events. In retrospect
    every value counts from the time that it bears, however late it came, and corrections apply.

    Args:
        log: Its folder or known name.
        unit: The ward whose workload is reported.
        device: "auto", "cuda", "mps" or "cpu".
    """
    with Log.open(log) as opened:
        state, (cohort, rows) = opened.state, _logged(opened)
    cohort.require_labels()
    model, own = _model_of(state), _rows_of(state, rows, lambda policy: policy == state.policy)
    judged = _scored_where(cohort, own.to_numpy())
    score = np.where(own, model.forecast(cohort, device).scores(state.policy), np.nan)
    again = Bedside.of(cohort).verdicts(score, state.policy).status == ALARM

    def counts(alarms: np.ndarray) -> Any:
        sounded = Forecast(alarms[None], judged.timeline, state.task.horizon, output="score")
        return sounded.counts(Policy(threshold=1))

    both = [counts(rows["alarm"].to_numpy(float, na_value=0)), counts(again.astype(float))]
    logged, retrospective = estimates(both, cohort.patients(), unit or Unit())
    return {
        "model": state.model,
        "policy": state.policy.settings(),
        "simulated": state.simulated,
        "rows": int(own.sum()),
        "logged": logged,
        "difference": retrospective.pop("difference"),
        "retrospective": retrospective,
        "notes": _notes(state, rows, own),
    }


def logged_sequels(log: Log, board: Board) -> Sequels | None:
    """What is known by now to have followed a logged board's steps. None without known events."""
    stays = list(map(Stay._make, sorted(log.of_stays("stays", board.stays["stay_id"]))))
    if not (cohort := _logged_stays(log, stays)).labelled:
        return None
    whole, shown = cohort.timeline, board.timeline
    known = sequels(whole, cohort.task.horizon, np.where(whole.censored, whole.lengths, np.inf))
    first = np.round((shown.first_hours - whole.first_hours) / whole.step_hours).astype(np.int64)
    rows = np.minimum(ranges(first, shown.lengths), shown.by_step(whole.lengths - 1))
    return Sequels._make(each[shown.by_step(whole.starts) + rows] for each in known)


def _logged_stays(log: Log, stays: list[Stay]) -> Cohort:
    """Some stays up to their last logged row. One long unheard of has left at its last value."""
    state = log.state

    def ended(stay: Stay) -> Stay:
        gone = stay.leaves is None and stay.heard + UNHEARD_HOURS < (state.through or 0)
        return (
            stay._replace(leaves=stay.newest) if gone and (state.newest or 0) > stay.until else stay
        )

    until = np.array([stay.arrives + (stay.steps - 1) * state.task.step_hours for stay in stays])
    return cohort_of(log, list(map(ended, stays)), until)


def _logged(log: Log) -> tuple[Cohort, pd.DataFrame]:
    """The cohort, and by step its logged row."""
    if not (stays := log.stays("steps > 0")):
        raise InputError(f"The log {log.folder.name} has no rows yet. Wait for an extract.")
    cohort = _logged_stays(log, stays)
    rows = log.frame(
        "SELECT step, score, alarm, model_identity, policy, delay_hours FROM rows "
        "ORDER BY stay_id, step"
    )
    # A discharge that was told late leaves rows past the stay's end.
    lengths = np.repeat(cohort.timeline.lengths, [stay.steps for stay in stays])
    return cohort, rows[rows["step"] < lengths].reset_index(drop=True)


def _rows_of(state: State, rows: pd.DataFrame, fits: Callable[[Policy], bool]) -> pd.Series:
    """Which rows are of the log's present model, and of a policy that `fits`."""
    fitting = [each for each in rows["policy"].unique() if fits(Policy.model_validate_json(each))]
    return (rows["model_identity"] == state.model_identity) & rows["policy"].isin(fitting)


def _scored_where(cohort: Cohort, steps: np.ndarray) -> Cohort:
    timeline = cohort.timeline
    return replace(cohort, timeline=replace(timeline, eligible=timeline.eligible & steps))


def _model_of(state: State) -> Model:
    model = Model.load(state.model_folder or state.model)
    if model.identity != state.model_identity:
        raise InputError(f"The model {state.model} has changed since it wrote the log. Restore it.")
    return model


def _notes(state: State, rows: pd.DataFrame, own: pd.Series) -> list[str]:
    delay = rows["delay_hours"][own]
    timely, notes = delay[delay <= state.stale_hours + state.task.step_hours], []
    if len(timely):
        notes.append(
            f"Rows were logged a median of {duration(timely.median())} after their time. Lead "
            "times count from a row's time."
        )
    if late := len(delay) - len(timely):
        notes.append(
            f"{late:,} of {len(delay):,} rows were logged long after their time, as are those from "
            "before the trial began. They may have read late results that nobody had then."
        )
    if others := int((~own).sum()):
        notes.append(f"Not judged, being of an earlier model or policy: {others:,} rows.")
    return notes
